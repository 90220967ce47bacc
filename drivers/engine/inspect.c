// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reports. Only commands make or free objects, so none goes away meanwhile.
 * What is read from shared memory is only shown, and decides nothing.
 */
#include "inspect.h"
#include "psm.h"
#include "srq.h"

#define SLOTS_PER_STEP	4096

/* How many of @limit slots from @first on are stamped, which they are in order. */
static u32 count_posted(const struct eng_ring *ring, u32 first, u32 limit)
{
	u32 count = 0;

	while (count < limit) {
		u32 middle = count + (limit - count) / 2;
		const u32 *stamp = eng_ring_slot(ring, first + middle);

		if (READ_ONCE(*stamp) == first + middle)
			count = middle + 1;
		else
			limit = middle;
	}
	return count;
}

static u64 microseconds_until(u64 due, u64 now)
{
	return due > now ? div_u64(due - now, 1000) : 0;
}

static u32 qp_type(const struct eng_qp *qp)
{
	if (qp->datagram)
		return qp->object.id == VHFI_GSI_QPN ? VHFI_QP_GSI : VHFI_QP_UD;
	return qp->reliable ? VHFI_QP_RC : VHFI_QP_UC;
}

static void report_path(const struct eng_qp *qp, struct vhfi_qp_report *report)
{
	const struct eng_congestion *congestion = &qp->sq.congestion;

	/* A QP that went straight to the error state has never had one. */
	if (qp->datagram || report->state < VHFI_QPS_RTR || !qp->mtu_shift)
		return;
	report->peer_qpn = qp->attr.dest_qpn;
	report->peer_gid = qp->path.av.dgid.halves[0];
	report->peer_gid_low = qp->path.av.dgid.halves[1];
	report->packet_size = BIT(qp->mtu_shift);
	if (qp->path.local) {
		report->path = qp->path.to ? VHFI_PATH_FABRIC : VHFI_PATH_LOCAL;
		return;
	}
	report->path = VHFI_PATH_WIRE;
	if (!qp->reliable)
		return;
	report->window = congestion->window;
	report->threshold = congestion->threshold;
	report->round_trip_us = congestion->round_trip / 1000;
}

static void report_requester(const struct eng_requester *sq, struct vhfi_qp_report *report)
{
	u32 started = sq->head - sq->tail;
	u64 now = host_now();

	report->sq_depth = sq->ring.depth;
	report->sq_oldest = sq->tail;
	report->sq_started = started;
	report->sq_waiting = count_posted(&sq->ring, sq->head, sq->ring.depth - started);
	report->unacked_psn = sq->unacked_psn & VHFI_PSN_MASK;
	report->next_psn = sq->next_psn & VHFI_PSN_MASK;
	report->retries_left = sq->retries_left;
	report->rnr_retries_left = sq->rnr_retries_left;
	/* In any other state, these are left over from before. */
	if (report->state != VHFI_QPS_RTS && report->state != VHFI_QPS_SQD)
		return;
	report->in_flight = sq->next_psn - sq->unacked_psn;
	report->reads_in_flight = sq->reads_in_flight;
	if (sq->deadline)
		report->timer = sq->rnr_wait ? VHFI_TIMER_RNR : VHFI_TIMER_ACK;
	report->timer_us = microseconds_until(sq->deadline, now);
	report->probe_us = microseconds_until(sq->probe_due, now);
}

static void report_responder(const struct eng_responder *rq, struct vhfi_qp_report *report)
{
	report->srq = rq->shared ? rq->shared->srq->object.id : 0;
	report->rq_depth = rq->ring.depth;
	report->rq_posted = count_posted(&rq->ring, rq->next, rq->ring.depth);
	report->expected_psn = rq->psn & VHFI_PSN_MASK;
	report->msn = rq->msn & VHFI_PSN_MASK;
	report->answers_owed = rq->nr_answers;
}

