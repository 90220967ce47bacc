// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands that make, change and destroy a QP. */
#include "context.h"
#include "eager.h"
#include "link.h"
#include "multicast.h"
#include "srq.h"

/* Under traffic it is nearly always early, which is not worth waking a thread for. */
static void timer_fired(struct host_timer *timer)
{
	struct eng_qp *qp = container_of(timer, struct eng_qp, sq.timer);

	if (host_trylock(&qp->context->lock)) {
		bool early = eng_completer_extend_timer(qp);

		host_unlock(&qp->context->lock);
		if (early)
			return;
	}
	WRITE_ONCE(qp->sq.timer_fired, 1);
	eng_qp_schedule(qp);
}

static void free_qp(struct eng_adapter *adapter, struct eng_qp *qp)
{
	host_timer_cancel(&qp->sq.timer);
	eng_pages_free(adapter, &qp->sq.ring.pages);
	eng_pages_free(adapter, &qp->rq.ring.pages);
	host_free(adapter->host, qp->sq.requests);
	host_free(adapter->host, qp->rq.shared);
	host_free(adapter->host, qp);
}

static void count_uses(struct eng_qp *qp, int change)
{
	qp->context->object.users += change;
	qp->send_cq->object.users += change;
	qp->recv_cq->object.users += change;
	if (qp->eager)
		qp->eager->object.users += change;
	if (qp->rq.shared)
		qp->rq.shared->srq->object.users += change;
}

/* A new ring is zeroed, so its first lap must not have index 0. */
static u32 draw_first_index(void)
{
	u32 index;

	do {
		index = host_random();
	} while (-index < BIT(VHFI_MAX_WQ_SHIFT));
	return index;
}

static int set_up(struct eng_adapter *adapter, struct eng_qp *qp,
		  struct vhfi_cmd_create_qp *info)
{
	int status;

	qp->context = eng_context_find(adapter, info->send_context);
	qp->eager = eng_table_find(&adapter->recv_contexts, info->recv_context);
	qp->send_cq = eng_table_find(&adapter->cqs, info->send_cq);
	qp->recv_cq = eng_table_find(&adapter->cqs, info->recv_cq);
	if (!qp->context || !qp->send_cq || !qp->recv_cq || (info->recv_context && !qp->eager) ||
	    info->type >= VHFI_NR_QP_TYPES)
		return VHFI_CMD_INVALID;
	if (info->type == VHFI_QP_GSI) {
		if (eng_table_find(&adapter->qps, VHFI_GSI_QPN))
			return VHFI_CMD_IN_USE;
		qp->object.id = VHFI_GSI_QPN;
	}

	status = eng_ring_load(adapter, &qp->sq.ring, &info->sq, sizeof(union vhfi_pio_block));
	if (!status && info->srq)
		status = eng_srq_join(adapter, qp, info->srq);
	else if (!status)
		status = eng_ring_load(adapter, &qp->rq.ring, &info->rq, sizeof(struct vhfi_rwqe));
	if (status)
		return status;
	qp->sq.requests = host_alloc(adapter->host,
				     qp->sq.ring.depth * sizeof(*qp->sq.requests));
	if (!qp->sq.requests)
		return VHFI_CMD_NO_RESOURCES;

	qp->domain.adapter = adapter;
	qp->domain.pd = info->pd;
	qp->domain.privileged = info->privileged;
	if (info->privileged)
		WRITE_ONCE(qp->context->privileged, true);
	qp->domain.owner = &qp->object;
	qp->cookie = info->cookie;
	qp->datagram = info->type == VHFI_QP_UD || info->type == VHFI_QP_GSI;
	qp->reliable = info->type == VHFI_QP_RC;
	qp->service = (qp->datagram ? ENG_PACKET_DATAGRAM : 0) |
		      (qp->reliable ? 0 : ENG_PACKET_UNRELIABLE);
	info->first_index = draw_first_index();
	qp->sq.tail = info->first_index;
	qp->sq.next = info->first_index;
	qp->sq.head = info->first_index;
	qp->rq.next = info->first_index;
	return VHFI_CMD_OK;
}

int eng_qp_create(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_qp *qp = host_alloc(adapter->host, sizeof(*qp));
	int status;

	if (!qp)
		return VHFI_CMD_NO_RESOURCES;
	host_lock_init(&qp->rq.lock);
	host_timer_init(&qp->sq.timer, timer_fired);
	INIT_LIST_HEAD(&qp->ready_node);
	eng_event_source_init(&qp->events, cmd->create_qp.event_handle);

	status = set_up(adapter, qp, &cmd->create_qp);
	if (!status && !eng_table_insert(adapter, &adapter->qps, &qp->object))
		status = VHFI_CMD_NO_RESOURCES;
	if (status) {
		free_qp(adapter, qp);
		return status;
	}
	count_uses(qp, 1);
	cmd->id = qp->object.id;
	return VHFI_CMD_OK;
}

