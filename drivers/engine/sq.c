// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The send queue: reading requests and completing them. Under the context's lock. */
#include "context.h"
#include "qp.h"

bool eng_sq_is_posted(struct eng_qp *qp, u32 index)
{
	struct vhfi_wqe *slot = eng_ring_slot(&qp->sq.ring, index);

	/* Pairs with vhfi_sq_commit(). */
	return virt_load_acquire(&slot->index) == index;
}

static u32 data_offset(const struct eng_qp *qp, const struct vhfi_wqe *wqe)
{
	return sizeof(*wqe) + vhfi_wqe_extension_size(qp->datagram, wqe->opcode);
}

/* Complete the lane's copy of a request from its first block. False if malformed. */
bool eng_sq_read_rest(struct eng_lane *lane, struct eng_qp *qp)
{
	const struct vhfi_wqe *wqe = &lane->wqe;
	const u32 have = sizeof(lane->block);
	u64 size = data_offset(qp, wqe);

	if (wqe->opcode >= VHFI_NR_OPS || wqe->num_sge > VHFI_MAX_SGE)
		return false;
	if (!(wqe->flags & VHFI_WQE_INLINE))
		size += wqe->num_sge * sizeof(struct vhfi_sge);
	else if (eng_ops[wqe->opcode].flags & ENG_OP_PUSHES)
		size += wqe->length;
	else
		return false;
	if (size > BIT(qp->sq.ring.slot_shift))
		return false;

	if (size > have)
		memcpy(lane->wqe_bytes + have, eng_ring_slot(&qp->sq.ring, wqe->index) + have,
		       size - have);
	lane->wqe_owner = qp;
	return true;
}

/* Copy a posted request into the lane, unless it is there. False if malformed. */
bool eng_sq_read(struct eng_lane *lane, struct eng_qp *qp, u32 index)
{
	if (lane->wqe_owner == qp && lane->wqe.index == index)
		return true;
	lane->wqe_owner = NULL;
	lane->block = *(union vhfi_pio_block *)eng_ring_slot(&qp->sq.ring, index);
	lane->wqe.index = index;
	return eng_sq_read_rest(lane, qp);
}

/*
 * The local data of the request in the lane, from @offset on. The process may
 * have changed that since @request was noted; the cursor still keeps it in bounds.
 */
bool eng_sq_cursor(struct eng_lane *lane, struct eng_qp *qp, const struct eng_request *request,
		   u32 offset, struct eng_cursor *cursor)
{
	const struct vhfi_wqe *wqe = &lane->wqe;
	void *data = lane->wqe_bytes + data_offset(qp, wqe);
	bool pulls = eng_ops[request->opcode].flags & ENG_OP_PULLS;

	if (wqe->opcode != request->opcode || wqe->length != request->length)
		return false;
	if (!wqe->length || (wqe->flags & VHFI_WQE_INLINE)) {
		eng_cursor_on_buffer(cursor, data + offset, wqe->length - offset);
		return true;
	}
	return eng_cursor_on_sges(cursor, &qp->domain, data, wqe->num_sge,
				  pulls ? VHFI_ACCESS_LOCAL_WRITE : 0, offset);
}

/* Note the newest request, and give it its PSNs. */
void eng_sq_start(struct eng_qp *qp, const struct vhfi_wqe *wqe)
{
	struct eng_requester *sq = &qp->sq;
	struct eng_request *request = eng_sq_request(qp, sq->head++);

	request->first_psn = sq->head_psn;
	request->length = wqe->length;
	request->opcode = wqe->opcode;
	request->flags = wqe->flags;
	sq->head_psn = eng_request_end_psn(qp, request);
}

static void complete_one(struct eng_qp *qp, u8 status)
{
	struct eng_requester *sq = &qp->sq;
	const struct eng_request *request = eng_sq_request(qp, sq->tail);
	struct vhfi_cqe cqe = { .index = sq->tail, .qp_cookie = qp->cookie, .status = status };

	if (sq->head == sq->tail) {
		sq->head++;
	} else {
		cqe.opcode = eng_ops[request->opcode].wc_opcode;
		cqe.length = request->length;
	}
	if (sq->next == sq->tail)
		sq->next++;
	sq->tail++;
	eng_trace(complete, qp->domain.adapter, qp, &cqe);
	if ((status || (request->flags & VHFI_WQE_SIGNALED)) &&
	    !eng_cq_push(qp->send_cq, &cqe, false))
		eng_qp_break(qp, VHFI_EVENT_QP_FATAL);
}

/*
 * Complete the oldest request, which need not have been started if it failed.
 * Local requests that follow a success have been waiting only for their turn.
 */
void eng_sq_complete(struct eng_qp *qp, u8 status)
{
	struct eng_requester *sq = &qp->sq;

	do {
		complete_one(qp, status);
	} while (sq->tail != sq->head && !status &&
		 eng_op_is_local(eng_sq_request(qp, sq->tail)->opcode));
}

/*
 * Execute the new request in the lane, which takes no PSN. False if it must
 * wait: what came before an invalidation may yet need the key to be sent again.
 */
eng_apart bool eng_sq_execute_locally(struct eng_lane *lane, struct eng_qp *qp)
{
	const struct vhfi_wqe *wqe = &lane->wqe;
	const struct eng_op *op = &eng_ops[wqe->opcode];
	struct eng_requester *sq = &qp->sq;
	bool is_oldest = sq->tail == sq->head;

	if (!is_oldest && (wqe->opcode == VHFI_OP_LOCAL_INV || (wqe->flags & VHFI_WQE_FENCE)))
		return false;
	eng_trace(request, qp->domain.adapter, qp, wqe);
	lane->budget -= ENG_STEP_COST;
	sq->fault = op->execute_locally && !qp->datagram ? op->execute_locally(lane, qp) :
							   VHFI_WC_LOC_QP_OP_ERR;
	if (sq->fault)
		return true;
	*eng_sq_request(qp, sq->head++) = (struct eng_request) {
		.first_psn = sq->head_psn,
		.opcode = wqe->opcode,
		.flags = wqe->flags,
	};
	sq->next++;
	if (is_oldest)
		eng_sq_complete(qp, VHFI_WC_SUCCESS);
	return true;
}

/* The state changes first, so that whoever polls the error finds it changed. */
eng_apart void eng_sq_fail(struct eng_qp *qp, u8 status)
{
	cmpxchg(&qp->state, VHFI_QPS_RTS, qp->reliable ? VHFI_QPS_ERR : VHFI_QPS_SQE);
	eng_sq_complete(qp, status);
}

/* False if the budget ran out first. */
bool eng_sq_flush(struct eng_lane *lane, struct eng_qp *qp)
{
	while (qp->sq.tail != qp->sq.head || eng_sq_is_posted(qp, qp->sq.head)) {
		if (lane->budget <= 0)
			return false;
		lane->budget -= ENG_STEP_COST;
		eng_sq_complete(qp, VHFI_WC_FLUSH_ERR);
	}
	return true;
}

void eng_sq_discard(struct eng_qp *qp)
{
	struct eng_requester *sq = &qp->sq;

	while (sq->head - sq->tail < sq->ring.depth && eng_sq_is_posted(qp, sq->head))
		sq->head++;
	sq->next = sq->head;
	sq->tail = sq->head;
}
