// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "verbs.h"

static void dispatch(struct vhfi_event_target *target, enum vhfi_event_type type)
{
	struct ib_srq *ibsrq = &container_of(target, struct vhfi_srq, events)->ibsrq;
	struct ib_event event = {
		.device = ibsrq->device,
		.element.srq = ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (type == VHFI_EVENT_SRQ_LIMIT && ibsrq->event_handler &&
	    vhfi_event_admit(target, ibsrq->uobject, type))
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static struct vhfi_send_context *read_request(struct ib_udata *udata,
					      struct vhfi_abi_create_srq *request)
{
	struct vhfi_ucontext *ucontext =
		rdma_udata_to_drv_context(udata, struct vhfi_ucontext, ibucontext);
	int err = vhfi_read_udata(request, sizeof(*request), udata);

	if (err || request->reserved_c)
		return ERR_PTR(err ?: -EINVAL);
	return vhfi_ucontext_slot(ucontext, request->send_slot);
}

static int tell_adapter(struct vhfi_device *dev, struct vhfi_srq *srq, u32 send_context,
			bool privileged)
{
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_CREATE_SRQ,
		.create_srq = {
			.event_handle = srq->events.handle,
			.pd = to_vpd(srq->ibsrq.pd)->number,
			.send_context = send_context,
			.privileged = privileged,
		},
	};
	struct vhfi_memory *pages = vhfi_wq_describe(dev, &srq->shared.wq, srq->memory,
						     &cmd.create_srq.ring);
	int err = PTR_ERR_OR_ZERO(pages) ?: vhfi_command(dev, &cmd);

	srq->id = cmd.id;
	vhfi_memory_free(dev, pages);
	return err;
}

static void free_ring(struct vhfi_device *dev, struct vhfi_srq *srq)
{
	vhfi_memory_free(dev, srq->memory);
	kvfree(srq->shared.wq.wr_ids);
	vhfi_unclaim(&dev->quota, &srq->claim);
}

static int vhfi_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			   struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibsrq->device);
	struct vhfi_abi_create_srq_resp resp = {};
	struct vhfi_abi_create_srq request = {};
	struct vhfi_srq *srq = to_vsrq(ibsrq);
	struct vhfi_wq *wq = &srq->shared.wq;
	struct vhfi_send_context *context;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!init->attr.max_wr || vhfi_rq_shape(wq, init->attr.max_wr, init->attr.max_sge))
		return -EINVAL;
	context = udata ? read_request(udata, &request) : vhfi_kernel_context_choose(dev);
	if (IS_ERR(context))
		return PTR_ERR(context);
	err = udata ? vhfi_claim(&dev->quota, &srq->claim, VHFI_RES_SRQ, 0) : 0;
	if (err)
		return err;
	spin_lock_init(&srq->lock);
	srq->events.dispatch = dispatch;
	srq->memory = vhfi_wq_get_ring(dev, wq, udata, request.ring_addr);
	err = PTR_ERR_OR_ZERO(srq->memory) ?: vhfi_event_target_add(dev, &srq->events);
	if (err)
		goto free_ring;
	err = tell_adapter(dev, srq, context->port.id, !udata);
	if (err)
		goto remove_target;

	if (udata) {
		resp.send_context = context->port.id;
		err = vhfi_write_udata(udata, &resp, sizeof(resp));
		if (err)
			goto destroy;
	} else {
		vhfi_srq_start(&srq->shared, &context->port);
	}
	init->attr.max_wr = vhfi_wq_depth(wq);
	init->attr.max_sge = wq->max_sge;
	return 0;

destroy:
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_SRQ, srq->id);
remove_target:
	vhfi_event_target_remove(dev, &srq->events);
free_ring:
	free_ring(dev, srq);
	return err;
}

static int vhfi_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			   enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_ARM_SRQ,
		.id = to_vsrq(ibsrq)->id,
		.srq_limit = attr->srq_limit,
	};

	if (mask & ~IB_SRQ_LIMIT)
		return -EOPNOTSUPP;
	return mask ? vhfi_command(to_vdev(ibsrq->device), &cmd) : 0;
}

static int vhfi_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct vhfi_srq *srq = to_vsrq(ibsrq);
	struct vhfi_command cmd = { .opcode = VHFI_CMD_QUERY_SRQ, .id = srq->id };
	int err = vhfi_command(to_vdev(ibsrq->device), &cmd);

	attr->max_wr = vhfi_wq_depth(&srq->shared.wq);
	attr->max_sge = srq->shared.wq.max_sge;
	attr->srq_limit = cmd.srq_limit;
	return err;
}

static int vhfi_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibsrq->device);
	struct vhfi_srq *srq = to_vsrq(ibsrq);

	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_SRQ, srq->id);
	vhfi_event_target_remove(dev, &srq->events);
	free_ring(dev, srq);
	return 0;
}

const struct ib_device_ops vhfi_srq_ops = {
	.create_srq = vhfi_create_srq,
	.destroy_srq = vhfi_destroy_srq,
	.modify_srq = vhfi_modify_srq,
	.query_srq = vhfi_query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, vhfi_srq, ibsrq),
};