static bool report_qp(void *object, union vhfi_report *report)
{
	struct eng_qp *qp = object;

	report->qp.qpn = qp->object.id;
	report->qp.type = qp_type(qp);
	report->qp.pd = qp->domain.pd;
	report->qp.context = qp->context->object.id;
	report->qp.send_cq = qp->send_cq->object.id;
	report->qp.recv_cq = qp->recv_cq->object.id;

	host_lock(&qp->context->lock);
	host_lock(&qp->rq.lock);
	report->qp.state = eng_qp_verbs_state(qp);
	report_path(qp, &report->qp);
	report_requester(&qp->sq, &report->qp);
	report_responder(&qp->rq, &report->qp);
	host_unlock(&qp->rq.lock);
	host_unlock(&qp->context->lock);
	return true;
}

static bool report_cq(void *object, union vhfi_report *report)
{
	struct eng_cq *cq = object;

	host_lock(&cq->lock);
	report->cq = (struct vhfi_cq_report) {
		.cq = cq->object.id,
		.depth = cq->depth,
		.produced = cq->produced,
		.unread = cq->produced - READ_ONCE(cq->ring->consumed),
		.armed = !!READ_ONCE(cq->ring->arm),
		.overrun = cq->overrun,
	};
	host_unlock(&cq->lock);
	return true;
}

static bool report_srq(void *object, union vhfi_report *report)
{
	struct eng_srq *srq = object;

	host_lock(&srq->lock);
	report->srq = (struct vhfi_srq_report) {
		.srq = srq->object.id,
		.pd = srq->domain.pd,
		.depth = srq->ring.depth,
		.posted = count_posted(&srq->ring, srq->next, srq->ring.depth),
		.limit = srq->limit,
		.qps = srq->object.users,
	};
	host_unlock(&srq->lock);
	return true;
}

static u32 key_kind(const struct eng_mr *mr)
{
	if (mr->flags & ENG_MR_MUTABLE)
		return mr->flags & VHFI_MR_FAST ? VHFI_KEY_FAST : VHFI_KEY_WINDOW;
	if (mr->flags & VHFI_MR_DMA)
		return VHFI_KEY_DMA;
	return mr->flags & VHFI_MR_ON_DEMAND ? VHFI_KEY_ON_DEMAND : VHFI_KEY_PINNED;
}

static bool report_key(void *object, union vhfi_report *report)
{
	struct eng_mr *mr = object;
	bool mutable = mr->flags & ENG_MR_MUTABLE;

	report->key.key = mr->object.id << VHFI_KEY_SHIFT;
	report->key.pd = mr->pd;
	report->key.kind = key_kind(mr);
	if (mutable && !eng_key_hold(mr, READ_ONCE(mr->generation)))
		return true;
	report->key.key |= mr->variant;
	report->key.valid = true;
	report->key.access = mr->access;
	/* A fast region's is a privileged client's address, and is not shown. */
	report->key.iova = mr->flags & VHFI_MR_FAST ? 0 : mr->iova;
	report->key.length = mr->length;
	report->key.windows = READ_ONCE(mr->windows);
	if (mutable)
		eng_key_release(mr);
	return true;
}

/* An adapter on the fabric has one SDMA engine, and learns nothing of the others. */
static u32 nr_sdma(const struct eng_adapter *adapter)
{
	return adapter->fabric_id ? 1 : adapter->engine->nr_sdma;
}

static u32 first_sdma(const struct eng_adapter *adapter)
{
	return adapter->fabric_id % ENG_FABRIC_SIZE;
}

static u32 sdma_of(const struct eng_context *context)
{
	return context->sdma->index - first_sdma(context->adapter);
}

static u32 count_credits(const struct eng_context *context)
{
	u32 credits = 0, i;

	for (i = 0; i < VHFI_PIO_BLOCKS; i++) {
		u32 position = context->blocks_read + i;
		u32 tag = READ_ONCE(context->pio->blocks[position % VHFI_PIO_BLOCKS].wqe.pio_tag);

		credits += tag != vhfi_pio_tag(position, tag & VHFI_QPN_MASK);
	}
	return credits;
}

