// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"
#include "event.h"
#include "fabric.h"
#include "link.h"

/* A doorbell looks at each. */
#define MAX_CONTEXTS	2048

void eng_fabric_join(struct eng_adapter *adapter, u32 slot)
{
	struct eng_engine *engine = adapter->engine;

	engine->fabric[slot] = adapter;
	adapter->fabric_id = ++engine->fabric_joins * ENG_FABRIC_SIZE + slot;
	adapter->next_sdma = slot;
	adapter->sdma_step = 0;
	adapter->send_contexts.limit = MAX_CONTEXTS;
}

void eng_fabric_doorbell(struct eng_adapter *adapter)
{
	struct eng_lane *lane = eng_enter(adapter->engine);
	struct eng_slots *slots = eng_table_slots(&adapter->send_contexts);
	u32 position;

	for (position = 0; position <= slots->mask; position++) {
		struct eng_context *context = eng_slots_at(slots, position);

		if (context && !context->polled && eng_context_has_work(context)) {
			eng_count(lane, adapter, doorbells);
			eng_sdma_note_doorbell(context);
			eng_sdma_schedule(context);
		}
	}
	eng_eq_resume(adapter);
	eng_leave(lane);
}

u64 eng_fabric_counter(struct eng_adapter *adapter, enum vhfi_counter counter)
{
	return adapter->counters->values[counter];
}

void eng_fabric_cut_off(struct eng_adapter *adapter)
{
	WRITE_ONCE(adapter->cut_off, true);
}

void eng_fabric_leave(struct eng_adapter *adapter)
{
	if (adapter->fabric_id)
		adapter->engine->fabric[adapter->fabric_id % ENG_FABRIC_SIZE] = NULL;
}

struct eng_adapter *eng_fabric_find(struct eng_adapter *adapter, const struct vhfi_gid *gid)
{
	u32 slot;

	for (slot = 0; adapter->fabric_id && slot < ENG_FABRIC_SIZE; slot++) {
		struct eng_adapter *other = adapter->engine->fabric[slot];

		if (other && other != adapter && eng_gid_is_owned(other, gid))
			return other;
	}
	return NULL;
}

struct eng_adapter *eng_fabric_find_lid(struct eng_adapter *adapter, u16 lid)
{
	u32 slot;

	for (slot = 0; lid && adapter->fabric_id && slot < ENG_FABRIC_SIZE; slot++) {
		struct eng_adapter *other = adapter->engine->fabric[slot];

		if (other && other != adapter && other->lid == lid)
			return other;
	}
	return NULL;
}
