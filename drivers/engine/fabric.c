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

/* Another adapter on @adapter's fabric, from @slot on. Moves @slot past it. */
static struct eng_adapter *next_other(struct eng_adapter *adapter, u32 *slot)
{
	while (adapter->fabric_id && *slot < ENG_FABRIC_SIZE) {
		struct eng_adapter *other = adapter->engine->fabric[(*slot)++];

		if (other && other != adapter)
			return other;
	}
	return NULL;
}

struct eng_adapter *eng_fabric_find(struct eng_adapter *adapter, const struct vhfi_gid *gid)
{
	struct eng_adapter *other;
	u32 slot = 0;

	do {
		other = next_other(adapter, &slot);
	} while (other && !eng_gid_is_owned(other, gid));
	return other;
}

struct eng_adapter *eng_fabric_find_lid(struct eng_adapter *adapter, u16 lid)
{
	struct eng_adapter *other;
	u32 slot = 0;

	if (!lid)
		return NULL;
	do {
		other = next_other(adapter, &slot);
	} while (other && other->lid != lid);
	return other;
}
