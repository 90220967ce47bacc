/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The engine's host in the kernel. engine.h says what each of these is for. */
#ifndef BUILTIN_HOST_H
#define BUILTIN_HOST_H

#include <linux/hrtimer.h>
#include <linux/list.h>
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/tracepoint-defs.h>
#include <vhfi/inspect.h>

struct eng_frame;
struct eng_psm_packet;

void host_interrupt(void *host);
u8 *host_frame_reserve(void *host, struct eng_frame *frame);
void host_frame_commit(void *host, const struct eng_frame *frame);
void host_frames_flush(void);
int host_psm_transmit(void *host, struct eng_psm_packet *packet);
void host_psm_flush(void);
u32 host_crc32(u32 crc, const void *data, size_t length);
void host_wake(void *host, u32 sdma);
enum vhfi_polling host_polling(void);
bool host_trace(void *host, const struct vhfi_trace_record *record);

DECLARE_TRACEPOINT(vhfi_request);
DECLARE_TRACEPOINT(vhfi_send);
DECLARE_TRACEPOINT(vhfi_receive);
DECLARE_TRACEPOINT(vhfi_retry);
DECLARE_TRACEPOINT(vhfi_complete);
DECLARE_TRACEPOINT(vhfi_psm_send);
DECLARE_TRACEPOINT(vhfi_psm_receive);

/* A static key: a no-op instruction while the tracepoint is off. */
#define host_traces(point, has_ring)	tracepoint_enabled(vhfi_##point)

/* A multiple of the cache line is aligned to one, and so shares none with a neighbour. */
static inline void *host_alloc(void *host, size_t size)
{
	return kvzalloc(L1_CACHE_ALIGN(size), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
}

static inline void host_free(void *host, void *memory)
{
	kvfree(memory);
}

/* With no DMA device, the core's DMA addresses are kernel addresses. */
static inline void *host_dma_map(void *host, u64 addr, size_t size)
{
	return (void *)(uintptr_t)addr;
}

#define host_random	get_random_u32
#define host_now	ktime_get_ns
#define host_relax	cpu_relax
#define host_yield	cond_resched

static inline u32 host_nr_lanes(void)
{
	return nr_cpu_ids;
}

/* Packets and timers come as soft interrupts, which must not find the lane taken. */
static inline u32 host_lane_enter(void)
{
	rcu_read_lock_bh();
	return smp_processor_id();
}

static inline void host_lane_leave(void)
{
	rcu_read_unlock_bh();
}

struct host_lock {
	/* Covers what the engine says where it declares one, and @flags. */
	spinlock_t spin;
	unsigned long flags;
};

#define host_lock_init(lock)	spin_lock_init(&(lock)->spin)
#define host_lock(lock)		spin_lock(&(lock)->spin)
#define host_trylock(lock)	spin_trylock(&(lock)->spin)
#define host_unlock(lock)	spin_unlock(&(lock)->spin)

static inline void host_lock_irq(struct host_lock *lock)
{
	unsigned long flags;

	spin_lock_irqsave(&lock->spin, flags);
	lock->flags = flags;
}

static inline void host_unlock_irq(struct host_lock *lock)
{
	spin_unlock_irqrestore(&lock->spin, lock->flags);
}

#define host_compare_swap		cmpxchg64
#define host_fetch_add(word, amount)	atomic64_fetch_add(amount, (atomic64_t *)(word))

struct host_timer {
	struct hrtimer hrtimer;
	void (*fire)(struct host_timer *timer);
};

void host_timer_init(struct host_timer *timer, void (*fire)(struct host_timer *));

static inline void host_timer_start(struct host_timer *timer, u64 due)
{
	hrtimer_start(&timer->hrtimer, ns_to_ktime(due), HRTIMER_MODE_ABS_SOFT);
}

static inline void host_timer_cancel(struct host_timer *timer)
{
	hrtimer_cancel(&timer->hrtimer);
}

#endif
