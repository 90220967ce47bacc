// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "eager.h"

#define MAX_SHARES_SHIFT	3

int eng_eager_create(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct vhfi_eager_slot *slots;
	struct eng_eager *eager;

	slots = eng_map_aligned(adapter, cmd->create_recv_context.eager_addr,
				VHFI_EAGER_SLOTS * sizeof(*slots));
	if (!slots)
		return VHFI_CMD_INVALID;
	eager = host_alloc(adapter->host, sizeof(*eager));
	if (!eager)
		return VHFI_CMD_NO_RESOURCES;
	eager->slots = slots;
	if (!eng_table_insert(adapter, &adapter->recv_contexts, &eager->object)) {
		host_free(adapter->host, eager);
		return VHFI_CMD_NO_RESOURCES;
	}
	cmd->id = eager->object.id;
	return VHFI_CMD_OK;
}

void eng_eager_destroy(struct eng_adapter *adapter, void *object)
{
	eng_table_remove(adapter, &adapter->recv_contexts, object);
	host_free(adapter->host, object);
}

/* So that CPUs keep to different cache lines. Lanes with one share race by a slot's state. */
void eng_eager_share(struct eng_lane *lane)
{
	u32 share = VHFI_EAGER_SLOTS >> min_t(u32, order_base_2(host_nr_lanes()), MAX_SHARES_SHIFT);

	lane->eager_first = lane->index * share % VHFI_EAGER_SLOTS;
	lane->eager_mask = share - 1;
}

struct vhfi_eager_slot *eng_eager_take(struct eng_lane *lane, struct eng_eager *eager,
				       const struct eng_mr *mr, const struct vhfi_sge *sge,
				       u32 length)
{
	struct vhfi_eager_slot *slot;

	/* With remote access, a peer could see that the copy is late. */
	if (length > VHFI_EAGER_SIZE || !(mr->flags & VHFI_MR_PLAIN) ||
	    (mr->access & (VHFI_ACCESS_REMOTE | VHFI_ACCESS_BIND)))
		return NULL;

	slot = &eager->slots[lane->eager_first + (lane->eager_next++ & lane->eager_mask)];
	if (sync_cmpxchg(&slot->state, VHFI_EAGER_FREE, VHFI_EAGER_FILLING) != VHFI_EAGER_FREE)
		return NULL;
	WRITE_ONCE(slot->key, sge->key);
	slot->addr = sge->addr;
	return slot;
}
