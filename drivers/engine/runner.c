// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a QP's runner does, and when it leaves that to an answer. */
#include "context.h"
#include "qp.h"

static eng_apart void flush(struct eng_lane *lane, struct eng_qp *qp)
{
	bool done = eng_sq_flush(lane, qp);

	if (eng_qp_state(qp) == VHFI_QPS_ERR) {
		host_lock(&qp->rq.lock);
		done &= eng_rq_flush(lane, qp);
		host_unlock(&qp->rq.lock);
	}
	if (!done)
		eng_context_add_ready(qp);
}

static void run(struct eng_lane *lane, struct eng_qp *qp, bool announced)
{
	if (eng_qp_state(qp) == VHFI_QPS_RTS)
		eng_requester_run(lane, qp, announced);
	if (eng_qp_state(qp) >= VHFI_QPS_SQE)
		flush(lane, qp);
}

/* Do whatever the QP has to do. Called with its context's lock held. */
eng_apart void eng_qp_run(struct eng_lane *lane, struct eng_qp *qp)
{
	eng_answers_resume(lane, qp);
	eng_responder_check_credit(qp);
	eng_completer_check_waits(lane, qp);
	run(lane, qp, false);
	if (qp->rq.piggyback.due)
		eng_completer_set_timer(qp);
	if (qp->sq.announce_drain && qp->sq.tail == qp->sq.head &&
	    eng_qp_state(qp) == VHFI_QPS_RTS) {
		qp->sq.announce_drain = false;
		eng_event_raise(qp->domain.adapter, &qp->events, VHFI_EVENT_SQ_DRAINED);
	}
}

/*
 * With this many packets on the wire, the next answer sends what is posted, as one
 * batch. For a few answers after a large batch, one packet is enough.
 */
#define STREAMING_PACKETS	4
#define LARGE_BATCH		16
#define STREAM_ANSWERS		8

/* Not if the request can join a batch now: one that has begun, or a watched poster's. */
static bool leaves_it_to_answer(const struct eng_lane *lane, const struct eng_qp *qp)
{
	const struct eng_requester *sq = &qp->sq;

	return !lane->has_frames && !qp->context->watch.on &&
	       sq->next_psn - sq->unacked_psn >= (sq->stream_answers ? 1 : STREAMING_PACKETS) &&
	       eng_qp_state(qp) == VHFI_QPS_RTS;
}

static bool has_queued_frames(const struct eng_qp *qp)
{
	const struct eng_lane *lane = &qp->domain.adapter->engine->lanes[qp->sq.lane];

	/* Pairs with eng_flush_frames(). */
	return virt_load_acquire(&lane->flushes) == qp->sq.lane_flushes;
}

/* Like eng_qp_run(), after an answer from the wire. */
void eng_qp_run_answered(struct eng_lane *lane, struct eng_qp *qp)
{
	struct eng_requester *sq = &qp->sq;
	u32 head = sq->head;

	/* Otherwise the answer to those frames comes here again. */
	if (sq->lane != lane->index && !has_queued_frames(qp)) {
		sq->lane = lane->index;
		sq->lane_flushes = lane->flushes - 1;
	}
	eng_qp_run(lane, qp);
	if (sq->head - head >= LARGE_BATCH)
		sq->stream_answers = STREAM_ANSWERS;
	else if (sq->stream_answers)
		sq->stream_answers--;
}

/* Whether the context's last post for the wire, on whichever QP, has yet to be answered. */
static eng_apart bool follows_onto_wire(struct eng_qp *qp)
{
	struct eng_watch *watch = &qp->context->watch;
	struct eng_qp *last = eng_table_find(&qp->domain.adapter->qps, watch->wire_qpn);

	watch->wire_qpn = qp->object.id;
	return last && last->context == qp->context && last->sq.next_psn != last->sq.unacked_psn;
}

/* Like eng_qp_run(), but only for what the PIO block in the lane announces. */
void eng_qp_run_block(struct eng_lane *lane, struct eng_qp *qp)
{
	if (!qp->path.local && qp->reliable)
		lane->pipelined |= follows_onto_wire(qp);
	if (lane->wqe.opcode == VHFI_OP_NOTICE)
		eng_qp_run(lane, qp);
	else if (!vhfi_before(lane->wqe.index, qp->sq.head) && !leaves_it_to_answer(lane, qp))
		run(lane, qp, lane->wqe.index == qp->sq.head && qp->sq.next == qp->sq.head);
}

/* Fail the QP for a reason that no completion tells. With either side's lock held. */
eng_apart void eng_qp_break(struct eng_qp *qp, enum vhfi_event_type event)
{
	if (xchg(&qp->state, VHFI_QPS_ERR) == VHFI_QPS_ERR)
		return;
	eng_event_raise(qp->domain.adapter, &qp->events, event);
	eng_qp_schedule(qp);
}

/* With either side's lock held. */
bool eng_qp_is_peer(struct eng_lane *lane, struct eng_qp *qp, const struct eng_packet *packet)
{
	if (eng_qp_is_connected_to(qp, packet->path, packet->src_qpn))
		return true;
	eng_count(lane, qp->domain.adapter, drops_wrong_peer);
	return false;
}
