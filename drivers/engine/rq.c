// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The receive queue: placing messages and completing them. Under the responder's lock. */
#include "context.h"
#include "eager.h"
#include "srq.h"

/* With @await, whoever posts the missing receive will send a notice. */
bool eng_ring_has_receive(const struct eng_ring *ring, u32 index, bool await)
{
	struct vhfi_rwqe *slot = eng_ring_slot(ring, index);
	/* Pairs with vhfi_rq_publish(). */
	u32 stamp = virt_load_acquire(&slot->index);

	if (stamp != index && await)
		stamp = sync_cmpxchg(&slot->index, stamp, VHFI_RWQE_AWAITED(index));
	return stamp == index;
}

/* Copy a receive's SGEs, and count them. A malformed one has none. */
u32 eng_ring_read_sges(const struct eng_ring *ring, u32 index, struct vhfi_sge *copy)
{
	struct vhfi_rwqe *slot = eng_ring_slot(ring, index);
	const struct vhfi_sge *sges = (void *)(slot + 1);
	u32 count = READ_ONCE(slot->num_sge);
	u32 i;

	if (count > VHFI_MAX_SGE || sizeof(*slot) + count * sizeof(*sges) > BIT(ring->slot_shift))
		return 0;
	for (i = 0; i < count; i++)
		copy[i] = sges[i];
	return count;
}

bool eng_rq_is_posted(struct eng_qp *qp, bool await)
{
	if (qp->rq.shared)
		return eng_srq_is_posted(qp->rq.shared, await);
	return eng_ring_has_receive(&qp->rq.ring, qp->rq.next, await);
}

/* The same, but no other QP can then take the receive. Comes before any completion. */
bool eng_rq_claim(struct eng_lane *lane, struct eng_qp *qp, bool await)
{
	if (qp->rq.shared)
		return eng_srq_claim(lane, qp->rq.shared, await);
	return eng_ring_has_receive(&qp->rq.ring, qp->rq.next, await);
}

static bool push_completion(struct eng_qp *qp, struct vhfi_cqe *cqe, bool solicited)
{
	if (qp->rq.shared) {
		cqe->index = qp->rq.shared->tag;
		qp->rq.shared->claimed = false;
	} else {
		cqe->index = qp->rq.next++;
	}
	cqe->qp_cookie = qp->cookie;
	eng_trace(complete, qp->domain.adapter, qp, cqe);
	if (eng_cq_push(qp->recv_cq, cqe, solicited))
		return true;
	eng_qp_break(qp, VHFI_EVENT_QP_FATAL);
	return false;
}

static void complete_message(struct eng_qp *qp, const struct eng_packet *packet, u8 opcode,
			     u32 length, struct vhfi_eager_slot *eager)
{
	struct vhfi_cqe cqe = { .opcode = opcode, .length = length };

	if (eng_ops[packet->opcode].flags & ENG_OP_HAS_IMM) {
		cqe.flags = VHFI_CQE_IMM;
		cqe.imm = packet->imm;
	} else if (packet->opcode == VHFI_OP_SEND_INV) {
		cqe.flags = VHFI_CQE_INVALIDATED;
		cqe.invalidated_key = packet->remote.key;
	}
	if (qp->datagram) {
		cqe.src_qpn = packet->src_qpn | (u32)packet->path->dgid_index << VHFI_CQE_GID_SHIFT;
		cqe.flags |= VHFI_CQE_GRH;
		if (eng_gid_is_ipv4(&packet->path->sgid))
			cqe.flags |= VHFI_CQE_IPV4;
	} else {
		cqe.src_qpn = qp->attr.dest_qpn;
	}
	if (eager) {
		cqe.eager = eager - qp->eager->slots + 1;
		/* A process that deregisters finds the data without the CQE. */
		virt_store_release(&eager->state, length);
	}
	if (!push_completion(qp, &cqe, packet->flags & ENG_PACKET_SOLICITED) && eager)
		WRITE_ONCE(eager->state, VHFI_EAGER_FREE);
}

void eng_rq_complete_message(struct eng_qp *qp, const struct eng_packet *packet, u8 opcode,
			     u32 length)
{
	complete_message(qp, packet, opcode, length, NULL);
}

