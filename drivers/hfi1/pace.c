// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The pacer rings the doorbell that libpsm2 does not have.
 *
 * While the adapter polls a context, its pages are simply mapped. Otherwise two
 * page faults make a doorbell, which runs the adapter on the sender's own CPU:
 *
 *  1. A packet's first store finds the PIO ring closed, that is, unmapped. The
 *     fault opens it, and unmaps the header queue and the credits instead.
 *  2. When the library has written all that it has, it waits for an answer or
 *     for credits. That fault rings the doorbell, and closes the ring again.
 *
 * A timer covers a process that sends and then looks at neither, and work that
 * has stalled. Its period is short once it has had to move a packet, and grows
 * as faults go on to do that. An idle ring is closed and has no timer.
 */
#include "hfi1.h"

#define MIN_PERIOD	(25 * NSEC_PER_USEC)
#define MAX_DOUBLINGS	7U
#define MAX_PERIOD	(MIN_PERIOD << MAX_DOUBLINGS)
#define RINGS_TO_DOUBLE	16
#define QUIET_CHECKS	2
#define MIN_CHECK	(100 * NSEC_PER_USEC)
/* How long other threads and sharers let the one that opened the ring write. */
#define PATIENCE	(20 * NSEC_PER_USEC)

enum { PACER_RUNNING, PACER_FAULTED };

static bool is_polled(struct hfi1_context *context)
{
	return !READ_ONCE(context->shared->status.send.need_wakeup);
}

static bool needs_timer(struct hfi1_context *context)
{
	return !is_polled(context) &&
	       (READ_ONCE(context->pacer.open) || READ_ONCE(context->shared->status.stalled));
}

static u32 earned_period(struct hfi1_pacer *pacer)
{
	return MIN_PERIOD << READ_ONCE(pacer->rings) / RINGS_TO_DOUBLE;
}

static void start_timer(struct hfi1_context *context)
{
	struct hfi1_pacer *pacer = &context->pacer;

	/* Pairs with pacer_tick(): it sees the need, or this sees that it has stopped. */
	smp_mb();
	if (test_bit(PACER_RUNNING, &pacer->flags) || !needs_timer(context) ||
	    test_and_set_bit(PACER_RUNNING, &pacer->flags))
		return;
	pacer->period = earned_period(pacer);
	hrtimer_start(&pacer->timer, pacer->period, HRTIMER_MODE_REL_SOFT);
}

static bool has_moved(struct hfi1_context *context)
{
	u32 before = context->pacer.credits;

	context->pacer.credits = READ_ONCE(context->shared->status.credits);
	return context->pacer.credits != before;
}

/*
 * Packets in an open ring may be the start of a burst that a fault will end. So
 * look again soon: if nothing happens, they did need the timer. One short look is
 * not enough, since the timer itself may have kept the process from running.
 */
static void choose_period(struct hfi1_context *context, bool faulted)
{
	struct hfi1_pacer *pacer = &context->pacer;
	bool moved = has_moved(context), open = READ_ONCE(pacer->open);

	if (moved || faulted)
		pacer->checks_left = moved && open ? QUIET_CHECKS : 0;
	else if (pacer->checks_left && !--pacer->checks_left)
		WRITE_ONCE(pacer->rings, 0);

	if (pacer->checks_left)
		pacer->period = max_t(u32, earned_period(pacer) / 4, MIN_CHECK);
	else if (moved || faulted)
		pacer->period = earned_period(pacer);
	else if (pacer->period < MAX_PERIOD)
		pacer->period *= 2;
	else if (open)
		queue_work(system_highpri_wq, &pacer->close_work);
}

static enum hrtimer_restart pacer_tick(struct hrtimer *timer)
{
	struct hfi1_context *context = container_of(timer, struct hfi1_context, pacer.timer);
	struct hfi1_pacer *pacer = &context->pacer;
	bool faulted = test_and_clear_bit(PACER_FAULTED, &pacer->flags);
	struct vhfi_device *dev = context->dev;

	if (READ_ONCE(dev->dead) || READ_ONCE(context->stopped))
		return HRTIMER_NORESTART;
	if (needs_timer(context) && dev->bus->doorbell(dev, context->id))
		dev->bus->kick(dev, context->id);
	choose_period(context, faulted);

