// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and destroying queue pairs. */
#include "verbs.h"

/* An upper bound on the bytes that the adapter keeps for each slot of a send queue. */
#define REQUEST_COST	16

static void dispatch(struct vhfi_event_target *target, enum vhfi_event_type type)
{
	static const enum ib_event_type events[VHFI_NR_EVENTS] = {
		[VHFI_EVENT_COMM_EST] = IB_EVENT_COMM_EST,
		[VHFI_EVENT_QP_FATAL] = IB_EVENT_QP_FATAL,
		[VHFI_EVENT_QP_REQ_ERR] = IB_EVENT_QP_REQ_ERR,
		[VHFI_EVENT_QP_ACCESS_ERR] = IB_EVENT_QP_ACCESS_ERR,
		[VHFI_EVENT_SQ_DRAINED] = IB_EVENT_SQ_DRAINED,
		[VHFI_EVENT_LAST_WQE] = IB_EVENT_QP_LAST_WQE_REACHED,
	};
	struct ib_qp *ibqp = &container_of(target, struct vhfi_qp, events)->ibqp;
	struct ib_event event = {
		.device = ibqp->device,
		.element.qp = ibqp,
		.event = events[type],
	};

	if (event.event && ibqp->event_handler && vhfi_event_admit(target, ibqp->uobject, type))
		ibqp->event_handler(&event, ibqp->qp_context);
}

/* For a kernel client, also the request ids, which the caller frees even after an error. */
struct vhfi_memory *vhfi_wq_get_ring(struct vhfi_device *dev, struct vhfi_wq *wq, bool user,
				     u64 addr)
{
	struct vhfi_memory *ring;

	if (!user) {
		wq->wr_ids = kvcalloc(vhfi_wq_depth(wq), sizeof(*wq->wr_ids), GFP_KERNEL);
		if (!wq->wr_ids)
			return ERR_PTR(-ENOMEM);
	}
	ring = vhfi_memory_get_ring(dev, user, addr, vhfi_wq_size(wq));
	if (!IS_ERR(ring))
		wq->ring = ring->cpu;
	return ring;
}

static int set_up_queue(struct vhfi_qp *qp, struct vhfi_queue *queue, bool user, u64 addr)
{
	queue->qp = qp;
	spin_lock_init(&queue->lock);
	if (!queue->wq.shared)
		queue->memory = vhfi_wq_get_ring(to_vdev(qp->ibqp.device), &queue->wq, user, addr);
	return PTR_ERR_OR_ZERO(queue->memory);
}

static void free_queues(struct vhfi_device *dev, struct vhfi_qp *qp)
{
	vhfi_memory_free(dev, qp->sq.memory);
	vhfi_memory_free(dev, qp->rq.memory);
	kvfree(qp->sq.wq.wr_ids);
	kvfree(qp->rq.wq.wr_ids);
	vhfi_unclaim(&dev->quota, &qp->claim);
}

/* Returns the page list, for the caller to free after its command. */
struct vhfi_memory *vhfi_wq_describe(struct vhfi_device *dev, const struct vhfi_wq *wq,
				     const struct vhfi_memory *ring, struct vhfi_ring_info *info)
{
	struct vhfi_memory *pages = ring ? vhfi_memory_list_pages(dev, ring) : NULL;

	info->depth_shift = wq->depth_shift;
	info->slot_shift = wq->slot_shift;
	if (!IS_ERR_OR_NULL(pages))
		info->page_list = pages->dma[0];
	return pages;
}

static int tell_adapter(struct vhfi_device *dev, struct vhfi_qp *qp, struct vhfi_command *cmd)
{
	struct vhfi_memory *sq_pages, *rq_pages;
	int err;

	sq_pages = vhfi_wq_describe(dev, &qp->sq.wq, qp->sq.memory, &cmd->create_qp.sq);
	rq_pages = vhfi_wq_describe(dev, &qp->rq.wq, qp->rq.memory, &cmd->create_qp.rq);
	cmd->create_qp.event_handle = qp->events.handle;
	err = PTR_ERR_OR_ZERO(sq_pages) ?: PTR_ERR_OR_ZERO(rq_pages) ?: vhfi_command(dev, cmd);
	qp->id = cmd->id;
	vhfi_memory_free(dev, sq_pages);
	vhfi_memory_free(dev, rq_pages);
	return err;
}

static int shape(struct vhfi_qp *qp, const struct ib_qp_init_attr *init,
		 struct vhfi_cmd_create_qp *info)
{
	const struct ib_qp_cap *cap = &init->cap;

