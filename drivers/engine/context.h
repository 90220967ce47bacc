/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Send contexts. A context is what gets scheduled: whoever holds its lock, be
 * it a doorbell or an SDMA engine, is the one runner of all its QPs.
 */
#ifndef ENG_CONTEXT_H
#define ENG_CONTEXT_H

#include "adapter.h"

/* The bytes of one turn, and what a packet or completion costs on top. */
#define ENG_TURN_BUDGET		(64 << 10)
#define ENG_STEP_COST		256

/* See watch.c. */
struct eng_watch {
	/* Read without the lock as a hint. */
	bool on;
	/* The last look found blocks waiting, and no doorbell has come since. */
	bool suspect;
	/* Some of this stream has gone onto the wire. */
	bool on_wire;
	u32 singles;
	u32 wire_doorbells;
	/* The QP of the last reliable post for the wire. */
	u32 wire_qpn;
	u64 saved;
	u64 last_doorbell;
	u64 not_before;
	u64 backoff;
	struct host_timer timer;
};

struct eng_context {
	struct eng_object object;
	struct eng_adapter *adapter;
	struct eng_sdma *sdma;
	/* One or the other: a PSM context has a format of its own, and runs no QP. */
	struct eng_psm *psm;
	struct vhfi_pio *pio;
	struct vhfi_send_status *status;
	/* Its doorbells are function calls, so that polling would only take a CPU away. */
	bool privileged;

	/* Covers this group, and the requester of each QP of the context. */
	struct host_lock lock;
	u32 blocks_read;
	u32 overflow_word;
	u32 left_to_wake;
	u32 doorbells;
	u64 doorbells_since;
	struct eng_watch watch;

	/* Covers @ready: QPs with work that no PIO block will announce. */
	struct host_lock ready_lock;
	struct list_head ready;
	bool has_ready;
	/* Also under it: QPs of any context that wait for an SRQ of this one. */
	struct list_head starved;
	u32 nr_starved;

	/* Under the SDMA engine's lock. */
	struct list_head sdma_node;
	bool dead;

	/* Set by a doorbell, cleared by the SDMA engine. */
	bool wants_polling;
	/* The SDMA engine's own. */
	bool polled;
	u32 idle_turns;
	u64 idle_since;
	u64 polled_since;
};

int eng_context_add(struct eng_adapter *adapter, struct eng_context *context,
		    struct vhfi_send_status *status);
int eng_context_create(struct eng_adapter *adapter, struct vhfi_command *cmd);
void eng_context_destroy(struct eng_adapter *adapter, void *object);

/* One that can run queues, or NULL. */
static inline struct eng_context *eng_context_find(struct eng_adapter *adapter, u32 id)
{
	struct eng_context *context = eng_table_find(&adapter->send_contexts, id);

	return context && !context->psm ? context : NULL;
}

static inline u64 eng_next_backoff(u64 backoff, u64 least, u64 most)
{
	return min_t(u64, 2 * backoff ?: least, most);
}

bool eng_context_has_work(struct eng_context *context);
/* One turn. Called with the context's lock held. */
void eng_context_run(struct eng_lane *lane, struct eng_context *context);

/* For the QP's runner, which goes on to look for more work. */
void eng_context_add_ready(struct eng_qp *qp);
void eng_context_remove_ready(struct eng_qp *qp);
/* For anyone else. */
void eng_qp_schedule(struct eng_qp *qp);

void eng_sdma_schedule(struct eng_context *context);
void eng_sdma_remove(struct eng_context *context);
void eng_sdma_note_doorbell(struct eng_context *context);

void eng_watch_init(struct eng_context *context);
void eng_watch_catch_up(struct eng_context *context);
void eng_watch_note_doorbell(struct eng_context *context, u32 blocks, bool on_wire);

#endif
