// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * SDMA engines: the workers that take what a doorbell leaves, and that poll
 * busy contexts while a CPU is spare.
 *
 * A context whose doorbells come close together asks to be polled. If its
 * engine's thread then has a CPU to itself, need_wakeup is cleared. It is set
 * again when the context falls idle or another thread wants that CPU. Each
 * attempt that fails, or ends soon, doubles the wait before the next.
 */
#include "psm.h"

#define NSEC_IN_USEC		1000ULL
#define IDLE_TIME		(500 * NSEC_IN_USEC)
#define MIN_BACKOFF		(1000 * NSEC_IN_USEC)
#define MAX_BACKOFF		(32000 * NSEC_IN_USEC)
#define WORTHWHILE_TIME		(2000 * NSEC_IN_USEC)

/* The clock is read once in so many. */
#define IDLE_TURNS_PER_SAMPLE	8
#define DOORBELLS_PER_SAMPLE	16

#define LOOKS_PER_TURN		32
/* How many contexts are run as polling stops, while another thread waits for the CPU. */
#define MAX_LAST_TURNS		8

static bool enqueue(struct eng_context *context)
{
	struct eng_sdma *sdma = context->sdma;
	bool added;

	host_lock_irq(&sdma->lock);
	added = !context->dead && list_empty(&context->sdma_node);
	if (added) {
		list_add_tail(&context->sdma_node, &sdma->contexts);
		WRITE_ONCE(sdma->nr_contexts, sdma->nr_contexts + 1);
	}
	host_unlock_irq(&sdma->lock);
	return added;
}

static void unlink_context(struct eng_context *context)
{
	list_del_init(&context->sdma_node);
	WRITE_ONCE(context->sdma->nr_contexts, context->sdma->nr_contexts - 1);
}

static struct eng_context *dequeue(struct eng_sdma *sdma)
{
	struct eng_context *context = NULL;

	host_lock_irq(&sdma->lock);
	if (sdma->nr_contexts) {
		context = list_first_entry(&sdma->contexts, struct eng_context, sdma_node);
		unlink_context(context);
	}
	host_unlock_irq(&sdma->lock);
	return context;
}

void eng_sdma_schedule(struct eng_context *context)
{
	if (enqueue(context))
		host_wake(context->adapter->engine->host, context->sdma->index);
}

/* A turn may still be running until the lanes have been passed. */
void eng_sdma_remove(struct eng_context *context)
{
	host_lock_irq(&context->sdma->lock);
	context->dead = true;
	if (!list_empty(&context->sdma_node))
		unlink_context(context);
	host_unlock_irq(&context->sdma->lock);
}

/* Since the last call. A thread that polled for it would stand in the way of its wake-ups. */
static bool poster_has_slept(struct eng_context *context)
{
	if (!context->pio || context->adapter->fabric_id || !READ_ONCE(context->pio->sleeps))
		return false;
	WRITE_ONCE(context->pio->sleeps, 0);
	return true;
}

void eng_sdma_note_doorbell(struct eng_context *context)
{
	u64 now, took;

	if (++context->doorbells % DOORBELLS_PER_SAMPLE)
		return;
	now = host_now();
	took = now - context->doorbells_since;
	context->doorbells_since = now;
	if (!poster_has_slept(context) && took < DOORBELLS_PER_SAMPLE * IDLE_TIME &&
	    now >= READ_ONCE(context->sdma->poll_after)) {
		WRITE_ONCE(context->wants_polling, true);
		eng_sdma_schedule(context);
	}
}

static void set_polled(struct eng_context *context, bool polled)
{
	bool stops = context->polled && !polled;

	context->polled = polled;
	context->idle_turns = 0;
	WRITE_ONCE(context->status->need_wakeup, !polled);
	/* See "Wake-ups" in queues.h. The caller looks again. */
	virt_mb();
	if (stops && context->psm)
		eng_psm_notify(context->psm);
}

static void back_off(struct eng_sdma *sdma, u64 now, u64 polled_for)
{
	if (now < sdma->poll_after)
		return;
	/* A failure that is long past says nothing about this one. */
	if (polled_for >= WORTHWHILE_TIME || now - sdma->poll_after > MAX_BACKOFF)
		sdma->backoff = 0;
	else
		sdma->backoff = eng_next_backoff(sdma->backoff, MIN_BACKOFF, MAX_BACKOFF);
	WRITE_ONCE(sdma->poll_after, now + sdma->backoff);
}

static void choose_mode(struct eng_context *context, bool cpu_spare)
{
	bool wanted = READ_ONCE(context->wants_polling);
	u64 now;

	if (wanted)
		WRITE_ONCE(context->wants_polling, false);
	if (context->polled ? cpu_spare : !wanted)
		return;

	now = host_now();
	if (cpu_spare)
		context->polled_since = now;
	else
		back_off(context->sdma, now, context->polled ? now - context->polled_since : 0);
	/* After a long spell, whatever wants the CPU is likely to be brief. */
	if (context->polled && !context->sdma->backoff)
		WRITE_ONCE(context->wants_polling, true);
	set_polled(context, cpu_spare);
}

static bool has_been_idle(struct eng_context *context)
{
	if (++context->idle_turns % IDLE_TURNS_PER_SAMPLE)
		return false;
	if (context->idle_turns == IDLE_TURNS_PER_SAMPLE)
		context->idle_since = host_now();
	return host_now() - context->idle_since > IDLE_TIME;
}

static void wait_for_work(struct eng_context *context)
{
	u32 looks = READ_ONCE(context->sdma->nr_contexts) ? 1 : LOOKS_PER_TURN;

	while (looks--) {
		if (eng_context_has_work(context)) {
			context->idle_turns = 0;
			return;
		}
		host_relax();
	}
	if (has_been_idle(context) || poster_has_slept(context))
		set_polled(context, false);
}

/* With @last_turns, only a polled context is run, and only while that count lasts. */
static bool take_turn(struct eng_engine *engine, struct eng_sdma *sdma, bool cpu_spare,
		      u32 *last_turns)
{
	struct eng_lane *lane = eng_enter(engine);
	struct eng_context *context = dequeue(sdma);

	if (context) {
		bool may_run = !last_turns || (context->polled && *last_turns);

		choose_mode(context, cpu_spare);
		if (context->polled)
			wait_for_work(context);
		if (may_run && eng_context_has_work(context)) {
			host_lock(&context->lock);
			eng_context_run(lane, context);
			host_unlock(&context->lock);
			eng_count(lane, context->adapter, sdma_turns);
			if (last_turns)
				--*last_turns;
		}
		if (context->polled || READ_ONCE(context->wants_polling) ||
		    eng_context_has_work(context))
			enqueue(context);
	}
	eng_leave(lane);
	return context;
}

bool eng_sdma_run(struct eng_engine *engine, u32 index, bool cpu_spare)
{
	return take_turn(engine, &engine->sdma[index], cpu_spare, NULL);
}

void eng_sdma_stop_polling(struct eng_engine *engine, u32 index)
{
	struct eng_sdma *sdma = &engine->sdma[index];
	u32 count = READ_ONCE(sdma->nr_contexts);
	u32 last_turns = MAX_LAST_TURNS;

	while (count--)
		take_turn(engine, sdma, false, &last_turns);
}

bool eng_sdma_is_idle(struct eng_engine *engine, u32 index)
{
	return !READ_ONCE(engine->sdma[index].nr_contexts);
}
