// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The bus back end of "rdma link add": registers are calls into the engine. */
#include <linux/if_arp.h>
#include <rdma/rdma_netlink.h>
#include "builtin.h"
#include "net.h"

static struct eng_engine *engine;
/* Makes finding that a netdev has no link, and adding one, a single step. */
static DEFINE_MUTEX(newlink_lock);

void host_interrupt(void *host)
{
	struct vhfi_link *link = host;

	vhfi_interrupt(&link->dev);
}

bool host_trace(void *host, const struct vhfi_trace_record *record)
{
	struct vhfi_link *link = host;

	vhfi_trace_record(&link->dev, record);
	return true;
}

static int link_command(struct vhfi_device *dev, struct vhfi_command *cmd)
{
	eng_command(to_link(dev)->adapter, cmd);
	return 0;
}

static bool link_doorbell(struct vhfi_device *dev, u32 id)
{
	return eng_doorbell(to_link(dev)->adapter, id);
}

static void link_kick(struct vhfi_device *dev, u32 id)
{
	eng_doorbell_defer(to_link(dev)->adapter, id);
}

static int link_alloc_pio(struct vhfi_device *dev, struct vhfi_pio_area *area)
{
	area->memory = vhfi_memory_alloc_contiguous(dev, sizeof(*area->cpu));
	if (IS_ERR(area->memory))
		return PTR_ERR(area->memory);
	area->cpu = area->memory->cpu;
	area->dma = area->memory->dma[0];
	return 0;
}

static void link_free_pio(struct vhfi_device *dev, struct vhfi_pio_area *area)
{
	vhfi_memory_free(dev, area->memory);
}

static void link_quiesce(struct vhfi_device *dev)
{
	eng_quiesce(engine);
}

static void link_stop(struct vhfi_device *dev)
{
	if (to_link(dev)->adapter)
		eng_adapter_destroy(to_link(dev)->adapter);
	vhfi_psm_wire_destroy(&to_link(dev)->psm);
}

static const struct vhfi_bus link_bus = {
	.command = link_command,
	.doorbell = link_doorbell,
	.kick = link_kick,
	.alloc_pio = link_alloc_pio,
	.free_pio = link_free_pio,
	.add_address = vhfi_address_add,
	.delete_address = vhfi_address_delete,
	.claim_lid = vhfi_psm_claim_lid,
	.quiesce = link_quiesce,
	.stop = link_stop,
	.is_link = true,
	.in_kernel = true,
};

static int add_link(const char *name, struct net_device *netdev)
{
	struct ib_device *existing = ib_device_get_by_netdev(netdev, VHFI_DRIVER_ID);
	struct vhfi_link *link;
	int err;

	if (existing) {
		ib_device_put(existing);
		return -EEXIST;
	}
	link = ib_alloc_device(vhfi_link, dev.ibdev);
	if (!link)
		return -ENOMEM;
	vhfi_device_init(&link->dev, &link_bus, NULL);
	vhfi_psm_wire_init(&link->psm);
	link->adapter = eng_adapter_create(engine, link);
	err = link->adapter ? vhfi_device_register(&link->dev, name, netdev) : -ENOMEM;
	if (err)
		ib_dealloc_device(&link->dev.ibdev);
	/* The core's word for a name that is taken. */
	return err == -ENFILE ? -EEXIST : err;
}

static int vhfi_newlink(const char *name, struct net_device *netdev)
{
	int err;

	if (netdev->type != ARPHRD_ETHER && netdev->type != ARPHRD_LOOPBACK)
		return -EOPNOTSUPP;
	mutex_lock(&newlink_lock);
	err = add_link(name, netdev);
	mutex_unlock(&newlink_lock);
	return err;
}

static struct rdma_link_ops link_ops = { .type = "vhfi", .newlink = vhfi_newlink };
MODULE_ALIAS_RDMA_LINK("vhfi");

int vhfi_builtin_init(void)
{
	int err;

	engine = vhfi_workers_start();
	if (IS_ERR(engine))
		return PTR_ERR(engine);
	err = vhfi_psm_receive_init() ?: vhfi_receive_init(engine);
	if (err) {
		vhfi_psm_receive_exit();
		vhfi_workers_stop();
		return err;
	}
	vhfi_crc_init();
	rdma_link_register(&link_ops);
	return 0;
}

void vhfi_builtin_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(VHFI_DRIVER_ID);
	vhfi_receive_exit();
	vhfi_workers_stop();
	vhfi_transmit_exit();
	vhfi_psm_receive_exit();
	vhfi_psm_transmit_exit();
	vhfi_crc_exit();
}
