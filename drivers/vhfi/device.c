// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An adapter's life as an ib_device, and its attributes. */
#include <net/addrconf.h>
#include <rdma/ib_mad.h>
#include "inspect.h"
#include "verbs.h"

/* A locally administered OUI, which no maker has. */
#define VENDOR_ID	0x027668
#define PART_ID		0x0001

static int vhfi_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	if (udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	*attr = (struct ib_device_attr) {
		.sys_image_guid = ibdev->node_guid,
		.fw_ver = (u64)VHFI_INTERFACE_VERSION << 32,
		.vendor_id = VENDOR_ID,
		.vendor_part_id = PART_ID,
		.device_cap_flags = IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_CURR_QP_STATE_MOD |
				    IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_ATOMIC_WRITE |
				    IB_DEVICE_FLUSH_GLOBAL,
		.kernel_cap_flags = to_vdev(ibdev)->bus->is_link ? IBK_ALLOW_USER_UNREG : 0,
		.max_mr_size = VHFI_MAX_MR_SIZE,
		.page_size_cap = ~(u64)(VHFI_PAGE_SIZE - 1),
		.max_qp = VHFI_MAX_QP,
		.max_qp_wr = BIT(VHFI_MAX_WQ_SHIFT),
		.max_send_sge = VHFI_MAX_SGE,
		.max_recv_sge = VHFI_MAX_SGE,
		.max_sge_rd = VHFI_MAX_SGE,
		.max_cq = VHFI_MAX_CQ,
		.max_cqe = BIT(VHFI_MAX_CQ_SHIFT),
		.max_mr = VHFI_MAX_MR,
		.max_mw = VHFI_MAX_MR,
		.max_fast_reg_page_list_len = VHFI_MAX_FAST_PAGES,
		.max_mcast_grp = VHFI_MAX_ATTACHMENTS,
		.max_mcast_qp_attach = VHFI_MAX_GROUP_SIZE,
		.max_total_mcast_qp_attach = VHFI_MAX_ATTACHMENTS,
		.max_srq = VHFI_MAX_SRQ,
		.max_srq_wr = BIT(VHFI_MAX_WQ_SHIFT),
		.max_srq_sge = VHFI_MAX_SGE,
		.cq_caps.max_cq_moderation_count = U16_MAX,
		.cq_caps.max_cq_moderation_period = U16_MAX,
		.timestamp_mask = U64_MAX,
		/* In kHz. */
		.hca_core_clock = NSEC_PER_MSEC,
		.max_pd = VHFI_MAX_PD,
		.max_ah = VHFI_MAX_AH,
		.max_qp_rd_atom = VHFI_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = VHFI_MAX_RD_ATOMIC,
		.max_res_rd_atom = VHFI_MAX_QP * VHFI_MAX_RD_ATOMIC,
		.atomic_cap = IB_ATOMIC_GLOB,
		.max_pkeys = VHFI_NR_PKEYS,
		.local_ca_ack_delay = 15,
	};
	vhfi_paging_describe(to_vdev(ibdev), attr);
	return 0;
}

static int vhfi_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibpd->device);
	struct vhfi_pd *pd = to_vpd(ibpd);
	int err = udata ? vhfi_claim(&dev->quota, &pd->claim, VHFI_RES_PD, 0) : 0;

	init_rwsem(&pd->paged_lock);
	xa_init_flags(&pd->paged, XA_FLAGS_ACCOUNT);
	err = err ?: vhfi_pd_number_alloc(dev, &pd->number, udata);
	if (err)
		vhfi_unclaim(&dev->quota, &pd->claim);
	return err;
}

static int vhfi_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibpd->device);

	vhfi_pd_number_free(dev, to_vpd(ibpd)->number);
	vhfi_unclaim(&dev->quota, &to_vpd(ibpd)->claim);
	return 0;
}

