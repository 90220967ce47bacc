// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What each request does at its responder. Under the responder's lock. */
#include "context.h"
#include "execute.h"

/* An error that no receive reports. It ends a reliable connection. */
void eng_refuse(struct eng_qp *qp, struct eng_packet *reply, u8 syndrome)
{
	if (qp->reliable)
		eng_qp_break(qp, syndrome == ENG_NAK_ACCESS ? VHFI_EVENT_QP_ACCESS_ERR :
							      VHFI_EVENT_QP_REQ_ERR);
	eng_respond(reply, ENG_OP_ACK, syndrome);
}

static void refuse_with_receive(struct eng_qp *qp, struct eng_packet *reply, u8 syndrome,
				u8 status)
{
	WRITE_ONCE(qp->state, VHFI_QPS_ERR);
	eng_rq_fail(qp, status);
	eng_qp_schedule(qp);
	eng_respond(reply, ENG_OP_ACK, syndrome);
}

static eng_apart void ask_to_wait(struct eng_qp *qp, struct eng_packet *reply)
{
	qp->rq.nak_sent = true;
	eng_respond(reply, ENG_OP_ACK, ENG_AETH_RNR | qp->attr.min_rnr_timer);
	if (!qp->path.local || !qp->reliable)
		return;
	WRITE_ONCE(qp->rq.starved, true);
	/* The notice of a receive posted just now may have found the flag clear. */
	virt_mb();
	if (eng_rq_is_posted(qp, true))
		eng_qp_schedule(qp);
}

/* The packet's target has failed it, or else will have its page in a moment. */
static void refuse_target(struct eng_qp *qp, struct eng_packet *reply, bool absent)
{
	if (!absent) {
		eng_refuse(qp, reply, ENG_NAK_ACCESS);
		return;
	}
	qp->rq.nak_sent = true;
	reply->flags |= ENG_PACKET_PAGING;
	eng_respond(reply, ENG_OP_ACK, ENG_AETH_RNR | qp->attr.min_rnr_timer);
}

/* The packet has been executed. */
static void accept(struct eng_qp *qp, const struct eng_packet *packet, u32 psns)
{
	struct eng_responder *rq = &qp->rq;

	if (packet->flags & ENG_PACKET_LAST) {
		eng_rq_end_message(rq, psns);
		return;
	}
	rq->psn++;
	rq->nak_sent = false;
	rq->opcode = packet->opcode;
	rq->offset += packet->length;
}

static void accept_push(struct eng_qp *qp, const struct eng_packet *packet,
			struct eng_packet *reply)
{
	accept(qp, packet, 1);
	/* The completion overran its CQ. */
	if (eng_qp_state(qp) == VHFI_QPS_ERR)
		eng_respond(reply, ENG_OP_ACK, ENG_NAK_OPERATION);
	else if (packet->flags & ENG_PACKET_ACK_REQ)
		eng_respond(reply, ENG_OP_ACK, ENG_ACK_NO_CREDITS);
}

/* A request for no bytes has no key to check. */
static bool open_target(struct eng_qp *qp, struct eng_cursor *cursor,
			const struct vhfi_sge *target, u32 access, u32 offset)
{
	if (offset == target->length) {
		eng_cursor_on_buffer(cursor, NULL, 0);
		return true;
	}
	return eng_cursor_on_sges(cursor, &qp->domain, target, 1, access, offset);
}

static eng_hot void execute_send(struct eng_lane *lane, struct eng_qp *qp,
				 struct eng_packet *packet, struct eng_packet *reply)
{
	switch (eng_rq_place(lane, qp, packet, NULL)) {
	case ENG_PLACED:
		accept_push(qp, packet, reply);
		break;
	case ENG_NO_RECEIVE:
		ask_to_wait(qp, reply);
		break;
	case ENG_RECEIVE_TOO_SHORT:
		refuse_with_receive(qp, reply, ENG_NAK_INVALID, VHFI_WC_LOC_LEN_ERR);
		break;
	case ENG_RECEIVE_FAULT:
		refuse_with_receive(qp, reply, ENG_NAK_OPERATION, VHFI_WC_LOC_PROT_ERR);
		break;
	case ENG_RECEIVE_ABSENT:
		refuse_target(qp, reply, true);
		break;
	case ENG_SOURCE_FAULT:
		break;
	}
}

static void execute_send_inv(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet,
			     struct eng_packet *reply)
{
	if (!eng_rq_claim(lane, qp, qp->path.local))
		ask_to_wait(qp, reply);
	else if (!eng_key_invalidate(lane, &qp->domain, packet->remote.key, true))
		refuse_with_receive(qp, reply, ENG_NAK_ACCESS, VHFI_WC_LOC_ACCESS_ERR);
	else
		execute_send(lane, qp, packet, reply);
}

static eng_hot void execute_write(struct eng_lane *lane, struct eng_qp *qp,
				  struct eng_packet *packet, struct eng_packet *reply)
{
	bool has_imm = packet->opcode == VHFI_OP_WRITE_IMM;
	struct eng_responder *rq = &qp->rq;
	struct eng_cursor to __eng_unset;
	u32 left;

