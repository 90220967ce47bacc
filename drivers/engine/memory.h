/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory that the adapter was given: page tables, rings, regions and copies. */
#ifndef ENG_MEMORY_H
#define ENG_MEMORY_H

#include "adapter.h"

#define ENG_PAGE_OFFSET_MASK	((unsigned long)VHFI_PAGE_SIZE - 1)

/*
 * An entry is a page's address. Its low bits count the pages that follow it
 * in memory too, so that one look-up gives a long span.
 */
struct eng_pages {
	unsigned long *entries;
};

int eng_pages_load(struct eng_adapter *adapter, struct eng_pages *pages, u64 page_list,
		   u64 size);
/* Into entries that exist, from one list. Does not sleep. */
bool eng_pages_reload(struct eng_adapter *adapter, struct eng_pages *pages, u64 page_list,
		      u32 count);
void eng_pages_free(struct eng_adapter *adapter, struct eng_pages *pages);

static inline void *eng_pages_at(const struct eng_pages *pages, u64 offset)
{
	return (void *)((pages->entries[offset >> VHFI_PAGE_SHIFT] & ~ENG_PAGE_OFFSET_MASK) |
			(offset & ENG_PAGE_OFFSET_MASK));
}

/* Slots are a power of two in size, so none lies across two pages. */
struct eng_ring {
	struct eng_pages pages;
	u32 depth;
	u32 slot_shift;
};

int eng_ring_load(struct eng_adapter *adapter, struct eng_ring *ring,
		  const struct vhfi_ring_info *info, u32 min_slot);

static inline void *eng_ring_slot(const struct eng_ring *ring, u32 index)
{
	return eng_pages_at(&ring->pages, (index & (ring->depth - 1)) << ring->slot_shift);
}

#define ENG_MR_MUTABLE	(VHFI_MR_FAST | VHFI_MR_WINDOW)

/*
 * A region or a window. Its key is its id, and then its variant. While it is in
 * the table it does not change, unless it is ENG_MR_MUTABLE: see key.c.
 */
struct eng_mr {
	struct eng_object object;
	u32 pd;
	u8 variant;
	u16 access;
	u16 flags;
	u64 iova;
	u64 length;
	struct eng_pages pages;
	/* In place of @pages, for a region on demand. */
	struct eng_paging *paging;
	/* A plain region counts the windows that are bound to it. */
	s32 windows;

	u32 generation;
	s32 holders;
	/* A fast region's room, in pages. */
	u32 capacity;
	/* What a window shows, and with type 2 to which QP. */
	u32 region_key;
	u32 qpn;
	u64 region_addr;
};

int eng_mr_create(struct eng_adapter *adapter, struct vhfi_command *cmd);
int eng_mr_replace(struct eng_adapter *adapter, struct vhfi_command *cmd);
int eng_mr_deregister(struct eng_adapter *adapter, struct vhfi_command *cmd);
void eng_mr_destroy(struct eng_adapter *adapter, void *object);

/* On whose behalf keys are checked. */
struct eng_domain {
	struct eng_adapter *adapter;
	u32 pd;
	bool privileged;
	/* The QP, unless it is an SRQ's. */
	const struct eng_object *owner;
};

static inline struct eng_mr *eng_mr_find(struct eng_adapter *adapter, u32 key)
{
	return eng_table_find(&adapter->mrs, key >> VHFI_KEY_SHIFT);
}

static inline bool eng_mr_covers(const struct eng_mr *mr, u64 addr, u64 length)
{
	return addr >= mr->iova && length <= mr->length && addr - mr->iova <= mr->length - length;
}

/* Whether @window may give @access to @mr. Only a region that never changes has the right. */
static inline bool eng_mr_can_show(const struct eng_mr *mr, const struct eng_mr *window, u32 key,
				   u32 access)
{
	u32 needed = VHFI_ACCESS_BIND;

	if (access & (VHFI_ACCESS_REMOTE_WRITE | VHFI_ACCESS_REMOTE_ATOMIC))
		needed |= VHFI_ACCESS_LOCAL_WRITE;
	return !(mr->flags & ENG_MR_MUTABLE) && mr->variant == (u8)key && mr->pd == window->pd &&
	       (mr->access & needed) == needed;
}

