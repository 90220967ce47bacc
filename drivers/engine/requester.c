// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The requester: turns requests into packets. Under the context's lock. */
#include "context.h"
#include "link.h"
#include "qp.h"

/* How often a packet in the middle of a message asks for an answer. */
#define ACK_INTERVAL	16

/* Give the request in the lane its PSNs, or return why it fails. */
static u8 start_request(struct eng_lane *lane, struct eng_qp *qp)
{
	const struct vhfi_wqe *wqe = &lane->wqe;

	eng_trace(request, qp->domain.adapter, qp, wqe);
	if (wqe->length > VHFI_MAX_MESSAGE ||
	    (vhfi_op_is_atomic(wqe->opcode) && wqe->length != sizeof(u64)) ||
	    (wqe->opcode >= VHFI_OP_FLUSH && wqe->length))
		return VHFI_WC_LOC_LEN_ERR;
	if (!qp->reliable && vhfi_op_needs_reliability(wqe->opcode))
		return VHFI_WC_LOC_QP_OP_ERR;
	eng_sq_start(qp, wqe);
	return VHFI_WC_SUCCESS;
}

static bool must_wait(struct eng_qp *qp, const struct eng_request *request)
{
	struct eng_requester *sq = &qp->sq;

	if (!sq->reads_in_flight)
		return false;
	if ((request->flags & VHFI_WQE_FENCE) && sq->next_psn == request->first_psn)
		return true;
	return (eng_ops[request->opcode].flags & ENG_OP_PULLS) &&
	       sq->reads_in_flight >= qp->attr.max_rd_atomic;
}

/* A SEND or WRITE. Returns the bytes that the packet covers. */
static u32 shape_push(struct eng_qp *qp, const struct eng_request *request, u32 offset,
		      struct eng_packet *packet)
{
	u32 length = min_t(u32, request->length - offset, BIT(qp->mtu_shift));

	packet->length = length;
	packet->remote.length = request->length;
	packet->flags = offset ? 0 : ENG_PACKET_FIRST;
	if (offset + length == request->length) {
		packet->flags |= ENG_PACKET_LAST;
		if (request->flags & VHFI_WQE_SOLICITED)
			packet->flags |= ENG_PACKET_SOLICITED;
	} else {
		packet->opcode = eng_ops[request->opcode].leading_opcode;
	}
	return length;
}

/* A READ or an atomic. A long READ is asked for one aligned burst at a time. */
static u32 shape_pull(struct eng_lane *lane, const struct eng_request *request, u32 offset,
		      struct eng_packet *packet)
{
	packet->length = 0;
	packet->flags = ENG_PACKET_ONLY;
	packet->remote.addr += offset;
	packet->remote.length = min_t(u32, request->length - offset,
				      ENG_BURST - offset % ENG_BURST);
	packet->atomic = *(const struct vhfi_atomic *)(&lane->wqe + 1);
	return packet->remote.length;
}

static bool window_is_full(const struct eng_requester *sq)
{
	return sq->next_psn - sq->unacked_psn >= sq->congestion.window;
}

/* Whichever packet the requester stops after must ask, or nothing would start it again. */
static bool asks_for_answer(struct eng_lane *lane, struct eng_qp *qp,
			    const struct eng_packet *packet)
{
	return qp->path.local || (packet->flags & ENG_PACKET_LAST) || lane->budget <= 0 ||
	       window_is_full(&qp->sq) || !(packet->psn % ACK_INTERVAL);
}

static u8 transmit(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet)
{
	struct eng_requester *sq = &qp->sq;

	packet->flags |= qp->service | (sq->congestion.probes ? ENG_PACKET_REPEATED : 0);
	if (qp->reliable && asks_for_answer(lane, qp, packet)) {
		packet->flags |= ENG_PACKET_ACK_REQ;
		if (!qp->path.local && packet->psn == sq->fresh_psn)
			eng_congestion_time(&sq->congestion, packet->psn);
	}
	if (vhfi_before(sq->fresh_psn, sq->next_psn))
		sq->fresh_psn = sq->next_psn;
	sq->lane = lane->index;
	sq->lane_flushes = lane->flushes;
	if (qp->datagram)
		return eng_datagram_send(lane, qp, packet);

	packet->path = &qp->path;
	packet->dest_qpn = qp->attr.dest_qpn;
	eng_link_request(lane, qp, packet);
	return VHFI_WC_SUCCESS;
}

