// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The port: its state, which follows a netdev, and its addresses. */
#include <linux/rtnetlink.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>
#include "verbs.h"

/* The port's attributes have room for 16 bits of each. A failed adapter has none. */
static void count_violations(struct vhfi_device *dev, struct ib_port_attr *attr)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_QUERY_COUNTERS };

	if (vhfi_command(dev, &cmd))
		return;
	attr->bad_pkey_cntr = min_t(u64, cmd.counters[VHFI_COUNTER_drops_wrong_pkey], U16_MAX);
	attr->qkey_viol_cntr = min_t(u64, cmd.counters[VHFI_COUNTER_drops_wrong_qkey], U16_MAX);
}

static enum ib_port_phys_state down_state(struct vhfi_device *dev)
{
	return READ_ONCE(dev->dead) || !READ_ONCE(dev->port_enabled) ?
	       IB_PORT_PHYS_STATE_DISABLED : IB_PORT_PHYS_STATE_POLLING;
}

static int vhfi_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct vhfi_device *dev = to_vdev(ibdev);
	bool active;

	count_violations(dev, attr);
	active = READ_ONCE(dev->port_active) && !READ_ONCE(dev->dead);
	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP : down_state(dev);
	attr->lid = READ_ONCE(dev->hfi1.lid);
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = READ_ONCE(dev->active_mtu);
	attr->gid_tbl_len = VHFI_MAX_GIDS;
	attr->pkey_tbl_len = VHFI_NR_PKEYS;
	attr->ip_gids = true;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = VHFI_MAX_MESSAGE;
	attr->max_vl_num = 1;
	/* Middleware picks its path by this, and a copy is as fast as such a link. */
	attr->active_speed = IB_SPEED_EDR;
	attr->active_width = IB_WIDTH_4X;
	return 0;
}

static int vhfi_get_port_immutable(struct ib_device *ibdev, u32 port,
				   struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = VHFI_MAX_GIDS;
	immutable->pkey_tbl_len = VHFI_NR_PKEYS;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer vhfi_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int vhfi_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index >= VHFI_NR_PKEYS)
		return -EINVAL;
	*pkey = index ? VHFI_PSM_PKEY : IB_DEFAULT_PKEY_FULL;
	return 0;
}

static int vhfi_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct vhfi_device *dev = to_vdev(attr->device);

	vhfi_command_destroy(dev, VHFI_CMD_DELETE_GID, attr->index);
	if (dev->bus->delete_address)
		dev->bus->delete_address(dev, attr->index);
	return 0;
}

static int vhfi_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_ADD_GID, .id = attr->index };
	struct vhfi_device *dev = to_vdev(attr->device);
	u16 vlan;
	int err;

	memcpy(&cmd.gid, &attr->gid, sizeof(cmd.gid));
	err = rdma_read_gid_l2_fields(attr, &vlan, NULL) ?: vhfi_command(dev, &cmd);
	if (err)
		return err;
	WRITE_ONCE(dev->vlans[attr->index], vlan);
	if (dev->bus->add_address)
		err = dev->bus->add_address(dev, attr);
	if (err)
		vhfi_del_gid(attr, context);
	return err;
}

const struct ib_device_ops vhfi_port_ops = {
	.add_gid = vhfi_add_gid,
	.del_gid = vhfi_del_gid,
	.get_link_layer = vhfi_get_link_layer,
	.get_port_immutable = vhfi_get_port_immutable,
	.query_pkey = vhfi_query_pkey,
	.query_port = vhfi_query_port,
};

static void follow_netdev(struct vhfi_device *dev, struct net_device *netdev)
{
	enum ib_mtu mtu = iboe_get_mtu(netdev->mtu) ?: IB_MTU_256;
	bool active = netif_running(netdev) && netif_carrier_ok(netdev);
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_SET_PORT,
		.set_port.mtu_shift = ilog2(ib_mtu_enum_to_int(mtu)),
	};
	struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = VHFI_PORT,
		.event = active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	vhfi_command(dev, &cmd);
	WRITE_ONCE(dev->active_mtu, mtu);
	WRITE_ONCE(dev->port_enabled, netif_running(netdev));
	vhfi_hfi1_follow_netdev(dev, netdev);
	if (active != dev->port_active) {
		WRITE_ONCE(dev->port_active, active);
		ib_dispatch_event(&event);
	}
}

/*
 * The addresses are gone. A client that did not know would take leave of its
 * peer and wait for the answer, as NVMe does for a minute, holding the netdev.
 */
static void remove_with_netdev(struct vhfi_device *dev)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_FAIL_CONNECTIONS };

	vhfi_command(dev, &cmd);
	vhfi_events_flush(dev);
	ib_unregister_device_queued(&dev->ibdev);
}

static void netdev_changed(struct net_device *netdev, bool leaving)
{
	struct ib_device *ibdev = ib_device_get_by_netdev(netdev, VHFI_DRIVER_ID);

	if (!ibdev)
		return;
	if (leaving && to_vdev(ibdev)->bus->is_link)
		remove_with_netdev(to_vdev(ibdev));
	else
		follow_netdev(to_vdev(ibdev), netdev);
	ib_device_put(ibdev);
}

/* Catch up with what the notifier missed while the device was being registered. */
void vhfi_port_sync(struct net_device *netdev)
{
	rtnl_lock();
	netdev_changed(netdev, netdev->reg_state != NETREG_REGISTERED);
	rtnl_unlock();
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE ||
	    event == NETDEV_CHANGEMTU || event == NETDEV_UNREGISTER)
		netdev_changed(netdev_notifier_info_to_dev(info), event == NETDEV_UNREGISTER);
	return NOTIFY_DONE;
}

struct notifier_block vhfi_netdev_notifier = { .notifier_call = netdev_event };
