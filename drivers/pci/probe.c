// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the card among ivshmem devices, and its life as a PCI function. */
#include <linux/io.h>
#include <linux/module.h>
#include "pci.h"

#define PCI_DEVICE_ID_IVSHMEM	0x1110

/* Any ivshmem device has our ids. Another's is only read, and only if it has our shape. */
static int identify(struct pci_dev *pdev)
{
	struct vhfi_card_registers *registers;
	int err = 0;

	registers = memremap(pci_resource_start(pdev, VHFI_CARD_MEMORY_BAR), sizeof(*registers),
			     MEMREMAP_WB);
	if (!registers)
		return -ENODEV;
	if (registers->magic != VHFI_CARD_MAGIC) {
		err = -ENODEV;
	} else if (registers->version != VHFI_INTERFACE_VERSION) {
		pci_err(pdev, "the card has interface version %u, and this driver %u\n",
			registers->version, VHFI_INTERFACE_VERSION);
		err = -EPROTO;
	}
	memunmap(registers);
	return err;
}

static void unmap_card(struct vhfi_card *card)
{
	pci_free_irq_vectors(card->pdev);
	if (card->bar)
		memunmap(card->bar);
	if (card->registers)
		pci_iounmap(card->pdev, card->registers);
}

static int map_card(struct vhfi_card *card)
{
	struct pci_dev *pdev = card->pdev;

	card->registers = pci_iomap(pdev, VHFI_CARD_REGISTER_BAR, 0);
	card->bar = memremap(pci_resource_start(pdev, VHFI_CARD_MEMORY_BAR), VHFI_CARD_BAR_SIZE,
			     MEMREMAP_WB);
	if (!card->registers || !card->bar)
		return -ENOMEM;
	return min(0, pci_alloc_irq_vectors(pdev, VHFI_CARD_NR_VECTORS, VHFI_CARD_NR_VECTORS,
					    PCI_IRQ_MSIX));
}

static int add_devices(struct vhfi_card *card)
{
	struct net_device *netdev = vhfi_netdev_create(card);

	if (IS_ERR(netdev))
		return PTR_ERR(netdev);
	card->netdev = netdev;
	vhfi_card_watch(card);
	return vhfi_device_register(&card->dev, "hfi1_%d", netdev);
}

/* After the RDMA core has stopped the device, and dropped its own reference. */
static void free_card(struct vhfi_card *card)
{
	if (card->netdev)
		vhfi_netdev_destroy(card->netdev);
	unmap_card(card);
	ida_destroy(&card->pio_areas);
	put_device(&card->dev.ibdev.dev);
}

static int start_card(struct pci_dev *pdev)
{
	struct vhfi_card *card = ib_alloc_device(vhfi_card, dev.ibdev);
	int err;

	if (!card)
		return -ENOMEM;
	get_device(&card->dev.ibdev.dev);
	card->pdev = pdev;
	ida_init(&card->pio_areas);
	vhfi_device_init(&card->dev, &vhfi_card_bus, &pdev->dev);
	card->dev.quota.limits[VHFI_RES_SEND_CONTEXT] = VHFI_PIO_AREAS;
	vhfi_card_init_lease(card);
	err = map_card(card) ?: vhfi_card_request_irqs(card) ?: vhfi_card_attach(card) ?:
	      add_devices(card);
	if (err) {
		ib_dealloc_device(&card->dev.ibdev);
		free_card(card);
		return err;
	}
	pci_set_drvdata(pdev, card);
	return 0;
}

/* There is no card after a reset that it did not come back from. */
static void stop_card(struct pci_dev *pdev)
{
	struct vhfi_card *card = pci_get_drvdata(pdev);

	if (!card)
		return;
	pci_set_drvdata(pdev, NULL);
	ib_unregister_device(&card->dev.ibdev);
	free_card(card);
}

static int vhfi_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int err;

	if (pci_resource_len(pdev, VHFI_CARD_MEMORY_BAR) != VHFI_CARD_BAR_SIZE ||
	    pci_msix_vec_count(pdev) < VHFI_CARD_NR_VECTORS)
		return -ENODEV;
	err = pci_enable_device_mem(pdev);
	if (err)
		return err;
	err = identify(pdev) ?: pci_request_mem_regions(pdev, KBUILD_MODNAME);
	if (err)
		goto disable;
	pci_set_master(pdev);
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);
	err = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(VHFI_CARD_DMA_BITS)) ?:
	      start_card(pdev);
	if (err)
		goto release;
	return 0;

release:
	pci_release_mem_regions(pdev);
disable:
	pci_disable_device(pdev);
	return err;
}

static void vhfi_remove(struct pci_dev *pdev)
{
	stop_card(pdev);
	pci_release_mem_regions(pdev);
	pci_disable_device(pdev);
}

/* The next kernel must not meet this one's DMA, which no PCI register stops. */
static void vhfi_shutdown(struct pci_dev *pdev)
{
	struct vhfi_card *card = pci_get_drvdata(pdev);

	if (card)
		vhfi_card_fail(card);
}

static void vhfi_reset_done(struct pci_dev *pdev)
{
	int err = start_card(pdev);

	if (err)
		pci_err(pdev, "cannot start after a reset: %pe\n", ERR_PTR(err));
}

static const struct pci_error_handlers vhfi_error_handlers = {
	.reset_prepare = stop_card,
	.reset_done = vhfi_reset_done,
};

/* The card cannot keep its objects, and processes are frozen too early to give them up. */
static int vhfi_suspend(struct device *device)
{
	dev_err(device, "cannot suspend: unbind the card first\n");
	return -EBUSY;
}

static DEFINE_SIMPLE_DEV_PM_OPS(vhfi_pm_ops, vhfi_suspend, NULL);

static const struct pci_device_id vhfi_pci_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, PCI_DEVICE_ID_IVSHMEM) },
	{}
};
MODULE_DEVICE_TABLE(pci, vhfi_pci_ids);

struct pci_driver vhfi_pci_driver = {
	.name = KBUILD_MODNAME,
	.id_table = vhfi_pci_ids,
	.probe = vhfi_probe,
	.remove = vhfi_remove,
	.shutdown = vhfi_shutdown,
	.err_handler = &vhfi_error_handlers,
	.driver.pm = pm_sleep_ptr(&vhfi_pm_ops),
};
