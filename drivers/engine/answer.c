// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a responder owes a peer on the wire, in order. A long READ is answered
 * a turn at a time, and an ACK waits for the end of the batch, in case a later
 * one replaces it, and perhaps for a reply. Under the responder's lock, unless a
 * function says otherwise.
 */
#include "context.h"
#include "link.h"
#include "qp.h"

static struct eng_answer *answer_at(struct eng_responder *rq, u32 position)
{
	return &rq->answers[(rq->first_answer + position) % ENG_MAX_ANSWERS];
}

static bool is_plain_ack(u8 opcode, u8 syndrome)
{
	return opcode == ENG_OP_ACK && syndrome == ENG_ACK_NO_CREDITS;
}

/* A peer that has gone back asks for everything after that point again. */
static bool is_replaced(struct eng_qp *qp, const struct eng_answer *old,
			const struct eng_packet *reply)
{
	u32 psns = old->opcode == ENG_OP_READ_RESPONSE ?
		   eng_packets_for(old->remote.length, qp->mtu_shift) : 1;

	if (old->opcode == ENG_OP_ACK)
		return true;
	return reply->opcode != ENG_OP_ACK && eng_psn_distance(old->psn + psns, reply->psn) > 0;
}

/* Memory that is only absent is asked for again, like any response that is lost. */
static void refuse_read(struct eng_lane *lane, struct eng_qp *qp, const struct eng_answer *answer,
			struct eng_packet *packet)
{
	if (!packet->payload.fault || packet->payload.absent)
		return;
	if (!answer->repeated) {
		eng_qp_break(qp, VHFI_EVENT_QP_ACCESS_ERR);
		WRITE_ONCE(qp->rq.nr_answers, 1);
	}
	packet->opcode = ENG_OP_ACK;
	packet->flags = ENG_PACKET_ONLY;
	packet->syndrome = ENG_NAK_ACCESS;
	packet->length = 0;
	eng_wire_send(lane, qp->domain.adapter, packet);
}

/* False if the budget ran out first. */
static bool send_read(struct eng_lane *lane, struct eng_qp *qp, struct eng_answer *answer,
		      struct eng_packet *packet)
{
	struct vhfi_sge rest = answer->remote;

	if (rest.length && !eng_cursor_on_sges(&packet->payload, &qp->domain, &rest, 1,
					       VHFI_ACCESS_REMOTE_READ, 0)) {
		refuse_read(lane, qp, answer, packet);
		return true;
	}
	while (lane->budget > 0) {
		bool last = answer->remote.length <= BIT(qp->mtu_shift);

		packet->flags &= ~ENG_PACKET_ONLY;
		packet->flags |= (answer->begun ? 0 : ENG_PACKET_FIRST) |
				 (last ? ENG_PACKET_LAST : 0);
		packet->length = last ? answer->remote.length : BIT(qp->mtu_shift);
		packet->psn = answer->psn++;
		answer->begun = true;
		answer->remote.addr += packet->length;
		answer->remote.length -= packet->length;
		lane->budget -= packet->length + ENG_STEP_COST;
		/* After a packet that is lost, the peer has no use for the rest. */
		if (!eng_wire_send(lane, qp->domain.adapter, packet)) {
			refuse_read(lane, qp, answer, packet);
			return true;
		}
		if (last)
			return true;
	}
	return false;
}

static void send_answers(struct eng_lane *lane, struct eng_qp *qp)
{
	struct eng_responder *rq = &qp->rq;

	while (rq->nr_answers) {
		struct eng_answer *answer = answer_at(rq, 0);
		struct eng_packet packet = {
			.path = &qp->path,
			.opcode = answer->opcode,
			.flags = ENG_PACKET_ONLY | (answer->repeated ? ENG_PACKET_REPEATED : 0),
			.syndrome = answer->syndrome,
			.dest_qpn = qp->attr.dest_qpn,
			.src_qpn = qp->object.id,
			.psn = answer->psn,
			.msn = answer->msn,
			.original = answer->original,
		};

		lane->has_responses |= answer->opcode != ENG_OP_ACK;
		if (answer->opcode != ENG_OP_READ_RESPONSE) {
			eng_wire_send(lane, qp->domain.adapter, &packet);
		} else if (!send_read(lane, qp, answer, &packet)) {
			eng_qp_schedule(qp);
			return;
		}
		rq->first_answer = (rq->first_answer + 1) % ENG_MAX_ANSWERS;
		WRITE_ONCE(rq->nr_answers, rq->nr_answers - 1);
	}
}

static bool put_off(struct eng_lane *lane, struct eng_qp *qp)
{
	u32 i;

	for (i = 0; i < lane->nr_unanswered; i++) {
		if (lane->unanswered[i] == qp)
			return true;
	}
	if (i == ARRAY_SIZE(lane->unanswered))
		return false;
	lane->unanswered[lane->nr_unanswered++] = qp;
	return true;
}

