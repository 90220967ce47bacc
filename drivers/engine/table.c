// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An id's low bits are its slot, and ids are drawn until one has a free slot.
 * Two ids that differ in those bits still differ when the table doubles.
 */
#include "adapter.h"

#define MIN_SLOTS	64
#define SLOTS_PER_YIELD	1024

static size_t slots_size(u32 count)
{
	return sizeof(struct eng_slots) + count * sizeof(struct eng_object *);
}

static struct eng_slots *alloc_slots(struct eng_adapter *adapter, u32 count)
{
	struct eng_slots *slots = host_alloc(adapter->host, slots_size(count));

	if (slots)
		slots->mask = count - 1;
	return slots;
}

bool eng_table_init(struct eng_adapter *adapter, struct eng_table *table, u32 limit,
		    u32 id_mask)
{
	table->limit = limit;
	table->id_mask = id_mask;
	table->slots = alloc_slots(adapter, MIN_SLOTS);
	return table->slots;
}

void eng_table_drain(struct eng_adapter *adapter, struct eng_table *table,
		     void (*destroy)(struct eng_adapter *adapter, void *object))
{
	u32 i;

	for (i = 0; table->count; i++) {
		if (table->slots->objects[i])
			destroy(adapter, table->slots->objects[i]);
	}
}

static bool grow(struct eng_adapter *adapter, struct eng_table *table)
{
	struct eng_slots *old = table->slots;
	struct eng_slots *new = alloc_slots(adapter, 2 * (old->mask + 1));
	u32 i;

	if (!new)
		return false;
	for (i = 0; i <= old->mask; i++) {
		if (old->objects[i])
			new->objects[old->objects[i]->id & new->mask] = old->objects[i];
		if (!((i + 1) % SLOTS_PER_YIELD))
			host_yield();
	}
	/* Pairs with eng_table_slots(). */
	virt_store_release(&table->slots, new);
	eng_quiesce(adapter->engine);
	host_free(adapter->host, old);
	return true;
}

/* Verbs gives a meaning to QP numbers 0, 1 and all ones, and so to their slots. */
static bool is_reserved(const struct eng_table *table, u32 id)
{
	return id % MIN_SLOTS <= VHFI_GSI_QPN || id == table->id_mask;
}

bool eng_table_insert(struct eng_adapter *adapter, struct eng_table *table,
		      struct eng_object *object)
{
	struct eng_slots *slots;

	if (table->count == table->limit)
		return false;
	if (2 * table->count > table->slots->mask && !grow(adapter, table))
		return false;

	slots = table->slots;
	while (!object->id) {
		u32 id = host_random() & table->id_mask;

		if (!is_reserved(table, id) && !slots->objects[id & slots->mask])
			object->id = id;
	}
	/* Pairs with eng_slots_at(). */
	virt_store_release(&slots->objects[object->id & slots->mask], object);
	table->count++;
	return true;
}

void eng_table_remove(struct eng_adapter *adapter, struct eng_table *table,
		      struct eng_object *object)
{
	WRITE_ONCE(table->slots->objects[object->id & table->slots->mask], NULL);
	table->count--;
	eng_quiesce(adapter->engine);
}

void eng_table_replace(struct eng_adapter *adapter, struct eng_table *table,
		       struct eng_object *old, struct eng_object *new)
{
	new->id = old->id;
	/* Pairs with eng_slots_at(). */
	virt_store_release(&table->slots->objects[new->id & table->slots->mask], new);
	eng_quiesce(adapter->engine);
}
