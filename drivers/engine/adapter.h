/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The engine, its lanes and its adapters.
 *
 * Locks nest in this order, and no two of one kind are ever held:
 *
 *	lane, send context, responder, SRQ or CQ, and then one of: event queue,
 *	a context's ready list, SDMA engine
 */
#ifndef ENG_ADAPTER_H
#define ENG_ADAPTER_H

#include "table.h"

struct eng_psm;
struct eng_qp;
struct eng_tracer;

/*
 * The data path runs inside a lane, of which each CPU has one. An object found
 * in a table stays valid until the lane is left, since whoever frees one first
 * takes it out of the table and then passes through every lane. So no
 * reference is counted, and a lane is held for one bounded turn at most.
 */
struct eng_lane {
	/* Held by the lane's CPU while inside; covers all that follows. */
	struct host_lock lock;
	u32 index;
	/* Other lanes read it, to see whether frames are still queued here. */
	u32 flushes;
	/* What is left of this turn, in bytes. */
	s32 budget;
	/* Its share of each process's eager buffers, and whose turn it is there. */
	u32 eager_first;
	u32 eager_mask;
	u32 eager_next;
	/* The host may have frames queued. */
	bool has_frames;
	/* Among them is an answer that an ACK must not overtake. */
	bool has_responses;
	/* This turn has posts that follow an unanswered one onto the wire. */
	bool pipelined;
	/* QPs that owe an ACK for this batch of received frames. */
	u32 nr_unanswered;
	struct eng_qp *unanswered[64];
	/* Whose request is in @wqe, if any. */
	struct eng_qp *wqe_owner;
	/* Private copies, which a process cannot change after they are checked. */
	union {
		struct vhfi_wqe wqe;
		union vhfi_pio_block block;
		u8 wqe_bytes[1 << VHFI_MAX_SLOT_SHIFT];
	};
	struct vhfi_sge recv_sges[VHFI_MAX_SGE];
} ____cacheline_aligned;

struct eng_sdma {
	/* Covers @contexts and @nr_contexts; taken with interrupts off. */
	struct host_lock lock;
	struct list_head contexts;
	u32 nr_contexts;
	u32 index;
	/* The rest belongs to the engine's thread. Doorbells read @poll_after. */
	u64 poll_after;
	u64 backoff;
} ____cacheline_aligned;

struct eng_engine {
	void *host;
	struct eng_lane *lanes;
	struct eng_sdma *sdma;
	u32 nr_sdma;
	/* Stands in for a lane where interrupts are off. Nests outside an SDMA lock. */
	struct host_lock defer_lock ____cacheline_aligned;
	/* Only a host with one thread has a fabric, so no lock covers it. */
	struct eng_adapter *fabric[ENG_FABRIC_SIZE];
	u64 fabric_joins;
};

struct eng_counters {
	u64 values[VHFI_NR_COUNTERS];
} ____cacheline_aligned;

struct eng_gid_entry {
	struct vhfi_gid gid;
	bool valid;
};

struct eng_event_queue {
	/* Covers the rest, and every eng_event_source of the adapter. */
	struct host_lock lock;
	struct vhfi_eq_ring *ring;
	u32 produced;
	struct list_head waiting;
} ____cacheline_aligned;

struct eng_adapter {
	struct eng_engine *engine;
	void *host;
	/* 0 unless it has joined the fabric. */
	u64 fabric_id;
	bool cut_off;
	/* While the driver has a ring for trace records. Written and read like a table. */
	struct eng_tracer *tracer;
	/* One set for each lane, which alone writes it. */
	struct eng_counters *counters;
	struct eng_table qps;
	struct eng_table mrs;
	struct eng_table cqs;
	struct eng_table srqs;
	struct eng_table send_contexts;
	struct eng_table recv_contexts;
	u32 mtu_shift;
	u32 next_sdma;
	u32 sdma_step;
	u32 gids_used;
	struct eng_gid_entry gids[VHFI_MAX_GIDS];
	struct eng_event_queue eq;
	/* Under the event queue's lock. */
	u64 trace_records_lost;
	u16 lid;
	/* By number. Written and read like a table. */
	struct eng_psm *psm_contexts[VHFI_PSM_MAX_CONTEXTS];
	/* Made on first use. Those from @attachments_used on have never been filled. */
	struct eng_attachment *attachments;
	u32 attachments_used;
};

static inline struct eng_lane *eng_enter(struct eng_engine *engine)
{
	struct eng_lane *lane = &engine->lanes[host_lane_enter()];

	host_lock(&lane->lock);
	lane->wqe_owner = NULL;
	return lane;
}

/* Before another lane can send for the same QP, to keep frames in order. */
static inline void eng_flush_frames(struct eng_lane *lane)
{
	if (lane->has_frames) {
		lane->has_frames = false;
		lane->has_responses = false;
		host_frames_flush();
		/* Pairs with has_queued_frames(). */
		virt_store_release(&lane->flushes, lane->flushes + 1);
	}
}

static inline void eng_leave(struct eng_lane *lane)
{
	eng_flush_frames(lane);
	host_unlock(&lane->lock);
	host_lane_leave();
}

static inline void eng_count_by(struct eng_lane *lane, struct eng_adapter *adapter,
				enum vhfi_counter counter, u64 amount)
{
	u64 *value = &adapter->counters[lane->index].values[counter];

	WRITE_ONCE(*value, *value + amount);
}

#define eng_count(lane, adapter, name) eng_count_by(lane, adapter, VHFI_COUNTER_##name, 1)

/* Like host_dma_map(), for a structure that starts a page. */
static inline void *eng_map_aligned(struct eng_adapter *adapter, u64 addr, size_t size)
{
	return addr % VHFI_PAGE_SIZE ? NULL : host_dma_map(adapter->host, addr, size);
}

#endif