	if (packet->flags & ENG_PACKET_FIRST)
		rq->target = packet->remote;
	left = rq->target.length - rq->offset;
	if (packet->flags & ENG_PACKET_LAST ? packet->length != left : packet->length >= left) {
		eng_refuse(qp, reply, ENG_NAK_INVALID);
	} else if (has_imm && !eng_rq_claim(lane, qp, qp->path.local)) {
		ask_to_wait(qp, reply);
	} else if (!open_target(qp, &to, &rq->target, VHFI_ACCESS_REMOTE_WRITE, rq->offset)) {
		eng_refuse(qp, reply, ENG_NAK_ACCESS);
		if (has_imm && qp->reliable)
			eng_rq_fail(qp, VHFI_WC_LOC_ACCESS_ERR);
	} else if (eng_copy(&to, &packet->payload, packet->length)) {
		if (has_imm)
			eng_rq_complete_message(qp, packet, VHFI_WC_RECV_WRITE_IMM,
						rq->target.length);
		accept_push(qp, packet, reply);
	} else if (to.fault) {
		refuse_target(qp, reply, to.absent);
	}
}

/* Also answers a duplicate, since reading again is harmless. */
static bool answer_read(struct eng_qp *qp, const struct eng_packet *packet,
			struct eng_packet *reply)
{
	reply->remote = packet->remote;
	if (reply->remote.length > VHFI_MAX_MESSAGE) {
		eng_refuse(qp, reply, ENG_NAK_INVALID);
		return false;
	}
	if (!open_target(qp, &reply->payload, &reply->remote, VHFI_ACCESS_REMOTE_READ, 0)) {
		/* The peer may have had its answer, and then invalidated the key. */
		if (reply->flags & ENG_PACKET_REPEATED)
			eng_respond(reply, ENG_OP_ACK, ENG_NAK_ACCESS);
		else
			eng_refuse(qp, reply, ENG_NAK_ACCESS);
		return false;
	}
	reply->length = reply->remote.length;
	eng_respond(reply, ENG_OP_READ_RESPONSE, ENG_ACK_NO_CREDITS);
	return true;
}

static eng_hot void execute_read(struct eng_lane *lane, struct eng_qp *qp,
				 struct eng_packet *packet, struct eng_packet *reply)
{
	if (answer_read(qp, packet, reply))
		accept(qp, packet, eng_packets_for(reply->length, qp->mtu_shift));
}

/* On success the word is held. A zero-based window may shift it out of alignment. */
static bool open_word(struct eng_qp *qp, struct eng_packet *packet, struct eng_packet *reply,
		      u32 access, struct eng_cursor *word)
{
	packet->remote.length = sizeof(u64);
	if (packet->remote.addr % sizeof(u64)) {
		eng_refuse(qp, reply, ENG_NAK_INVALID);
		return false;
	}
	if (!open_target(qp, word, &packet->remote, access, 0) || !eng_cursor_refill(word) ||
	    (unsigned long)word->data % sizeof(u64) || !eng_cursor_hold(word)) {
		refuse_target(qp, reply, word->absent);
		return false;
	}
	return true;
}

/* An ATOMIC WRITE and a FLUSH are answered like a READ of no bytes. */
static void answer_empty(struct eng_packet *reply)
{
	reply->remote = (struct vhfi_sge) {};
	eng_cursor_on_buffer(&reply->payload, NULL, 0);
	eng_respond(reply, ENG_OP_READ_RESPONSE, ENG_ACK_NO_CREDITS);
}

static void execute_atomic_write(struct eng_lane *lane, struct eng_qp *qp,
				 struct eng_packet *packet, struct eng_packet *reply)
{
	struct eng_cursor word __eng_unset;

	if (!open_word(qp, packet, reply, VHFI_ACCESS_REMOTE_WRITE, &word))
		return;
	/* Pairs with a program that spins. */
	virt_store_release((u64 *)word.data, packet->atomic.compare_add);
	eng_cursor_release(&word);
	answer_empty(reply);
	accept(qp, packet, 1);
}

/* Earlier writes have been made by a CPU, so a barrier makes them visible. */
static void execute_flush(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet,
			  struct eng_packet *reply)
{
	bool whole = packet->atomic.swap & VHFI_FLUSH_WHOLE_REGION;
	struct eng_cursor range;

	packet->remote.length = packet->atomic.compare_add;
	if ((packet->atomic.swap & ~VHFI_FLUSH_WHOLE_REGION) != VHFI_FLUSH_VISIBLE ||
	    !(whole ? eng_key_allows(&qp->domain, packet->remote.key, VHFI_ACCESS_FLUSH) :
		      open_target(qp, &range, &packet->remote, VHFI_ACCESS_FLUSH, 0))) {
		eng_refuse(qp, reply, ENG_NAK_ACCESS);
		return;
	}
	/* Between those writes and the answer. */
	virt_mb();
	answer_empty(reply);
	accept(qp, packet, 1);
}

static eng_hot void execute_atomic(struct eng_lane *lane, struct eng_qp *qp,
				   struct eng_packet *packet, struct eng_packet *reply)
{
	const struct vhfi_atomic *operands = &packet->atomic;
	struct eng_atomic_result *result;
	struct eng_cursor word __eng_unset;