	if (init->qp_type == IB_QPT_RC)
		info->type = VHFI_QP_RC;
	else if (init->qp_type == IB_QPT_UC)
		info->type = VHFI_QP_UC;
	else if (init->qp_type == IB_QPT_UD)
		info->type = VHFI_QP_UD;
	else if (init->qp_type == IB_QPT_GSI)
		info->type = VHFI_QP_GSI;
	else
		return -EOPNOTSUPP;
	if (init->create_flags)
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq)
		return -EINVAL;

	info->pd = to_vpd(qp->ibqp.pd)->number;
	info->send_cq = to_vcq(init->send_cq)->id;
	info->recv_cq = to_vcq(init->recv_cq)->id;
	if (init->srq) {
		info->srq = to_vsrq(init->srq)->id;
		qp->rq.wq.shared = &to_vsrq(init->srq)->shared;
	}
	qp->sq.wq.forced_flags = init->sq_sig_type == IB_SIGNAL_ALL_WR ? VHFI_WQE_SIGNALED : 0;
	qp->sq.wq.unreliable = info->type != VHFI_QP_RC;
	return vhfi_sq_shape(&qp->sq.wq, info->type >= VHFI_QP_UD, cap->max_send_wr,
			     cap->max_send_sge, cap->max_inline_data) ?:
	       vhfi_rq_shape(&qp->rq.wq, cap->max_recv_wr, cap->max_recv_sge);
}

static int read_request(struct ib_udata *udata, struct vhfi_abi_create_qp *request,
			struct vhfi_cmd_create_qp *info)
{
	struct vhfi_ucontext *ucontext =
		rdma_udata_to_drv_context(udata, struct vhfi_ucontext, ibucontext);
	int err = vhfi_read_udata(request, sizeof(*request), udata);
	struct vhfi_send_context *context;

	if (err || request->reserved_1c)
		return err ?: -EINVAL;
	context = vhfi_ucontext_slot(ucontext, request->send_slot);
	if (IS_ERR(context))
		return PTR_ERR(context);
	info->cookie = request->cookie;
	info->send_context = context->port.id;
	info->recv_context = ucontext->recv_context;
	return 0;
}

static int answer(struct ib_udata *udata, const struct vhfi_cmd_create_qp *info)
{
	struct vhfi_abi_create_qp_resp resp = {
		.send_context = info->send_context,
		.first_index = info->first_index,
	};

	return vhfi_write_udata(udata, &resp, sizeof(resp));
}

static void start_queue(struct vhfi_queue *queue, struct ib_cq *ibcq, struct vhfi_send_port *port,
			u32 first_index)
{
	vhfi_wq_start(&queue->wq, port, queue->qp->id, first_index);
	vhfi_cq_attach(to_vcq(ibcq), queue);
}

static int vhfi_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			  struct ib_udata *udata)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_CREATE_QP };
	struct vhfi_cmd_create_qp *info = &cmd.create_qp;
	struct vhfi_device *dev = to_vdev(ibqp->device);
	struct vhfi_abi_create_qp request = {};
	struct vhfi_qp *qp = to_vqp(ibqp);
	struct vhfi_send_port *port = NULL;
	int err;

	mutex_init(&qp->attr_lock);
	qp->events.dispatch = dispatch;
	info->privileged = !udata;
	if (!udata) {
		port = &vhfi_kernel_context_choose(dev)->port;
		info->send_context = port->id;
	}
	err = shape(qp, init, info);
	if (!err && udata)
		err = read_request(udata, &request, info) ?:
		      vhfi_claim(&dev->quota, &qp->claim, VHFI_RES_QP,
				 vhfi_wq_depth(&qp->sq.wq) * REQUEST_COST);
	if (err)
		return err;

	err = set_up_queue(qp, &qp->sq, udata, request.sq_addr) ?:
	      set_up_queue(qp, &qp->rq, udata, request.rq_addr) ?:
	      vhfi_event_target_add(dev, &qp->events);
	if (err)
		goto free_queues;
	if (!udata)
		info->cookie = qp->events.handle;
	err = tell_adapter(dev, qp, &cmd);
	if (err)
		goto remove_target;

	if (udata) {
		err = answer(udata, info);
		if (err)
			goto destroy;
	} else {
		start_queue(&qp->sq, init->send_cq, port, info->first_index);
		start_queue(&qp->rq, init->recv_cq, port, info->first_index);
	}
	ibqp->qp_num = qp->id;
	vhfi_qp_get_cap(qp, &init->cap);
	return 0;

destroy:
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_QP, qp->id);
remove_target:
	vhfi_event_target_remove(dev, &qp->events);
free_queues:
	free_queues(dev, qp);
	return err;
}

static int vhfi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibqp->device);
	struct vhfi_qp *qp = to_vqp(ibqp);

	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_QP, qp->id);
	if (qp->sq.wq.ring) {
		vhfi_cq_detach(to_vcq(ibqp->send_cq), &qp->sq);
		vhfi_cq_detach(to_vcq(ibqp->recv_cq), &qp->rq);
	}
	vhfi_event_target_remove(dev, &qp->events);
	free_queues(dev, qp);
	return 0;
}

const struct ib_device_ops vhfi_qp_ops = {
	.create_qp = vhfi_create_qp,
	.destroy_qp = vhfi_destroy_qp,
	.modify_qp = vhfi_modify_qp,
	.query_qp = vhfi_query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, vhfi_qp, ibqp),
};
