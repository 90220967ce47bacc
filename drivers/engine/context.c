// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"
#include "psm.h"
#include "srq.h"

#define OVERFLOW_WORDS	(VHFI_OVERFLOW_BITS / 32)

int eng_context_add(struct eng_adapter *adapter, struct eng_context *context,
		    struct vhfi_send_status *status)
{
	struct eng_engine *engine = adapter->engine;

	context->adapter = adapter;
	context->sdma = &engine->sdma[adapter->next_sdma % engine->nr_sdma];
	adapter->next_sdma += adapter->sdma_step;
	context->status = status;
	context->overflow_word = OVERFLOW_WORDS;
	host_lock_init(&context->lock);
	host_lock_init(&context->ready_lock);
	INIT_LIST_HEAD(&context->ready);
	INIT_LIST_HEAD(&context->starved);
	INIT_LIST_HEAD(&context->sdma_node);
	WRITE_ONCE(status->need_wakeup, 1);

	return eng_table_insert(adapter, &adapter->send_contexts, &context->object) ?
	       VHFI_CMD_OK : VHFI_CMD_NO_RESOURCES;
}

int eng_context_create(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	const struct vhfi_cmd_create_send_context *info = &cmd->create_send_context;
	struct vhfi_send_status *status;
	struct eng_context *context;
	struct vhfi_pio *pio;

	pio = eng_map_aligned(adapter, info->pio_addr, sizeof(*pio));
	status = eng_map_aligned(adapter, info->status_addr, sizeof(*status));
	if (!pio || !status)
		return VHFI_CMD_INVALID;
	context = host_alloc(adapter->host, sizeof(*context));
	if (!context)
		return VHFI_CMD_NO_RESOURCES;
	context->pio = pio;
	eng_watch_init(context);
	if (eng_context_add(adapter, context, status)) {
		host_free(adapter->host, context);
		return VHFI_CMD_NO_RESOURCES;
	}
	cmd->id = context->object.id;
	return VHFI_CMD_OK;
}

void eng_context_destroy(struct eng_adapter *adapter, void *object)
{
	struct eng_context *context = object;

	eng_sdma_remove(context);
	if (context->psm) {
		eng_psm_destroy(context->psm);
		return;
	}
	eng_table_remove(adapter, &adapter->send_contexts, object);
	host_timer_cancel(&context->watch.timer);
	host_free(adapter->host, object);
}

static void publish_backlog(struct eng_context *context)
{
	bool any = !list_empty(&context->ready);

	if (any != context->has_ready) {
		WRITE_ONCE(context->has_ready, any);
		/* On a fabric, a doorbell lends no CPU. */
		WRITE_ONCE(context->status->backlog, any && !context->adapter->fabric_id);
	}
}

eng_apart void eng_context_add_ready(struct eng_qp *qp)
{
	struct eng_context *context = qp->context;

	host_lock(&context->ready_lock);
	if (list_empty(&qp->ready_node))
		list_add_tail(&qp->ready_node, &context->ready);
	publish_backlog(context);
	host_unlock(&context->ready_lock);
}

void eng_context_remove_ready(struct eng_qp *qp)
{
	struct eng_context *context = qp->context;

	host_lock(&context->ready_lock);
	list_del_init(&qp->ready_node);
	publish_backlog(context);
	host_unlock(&context->ready_lock);
}

eng_apart void eng_qp_schedule(struct eng_qp *qp)
{
	eng_context_add_ready(qp);
	eng_sdma_schedule(qp->context);
}

static struct eng_qp *take_ready(struct eng_context *context)
{
	struct eng_qp *qp = NULL;

	if (!READ_ONCE(context->has_ready))
		return NULL;
	host_lock(&context->ready_lock);
	if (!list_empty(&context->ready)) {
		qp = list_first_entry(&context->ready, struct eng_qp, ready_node);
		list_del_init(&qp->ready_node);
		publish_backlog(context);
	}
	host_unlock(&context->ready_lock);
	return qp;
}

/* The next block if it is stamped, and the QP that it names. */
static union vhfi_pio_block *peek_block(struct eng_context *context, u32 *qpn)
{
	u32 position = READ_ONCE(context->blocks_read);
	union vhfi_pio_block *block = &context->pio->blocks[position % VHFI_PIO_BLOCKS];
	/* Pairs with vhfi_port_send(). */
	u32 tag = virt_load_acquire(&block->wqe.pio_tag);

	*qpn = tag & VHFI_QPN_MASK;
	return tag == vhfi_pio_tag(position, *qpn) ? block : NULL;
}

static void read_blocks(struct eng_lane *lane, struct eng_context *context)
{
	struct eng_adapter *adapter = context->adapter;
	u32 first = context->blocks_read;
	union vhfi_pio_block *block;
	u32 qpn;

	while (lane->budget > 0 && (block = peek_block(context, &qpn))) {
		struct eng_qp *qp = eng_table_find(&adapter->qps, qpn);

		lane->block = *block;
		lane->wqe_owner = NULL;
		lane->budget -= ENG_STEP_COST;
		WRITE_ONCE(context->blocks_read, context->blocks_read + 1);
		if (qp && qp->context == context && !eng_shortcut(lane, qp))
			eng_qp_run_block(lane, qp);
	}
	if (context->blocks_read == first)
		return;
	/* Pairs with vhfi_port_take_block(). */
	virt_store_release(&context->status->blocks_freed, context->blocks_read);
	eng_count_by(lane, adapter, VHFI_COUNTER_pio_blocks, context->blocks_read - first);
}

