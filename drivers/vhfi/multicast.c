// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Multicast groups. The netdev joins each, so that switches and the stack let it in. */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include "verbs.h"

/* The netdev counts its joins. If one fails, members on this adapter still hear each other. */
static void set_membership(struct net_device *netdev, const union ib_gid *gid, bool member)
{
	const struct in6_addr *group = (const void *)gid;
	struct in_device *ipv4;

	rtnl_lock();
	ipv4 = __in_dev_get_rtnl(netdev);
	if (!ipv6_addr_v4mapped(group) && member)
		ipv6_dev_mc_inc(netdev, group);
	else if (!ipv6_addr_v4mapped(group))
		ipv6_dev_mc_dec(netdev, group);
	else if (ipv4 && member)
		ip_mc_inc_group(ipv4, group->s6_addr32[3]);
	else if (ipv4)
		ip_mc_dec_group(ipv4, group->s6_addr32[3]);
	rtnl_unlock();
}

static int tell_adapter(struct ib_qp *ibqp, enum vhfi_command_opcode opcode,
			const union ib_gid *gid)
{
	struct vhfi_command cmd = { .opcode = opcode, .id = to_vqp(ibqp)->id };

	memcpy(&cmd.gid, gid, sizeof(cmd.gid));
	return vhfi_command(to_vdev(ibqp->device), &cmd);
}

/* The core counts each success until it is detached, so attaching twice is refused. */
static int vhfi_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct vhfi_device *dev = to_vdev(ibqp->device);
	int err = vhfi_claim_beside(&dev->quota, &to_vqp(ibqp)->claim, VHFI_RES_ATTACHMENT);

	if (err)
		return err;
	err = tell_adapter(ibqp, VHFI_CMD_ATTACH, gid);
	if (err)
		vhfi_unclaim_beside(&dev->quota, &to_vqp(ibqp)->claim, VHFI_RES_ATTACHMENT);
	else
		set_membership(dev->netdev, gid, true);
	return err;
}

/* The core cannot destroy a QP that is attached, so this works on a failed adapter too. */
static int vhfi_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct vhfi_device *dev = to_vdev(ibqp->device);
	int err = tell_adapter(ibqp, VHFI_CMD_DETACH, gid);

	if (err == -EINVAL)
		return err;
	set_membership(dev->netdev, gid, false);
	vhfi_unclaim_beside(&dev->quota, &to_vqp(ibqp)->claim, VHFI_RES_ATTACHMENT);
	return 0;
}

const struct ib_device_ops vhfi_multicast_ops = {
	.attach_mcast = vhfi_attach_mcast,
	.detach_mcast = vhfi_detach_mcast,
};