static bool report_context(void *object, union vhfi_report *report)
{
	struct eng_context *context = object;

	if (context->psm)
		return false;
	host_lock(&context->lock);
	report->context = (struct vhfi_context_report) {
		.context = context->object.id,
		.sdma = sdma_of(context),
		.polled = !READ_ONCE(context->status->need_wakeup),
		.queues = context->object.users,
		.credits = count_credits(context),
		.blocks = VHFI_PIO_BLOCKS,
		.blocks_read = context->blocks_read,
		.doorbells = context->doorbells,
		.backlog = READ_ONCE(context->has_ready),
	};
	host_unlock(&context->lock);
	return true;
}

static u32 count_psm_credits(const struct eng_psm_pio *pio)
{
	u32 credits = 0, i;

	for (i = 0; i < VHFI_PSM_PIO_BLOCKS; i++)
		credits += READ_ONCE(pio->words[i * VHFI_CACHE_LINE / sizeof(u64)]) == pio->poison;
	return credits;
}

static bool report_psm(void *object, union vhfi_report *report)
{
	struct eng_context *context = object;
	struct eng_psm *psm = context->psm;
	u32 head;

	if (!psm)
		return false;
	host_lock(&context->lock);
	host_lock(&psm->receiver.lock);
	head = READ_ONCE(psm->registers->header_head) / VHFI_PSM_ENTRY_WORDS;
	report->psm = (struct vhfi_psm_report) {
		.number = psm->number,
		.context = context->object.id,
		.pd = psm->domain.pd,
		.jkey = psm->jkey,
		.sdma = sdma_of(context),
		.polled = !READ_ONCE(context->status->need_wakeup),
		.credits = count_psm_credits(&psm->pio),
		.blocks = VHFI_PSM_PIO_BLOCKS,
		.blocks_read = context->blocks_read,
		.halted = psm->pio.halted,
		.stalled = psm->stalled,
		.headers = VHFI_PSM_HEADERS,
		.headers_unread = (psm->receiver.entry - head) % VHFI_PSM_HEADERS,
		.eager_buffers = psm->nr_eager,
		.eager_head = READ_ONCE(psm->registers->eager_head),
		.eager_tail = psm->receiver.buffer,
	};
	host_unlock(&psm->receiver.lock);
	host_unlock(&context->lock);
	return true;
}

static bool report_ring(void *object, union vhfi_report *report)
{
	struct eng_context *context = object;
	struct eng_psm *psm = context->psm;

	if (!psm)
		return false;
	host_lock(&context->lock);
	report->ring = (struct vhfi_ring_report) {
		.number = psm->number,
		.pd = psm->domain.pd,
		.sdma = sdma_of(context),
		.slots = VHFI_PSM_SLOTS,
		.posted = READ_ONCE(psm->control->slots_posted),
		.done = psm->sdma.slots_done,
		.request_bytes = psm->sdma.loaded ? psm->sdma.length : 0,
		.bytes_sent = psm->sdma.loaded ? psm->sdma.bytes_sent : 0,
	};
	host_unlock(&context->lock);
	return true;
}

static void report_sdma(struct eng_adapter *adapter, u32 index, union vhfi_report *report)
{
	struct eng_sdma *sdma = &adapter->engine->sdma[first_sdma(adapter) + index];

	report->sdma = (struct vhfi_sdma_report) {
		.sdma = index,
		.queued_contexts = READ_ONCE(sdma->nr_contexts),
		.backoff_us = microseconds_until(READ_ONCE(sdma->poll_after), host_now()),
	};
}

