// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * LIDs, and the sysfs files that libpsm2 reads.
 *
 * There is no subnet manager. A LID is the lower half of an IPv4 address, and
 * a peer is taken to share the upper half, unless the administrator says otherwise.
 */
#include <linux/inet.h>
#include <linux/inetdevice.h>
#include <linux/module.h>
#include <rdma/ib_sysfs.h>
#include "hfi1.h"

#define LID_MASK	0xffffU
/* Without an address, an adapter can still reach itself. */
#define LONELY_LID	0xbfff
/* As many as one read of the file can show. */
#define MAX_PEERS	(PAGE_SIZE / sizeof("65535 255.255.255.255"))

static unsigned int num_user_contexts = 128;

static int set_num_user_contexts(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, VHFI_PSM_MAX_CONTEXTS);
}

module_param_call(num_user_contexts, set_num_user_contexts, param_get_uint, &num_user_contexts,
		  0444);
MODULE_PARM_DESC(num_user_contexts, "PSM2 contexts of each adapter, 1 to 256 (default: 128)");

void vhfi_hfi1_port_init(struct vhfi_device *dev)
{
	mutex_init(&dev->hfi1.lock);
	xa_init(&dev->hfi1.peers);
	dev->quota.limits[VHFI_RES_PSM_CONTEXT] = num_user_contexts;
}

void vhfi_hfi1_port_destroy(struct vhfi_device *dev)
{
	xa_destroy(&dev->hfi1.peers);
}

void vhfi_hfi1_report_duplicate(struct vhfi_device *dev, u16 lid, __be32 other)
{
	if (READ_ONCE(dev->hfi1.duplicate))
		return;
	WRITE_ONCE(dev->hfi1.duplicate, true);
	if (other)
		ibdev_warn_ratelimited(&dev->ibdev, "LID %u is also used by %pI4: set psm/lid\n",
				       lid, &other);
	else
		ibdev_warn(&dev->ibdev, "LID %u is used by another port: set psm/lid\n", lid);
}

/* A job knows its LID for good, so a change waits until there is none. */
static void choose_lid(struct vhfi_device *dev)
{
	struct vhfi_hfi1_port *port = &dev->hfi1;
	u16 lid = port->fixed_lid ?: (ntohl(port->address) & LID_MASK) ?: LONELY_LID;
	struct vhfi_command cmd = { .opcode = VHFI_CMD_SET_LID, .id = lid };
	int err;

	lockdep_assert_held(&port->lock);
	if (port->nr_contexts || lid == port->lid)
		return;
	WRITE_ONCE(port->duplicate, false);
	err = vhfi_command(dev, &cmd);
	if (err == -EBUSY && lid != LONELY_LID)
		vhfi_hfi1_report_duplicate(dev, lid, 0);
	WRITE_ONCE(port->lid, err ? 0 : lid);
}

/* The report stands until this asks again. */
static void claim_lid(struct vhfi_device *dev)
{
	if (dev->bus->claim_lid) {
		WRITE_ONCE(dev->hfi1.duplicate, false);
		dev->bus->claim_lid(dev);
	}
}

void vhfi_hfi1_follow_netdev(struct vhfi_device *dev, struct net_device *netdev)
{
	struct in_device *in_dev = __in_dev_get_rtnl(netdev);
	const struct in_ifaddr *first = in_dev ? rtnl_dereference(in_dev->ifa_list) : NULL;

	mutex_lock(&dev->hfi1.lock);
	WRITE_ONCE(dev->hfi1.address, first ? first->ifa_local : 0);
	choose_lid(dev);
	mutex_unlock(&dev->hfi1.lock);
}

static int address_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct net_device *netdev = ((struct in_ifaddr *)data)->ifa_dev->dev;
	struct ib_device *ibdev = ib_device_get_by_netdev(netdev, VHFI_DRIVER_ID);

	if (ibdev) {
		vhfi_hfi1_follow_netdev(to_vdev(ibdev), netdev);
		ib_device_put(ibdev);
	}
	return NOTIFY_DONE;
}

struct notifier_block hfi1_address_notifier = { .notifier_call = address_event };

__be32 vhfi_hfi1_peer_address(struct vhfi_device *dev, u16 lid)
{
	u32 own = ntohl(READ_ONCE(dev->hfi1.address));
	void *entry = xa_load(&dev->hfi1.peers, lid);

	if (entry)
		return htonl(xa_to_value(entry));
	return own ? htonl((own & ~LID_MASK) | lid) : 0;
}

void hfi1_port_take_context(struct vhfi_device *dev)
{
	struct vhfi_hfi1_port *port = &dev->hfi1;

	mutex_lock(&port->lock);
	if (!port->nr_contexts)
		claim_lid(dev);
	WRITE_ONCE(port->nr_contexts, port->nr_contexts + 1);
	mutex_unlock(&port->lock);
}

void hfi1_port_give_context(struct vhfi_device *dev)
{
	mutex_lock(&dev->hfi1.lock);
	WRITE_ONCE(dev->hfi1.nr_contexts, dev->hfi1.nr_contexts - 1);
	choose_lid(dev);
	mutex_unlock(&dev->hfi1.lock);
}