/* Any QP of this context whose number ends in @bit may have posted. */
static void ready_overflowed(struct eng_lane *lane, struct eng_context *context, u32 bit)
{
	struct eng_slots *slots = eng_table_slots(&context->adapter->qps);
	u32 position;

	for (position = bit & slots->mask; position <= slots->mask;
	     position += VHFI_OVERFLOW_BITS) {
		struct eng_qp *qp = eng_slots_at(slots, position);

		if (qp && qp->context == context)
			eng_context_add_ready(qp);
		lane->budget -= ENG_STEP_COST / 4;
	}
}

/* A sweep of the bitmap may take several turns. */
static eng_apart void read_overflow(struct eng_lane *lane, struct eng_context *context)
{
	struct vhfi_pio *pio = context->pio;
	u32 word = context->overflow_word;

	if (word == OVERFLOW_WORDS) {
		u32 reasons;

		/* The swap orders the sweep after it. */
		reasons = xchg(&pio->overflowed, 0);
		if (reasons & VHFI_PIO_SRQ_POSTED)
			context->left_to_wake = READ_ONCE(context->nr_starved);
		if (reasons & VHFI_PIO_OVERFLOWED)
			eng_count(lane, context->adapter, pio_overflows);
		word = 0;
	}
	eng_srq_wake(lane, context);
	for (; word < OVERFLOW_WORDS && lane->budget > 0; word++) {
		u32 bits = READ_ONCE(pio->overflow[word]) ? xchg(&pio->overflow[word], 0) : 0;

		for (; bits; bits &= bits - 1)
			ready_overflowed(lane, context, word * 32 + __builtin_ctz(bits));
	}
	WRITE_ONCE(context->overflow_word, word);
}

static bool has_overflow(struct eng_context *context)
{
	return READ_ONCE(context->pio->overflowed) ||
	       READ_ONCE(context->overflow_word) != OVERFLOW_WORDS;
}

/* Needs no lock. */
bool eng_context_has_work(struct eng_context *context)
{
	u32 qpn;

	if (context->psm)
		return eng_psm_has_work(context->psm);
	return peek_block(context, &qpn) || READ_ONCE(context->has_ready) || has_overflow(context);
}

/* New posts and old work each have a budget, so that neither starves the other. */
eng_hot void eng_context_run(struct eng_lane *lane, struct eng_context *context)
{
	struct eng_qp *qp;

	if (context->psm) {
		eng_psm_run(lane, context->psm);
		return;
	}
	lane->budget = ENG_TURN_BUDGET;
	read_blocks(lane, context);

	lane->budget = ENG_TURN_BUDGET;
	if (has_overflow(context))
		read_overflow(lane, context);
	while (lane->budget > 0 && (qp = take_ready(context))) {
		lane->budget -= ENG_STEP_COST;
		eng_qp_run(lane, qp);
	}
	eng_flush_frames(lane);
}

static void note_doorbell(struct eng_lane *lane, struct eng_context *context, u32 blocks)
{
	eng_count(lane, context->adapter, doorbells);
	if (READ_ONCE(context->privileged))
		return;
	eng_sdma_note_doorbell(context);
	if (context->watch.on || lane->pipelined ||
	    (context->pio && READ_ONCE(context->pio->streaming)))
		eng_watch_note_doorbell(context, blocks, lane->pipelined);
}

bool eng_doorbell(struct eng_adapter *adapter, u32 id)
{
	struct eng_lane *lane = eng_enter(adapter->engine);
	struct eng_context *context = eng_table_find(&adapter->send_contexts, id);
	bool more = false;

	if (context) {
		bool had_backlog = READ_ONCE(context->has_ready);
		u32 blocks_before;

		host_lock(&context->lock);
		blocks_before = context->blocks_read;
		lane->pipelined = false;
		eng_context_run(lane, context);
		if (context->blocks_read != blocks_before)
			note_doorbell(lane, context, context->blocks_read - blocks_before);
		more = eng_context_has_work(context);
		/* A poster does not stay for work that was there before its own. */
		if (more && had_backlog && context->blocks_read != blocks_before) {
			eng_sdma_schedule(context);
			more = false;
		}
		host_unlock(&context->lock);
	} else if (id == VHFI_DOORBELL_EVENTS) {
		eng_eq_resume(adapter);
	}
	eng_leave(lane);
	return more;
}

void eng_doorbell_defer(struct eng_adapter *adapter, u32 id)
{
	struct eng_context *context;

	host_lock_irq(&adapter->engine->defer_lock);
	context = eng_table_find(&adapter->send_contexts, id);
	if (context)
		eng_sdma_schedule(context);
	host_unlock_irq(&adapter->engine->defer_lock);
}
