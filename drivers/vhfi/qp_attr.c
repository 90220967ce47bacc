// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A QP's state and attributes. */
#include "verbs.h"

#define MTU_SHIFT_BASE	(VHFI_MIN_MTU_SHIFT - IB_MTU_256)

/*
 * The adapter moves a QP to an error state by itself, and counts its PSNs. It has
 * no answer if it has failed, or if "rdma resource" asks while the QP is destroyed.
 */
static void refresh(struct vhfi_qp *qp)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_QUERY_QP, .id = qp->id };

	if (vhfi_command(to_vdev(qp->ibqp.device), &cmd)) {
		WRITE_ONCE(qp->attr.state, VHFI_QPS_ERR);
	} else {
		WRITE_ONCE(qp->attr.state, min_t(u8, cmd.qp_attr.state, VHFI_QPS_ERR));
		qp->attr.draining = cmd.qp_attr.draining;
		qp->attr.sq_psn = cmd.qp_attr.sq_psn;
		qp->attr.rq_psn = cmd.qp_attr.rq_psn;
	}
}

/* The adapter checks ranges, but must not be shown a value that was cut short. */
static int merge(struct vhfi_qp_attr *to, const struct ib_qp_attr *attr, int mask)
{
	if (((mask & IB_QP_PKEY_INDEX) && attr->pkey_index) ||
	    ((mask & IB_QP_PORT) && attr->port_num != VHFI_PORT) ||
	    ((mask & IB_QP_PATH_MTU) && ib_mtu_enum_to_int(attr->path_mtu) < 0))
		return -EINVAL;

	if (mask & IB_QP_ACCESS_FLAGS)
		to->access = attr->qp_access_flags & VHFI_ACCESS_ALL;
	if (mask & IB_QP_QKEY)
		to->qkey = attr->qkey;
	if (mask & IB_QP_PATH_MTU)
		to->mtu_shift = attr->path_mtu + MTU_SHIFT_BASE;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_count = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = attr->rq_psn & VHFI_PSN_MASK;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = attr->sq_psn & VHFI_PSN_MASK;
	/* Programs pass what the peer can take, which may be more than is used. */
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = min_t(u8, attr->max_rd_atomic, VHFI_MAX_RD_ATOMIC);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qpn = attr->dest_qp_num & VHFI_QPN_MASK;
	return mask & IB_QP_AV ? vhfi_av_from_attr(&to->av, &attr->ah_attr) : 0;
}

static int modify(struct vhfi_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_MODIFY_QP, .id = qp->id };
	enum ib_qp_state from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->attr.state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;
	struct vhfi_qp_attr wanted = qp->attr;
	struct ib_qp *ibqp = &qp->ibqp;
	int err;

	if (from > IB_QPS_ERR || to > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(from, to, ibqp->qp_type, mask))
		return -EINVAL;
	/* A connection keeps its path. */
	if (from == IB_QPS_SQD && (mask & IB_QP_AV))
		return -EOPNOTSUPP;
	err = merge(&wanted, attr, mask);
	if (err)
		return err;
	wanted.state = to;
	wanted.draining = (mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify;
	cmd.qp_attr = wanted;
	err = vhfi_command(to_vdev(ibqp->device), &cmd);
	/* Draining a QP must work on an adapter that has failed. */
	if (err && !(err == -EIO && to == IB_QPS_ERR))
		return err;
	/* With an SRQ, draining waits for this event instead of for a flush. */
	if (err && ibqp->srq)
		qp->events.dispatch(&qp->events, VHFI_EVENT_LAST_WQE);

	qp->attr = wanted;
	if (to == IB_QPS_RESET && qp->sq.wq.ring) {
		vhfi_cq_forget(to_vcq(ibqp->send_cq), &qp->sq);
		vhfi_cq_forget(to_vcq(ibqp->recv_cq), &qp->rq);
	}
	return 0;
}

int vhfi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct vhfi_qp *qp = to_vqp(ibqp);
	int err;

	if ((mask & ~IB_QP_ATTR_STANDARD_BITS) || (mask & (IB_QP_ALT_PATH | IB_QP_CAP)))
		return -EOPNOTSUPP;
	mutex_lock(&qp->attr_lock);
	/* Before RTR there is no traffic, and so nothing to learn. */
	if (qp->attr.state >= VHFI_QPS_RTR)
		refresh(qp);
	err = modify(qp, attr, mask);
	mutex_unlock(&qp->attr_lock);
	return err;
}

void vhfi_qp_get_cap(const struct vhfi_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = vhfi_wq_depth(&qp->sq.wq);
	cap->max_send_sge = qp->sq.wq.max_sge;
	cap->max_inline_data = qp->sq.wq.max_inline;
	cap->max_recv_wr = qp->rq.wq.shared ? 0 : vhfi_wq_depth(&qp->rq.wq);
	cap->max_recv_sge = qp->rq.wq.max_sge;
}

static void describe(const struct vhfi_qp_attr *from, struct ib_qp_attr *attr)
{
	*attr = (struct ib_qp_attr) {
		.qp_state = from->state,
		.cur_qp_state = from->state,
		.path_mtu = from->mtu_shift ? from->mtu_shift - MTU_SHIFT_BASE : IB_MTU_4096,
		.sq_draining = from->draining,
		.qkey = from->qkey,
		.rq_psn = from->rq_psn,
		.sq_psn = from->sq_psn,
		.dest_qp_num = from->dest_qpn,
		.qp_access_flags = from->access,
		.max_rd_atomic = from->max_rd_atomic,
		.max_dest_rd_atomic = from->max_dest_rd_atomic,
		.min_rnr_timer = from->min_rnr_timer,
		.port_num = VHFI_PORT,
		.timeout = from->timeout,
		.retry_cnt = from->retry_count,
		.rnr_retry = from->rnr_retry,
	};
	vhfi_av_to_attr(&from->av, &attr->ah_attr);
}

int vhfi_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct vhfi_qp *qp = to_vqp(ibqp);

	mutex_lock(&qp->attr_lock);
	refresh(qp);
	describe(&qp->attr, attr);
	mutex_unlock(&qp->attr_lock);
	vhfi_qp_get_cap(qp, &attr->cap);

	*init = (struct ib_qp_init_attr) {
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sq.wq.forced_flags ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = VHFI_PORT,
	};
	return 0;
}