	if (!open_word(qp, packet, reply, VHFI_ACCESS_REMOTE_ATOMIC, &word))
		return;
	if (packet->opcode == VHFI_OP_CMP_SWAP)
		reply->original = host_compare_swap((u64 *)word.data, operands->compare_add,
						    operands->swap);
	else
		reply->original = host_fetch_add((u64 *)word.data, operands->compare_add);
	eng_cursor_release(&word);

	result = &qp->rq.results[qp->rq.next_result++ % VHFI_MAX_RD_ATOMIC];
	*result = (struct eng_atomic_result) { reply->original, packet->psn, true };
	eng_respond(reply, ENG_OP_ATOMIC_ACK, ENG_ACK_NO_CREDITS);
	accept(qp, packet, 1);
}

const struct eng_op eng_ops[VHFI_NR_OPS] = {
	[VHFI_OP_WRITE] = {
		execute_write, ENG_OP_PUSHES,
		VHFI_ACCESS_REMOTE_WRITE, VHFI_WC_WRITE, VHFI_OP_WRITE,
	},
	[VHFI_OP_WRITE_IMM] = {
		execute_write, ENG_OP_PUSHES | ENG_OP_HAS_IMM,
		VHFI_ACCESS_REMOTE_WRITE, VHFI_WC_WRITE, VHFI_OP_WRITE,
	},
	[VHFI_OP_SEND] = {
		execute_send, ENG_OP_PUSHES,
		0, VHFI_WC_SEND, VHFI_OP_SEND,
	},
	[VHFI_OP_SEND_IMM] = {
		execute_send, ENG_OP_PUSHES | ENG_OP_HAS_IMM,
		0, VHFI_WC_SEND, VHFI_OP_SEND,
	},
	[VHFI_OP_READ] = {
		execute_read, ENG_OP_PULLS,
		VHFI_ACCESS_REMOTE_READ, VHFI_WC_READ, VHFI_OP_READ,
	},
	[VHFI_OP_CMP_SWAP] = {
		execute_atomic, ENG_OP_PULLS,
		VHFI_ACCESS_REMOTE_ATOMIC, VHFI_WC_CMP_SWAP, VHFI_OP_CMP_SWAP,
	},
	[VHFI_OP_FETCH_ADD] = {
		execute_atomic, ENG_OP_PULLS,
		VHFI_ACCESS_REMOTE_ATOMIC, VHFI_WC_FETCH_ADD, VHFI_OP_FETCH_ADD,
	},
	[VHFI_OP_SEND_INV] = {
		execute_send_inv, ENG_OP_PUSHES,
		0, VHFI_WC_SEND, VHFI_OP_SEND,
	},
	[VHFI_OP_FLUSH] = {
		execute_flush, ENG_OP_PULLS,
		0, VHFI_WC_FLUSH, VHFI_OP_FLUSH,
	},
	[VHFI_OP_ATOMIC_WRITE] = {
		execute_atomic_write, ENG_OP_PULLS,
		VHFI_ACCESS_REMOTE_WRITE, VHFI_WC_ATOMIC_WRITE, VHFI_OP_ATOMIC_WRITE,
	},
	[VHFI_OP_LOCAL_INV] = {
		.execute_locally = eng_key_invalidate_local, .wc_opcode = VHFI_WC_LOCAL_INV,
	},
	[VHFI_OP_BIND] = { .execute_locally = eng_key_bind, .wc_opcode = VHFI_WC_BIND },
	[VHFI_OP_REGISTER] = { .execute_locally = eng_key_register, .wc_opcode = VHFI_WC_REGISTER },
};

/* An atomic is answered as it was the first time, and never executed again. */
eng_apart void eng_execute_duplicate(struct eng_qp *qp, const struct eng_packet *packet,
				     struct eng_packet *reply)
{
	const struct eng_op *op = &eng_ops[packet->opcode];
	u8 i;

	if (op->flags & ENG_OP_PUSHES) {
		reply->psn = qp->rq.psn - 1;
		if (packet->flags & ENG_PACKET_ACK_REQ)
			eng_respond(reply, ENG_OP_ACK, ENG_ACK_NO_CREDITS);
		return;
	}
	if (packet->opcode == VHFI_OP_READ) {
		if (eng_op_is_allowed(qp, op))
			answer_read(qp, packet, reply);
		return;
	}
	if (!vhfi_op_is_atomic(packet->opcode)) {
		answer_empty(reply);
		return;
	}
	/* Newest first, since PSNs come round again. */
	for (i = 1; i <= VHFI_MAX_RD_ATOMIC; i++) {
		const struct eng_atomic_result *result =
			&qp->rq.results[(u8)(qp->rq.next_result - i) % VHFI_MAX_RD_ATOMIC];

		if (result->valid && !eng_psn_distance(result->psn, packet->psn)) {
			reply->original = result->original;
			eng_respond(reply, ENG_OP_ATOMIC_ACK, ENG_ACK_NO_CREDITS);
			return;
		}
	}
}