/* key.c */
bool eng_key_hold(struct eng_mr *mr, u32 generation);
void eng_key_release(struct eng_mr *mr);
void eng_key_unbind(struct eng_adapter *adapter, struct eng_mr *window);
bool eng_key_invalidate(struct eng_lane *lane, const struct eng_domain *domain, u32 key,
			bool remote);

/* A position in a scatter list or a plain buffer. Valid inside one lane only. */
struct eng_cursor {
	u8 *data;
	u32 contiguous;
	/* The rest of the current SGE, which starts at @next_page. */
	u32 beyond;
	const unsigned long *next_page;
	/* A region on demand has no @next_page. This counts from its first page. */
	u64 next_offset;
	const struct eng_mr *mr;
	/* If the key can be invalidated: its holder, and the generation that was translated. */
	struct eng_mr *mutable;
	u32 generation;
	const struct vhfi_sge *next_sge;
	const struct vhfi_sge *end_sge;
	const struct eng_domain *domain;
	u16 access;
	/* A key was refused, or the list ended too soon. */
	bool fault;
	/* The fault is a page that has been asked for, so a later attempt may succeed. */
	bool absent;
};

/* paging.c */
int eng_paging_create(struct eng_adapter *adapter, struct eng_mr *mr,
		      const struct vhfi_cmd_create_mr *info);
void eng_paging_destroy(struct eng_adapter *adapter, struct eng_mr *mr);
int eng_paging_query_fault(struct eng_adapter *adapter, struct vhfi_command *cmd);
int eng_paging_end_fault(struct eng_adapter *adapter, struct vhfi_command *cmd);
bool eng_paging_take_page(struct eng_cursor *cursor);

static inline void eng_cursor_on_buffer(struct eng_cursor *cursor, void *data, u32 length)
{
	*cursor = (struct eng_cursor) { .data = data, .contiguous = length };
}

/* Whoever touches @data does so between these two, and takes no lock there. */
static inline bool eng_cursor_hold(struct eng_cursor *cursor)
{
	if (!cursor->mutable || eng_key_hold(cursor->mutable, cursor->generation))
		return true;
	cursor->fault = true;
	return false;
}

static inline void eng_cursor_release(struct eng_cursor *cursor)
{
	if (cursor->mutable)
		eng_key_release(cursor->mutable);
}

bool eng_key_allows(const struct eng_domain *domain, u32 key, u32 access);
u8 *eng_key_span(const struct eng_domain *domain, const struct vhfi_sge *sge, u32 access);
void eng_move_last(u8 *to, const u8 *from, u32 length);
void eng_cursor_on_pages(struct eng_cursor *cursor, const struct eng_pages *pages, u64 offset,
			 u32 length);
/* Whether a copy from here that has just ended may have read garbage. */
static inline bool eng_cursor_is_cut_off(const struct eng_cursor *cursor)
{
	/* An adapter can be cut off between any two instructions. */
	barrier();
	return cursor->domain && READ_ONCE(cursor->domain->adapter->cut_off);
}

bool eng_cursor_on_sges(struct eng_cursor *cursor, const struct eng_domain *domain,
			const struct vhfi_sge *sges, u32 count, u32 access, u32 offset);
/* Make sure that there is something at @data. */
bool eng_cursor_refill(struct eng_cursor *cursor);
bool eng_cursor_check_rest(const struct eng_cursor *cursor);
bool eng_copy(struct eng_cursor *to, struct eng_cursor *from, u32 length);

static inline u64 eng_sges_length(const struct vhfi_sge *sges, u32 count)
{
	u64 length = 0;

	while (count--)
		length += sges[count].length;
	return length;
}

#endif
