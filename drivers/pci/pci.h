/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bus back end of the card. */
#ifndef VHFI_PCI_H
#define VHFI_PCI_H

#include <linux/pci.h>
#include <vhfi/card.h>
#include "../vhfi/device.h"

#define VHFI_PIO_SIZE	PAGE_ALIGN(sizeof(struct vhfi_pio))
#define VHFI_PIO_AREAS	((VHFI_CARD_BAR_SIZE - sizeof(struct vhfi_card_bar)) / VHFI_PIO_SIZE)

struct vhfi_card {
	struct vhfi_device dev;
	struct pci_dev *pdev;
	void __iomem *registers;
	struct vhfi_card_bar *bar;
	/* Which of the BAR's PIO areas are in use. */
	struct ida pio_areas;
	struct net_device *netdev;
	u32 nr_irqs;

	u64 generation;
	/* Under the device's command lock. */
	u32 commands;
	wait_queue_head_t answer_wait;
	/* The lease has ended, so no answer and no DMA will come. */
	bool lost;

	/* The rest is the watchdog's own. */
	struct delayed_work watchdog;
	u32 silent_ticks;
	u32 beats;
};

static inline struct vhfi_card *to_card(struct vhfi_device *dev)
{
	return container_of(dev, struct vhfi_card, dev);
}

/* From any context. A full barrier, even on a kernel built for one CPU. */
static inline void vhfi_card_ring(struct vhfi_card *card)
{
	if (xchg(&card->bar->registers.bell, VHFI_CARD_RUNG) == VHFI_CARD_ASLEEP)
		writel(0, card->registers + VHFI_CARD_WAKE);
}

/* probe.c */
extern struct pci_driver vhfi_pci_driver;

/* lease.c */
void vhfi_card_init_lease(struct vhfi_card *card);
int vhfi_card_attach(struct vhfi_card *card);
void vhfi_card_watch(struct vhfi_card *card);
void vhfi_card_detach(struct vhfi_card *card);
void vhfi_card_fail(struct vhfi_card *card);

/* bus.c */
extern const struct vhfi_bus vhfi_card_bus;
int vhfi_card_request_irqs(struct vhfi_card *card);

/* netdev.c */
struct net_device *vhfi_netdev_create(struct vhfi_card *card);
void vhfi_netdev_destroy(struct net_device *netdev);

#endif