/* Every client has gone, but a process may still hold a doorbell file. */
static void vhfi_dealloc_driver(struct ib_device *ibdev)
{
	struct vhfi_device *dev = to_vdev(ibdev);

	vhfi_kernel_doorbell_stop(dev);
	vhfi_kernel_contexts_destroy(dev);

	mutex_lock(&dev->command_lock);
	WRITE_ONCE(dev->removed, true);
	mutex_unlock(&dev->command_lock);
	synchronize_rcu();

	dev->bus->stop(dev);
	vhfi_events_close(dev);
	vhfi_memory_free_spare(dev);
	xa_destroy(&dev->pds);
	xa_destroy(&dev->send_contexts);
	vhfi_hfi1_port_destroy(dev);
}

static const struct ib_device_ops vhfi_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = (enum rdma_driver_id)VHFI_DRIVER_ID,
	.uverbs_abi_ver = VHFI_ABI_VERSION,

	.alloc_pd = vhfi_alloc_pd,
	.dealloc_driver = vhfi_dealloc_driver,
	.dealloc_pd = vhfi_dealloc_pd,
	.query_device = vhfi_query_device,

	INIT_RDMA_OBJ_SIZE(ib_pd, vhfi_pd, ibpd),
};

void vhfi_device_init(struct vhfi_device *dev, const struct vhfi_bus *bus,
		      struct device *dma_device)
{
	static const struct ib_device_ops *const tables[] = {
		&vhfi_device_ops, &vhfi_ah_ops, &vhfi_cq_ops, &vhfi_mr_ops, &vhfi_poll_ops,
		&vhfi_port_ops, &vhfi_post_ops, &vhfi_qp_ops, &vhfi_ucontext_ops,
		&vhfi_counter_ops, &vhfi_srq_ops, &vhfi_key_ops, &vhfi_hfi1_ops,
		&vhfi_multicast_ops, &vhfi_paging_ops, &vhfi_sysfs_ops, &vhfi_restrack_ops,
	};
	struct ib_device *ibdev = &dev->ibdev;
	size_t i;

	dev->bus = bus;
	mutex_init(&dev->command_lock);
	mutex_init(&dev->list_lock);
	INIT_LIST_HEAD(&dev->ucontexts);
	xa_init_flags(&dev->pds, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&dev->send_contexts, XA_FLAGS_ACCOUNT);
	vhfi_quota_init(&dev->quota);
	vhfi_events_init(dev);
	vhfi_kernel_doorbell_init(dev);
	vhfi_hfi1_port_init(dev);
	dev->active_mtu = IB_MTU_256;

	/* No parent: udev would rename the device after it, and PSM2 wants hfi1_N. */
	ibdev->dma_device = dma_device;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = 1;
	strscpy(ibdev->node_desc, "vhfi", sizeof(ibdev->node_desc));
	for (i = 0; i < ARRAY_SIZE(tables); i++)
		ib_set_device_ops(ibdev, tables[i]);
}

/* On success the user may already have deleted a link, and @dev with it. */
int vhfi_device_register(struct vhfi_device *dev, const char *name, struct net_device *netdev)
{
	struct ib_device *ibdev = &dev->ibdev;
	int err;

	err = vhfi_events_open(dev) ?: vhfi_kernel_contexts_create(dev);
	if (err)
		return err;

	dev->netdev = netdev;
	addrconf_addr_eui48((u8 *)&ibdev->node_guid, netdev->dev_addr);
	err = ib_device_set_netdev(ibdev, netdev, VHFI_PORT) ?:
	      ib_register_device(ibdev, name, ibdev->dma_device);
	if (!err)
		vhfi_port_sync(netdev);
	return err;
}

/* The adapter will complete nothing more. Once, and from a context that may sleep. */
void vhfi_device_fail(struct vhfi_device *dev)
{
	struct ib_event event = { .device = &dev->ibdev, .event = IB_EVENT_DEVICE_FATAL };
	struct vhfi_ucontext *ucontext;

	mutex_lock(&dev->list_lock);
	WRITE_ONCE(dev->dead, true);
	list_for_each_entry(ucontext, &dev->ucontexts, node)
		vhfi_ucontext_mark_dead(ucontext);
	mutex_unlock(&dev->list_lock);

	vhfi_interrupt(dev);
	if (ib_device_try_get(&dev->ibdev)) {
		ib_dispatch_event(&event);
		ib_device_put(&dev->ibdev);
	}
}