static void report_adapter(struct eng_adapter *adapter, union vhfi_report *report)
{
	report->adapter = (struct vhfi_adapter_report) {
		.polling = host_polling(),
		.sdma_engines = nr_sdma(adapter),
		.send_contexts = adapter->send_contexts.count,
		.max_send_contexts = adapter->send_contexts.limit,
		.recv_contexts = adapter->recv_contexts.count,
		.qps = adapter->qps.count,
		.cqs = adapter->cqs.count,
		.srqs = adapter->srqs.count,
		.keys = adapter->mrs.count,
		.trace_records_lost = READ_ONCE(adapter->trace_records_lost),
	};
}

/* The reports on objects of a table. Each runs in a lane, and is false for another kind. */
static const struct reporter {
	bool (*report)(void *object, union vhfi_report *report);
	size_t table;
} reporters[VHFI_NR_REPORTS] = {
#define REPORTER(kind, member) \
	[VHFI_REPORT_##kind] = { report_##kind, offsetof(struct eng_adapter, member) }
	REPORTER(qp, qps),
	REPORTER(cq, cqs),
	REPORTER(srq, srqs),
	REPORTER(key, mrs),
	REPORTER(context, send_contexts),
	REPORTER(psm, send_contexts),
	REPORTER(ring, send_contexts),
};

static struct eng_table *table_of(struct eng_adapter *adapter, u32 kind)
{
	return (void *)adapter + reporters[kind].table;
}

static bool report_object(struct eng_adapter *adapter, void *object, struct vhfi_cmd_inspect *info)
{
	struct eng_lane *lane;
	bool found;

	if (!object)
		return false;
	lane = eng_enter(adapter->engine);
	found = reporters[info->kind].report(object, &info->report);
	eng_leave(lane);
	return found;
}

static int report_id(struct eng_adapter *adapter, u32 id, struct vhfi_cmd_inspect *info)
{
	if (info->kind == VHFI_REPORT_key)
		id >>= VHFI_KEY_SHIFT;
	if (reporters[info->kind].report) {
		void *object = eng_table_find(table_of(adapter, info->kind), id);

		if (!report_object(adapter, object, info))
			return VHFI_CMD_INVALID;
	} else if (info->kind == VHFI_REPORT_sdma && id < nr_sdma(adapter)) {
		report_sdma(adapter, id, &info->report);
	} else if (info->kind == VHFI_REPORT_adapter && !id) {
		report_adapter(adapter, &info->report);
	} else {
		return VHFI_CMD_INVALID;
	}
	info->found = true;
	return VHFI_CMD_OK;
}

static bool begin(struct vhfi_cmd_inspect *info)
{
	info->found = false;
	memset(&info->report, 0, sizeof(info->report));
	return info->kind < VHFI_NR_REPORTS;
}

int eng_inspect(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	return begin(&cmd->inspect) ? report_id(adapter, cmd->id, &cmd->inspect) : VHFI_CMD_INVALID;
}

/*
 * Count with the bits in reverse. A table that doubles splits each slot in two,
 * and in this order both halves of a slot that was passed have been passed too.
 */
static u32 next_position(u32 position, u32 mask)
{
	u32 bit;

	for (bit = (mask + 1) / 2; position & bit; bit /= 2)
		position ^= bit;
	return position | bit;
}

int eng_inspect_next(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct vhfi_cmd_inspect *info = &cmd->inspect;
	u32 position = info->position, left = SLOTS_PER_STEP;
	struct eng_slots *slots;

	if (!begin(info))
		return VHFI_CMD_INVALID;
	if (!reporters[info->kind].report) {
		bool more = info->kind == VHFI_REPORT_sdma && position + 1 < nr_sdma(adapter);

		info->position = more ? position + 1 : 0;
		return report_id(adapter, position, info);
	}

	slots = eng_table_slots(table_of(adapter, info->kind));
	if (position > slots->mask)
		return VHFI_CMD_INVALID;
	do {
		info->found = report_object(adapter, eng_slots_at(slots, position), info);
		position = next_position(position, slots->mask);
	} while (!info->found && position && --left);
	info->position = position;
	return VHFI_CMD_OK;
}
