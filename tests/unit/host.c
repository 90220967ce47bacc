// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine's host, with a virtual clock. What concerns frames is in wire.c. */
#include "unit.h"

/* Makes a DMA address useless as a pointer. */
#define DMA_TAG		(0x5aULL << 56)
#define DMA_TAG_MASK	(0xffULL << 56)
#define SDMA_TURN_TIME	1000

struct node nodes[2];
thread_local u32 this_lane;
u64 random_state;
long live_allocations;
u32 failing_allocation;
u32 yields;
bool cpu_spare;
bool locks_are_busy;

static u64 now = MSEC;
/* Covers @timers. */
static pthread_mutex_t timer_lock = PTHREAD_MUTEX_INITIALIZER;
/* Held while time passes and timers fire. Nests outside every other lock. */
static pthread_mutex_t clock_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list_head timers = { &timers, &timers };

static void *zeroed(size_t alignment, size_t size)
{
	void *memory = NULL;

	EQUAL(posix_memalign(&memory, alignment, size), 0);
	return memset(memory, 0, size);
}

void *host_alloc(void *host, size_t size)
{
	if (failing_allocation && !--failing_allocation)
		return NULL;
	live_allocations++;
	return zeroed(VHFI_CACHE_LINE, size);
}

void host_free(void *host, void *memory)
{
	live_allocations -= !!memory;
	free(memory);
}

/* Not rounded up, so that ASan sees any access past the end. */
void *dma_alloc(size_t size)
{
	return zeroed(VHFI_PAGE_SIZE, size);
}

u64 dma_address(const void *memory)
{
	return (uintptr_t)memory | DMA_TAG;
}

void *host_dma_map(void *host, u64 addr, size_t size)
{
	return (addr & DMA_TAG_MASK) == DMA_TAG ? (void *)(uintptr_t)(addr ^ DMA_TAG) : NULL;
}

void host_interrupt(void *host)
{
	WRITE_ONCE(((struct node *)host)->interrupted, 1);
}

void host_wake(void *host, u32 sdma)
{
	/* Pairs with run_sdma(). */
	virt_store_release(&((struct node *)host)->woken[sdma], 1);
}

enum vhfi_polling host_polling(void)
{
	return cpu_spare ? VHFI_POLL_ALWAYS : VHFI_POLL_NEVER;
}

/* SplitMix64. Relaxed, so that it hides no race from TSan. */
u32 host_random(void)
{
	u64 x = __atomic_add_fetch(&random_state, 0x9e3779b97f4a7c15, __ATOMIC_RELAXED);

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

u32 below(u32 limit)
{
	return host_random() % limit;
}

u64 host_now(void)
{
	return READ_ONCE(now);
}

u32 host_nr_lanes(void)
{
	return NR_LANES;
}

u32 host_lane_enter(void)
{
	return this_lane;
}

void host_yield(void)
{
	__atomic_add_fetch(&yields, 1, __ATOMIC_RELAXED);
}

bool host_trylock(struct host_lock *lock)
{
	return !locks_are_busy && !pthread_mutex_trylock(&lock->mutex);
}

void host_timer_start(struct host_timer *timer, u64 due)
{
	struct list_head *later;

	pthread_mutex_lock(&timer_lock);
	list_del_init(&timer->node);
	timer->due = due;
	later = timers.next;
	while (later != &timers && container_of(later, struct host_timer, node)->due <= due)
		later = later->next;
	list_add_tail(&timer->node, later);
	pthread_mutex_unlock(&timer_lock);
}

void host_timer_cancel(struct host_timer *timer)
{
	pthread_mutex_lock(&clock_lock);
	pthread_mutex_lock(&timer_lock);
	list_del_init(&timer->node);
	pthread_mutex_unlock(&timer_lock);
	pthread_mutex_unlock(&clock_lock);
}

void pass_time(u64 nanoseconds)
{
	pthread_mutex_lock(&clock_lock);
	pthread_mutex_lock(&timer_lock);
	WRITE_ONCE(now, now + nanoseconds);
	while (!list_empty(&timers)) {
		struct host_timer *timer = list_first_entry(&timers, struct host_timer, node);

		if (timer->due > now)
			break;
		list_del_init(&timer->node);
		pthread_mutex_unlock(&timer_lock);
		timer->fire(timer);
		pthread_mutex_lock(&timer_lock);
	}
	pthread_mutex_unlock(&timer_lock);
	pthread_mutex_unlock(&clock_lock);
}

/* One turn of each SDMA engine. Like a thread, one that found no work waits to be woken. */
bool run_sdma(struct node *node)
{
	bool busy = false;
	u32 i;

	for (i = 0; i < NR_SDMA; i++) {
		if (xchg(&node->woken[i], 0) && eng_sdma_run(node->engine, i, cpu_spare)) {
			WRITE_ONCE(node->woken[i], 1);
			pass_time(SDMA_TURN_TIME);
			busy = true;
		}
	}
	return busy;
}

static bool run_once(void)
{
	bool busy = wire_deliver();

	busy |= run_sdma(&nodes[0]);
	busy |= run_sdma(&nodes[1]);
	return busy;
}

void settle(void)
{
	while (run_once())
		;
}

bool step(void)
{
	u64 due;

	if (run_once())
		return true;
	if (list_empty(&timers))
		return false;
	due = list_first_entry(&timers, struct host_timer, node)->due;
	pass_time(max_t(u64, due, now) - now);
	return true;
}