static inline struct eng_lane *lock_both(struct eng_qp *qp)
{
	struct eng_lane *lane = eng_enter(qp->domain.adapter->engine);

	host_lock(&qp->context->lock);
	host_lock(&qp->rq.lock);
	return lane;
}

static inline void unlock_both(struct eng_lane *lane, struct eng_qp *qp)
{
	host_unlock(&qp->rq.lock);
	host_unlock(&qp->context->lock);
	eng_leave(lane);
}

/*
 * Out of the table, the QP can be reached only by its timer and from the ready
 * list. In RESET its runner neither sets the timer nor makes it ready again.
 */
void eng_qp_destroy(struct eng_adapter *adapter, void *object)
{
	struct eng_qp *qp = object;
	struct eng_lane *lane;

	eng_watch_catch_up(qp->context);
	if (qp->datagram)
		eng_multicast_leave(adapter, qp, NULL);
	eng_table_remove(adapter, &adapter->qps, object);
	lane = lock_both(qp);
	WRITE_ONCE(qp->state, VHFI_QPS_RESET);
	eng_answers_cancel(lane, qp);
	if (qp->rq.shared)
		eng_rq_discard(qp);
	unlock_both(lane, qp);
	/* Its SRQ may be waking it just now. */
	if (qp->rq.shared)
		eng_quiesce(adapter->engine);

	host_timer_cancel(&qp->sq.timer);
	lane = lock_both(qp);
	eng_context_remove_ready(qp);
	unlock_both(lane, qp);

	eng_event_source_remove(adapter, &qp->events);
	count_uses(qp, -1);
	free_qp(adapter, qp);
}

/* The states that each state may be entered from. */
static const u8 entered_from[] = {
	[VHFI_QPS_RESET] = 0xff,
	[VHFI_QPS_INIT]	= BIT(VHFI_QPS_RESET) | BIT(VHFI_QPS_INIT),
	[VHFI_QPS_RTR]	= BIT(VHFI_QPS_INIT),
	[VHFI_QPS_RTS]	= BIT(VHFI_QPS_RTR) | BIT(VHFI_QPS_RTS) | BIT(VHFI_QPS_SQE),
	/* Inside the engine, SQD is RTS with no capacity for new requests. */
	[VHFI_QPS_SQD]	= BIT(VHFI_QPS_RTS),
	[VHFI_QPS_ERR]	= 0xff,
};

static bool attr_is_valid(const struct vhfi_qp_attr *attr, u32 from)
{
	return attr->state < ARRAY_SIZE(entered_from) && (entered_from[attr->state] & BIT(from)) &&
	       attr->timeout < 32 && attr->min_rnr_timer < 32 && attr->retry_count < 8 &&
	       attr->rnr_retry < 8 && attr->max_rd_atomic <= VHFI_MAX_RD_ATOMIC &&
	       attr->max_dest_rd_atomic <= VHFI_MAX_RD_ATOMIC;
}

static bool start_responder(struct eng_qp *qp, const struct vhfi_qp_attr *attr)
{
	struct eng_responder *rq = &qp->rq;

	if (!qp->datagram && (!eng_mtu_is_valid(attr->mtu_shift) ||
			      !eng_path_resolve(qp->domain.adapter, &qp->path, &attr->av)))
		return false;
	qp->path.bundle = qp->context->object.id;
	qp->mtu_shift = qp->datagram || qp->path.local ? ENG_BURST_SHIFT : attr->mtu_shift;
	rq->psn = attr->rq_psn;
	rq->msn = 0;
	rq->opcode = ENG_OP_NONE;
	rq->offset = 0;
	rq->nak_sent = false;
	rq->established = false;
	WRITE_ONCE(rq->starved, false);
	memset(rq->results, 0, sizeof(rq->results));
	eng_piggyback_init(&rq->piggyback);
	return true;
}

static void start_requester(struct eng_qp *qp, const struct vhfi_qp_attr *attr, u32 psn)
{
	struct eng_requester *sq = &qp->sq;

	sq->unacked_psn = psn;
	sq->next_psn = psn;
	sq->fresh_psn = psn;
	sq->head_psn = psn;
	sq->reads_in_flight = 0;
	sq->retries_left = attr->retry_count;
	sq->rnr_retries_left = attr->rnr_retry;
	sq->fault = VHFI_WC_SUCCESS;
	sq->rnr_wait = false;
	sq->resending = false;
	sq->has_retried = false;
	sq->stream_answers = 0;
	sq->deadline = 0;
	sq->probe_due = 0;
	eng_congestion_init(&sq->congestion);
}

/* One turn's worth, with both locks held. False if more is left. */
static bool flush_some(struct eng_lane *lane, struct eng_qp *qp)
{
	lane->budget = ENG_TURN_BUDGET;
	return eng_qp_state(qp) < VHFI_QPS_SQE ||
	       (eng_sq_flush(lane, qp) &&
		(eng_qp_state(qp) != VHFI_QPS_ERR || eng_rq_flush(lane, qp)));
}