static bool owes_only_ack(struct eng_responder *rq)
{
	const struct eng_answer *answer = answer_at(rq, 0);

	return rq->nr_answers == 1 && is_plain_ack(answer->opcode, answer->syndrome);
}

/* Inside a batch of received frames, whose answers leave together. */
void eng_answer(struct eng_lane *lane, struct eng_qp *qp, const struct eng_packet *reply)
{
	struct eng_responder *rq = &qp->rq;
	u32 count = rq->nr_answers;
	struct eng_answer *answer;

	while (count && is_replaced(qp, answer_at(rq, count - 1), reply))
		count--;
	/* The peer has more READs outstanding than it was allowed. */
	if (count == ENG_MAX_ANSWERS) {
		eng_count(lane, qp->domain.adapter, drops_overrun);
		return;
	}
	answer = answer_at(rq, count);
	*answer = (struct eng_answer) {
		.psn = reply->psn,
		.msn = reply->msn,
		.opcode = reply->opcode,
		.syndrome = reply->syndrome,
		.repeated = reply->flags & ENG_PACKET_REPEATED,
	};
	if (reply->opcode == ENG_OP_READ_RESPONSE)
		answer->remote = reply->remote;
	else if (reply->opcode == ENG_OP_ATOMIC_ACK)
		answer->original = reply->original;
	WRITE_ONCE(rq->nr_answers, count + 1);

	if (!is_plain_ack(reply->opcode, reply->syndrome) || !put_off(lane, qp))
		send_answers(lane, qp);
	/* Another lane may send the rest, which must not overtake. */
	if (rq->nr_answers && (lane->has_responses || !owes_only_ack(rq)))
		eng_flush_frames(lane);
}

/* Under the context's lock, like the next one. An ACK that has been put off stays. */
void eng_answers_resume(struct eng_lane *lane, struct eng_qp *qp)
{
	struct eng_piggyback *piggyback = &qp->rq.piggyback;
	bool overdue = piggyback->due && (host_now() >= piggyback->due ||
					  eng_qp_state(qp) != VHFI_QPS_RTS);

	if (overdue)
		eng_piggyback_end_run(piggyback);
	if (!READ_ONCE(qp->rq.nr_answers))
		return;
	host_lock(&qp->rq.lock);
	if (overdue || !owes_only_ack(&qp->rq)) {
		send_answers(lane, qp);
		eng_flush_frames(lane);
	}
	host_unlock(&qp->rq.lock);
}

/* The ACK joins the request's batch. If a later answer overtakes it, no harm is done. */
eng_apart void eng_answers_follow_request(struct eng_lane *lane, struct eng_qp *qp)
{
	struct eng_responder *rq = &qp->rq;

	if (rq->piggyback.due) {
		host_lock(&rq->lock);
		if (owes_only_ack(rq))
			send_answers(lane, qp);
		host_unlock(&rq->lock);
	}
	eng_piggyback_replied(&rq->piggyback, &qp->sq.congestion);
}

/* A QP that waits for an ACK itself must not hold one back: its peer might do the same. */
static bool ack_may_wait(struct eng_qp *qp)
{
	return qp->rq.opcode == ENG_OP_NONE && eng_qp_state(qp) == VHFI_QPS_RTS &&
	       qp->sq.tail == qp->sq.head &&
	       (!qp->attr.timeout || qp->attr.timeout >= ENG_PIGGYBACK_TIMEOUT);
}

/* With no lock held. */
void eng_answers_end_batch(struct eng_lane *lane)
{
	while (lane->nr_unanswered) {
		struct eng_qp *qp = lane->unanswered[--lane->nr_unanswered];
		struct eng_responder *rq = &qp->rq;
		bool waits;

		host_lock(&qp->context->lock);
		host_lock(&rq->lock);
		waits = owes_only_ack(rq) && eng_piggyback_heard(&rq->piggyback, &qp->sq.congestion,
								 rq->msn, ack_may_wait(qp));
		if (waits)
			eng_completer_set_timer(qp);
		host_unlock(&qp->context->lock);
		if (!waits)
			send_answers(lane, qp);
		host_unlock(&rq->lock);
	}
}

/* With both locks held. The QP's owner may have seen a message whose ACK was put off. */
void eng_answers_cancel(struct eng_lane *lane, struct eng_qp *qp)
{
	if (qp->rq.nr_answers && answer_at(&qp->rq, 0)->opcode == ENG_OP_ACK)
		send_answers(lane, qp);
	WRITE_ONCE(qp->rq.nr_answers, 0);
	eng_piggyback_init(&qp->rq.piggyback);
}
