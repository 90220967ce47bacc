/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The engine, as its hosts see it. One engine runs any number of adapters.
 *
 * The engine includes no header of the kernel or the C library. Each host
 * supplies "host.h", with the kernel's lists and small macros and with:
 *
 *  host_alloc, host_free	zeroed cache lines, charged to an adapter; may sleep
 *  host_dma_map		a pointer for a range of DMA addresses, or NULL
 *  host_interrupt		tell the driver that there are events
 *  host_frame_reserve		room for a frame's UDP payload, or NULL if it has no route
 *  host_frame_commit		queue that frame; one that is not committed is forgotten
 *  host_frames_flush		send what this lane has queued
 *  host_psm_transmit		queue a PSM packet for another host; -EAGAIN if it must wait
 *  host_psm_flush		send those that this lane has queued
 *  host_crc32			CRC-32, with neither end inverted
 *  host_compare_swap, host_fetch_add	the CPU's atomics, on 64 bits
 *  host_wake			have an SDMA engine's thread call eng_sdma_run()
 *  host_lane_*			pin the caller to a lane that no other CPU uses
 *  host_lock, host_lock_irq	spinlocks; the second from any context
 *  host_trylock		host_lock, unless that would wait
 *  host_timer_*, host_now	one-shot timers and their clock, in nanoseconds
 *  host_polling		when SDMA engines are allowed to poll, for reports
 *  host_traces			whether a tracepoint is on, given whether the driver has a ring
 *  host_trace			pass a record to the host's tracepoints; false if it has none
 *  host_random, host_relax, host_yield
 */
#ifndef ENG_ENGINE_H
#define ENG_ENGINE_H

#include "host.h"
#include <vhfi/commands.h>

/*
 * A small message's time goes into calls, of which it would make about twenty.
 * So a hot function takes in all its callees, other than those that stand apart.
 */
#define eng_hot		__attribute__((__flatten__, __hot__))
#define eng_apart	__attribute__((__noinline__))

/* Hardened builds zero each local variable, which for a packet costs more than sending it. */
#if __has_attribute(__uninitialized__)
#define __eng_unset	__attribute__((__uninitialized__))
#else
#define __eng_unset
#endif

struct eng_engine;
struct eng_adapter;

/* @host is the host's own, and comes back in each of its calls above. */
struct eng_engine *eng_create(void *host, u32 nr_sdma);
void eng_destroy(struct eng_engine *engine);

struct eng_adapter *eng_adapter_create(struct eng_engine *engine, void *host);
/* Also frees whatever the driver left behind. No DMA follows. */
void eng_adapter_destroy(struct eng_adapter *adapter);

/*
 * Let a new adapter and the others that have joined reach each other directly,
 * until it is destroyed. Only for a host with one thread. All of its work is
 * done by SDMA engine @slot, which no other adapter may have.
 */
#define ENG_FABRIC_SIZE	64
void eng_fabric_join(struct eng_adapter *adapter, u32 slot);
/* A doorbell for all of its contexts. It leaves the work to its SDMA engine. */
void eng_fabric_doorbell(struct eng_adapter *adapter);
u64 eng_fabric_counter(struct eng_adapter *adapter, enum vhfi_counter counter);
/* Its memory now reads as garbage, even to a copy that has begun. Safe to interrupt with. */
void eng_fabric_cut_off(struct eng_adapter *adapter);

/* Wait until every lane has been left. Does not sleep; not from inside one. */
void eng_quiesce(struct eng_engine *engine);

/* One at a time for each adapter. May sleep. */
void eng_command(struct eng_adapter *adapter, struct vhfi_command *cmd);

/*
 * Run one bounded turn on the caller's CPU. If that leaves work, it returns
 * true, and the caller must call again or else call eng_doorbell_defer().
 */
bool eng_doorbell(struct eng_adapter *adapter, u32 id);
/* Leave the work to an SDMA engine. Safe with interrupts off. */
void eng_doorbell_defer(struct eng_adapter *adapter, u32 id);

/*
 * One bounded turn of an SDMA engine; false if it had nothing to do. With
 * @cpu_spare it may start polling, and posters then ring no doorbell. So its
 * thread calls eng_sdma_stop_polling() before it lets another have the CPU.
 */
bool eng_sdma_run(struct eng_engine *engine, u32 index, bool cpu_spare);
void eng_sdma_stop_polling(struct eng_engine *engine, u32 index);
bool eng_sdma_is_idle(struct eng_engine *engine, u32 index);

#endif