eng_apart void eng_rq_fail(struct eng_qp *qp, u8 status)
{
	struct vhfi_cqe cqe = { .opcode = VHFI_WC_RECV, .status = status };

	push_completion(qp, &cqe, false);
}

static bool copy_in(struct eng_cursor *to, struct eng_packet *packet, void *grh)
{
	struct eng_cursor header __eng_unset;

	if (grh) {
		eng_cursor_on_buffer(&header, grh, VHFI_GRH_SIZE);
		if (!eng_copy(to, &header, VHFI_GRH_SIZE))
			return false;
	}
	return eng_copy(to, &packet->payload, packet->length);
}

/*
 * Put a SEND packet, after @grh if there is one, at the responder's offset into
 * the next receive. The last packet completes it.
 */
enum eng_placement eng_rq_place(struct eng_lane *lane, struct eng_qp *qp,
				struct eng_packet *packet, void *grh)
{
	u32 length = packet->length + (grh ? VHFI_GRH_SIZE : 0);
	u64 end = (u64)qp->rq.offset + length;
	struct vhfi_eager_slot *eager = NULL;
	struct eng_srq_user *shared = qp->rq.shared;
	struct vhfi_sge *sges = shared ? shared->sges : lane->recv_sges;
	struct eng_cursor to __eng_unset;
	u32 count;

	if (!eng_rq_claim(lane, qp, qp->reliable && qp->path.local))
		return ENG_NO_RECEIVE;
	count = shared ? shared->num_sge : eng_ring_read_sges(&qp->rq.ring, qp->rq.next, sges);
	if (end > eng_sges_length(sges, count) || end > VHFI_MAX_MESSAGE)
		return ENG_RECEIVE_TOO_SHORT;

	if (length) {
		if (!eng_cursor_on_sges(&to, shared ? &shared->srq->domain : &qp->domain, sges,
					count, VHFI_ACCESS_LOCAL_WRITE, qp->rq.offset))
			return ENG_RECEIVE_FAULT;
		if (qp->eager && count == 1 && (packet->flags & ENG_PACKET_ONLY) == ENG_PACKET_ONLY)
			eager = eng_eager_take(lane, qp->eager, to.mr, sges, length);
		if (eager) {
			eng_cursor_on_buffer(&to, eager->data, length);
			eng_count(lane, qp->domain.adapter, eager_receives);
		}
		if (!copy_in(&to, packet, grh)) {
			if (eager)
				WRITE_ONCE(eager->state, VHFI_EAGER_FREE);
			if (to.absent)
				return ENG_RECEIVE_ABSENT;
			return to.fault ? ENG_RECEIVE_FAULT : ENG_SOURCE_FAULT;
		}
	}
	if (packet->flags & ENG_PACKET_LAST)
		complete_message(qp, packet, VHFI_WC_RECV, end, eager);
	return ENG_PLACED;
}

/* The SRQ's other receives are for other QPs. The one that was claimed must go back. */
static void leave_srq(struct eng_qp *qp)
{
	if (qp->rq.shared->claimed)
		eng_rq_fail(qp, VHFI_WC_FLUSH_ERR);
	WRITE_ONCE(qp->rq.starved, false);
	eng_srq_stop_waiting(qp->rq.shared);
}

/* False if the budget ran out first. */
bool eng_rq_flush(struct eng_lane *lane, struct eng_qp *qp)
{
	struct eng_srq_user *shared = qp->rq.shared;

	if (shared) {
		leave_srq(qp);
		if (!shared->last_wqe_raised)
			eng_event_raise(qp->domain.adapter, &qp->events, VHFI_EVENT_LAST_WQE);
		shared->last_wqe_raised = true;
		return true;
	}
	while (eng_rq_is_posted(qp, true)) {
		if (lane->budget <= 0)
			return false;
		lane->budget -= ENG_STEP_COST;
		eng_rq_fail(qp, VHFI_WC_FLUSH_ERR);
	}
	return true;
}

void eng_rq_discard(struct eng_qp *qp)
{
	u32 left = qp->rq.ring.depth;

	if (qp->rq.shared) {
		leave_srq(qp);
		qp->rq.shared->last_wqe_raised = false;
		/* That completion may have overrun the CQ. */
		WRITE_ONCE(qp->state, VHFI_QPS_RESET);
		return;
	}
	while (left-- && eng_rq_is_posted(qp, false))
		qp->rq.next++;
}
