// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * With no CPU to poll it, a stream of small posts would spend most of its time
 * in doorbells. So a timer watches its context, and the poster may then ring
 * once for many blocks. The timer is only a safety net, for a program that posts
 * and then waits without polling. When that happens, or batches stop coming,
 * the watch ends. If it did more harm than good, the wait before the next doubles.
 */
#include "context.h"

#define PERIOD			500000ULL
/* Blocks that have waited so long belong to a poster that has stopped, or is slow. */
#define GRACE			(PERIOD / 4)
#define MAX_SILENCE		(4 * PERIOD)
/* A stream on the wire pauses for its answers, and starts again one slow pass at a time. */
#define MAX_WIRE_SILENCE	(32 * PERIOD)
/* Doorbells in a row for one block each. */
#define MAX_SINGLES		16
/* The doorbells that a watch must save, to make up for the delay that may end it. */
#define WORTHWHILE_SAVING	4096
/* A pass through the network stack costs so many doorbells. */
#define WIRE_WEIGHT		16
#define WIRE_STREAM		16
#define TURNS_FOR_HELD_POSTS	3
#define MIN_BACKOFF		(4 * PERIOD)
#define MAX_BACKOFF		(2048 * PERIOD)

static void set_watched(struct eng_context *context, bool on)
{
	WRITE_ONCE(context->watch.on, on);
	WRITE_ONCE(context->status->watched, on);
	/* See "Wake-ups" in queues.h. */
	virt_mb();
}

static void end_watch(struct eng_context *context, u64 now)
{
	struct eng_watch *watch = &context->watch;

	set_watched(context, false);
	/* A stream that has only paused has cost its poster nothing. */
	if (!watch->suspect && watch->singles <= MAX_SINGLES && !eng_context_has_work(context))
		return;
	if (watch->saved >= WORTHWHILE_SAVING)
		watch->backoff = 0;
	else
		watch->backoff = eng_next_backoff(watch->backoff, MIN_BACKOFF, MAX_BACKOFF);
	watch->not_before = now + watch->backoff;
	watch->saved = 0;
}

/* How long until the next look, or 0 for none. */
static u64 look(struct eng_context *context, u64 now)
{
	struct eng_watch *watch = &context->watch;
	u64 silence = now - watch->last_doorbell;

	if (watch->suspect || watch->singles > MAX_SINGLES ||
	    silence > (watch->on_wire ? MAX_WIRE_SILENCE : MAX_SILENCE))
		return 0;
	watch->suspect = silence > GRACE && eng_context_has_work(context);
	return watch->suspect ? GRACE : PERIOD;
}

static void run_held_posts(struct eng_context *context)
{
	u32 turns = TURNS_FOR_HELD_POSTS;

	while (turns-- && eng_context_has_work(context)) {
		struct eng_lane *lane = eng_enter(context->adapter->engine);

		host_lock(&context->lock);
		eng_context_run(lane, context);
		host_unlock(&context->lock);
		eng_leave(lane);
	}
	if (eng_context_has_work(context))
		eng_sdma_schedule(context);
}

/* Before a command changes or destroys a QP, for which posts may have been held. */
void eng_watch_catch_up(struct eng_context *context)
{
	if (READ_ONCE(context->watch.on))
		run_held_posts(context);
}

static void timer_fired(struct host_timer *timer)
{
	struct eng_context *context = container_of(timer, struct eng_context, watch.timer);
	struct eng_lane *lane = eng_enter(context->adapter->engine);
	u64 now, wait;

	host_lock(&context->lock);
	now = host_now();
	wait = look(context, now);
	if (wait)
		host_timer_start(timer, now + wait);
	else
		end_watch(context, now);
	host_unlock(&context->lock);
	eng_leave(lane);
	if (!wait)
		run_held_posts(context);
}

void eng_watch_init(struct eng_context *context)
{
	host_timer_init(&context->watch.timer, timer_fired);
}

/* With the context's lock held, after a doorbell that may be part of a stream. */
void eng_watch_note_doorbell(struct eng_context *context, u32 blocks, bool on_wire)
{
	struct eng_watch *watch = &context->watch;
	bool asks = READ_ONCE(context->pio->streaming);
	u64 now = host_now();

	/* Requests that follow each other onto the wire gain even from short batches. */
	watch->wire_doorbells = on_wire && now - watch->last_doorbell < PERIOD ?
				watch->wire_doorbells + 1 : 0;
	asks |= watch->wire_doorbells >= WIRE_STREAM;
	WRITE_ONCE(context->pio->streaming, 0);
	watch->last_doorbell = now;
	watch->suspect = false;
	watch->on_wire = on_wire || (watch->on && watch->on_wire);
	if (watch->on) {
		watch->saved += (blocks - 1) * (on_wire ? WIRE_WEIGHT : 1);
		watch->singles = blocks > 1 ? 0 : watch->singles + 1;
	} else if (asks && now >= watch->not_before) {
		watch->singles = 0;
		set_watched(context, true);
		host_timer_start(&watch->timer, now + PERIOD);
	}
}
