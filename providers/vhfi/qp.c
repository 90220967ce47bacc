// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making, changing and destroying queue pairs. */
#include "vhfi.h"

static bool alloc_queue(struct vhfi_qp *qp, struct vhfi_queue *queue, struct ibv_pd *pd,
			enum vhfi_ring_kind kind)
{
	struct vhfi_wq *wq = &queue->wq;

	queue->qp = qp;
	pthread_spin_init(&queue->lock, PTHREAD_PROCESS_PRIVATE);
	if (wq->shared)
		return true;
	wq->ring = vhfi_ring_alloc(&queue->ring, pd, kind, vhfi_wq_size(wq));
	wq->wr_ids = vhfi_alloc_lines(vhfi_wq_depth(wq) * sizeof(*wq->wr_ids));
	return wq->ring && wq->wr_ids;
}

static void free_qp(struct vhfi_qp *qp)
{
	vhfi_ring_free(&qp->sq.ring);
	free(qp->sq.wq.wr_ids);
	vhfi_ring_free(&qp->rq.ring);
	free(qp->rq.wq.wr_ids);
	free(qp);
}

/* The driver works out the same shape from the same request. */
static int prepare(struct vhfi_qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;

	if (attr->comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
				IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
		return EOPNOTSUPP;
	if (attr->srq)
		qp->rq.wq.shared = &to_vsrq(attr->srq)->shared;
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->send_cq || !attr->recv_cq ||
	    vhfi_sq_shape(&qp->sq.wq, attr->qp_type == IBV_QPT_UD, cap->max_send_wr,
			  cap->max_send_sge, cap->max_inline_data) ||
	    vhfi_rq_shape(&qp->rq.wq, cap->max_recv_wr, cap->max_recv_sge))
		return EINVAL;
	qp->sq.wq.unreliable = attr->qp_type != IBV_QPT_RC;
	qp->sq.wq.forced_flags = attr->sq_sig_all ? VHFI_WQE_SIGNALED : 0;
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) &&
	    vhfi_qp_set_ex_ops(qp, attr->send_ops_flags))
		return EOPNOTSUPP;
	return alloc_queue(qp, &qp->sq, attr->pd, VHFI_RING_SQ) &&
	       alloc_queue(qp, &qp->rq, attr->pd, VHFI_RING_RQ) ? 0 : ENOMEM;
}

static int create_in(struct vhfi_context *context, u32 slot, struct vhfi_qp *qp,
		     struct ibv_qp_init_attr_ex *attr)
{
	struct vhfi_send_port *port = &context->ports[slot].base;
	struct ibv_qp *ibqp = &qp->base.qp;
	struct {
		struct ibv_create_qp_ex core;
		struct vhfi_abi_create_qp driver;
	} cmd = {
		.driver.sq_addr = (uintptr_t)qp->sq.wq.ring,
		.driver.rq_addr = (uintptr_t)qp->rq.wq.ring,
		.driver.cookie = (uintptr_t)qp,
		.driver.send_slot = slot,
	};
	struct {
		struct ib_uverbs_ex_create_qp_resp core;
		struct vhfi_abi_create_qp_resp driver;
	} resp = {};
	int err;

	err = ibv_cmd_create_qp_ex2(&context->base.context, &qp->base, attr, &cmd.core,
				    sizeof(cmd), &resp.core, sizeof(resp));
	if (err)
		return err;
	err = vhfi_map_port(context, slot, resp.driver.send_context);
	if (err) {
		ibv_cmd_destroy_qp(ibqp);
		return err;
	}
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		qp->base.comp_mask |= VERBS_QP_EX;
	vhfi_wq_start(&qp->sq.wq, port, ibqp->qp_num, resp.driver.first_index);
	vhfi_wq_start(&qp->rq.wq, port, ibqp->qp_num, resp.driver.first_index);
	vhfi_cq_attach(attr->send_cq, &qp->sq);
	vhfi_cq_attach(attr->recv_cq, &qp->rq);
	return 0;
}

static int create(struct vhfi_context *context, struct vhfi_qp *qp,
		  struct ibv_qp_init_attr_ex *attr)
{
	u32 slot = vhfi_choose_slot(context, attr->pd, to_vcq(attr->send_cq));
	int err;

	do {
		err = create_in(context, slot, qp, attr);
	} while (err == ENOMEM && vhfi_share_slot(context, &slot));
	return err;
}

static struct ibv_qp *vhfi_create_qp_ex(struct ibv_context *context,
					struct ibv_qp_init_attr_ex *attr)
{
	struct vhfi_qp *qp = vhfi_alloc_lines(sizeof(*qp));
	int err;

	if (!qp)
		return NULL;
	err = prepare(qp, attr) ?: create(to_vcontext(context), qp, attr);
	if (!err)
		return &qp->base.qp;
	free_qp(qp);
	return vhfi_fail(NULL, err);
}

static struct ibv_qp *vhfi_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex ex = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = vhfi_create_qp_ex(pd->context, &ex);

	if (qp)
		attr->cap = ex.cap;
	return qp;
}

static void forget_work(struct ibv_qp *ibqp, bool detach)
{
	vhfi_cq_forget(ibqp->send_cq, &to_vqp(ibqp)->sq, detach);
	vhfi_cq_forget(ibqp->recv_cq, &to_vqp(ibqp)->rq, detach);
}

static int vhfi_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp cmd = {};
	int err = ibv_cmd_modify_qp(ibqp, attr, mask, &cmd, sizeof(cmd));

	if (!err && (mask & IBV_QP_STATE) && attr->qp_state == IBV_QPS_RESET)
		forget_work(ibqp, false);
	return err;
}

static int vhfi_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
			 struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp cmd;

	return ibv_cmd_query_qp(ibqp, attr, mask, init, &cmd, sizeof(cmd));
}

static int vhfi_destroy_qp(struct ibv_qp *ibqp)
{
	int err = ibv_cmd_destroy_qp(ibqp);

	if (err)
		return err;
	forget_work(ibqp, true);
	free_qp(to_vqp(ibqp));
	return 0;
}

const struct verbs_context_ops vhfi_qp_ops = {
	.attach_mcast = ibv_cmd_attach_mcast,
	.create_qp = vhfi_create_qp,
	.create_qp_ex = vhfi_create_qp_ex,
	.destroy_qp = vhfi_destroy_qp,
	.detach_mcast = ibv_cmd_detach_mcast,
	.modify_qp = vhfi_modify_qp,
	.query_qp = vhfi_query_qp,
};
