// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * With no CPU to poll it, a stream of small posts would spend most of its time
 * in doorbells. So a timer watches its context, and the poster may then ring
 * once for many blocks. The timer is only a safety net, for a program that posts
 * and then waits without polling. When that happens, or the blocks do not come
 * in batches, the watch ends, and the wait before the next one doubles.
 */
#include "context.h"

#define PERIOD			500000ULL
/* A poster that has not rung for so long has stopped, or is slow enough to ring each time. */
#define SILENCE			(PERIOD / 4)
#define MIN_BATCH		4
#define WORTHWHILE_PERIODS	8
#define MIN_BACKOFF		(4 * PERIOD)
#define MAX_BACKOFF		(2048 * PERIOD)

static void start_period(struct eng_watch *watch, u64 now)
{
	watch->blocks = 0;
	watch->doorbells = 0;
	host_timer_start(&watch->timer, now + PERIOD);
}

static void set_watched(struct eng_context *context, bool on)
{
	context->watch.on = on;
	context->watch.periods = 0;
	WRITE_ONCE(context->status->watched, on);
	/* See "Wake-ups" in queues.h. */
	virt_mb();
}

/* False if the watch has ended. */
static bool end_period(struct eng_context *context)
{
	struct eng_watch *watch = &context->watch;
	u64 now = host_now();

	if (now - watch->last_doorbell < SILENCE && watch->blocks >= MIN_BATCH * watch->doorbells) {
		watch->periods += watch->periods < WORTHWHILE_PERIODS;
		start_period(watch, now);
		return true;
	}
	if (watch->periods == WORTHWHILE_PERIODS)
		watch->backoff = 0;
	else
		watch->backoff = min_t(u64, 2 * watch->backoff ?: MIN_BACKOFF, MAX_BACKOFF);
	watch->not_before = now + watch->backoff;
	set_watched(context, false);
	return false;
}

static void timer_fired(struct host_timer *timer)
{
	struct eng_context *context = container_of(timer, struct eng_context, watch.timer);
	struct eng_lane *lane = eng_enter(context->adapter->engine);
	bool goes_on;

	host_lock(&context->lock);
	goes_on = end_period(context);
	host_unlock(&context->lock);
	eng_leave(lane);
	if (!goes_on && eng_doorbell(context->adapter, context->object.id))
		eng_doorbell_defer(context->adapter, context->object.id);
}

void eng_watch_init(struct eng_context *context)
{
	host_timer_init(&context->watch.timer, timer_fired);
}

/* With the context's lock held, after a doorbell while it is watched or asks to be. */
void eng_watch_note_doorbell(struct eng_context *context, u32 blocks)
{
	struct eng_watch *watch = &context->watch;

	WRITE_ONCE(context->pio->streaming, 0);
	watch->last_doorbell = host_now();
	watch->blocks += blocks;
	watch->doorbells++;
	if (!watch->on && watch->last_doorbell >= watch->not_before) {
		set_watched(context, true);
		start_period(watch, watch->last_doorbell);
	}
}
