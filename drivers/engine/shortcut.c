// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The commonest case, without packets or an answer: a request of one packet and
 * one span, on an idle connection within one adapter, that succeeds. It leaves
 * both QPs as the requester, responder and completer would. Whatever is at all
 * unusual is left to them. The one error handled here is the peer's CQ overrunning,
 * since by then the message has been placed.
 */
#include "context.h"
#include "execute.h"
#include "link.h"

static bool is_traced(struct eng_adapter *adapter)
{
	return host_traces(request, READ_ONCE(adapter->tracer)) ||
	       host_traces(send, READ_ONCE(adapter->tracer)) ||
	       host_traces(receive, READ_ONCE(adapter->tracer));
}

static bool requester_is_idle(const struct eng_qp *qp, u32 index)
{
	const struct eng_requester *sq = &qp->sq;

	return index == sq->head && index == sq->tail && sq->capacity && !sq->fault &&
	       eng_qp_state(qp) == VHFI_QPS_RTS;
}

static bool responder_expects(const struct eng_qp *peer, const struct eng_qp *qp)
{
	const struct eng_responder *rq = &peer->rq;
	u32 state = eng_qp_state(peer);

	return (state == VHFI_QPS_RTS || state == VHFI_QPS_RTR) && rq->established &&
	       eng_qp_is_connected_to(peer, &qp->path, qp->object.id) &&
	       rq->opcode == ENG_OP_NONE && !eng_psn_distance(qp->sq.head_psn, rq->psn);
}

/* Only what lies in the request's first block. */
static u8 *local_span(struct eng_lane *lane, struct eng_qp *qp)
{
	const struct vhfi_wqe *wqe = &lane->wqe;
	const struct vhfi_sge *sge = (const void *)(wqe + 1);
	bool pulls = wqe->opcode == VHFI_OP_READ;

	if (wqe->num_sge != !(wqe->flags & VHFI_WQE_INLINE))
		return NULL;
	if (!wqe->num_sge)
		return pulls || wqe->length > sizeof(lane->block) - sizeof(*wqe) ?
		       NULL : lane->wqe_bytes + sizeof(*wqe);
	if (sge->length != wqe->length)
		return NULL;
	return eng_key_span(&qp->domain, sge, pulls ? VHFI_ACCESS_LOCAL_WRITE : 0);
}

static bool access_memory(struct eng_qp *peer, const struct vhfi_wqe *wqe, u8 *local)
{
	const struct vhfi_sge target = { wqe->remote_addr, wqe->length, wqe->rkey };
	const struct eng_op *op = &eng_ops[wqe->opcode];
	bool pulls = wqe->opcode == VHFI_OP_READ;
	u8 *remote = eng_key_span(&peer->domain, &target, op->remote_access);

	if (!remote || !eng_op_is_allowed(peer, op))
		return false;
	eng_move_last(pulls ? local : remote, pulls ? remote : local, wqe->length);
	return true;
}

/* A failure may have claimed a receive or filled part of it, as the next attempt would. */
static bool fill_receive(struct eng_lane *lane, struct eng_qp *peer, u8 *local)
{
	const struct vhfi_wqe *wqe = &lane->wqe;
	struct eng_packet packet __eng_unset;

	packet.opcode = wqe->opcode;
	packet.flags = ENG_PACKET_ONLY |
		       (wqe->flags & VHFI_WQE_SOLICITED ? ENG_PACKET_SOLICITED : 0);
	packet.imm = wqe->imm;
	packet.length = wqe->length;
	eng_cursor_on_buffer(&packet.payload, local, wqe->length);
	return eng_rq_place(lane, peer, &packet, NULL) == ENG_PLACED;
}

/* The request and its answer, each of them sent and received. */
static void count_packets(struct eng_lane *lane, struct eng_adapter *adapter, u32 length)
{
	eng_count_by(lane, adapter, VHFI_COUNTER_packets_sent, 2);
	eng_count_by(lane, adapter, VHFI_COUNTER_packets_received, 2);
	eng_count_by(lane, adapter, VHFI_COUNTER_bytes_sent, length);
	eng_count_by(lane, adapter, VHFI_COUNTER_bytes_received, length);
}

static void complete_request(struct eng_lane *lane, struct eng_qp *qp, bool overran)
{
	struct eng_requester *sq = &qp->sq;

	eng_sq_start(qp, &lane->wqe);
	sq->next_psn = sq->head_psn;
	sq->fresh_psn = sq->head_psn;
	sq->unacked_psn = sq->head_psn;
	lane->budget -= lane->wqe.length + ENG_STEP_COST;
	count_packets(lane, qp->domain.adapter, lane->wqe.length);
	if (!overran) {
		eng_sq_complete(qp, VHFI_WC_SUCCESS);
		return;
	}
	eng_sq_fail(qp, VHFI_WC_REM_OP_ERR);
	eng_context_add_ready(qp);
}

/* With the context's lock held. True if the request in the lane's block is done. */
bool eng_shortcut(struct eng_lane *lane, struct eng_qp *qp)
{
	const struct vhfi_wqe *wqe = &lane->wqe;
	bool sends = wqe->opcode == VHFI_OP_SEND || wqe->opcode == VHFI_OP_SEND_IMM;
	struct eng_adapter *adapter = qp->domain.adapter;
	bool done, overran;
	struct eng_qp *peer;
	u8 *local;

	if (!qp->path.local || qp->path.to || !qp->reliable || !requester_is_idle(qp, wqe->index) ||
	    !(sends || wqe->opcode == VHFI_OP_WRITE || wqe->opcode == VHFI_OP_READ) ||
	    !wqe->length || wqe->length > ENG_BURST || is_traced(adapter))
		return false;
	peer = eng_table_find(&adapter->qps, qp->attr.dest_qpn);
	local = local_span(lane, qp);
	if (!peer || !peer->reliable || !local)
		return false;

	host_lock(&peer->rq.lock);
	done = responder_expects(peer, qp) &&
	       (sends ? fill_receive(lane, peer, local) : access_memory(peer, wqe, local));
	if (done)
		eng_rq_end_message(&peer->rq, 1);
	overran = sends && eng_qp_state(peer) == VHFI_QPS_ERR;
	host_unlock(&peer->rq.lock);
	if (done)
		complete_request(lane, qp, overran);
	return done;
}