/* Send the next packet of the request in the lane, or return why it fails. */
static u8 send_packet(struct eng_lane *lane, struct eng_qp *qp,
		      const struct eng_request *request)
{
	struct eng_requester *sq = &qp->sq;
	u32 offset = (sq->next_psn - request->first_psn) << qp->mtu_shift;
	bool pulls = eng_ops[request->opcode].flags & ENG_OP_PULLS;
	u32 index = sq->next, psn = sq->next_psn;
	struct eng_packet packet __eng_unset;
	u32 covered;
	u8 status;

	/* A bad key fails the request before any of it is sent. */
	if (!eng_sq_cursor(lane, qp, request, offset, &packet.payload) ||
	    (!offset && !eng_cursor_check_rest(&packet.payload)))
		return VHFI_WC_LOC_PROT_ERR;

	packet.opcode = request->opcode;
	packet.src_qpn = qp->object.id;
	packet.psn = psn;
	packet.imm = lane->wqe.imm;
	packet.remote.addr = lane->wqe.remote_addr;
	packet.remote.key = lane->wqe.rkey;
	covered = pulls ? shape_pull(lane, request, offset, &packet) :
			  shape_push(qp, request, offset, &packet);
	lane->budget -= covered + ENG_STEP_COST;

	/* The answer may come at once, so account for the packet first. */
	sq->next_psn += eng_packets_for(covered, qp->mtu_shift);
	if (offset + covered == request->length)
		sq->next++;
	sq->reads_in_flight += pulls;

	status = transmit(lane, qp, &packet);
	if (status || packet.payload.fault) {
		sq->next = index;
		sq->next_psn = psn;
		if (status || !packet.payload.absent)
			return status ?: VHFI_WC_LOC_PROT_ERR;
		eng_completer_wait_for_page(qp);
		return VHFI_WC_SUCCESS;
	}
	if (!qp->reliable) {
		sq->unacked_psn = sq->next_psn;
		if (sq->next != index)
			eng_sq_complete(qp, VHFI_WC_SUCCESS);
	}
	return VHFI_WC_SUCCESS;
}

/*
 * Packets sent from two CPUs can overtake each other in the host's queues. So
 * while some are on the wire, another CPU leaves new ones for the next answer
 * to send, which also sends them as a batch.
 */
static bool waits_for_answer(const struct eng_lane *lane, const struct eng_requester *sq)
{
	return sq->next_psn != sq->unacked_psn && (sq->lane != lane->index || window_is_full(sq));
}

/* Send one packet, or find a fault. False if there is nothing to do for now. */
static bool step(struct eng_lane *lane, struct eng_qp *qp, bool announced)
{
	struct eng_requester *sq = &qp->sq;
	bool is_new = sq->next == sq->head;
	const struct eng_request *request;

	if (sq->rnr_wait || waits_for_answer(lane, sq))
		return false;
	if (is_new && (sq->head - sq->tail >= sq->capacity ||
		       !(announced || eng_sq_is_posted(qp, sq->head))))
		return false;

	if (!(announced ? eng_sq_read_rest(lane, qp) : eng_sq_read(lane, qp, sq->next)))
		sq->fault = VHFI_WC_LOC_QP_OP_ERR;
	else if (is_new && eng_op_is_local(lane->wqe.opcode))
		return eng_sq_execute_locally(lane, qp);
	else if (is_new)
		sq->fault = start_request(lane, qp);
	if (sq->fault)
		return true;

	request = eng_sq_request(qp, sq->next);
	if (!is_new && eng_op_is_local(request->opcode)) {
		lane->budget -= ENG_STEP_COST;
		sq->next++;
		return true;
	}
	if (must_wait(qp, request))
		return false;
	sq->fault = send_packet(lane, qp, request);
	return true;
}

/*
 * With @announced the lane holds the first block of the next request, and later
 * requests have blocks of their own. So a small request never touches the ring.
 */
void eng_requester_run(struct eng_lane *lane, struct eng_qp *qp, bool announced)
{
	struct eng_requester *sq = &qp->sq;
	const bool just_one = announced;

	while (!sq->fault && step(lane, qp, announced)) {
		announced = false;
		if (eng_qp_state(qp) != VHFI_QPS_RTS)
			return;
		if (just_one && sq->next == sq->head)
			break;
		if (lane->budget <= 0) {
			eng_context_add_ready(qp);
			break;
		}
	}
	if (sq->fault && sq->tail == sq->next) {
		eng_sq_fail(qp, sq->fault);
	} else if (sq->unacked_psn != sq->fresh_psn && qp->reliable) {
		if (qp->rq.piggyback.heard_at)
			eng_answers_follow_request(lane, qp);
		eng_completer_set_timer(qp);
	}
}
