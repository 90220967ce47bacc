// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Kernel clients' posts. They may come from any context. */
#include "trace.h"
#include "verbs.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct vhfi_sge));

/* The request may have completed, and its queue be gone. */
static void finish_post(struct vhfi_device *dev, const struct vhfi_send_port *port, bool doorbell)
{
	/* The post is visible before this read, or the failure before its wake-up. */
	smp_mb();
	if (READ_ONCE(dev->dead))
		vhfi_interrupt(dev);
	else if (doorbell)
		vhfi_kernel_doorbell_ring(dev, port);
}

static int stage(struct vhfi_qp *qp, const struct ib_send_wr *wr)
{
	struct vhfi_wq *sq = &qp->sq.wq;
	bool flushing = READ_ONCE(qp->attr.state) == VHFI_QPS_ERR;
	struct vhfi_wqe *wqe;
	int err;

	/* ib_drain_sq() posts a WRITE, whatever the type of the QP. */
	if (flushing)
		return vhfi_sq_stage(sq, wr->wr_id, VHFI_OP_SEND, 0, &wqe);
	if (wr->opcode == IB_WR_REG_MR)
		return vhfi_stage_registration(sq, reg_wr(wr));
	/* The kernel has no way to describe these. */
	if (wr->opcode > IB_WR_SEND_WITH_INV || wr->opcode == IB_WR_BIND_MW)
		return -EINVAL;
	err = vhfi_sq_stage(sq, wr->wr_id, wr->opcode, wr->send_flags, &wqe);
	if (err)
		return err;

	wqe->imm = wr->ex.imm_data;
	if (sq->datagram)
		vhfi_wqe_set_address(wqe, &to_vah(ud_wr(wr)->ah)->av, ud_wr(wr)->remote_qpn,
				     ud_wr(wr)->remote_qkey);
	else if (vhfi_op_is_atomic(wr->opcode))
		vhfi_wqe_set_atomic(wqe, atomic_wr(wr)->remote_addr, atomic_wr(wr)->rkey,
				    atomic_wr(wr)->compare_add, atomic_wr(wr)->swap);
	else if (wr->opcode == IB_WR_LOCAL_INV || wr->opcode == IB_WR_SEND_WITH_INV)
		wqe->rkey = wr->ex.invalidate_rkey;
	else if (wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM)
		vhfi_wqe_set_remote(wqe, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);

	if (vhfi_op_has_data(wqe->opcode))
		err = vhfi_wqe_set_data(sq, wqe, wr->sg_list, wr->num_sge,
					wr->send_flags & IB_SEND_INLINE);
	if (err)
		sq->staged--;
	return err;
}

static int vhfi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	struct vhfi_device *dev = to_vdev(ibqp->device);
	struct vhfi_qp *qp = to_vqp(ibqp);
	const struct vhfi_send_port *port = qp->sq.wq.port;
	int err = READ_ONCE(qp->attr.state) < VHFI_QPS_RTS ? -EINVAL : 0;
	unsigned long flags;
	bool doorbell;

	spin_lock_irqsave(&qp->sq.lock, flags);
	while (wr && !err) {
		err = stage(qp, wr);
		if (err)
			break;
		trace_vhfi_post(dev, qp->id, qp->sq.wq.staged - 1, wr->wr_id);
		wr = wr->next;
	}
	doorbell = vhfi_sq_commit(&qp->sq.wq);
	spin_unlock_irqrestore(&qp->sq.lock, flags);
	finish_post(dev, port, doorbell);
	if (err)
		*bad_wr = wr;
	return err;
}

static int vhfi_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct vhfi_device *dev = to_vdev(ibqp->device);
	struct vhfi_qp *qp = to_vqp(ibqp);
	const struct vhfi_send_port *port = qp->rq.wq.port;
	int err = READ_ONCE(qp->attr.state) == VHFI_QPS_RESET ? -EINVAL : 0;
	bool doorbell = false;
	unsigned long flags;

	spin_lock_irqsave(&qp->rq.lock, flags);
	while (wr && !err) {
		err = vhfi_rq_post(&qp->rq.wq, wr->wr_id, wr->sg_list, wr->num_sge, &doorbell);
		if (!err)
			wr = wr->next;
	}
	spin_unlock_irqrestore(&qp->rq.lock, flags);
	finish_post(dev, port, doorbell);
	if (err)
		*bad_wr = wr;
	return err;
}

static int vhfi_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	struct vhfi_device *dev = to_vdev(ibsrq->device);
	struct vhfi_srq *srq = to_vsrq(ibsrq);
	const struct vhfi_send_port *port = srq->shared.wq.port;
	bool doorbell = false;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	while (wr && !err) {
		err = vhfi_srq_post(&srq->shared, wr->wr_id, wr->sg_list, wr->num_sge, &doorbell);
		if (!err)
			wr = wr->next;
	}
	spin_unlock_irqrestore(&srq->lock, flags);
	finish_post(dev, port, doorbell);
	if (err)
		*bad_wr = wr;
	return err;
}

const struct ib_device_ops vhfi_post_ops = {
	.post_recv = vhfi_post_recv,
	.post_send = vhfi_post_send,
	.post_srq_recv = vhfi_post_srq_recv,
};