/* Flush all that had been posted, but do not keep up with a process that goes on posting. */
static void flush_in_turns(struct eng_qp *qp)
{
	u32 turns = (qp->sq.ring.depth + qp->rq.ring.depth) / (ENG_TURN_BUDGET / ENG_STEP_COST) + 1;
	bool done = eng_qp_state(qp) < VHFI_QPS_SQE;

	while (!done && turns--) {
		struct eng_lane *lane = lock_both(qp);

		done = flush_some(lane, qp);
		if (!done && !turns)
			eng_qp_schedule(qp);
		unlock_both(lane, qp);
		host_yield();
	}
}

static int modify(struct eng_lane *lane, struct eng_qp *qp, const struct vhfi_qp_attr *attr)
{
	u32 from = eng_qp_state(qp);

	if (!attr_is_valid(attr, from))
		return VHFI_CMD_INVALID;
	if (attr->state == VHFI_QPS_RTR && !start_responder(qp, attr))
		return VHFI_CMD_INVALID;
	if (attr->state == VHFI_QPS_RTS && from == VHFI_QPS_RTR)
		start_requester(qp, attr, attr->sq_psn);
	if (attr->state == VHFI_QPS_RTS && from == VHFI_QPS_SQE) {
		/* The flush may overrun the CQ. */
		if (!flush_some(lane, qp) || eng_qp_state(qp) != from)
			return VHFI_CMD_INVALID;
		start_requester(qp, attr, qp->sq.head_psn);
	}
	/* The runner announces the drain, or takes up what was posted during it. */
	if (attr->state == VHFI_QPS_SQD || qp->attr.state == VHFI_QPS_SQD)
		eng_qp_schedule(qp);
	if (attr->state != qp->attr.state)
		qp->sq.announce_drain = attr->state == VHFI_QPS_SQD && attr->draining;
	if (qp->attr.state == VHFI_QPS_SQD && qp->sq.tail == qp->sq.head) {
		qp->sq.retries_left = attr->retry_count;
		qp->sq.rnr_retries_left = attr->rnr_retry;
	}
	qp->sq.capacity = attr->state == VHFI_QPS_SQD ? 0 : qp->sq.ring.depth;
	qp->attr = *attr;
	WRITE_ONCE(qp->state, attr->state == VHFI_QPS_SQD ? VHFI_QPS_RTS : attr->state);

	if (attr->state == VHFI_QPS_ERR || attr->state == VHFI_QPS_RESET)
		eng_answers_cancel(lane, qp);
	if (attr->state == VHFI_QPS_RESET) {
		eng_sq_discard(qp);
		eng_rq_discard(qp);
	}
	return VHFI_CMD_OK;
}

int eng_qp_modify(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_qp *qp = eng_table_find(&adapter->qps, cmd->id);
	struct eng_lane *lane;
	int status;

	if (!qp)
		return VHFI_CMD_INVALID;
	eng_watch_catch_up(qp->context);
	if (cmd->qp_attr.state == VHFI_QPS_RTS)
		flush_in_turns(qp);
	lane = lock_both(qp);
	status = modify(lane, qp, &cmd->qp_attr);
	unlock_both(lane, qp);
	flush_in_turns(qp);
	/* A READ's data is copied, and its path read, after the responder's lock is dropped. */
	if (cmd->qp_attr.state == VHFI_QPS_RESET || cmd->qp_attr.state == VHFI_QPS_ERR)
		eng_quiesce(adapter->engine);
	return status;
}

/* Raises no event: the SMB Direct client cannot take one while it is connecting. */
int eng_qp_fail_connections(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_slots *slots = eng_table_slots(&adapter->qps);
	u32 position;

	/* One guest could keep all the others' commands waiting. */
	if (adapter->fabric_id)
		return VHFI_CMD_INVALID;
	for (position = 0; position <= slots->mask; position++) {
		struct eng_qp *qp = eng_slots_at(slots, position);
		struct eng_lane *lane;

		if (!qp || !qp->domain.privileged || qp->datagram)
			continue;
		lane = lock_both(qp);
		WRITE_ONCE(qp->state, VHFI_QPS_ERR);
		unlock_both(lane, qp);
		flush_in_turns(qp);
	}
	return VHFI_CMD_OK;
}

int eng_qp_query(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_qp *qp = eng_table_find(&adapter->qps, cmd->id);
	struct eng_lane *lane;

	if (!qp)
		return VHFI_CMD_INVALID;
	lane = lock_both(qp);
	cmd->qp_attr = qp->attr;
	cmd->qp_attr.state = eng_qp_verbs_state(qp);
	cmd->qp_attr.draining = cmd->qp_attr.state == VHFI_QPS_SQD && qp->sq.tail != qp->sq.head;
	cmd->qp_attr.sq_psn = qp->sq.head_psn & VHFI_PSN_MASK;
	cmd->qp_attr.rq_psn = qp->rq.psn & VHFI_PSN_MASK;
	unlock_both(lane, qp);
	return VHFI_CMD_OK;
}
