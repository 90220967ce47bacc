// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibv_post_send() and ibv_post_recv(). */
#include "vhfi.h"

static_assert(sizeof(struct ibv_sge) == sizeof(struct vhfi_sge));

/* Show the staged requests to the adapter, and drop the send queue's lock. */
void vhfi_sq_finish(struct vhfi_qp *qp)
{
	bool doorbell = vhfi_sq_commit(&qp->sq.wq);
	const struct vhfi_wqe *newest = vhfi_wq_slot(&qp->sq.wq, qp->sq.wq.posted - 1);
	u32 length = doorbell ? newest->length : 0;

	pthread_spin_unlock(&qp->sq.lock);
	if (doorbell)
		vhfi_ring_for_post(qp, length);
}

int vhfi_wqe_set_window(struct vhfi_wqe *wqe, const struct ibv_mw *mw, u32 rkey,
			const struct ibv_mw_bind_info *info)
{
	struct vhfi_binding binding = { .length = info->length, .access = info->mw_access_flags };

	if (!mw || (!info->mr && info->length))
		return -EINVAL;
	if (info->mr)
		binding.region_key = info->mr->lkey;
	/* Only the low bits are the caller's to choose. */
	rkey = mw->rkey >> VHFI_KEY_SHIFT << VHFI_KEY_SHIFT | (u8)rkey;
	vhfi_wqe_set_binding(wqe, info->addr, rkey, &binding);
	return 0;
}

/* The requests that change a key. The other opcodes up here are not for ibv_post_send(). */
static int set_key(struct vhfi_wqe *wqe, const struct ibv_send_wr *wr)
{
	wqe->rkey = wr->invalidate_rkey;
	switch (wr->opcode) {
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		return 0;
	case IBV_WR_BIND_MW:
		return vhfi_wqe_set_window(wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
					   &wr->bind_mw.bind_info);
	default:
		return -EINVAL;
	}
}

static int stage(struct vhfi_wq *sq, const struct ibv_send_wr *wr)
{
	struct vhfi_wqe *wqe;
	int err;

	if (sq->datagram && !wr->wr.ud.ah)
		return -EINVAL;
	err = vhfi_sq_stage(sq, wr->wr_id, wr->opcode, wr->send_flags, &wqe);
	if (err)
		return err;

	wqe->imm = wr->imm_data;
	if (sq->datagram)
		vhfi_wqe_set_address(wqe, &to_vah(wr->wr.ud.ah)->av, wr->wr.ud.remote_qpn,
				     wr->wr.ud.remote_qkey);
	else if (vhfi_op_is_atomic(wr->opcode))
		vhfi_wqe_set_atomic(wqe, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey,
				    wr->wr.atomic.compare_add, wr->wr.atomic.swap);
	else
		vhfi_wqe_set_remote(wqe, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);

	if (wr->opcode >= IBV_WR_LOCAL_INV)
		err = set_key(wqe, wr);
	if (!err && vhfi_op_has_data(wr->opcode))
		err = vhfi_wqe_set_data(sq, wqe, wr->sg_list, wr->num_sge,
					wr->send_flags & IBV_SEND_INLINE);
	if (err)
		sq->staged--;
	return err;
}

static int vhfi_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	int err = ibqp->state < IBV_QPS_RTS ? -EINVAL : 0;
	struct vhfi_qp *qp = to_vqp(ibqp);

	pthread_spin_lock(&qp->sq.lock);
	while (wr && !err) {
		err = stage(&qp->sq.wq, wr);
		if (!err)
			wr = wr->next;
	}
	vhfi_sq_finish(qp);
	if (err)
		*bad_wr = wr;
	return -err;
}

static int vhfi_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw.mw = mw,
		.bind_mw.rkey = ibv_inc_rkey(mw->rkey),
		.bind_mw.bind_info = bind->bind_info,
	};
	int err = vhfi_post_send(ibqp, &wr, &bad);

	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}

static int vhfi_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int err = ibqp->state == IBV_QPS_RESET ? -EINVAL : 0;
	struct vhfi_queue *rq = &to_vqp(ibqp)->rq;
	bool doorbell = false;

	pthread_spin_lock(&rq->lock);
	while (wr && !err) {
		err = vhfi_rq_post(&rq->wq, wr->wr_id, wr->sg_list, wr->num_sge, &doorbell);
		if (!err)
			wr = wr->next;
	}
	pthread_spin_unlock(&rq->lock);
	if (doorbell)
		vhfi_ring_doorbell(rq->wq.port);
	if (err)
		*bad_wr = wr;
	return -err;
}

const struct verbs_context_ops vhfi_post_ops = {
	.bind_mw = vhfi_bind_mw,
	.post_recv = vhfi_post_recv,
	.post_send = vhfi_post_send,
};