	/* Starting the timer for each packet would cost more than it does to let it run. */
	if (faulted || needs_timer(context)) {
		hrtimer_start(timer, pacer->period, HRTIMER_MODE_REL_SOFT);
	} else {
		clear_bit_unlock(PACER_RUNNING, &pacer->flags);
		start_timer(context);
	}
	return HRTIMER_NORESTART;
}

static void open_ring(struct hfi1_context *context)
{
	struct hfi1_pacer *pacer = &context->pacer;

	WRITE_ONCE(pacer->open, true);
	pacer->opener = current;
	pacer->patient_until = 0;
	/* Pairs with hfi1_pacer_event(): it sees the ring open, or this sees polling end. */
	virt_mb();
	if (is_polled(context))
		return;
	hfi1_area_unmap(context, HFI1_AREA_HEADERS);
	hfi1_area_unmap(context, HFI1_AREA_CREDITS);
	start_timer(context);
}

/* The doorbell comes last, for stores that got in before the pages went. */
static void close_ring(struct hfi1_context *context)
{
	hfi1_area_unmap(context, HFI1_AREA_PIO_START);
	WRITE_ONCE(context->pacer.open, false);
	vhfi_doorbell_ring(context->dev, context->id);
}

/* Closing at once could undo the opener's fault each time, before it has stored anything. */
static bool should_wait(struct hfi1_pacer *pacer)
{
	if (pacer->opener == current)
		return false;
	if (!pacer->patient_until)
		pacer->patient_until = ktime_get_ns() + PATIENCE;
	return ktime_get_ns() < pacer->patient_until;
}

/*
 * A library that reads such a page has more packets to come, and will fault again
 * when it gets to the tail. Its answers to them all can leave as one batch.
 */
static bool is_behind(struct hfi1_context *context, u32 page)
{
	u64 tail = READ_ONCE(context->shared->registers.header_tail) * sizeof(u32);

	return page != tail / PAGE_SIZE;
}

/* False if the page is to stay unmapped, and the access to be repeated. */
bool hfi1_pacer_fault(struct hfi1_context *context, enum hfi1_area area, u32 page)
{
	struct hfi1_pacer *pacer = &context->pacer;

	lockdep_assert_held(&context->map_lock);
	if (area == HFI1_AREA_PIO_START && !pacer->open)
		open_ring(context);
	if ((area != HFI1_AREA_HEADERS && area != HFI1_AREA_CREDITS) || !pacer->open ||
	    is_polled(context))
		return true;
	if (area == HFI1_AREA_HEADERS && is_behind(context, page)) {
		set_bit(PACER_FAULTED, &pacer->flags);
		return true;
	}

	vhfi_doorbell_ring(context->dev, context->id);
	if (should_wait(pacer))
		return false;
	set_bit(PACER_FAULTED, &pacer->flags);
	WRITE_ONCE(pacer->rings, min(READ_ONCE(pacer->rings) + 1, MAX_DOUBLINGS * RINGS_TO_DOUBLE));
	close_ring(context);
	return true;
}

static void close_if_open(struct work_struct *work)
{
	struct hfi1_context *context = container_of(work, struct hfi1_context, pacer.close_work);

	mutex_lock(&context->map_lock);
	if (!context->stopped && context->pacer.open && !is_polled(context))
		close_ring(context);
	mutex_unlock(&context->map_lock);
}

/* The adapter may have stopped polling, or stalled. */
void hfi1_pacer_event(struct hfi1_context *context)
{
	start_timer(context);
	if (READ_ONCE(context->pacer.open) && !is_polled(context))
		queue_work(system_highpri_wq, &context->pacer.close_work);
}

void hfi1_pacer_init(struct hfi1_context *context)
{
	INIT_WORK(&context->pacer.close_work, close_if_open);
	hrtimer_init(&context->pacer.timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	context->pacer.timer.function = pacer_tick;
}

void hfi1_pacer_stop(struct hfi1_context *context)
{
	hrtimer_cancel(&context->pacer.timer);
	cancel_work_sync(&context->pacer.close_work);
}