/* What the caller could have: libpsm2 shares contexts when a job has more ranks. */
u32 vhfi_hfi1_max_contexts(void)
{
	return vhfi_quota_share(num_user_contexts);
}

u32 vhfi_hfi1_free_contexts(struct vhfi_device *dev)
{
	return num_user_contexts - READ_ONCE(dev->hfi1.nr_contexts);
}

/* Every service level has service channel 0, which is on virtual lane 0. */
static ssize_t zero_show(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			 char *buf)
{
	return sysfs_emit(buf, "0\n");
}

static ssize_t mtu_show(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			char *buf)
{
	return sysfs_emit(buf, "%u\n", VHFI_PSM_MTU);
}

static ssize_t lid_show(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(to_vdev(ibdev)->hfi1.fixed_lid));
}

static ssize_t lid_store(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			 const char *buf, size_t count)
{
	struct vhfi_device *dev = to_vdev(ibdev);
	u16 lid;
	int err = kstrtou16(buf, 0, &lid);

	if (err)
		return err;
	mutex_lock(&dev->hfi1.lock);
	if (dev->hfi1.nr_contexts) {
		err = -EBUSY;
	} else {
		WRITE_ONCE(dev->hfi1.fixed_lid, lid);
		choose_lid(dev);
		claim_lid(dev);
	}
	mutex_unlock(&dev->hfi1.lock);
	return err ?: count;
}

static ssize_t duplicate_show(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			      char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(to_vdev(ibdev)->hfi1.duplicate));
}

static ssize_t peers_show(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			  char *buf)
{
	unsigned long lid;
	int length = 0;
	void *entry;

	xa_for_each(&to_vdev(ibdev)->hfi1.peers, lid, entry) {
		__be32 address = htonl(xa_to_value(entry));

		length += sysfs_emit_at(buf, length, "%lu %pI4\n", lid, &address);
	}
	return length;
}

static int set_peer(struct xarray *peers, u16 lid, __be32 address)
{
	unsigned long other;
	u32 others = 0;
	void *entry;

	if (!address) {
		xa_erase(peers, lid);
		return 0;
	}
	xa_for_each(peers, other, entry)
		others += other != lid;
	if (others >= MAX_PEERS)
		return -ENOSPC;
	return xa_err(xa_store(peers, lid, xa_mk_value(ntohl(address)), GFP_KERNEL));
}

/* "LID ADDRESS" sets an entry, and "LID" alone removes it. */
static ssize_t peers_store(struct ib_device *ibdev, u32 port, struct ib_port_attribute *attr,
			   const char *buf, size_t count)
{
	struct vhfi_device *dev = to_vdev(ibdev);
	char lid_text[16], address_text[32], extra;
	int fields = sscanf(buf, "%15s %31s %c", lid_text, address_text, &extra);
	__be32 address = 0;
	u16 lid;
	int err;

	if (fields < 1 || fields > 2 || kstrtou16(lid_text, 0, &lid) || !lid)
		return -EINVAL;
	if (fields == 2 && (!in4_pton(address_text, -1, (u8 *)&address, '\0', NULL) || !address))
		return -EINVAL;
	mutex_lock(&dev->hfi1.lock);
	err = set_peer(&dev->hfi1.peers, lid, address);
	mutex_unlock(&dev->hfi1.lock);
	return err ?: count;
}

static IB_PORT_ATTR_RW(lid);
static IB_PORT_ATTR_RO(duplicate);
static IB_PORT_ATTR_RW(peers);
static struct ib_port_attribute mtu_attr = __ATTR(0, 0444, mtu_show, NULL);

#define LEVELS(row)								\
	row(0) row(1) row(2) row(3) row(4) row(5) row(6) row(7) row(8) row(9) row(10)	\
	row(11) row(12) row(13) row(14) row(15) row(16) row(17) row(18) row(19) row(20)	\
	row(21) row(22) row(23) row(24) row(25) row(26) row(27) row(28) row(29) row(30) row(31)
#define LEVEL_ATTR(level)	__ATTR(level, 0444, zero_show, NULL),
#define LEVEL_POINTER(level)	&levels[level].attr,

static struct ib_port_attribute levels[] = { LEVELS(LEVEL_ATTR) };
static struct attribute *level_attrs[] = { LEVELS(LEVEL_POINTER) NULL };
static struct attribute *mtu_attrs[] = { &mtu_attr.attr, NULL };

static struct attribute *psm_attrs[] = {
	&ib_port_attr_lid.attr, &ib_port_attr_duplicate.attr, &ib_port_attr_peers.attr, NULL,
};

static const struct attribute_group sl2sc_group = { .name = "sl2sc", .attrs = level_attrs };
static const struct attribute_group sc2vl_group = { .name = "sc2vl", .attrs = level_attrs };
static const struct attribute_group mtu_group = { .name = "vl2mtu", .attrs = mtu_attrs };
static const struct attribute_group psm_group = { .name = "psm", .attrs = psm_attrs };
static const struct attribute_group *port_groups[] = {
	&sl2sc_group, &sc2vl_group, &mtu_group, &psm_group, NULL,
};

const struct ib_device_ops vhfi_hfi1_ops = {
	.port_groups = port_groups,
};
