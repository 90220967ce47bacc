// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checking keys, walking scatter lists, and copying between them. */
#include "memory.h"

static bool permits(const struct eng_mr *mr, const struct eng_domain *domain, u32 key, u32 access)
{
	return mr->variant == (u8)key && mr->pd == domain->pd && (mr->access & access) == access;
}

/* For a key of a region that does not change. */
bool eng_key_allows(const struct eng_domain *domain, u32 key, u32 access)
{
	const struct eng_mr *mr = eng_mr_find(domain->adapter, key);

	return mr && !(mr->flags & ENG_MR_MUTABLE) && permits(mr, domain, key, access);
}

static u64 offset_in_pages(const struct eng_mr *mr, u64 addr)
{
	return addr - (mr->iova & ~(u64)ENG_PAGE_OFFSET_MASK);
}

/* An SGE that is not empty, if it is one span of pinned pages that cannot change. Else NULL. */
u8 *eng_key_span(const struct eng_domain *domain, const struct vhfi_sge *sge, u32 access)
{
	const struct eng_mr *mr = eng_mr_find(domain->adapter, sge->key);
	u64 first, last;

	if (!mr || (mr->flags & (ENG_MR_MUTABLE | VHFI_MR_DMA)) || mr->paging ||
	    !permits(mr, domain, sge->key, access) || !eng_mr_covers(mr, sge->addr, sge->length))
		return NULL;
	first = offset_in_pages(mr, sge->addr);
	last = first + sge->length - 1;
	if ((last >> VHFI_PAGE_SHIFT) - (first >> VHFI_PAGE_SHIFT) >
	    (mr->pages.entries[first >> VHFI_PAGE_SHIFT] & ENG_PAGE_OFFSET_MASK))
		return NULL;
	return eng_pages_at(&mr->pages, first);
}

/* If the key has been invalidated the entry may be another's, but the next hold fails. */
static void take_span(struct eng_cursor *cursor, u32 offset)
{
	unsigned long entry = READ_ONCE(*cursor->next_page);
	u32 pages = (entry & ENG_PAGE_OFFSET_MASK) + 1;

	cursor->data = (u8 *)(entry & ~ENG_PAGE_OFFSET_MASK) + offset;
	cursor->contiguous = min_t(u32, cursor->beyond, pages * VHFI_PAGE_SIZE - offset);
	cursor->beyond -= cursor->contiguous;
	cursor->next_page += pages;
}

static bool open_pages(struct eng_cursor *cursor, const struct eng_mr *mr, u64 addr, u32 length)
{
	u64 offset = offset_in_pages(mr, addr);

	cursor->mr = mr;
	cursor->beyond = length;
	/* Its pages are looked for only once they are needed. */
	if (mr->paging) {
		cursor->next_page = NULL;
		cursor->next_offset = offset;
		return true;
	}
	cursor->next_page = &mr->pages.entries[offset >> VHFI_PAGE_SHIFT];
	take_span(cursor, offset & ENG_PAGE_OFFSET_MASK);
	return true;
}

static bool open_dma(struct eng_cursor *cursor, const struct eng_mr *mr,
		     const struct vhfi_sge *sge, u32 skip)
{
	u8 *data = host_dma_map(cursor->domain->adapter->host, sge->addr, sge->length);

	if (!data || !cursor->domain->privileged)
		return false;
	cursor->mr = mr;
	cursor->data = data + skip;
	cursor->contiguous = sge->length - skip;
	return true;
}

/* The region is looked up each time, so that a window never keeps one alive. */
static bool open_window(struct eng_cursor *cursor, const struct eng_mr *window, u64 addr,
			u32 length)
{
	const struct eng_domain *domain = cursor->domain;
	const struct eng_mr *mr = eng_mr_find(domain->adapter, window->region_key);

	addr += window->region_addr - window->iova;
	return (cursor->access & VHFI_ACCESS_REMOTE) &&
	       (!(window->flags & VHFI_MR_WINDOW_2) || window->qpn == domain->owner->id) &&
	       mr && eng_mr_can_show(mr, window, window->region_key, window->access) &&
	       eng_mr_covers(mr, addr, length) && open_pages(cursor, mr, addr, length);
}

static eng_apart bool open_mutable(struct eng_cursor *cursor, struct eng_mr *mr,
				   const struct vhfi_sge *sge, u32 skip)
{
	bool ok;

	cursor->mutable = mr;
	cursor->generation = READ_ONCE(mr->generation);
	if (!eng_cursor_hold(cursor))
		return false;
	ok = permits(mr, cursor->domain, sge->key, cursor->access) &&
	     eng_mr_covers(mr, sge->addr, sge->length);
	if (ok && (mr->flags & VHFI_MR_WINDOW))
		ok = open_window(cursor, mr, sge->addr + skip, sge->length - skip);
	else if (ok)
		open_pages(cursor, mr, sge->addr + skip, sge->length - skip);
	eng_cursor_release(cursor);
	return ok;
}

static bool translate(struct eng_cursor *cursor, const struct vhfi_sge *sge, u32 skip)
{
	struct eng_mr *mr = eng_mr_find(cursor->domain->adapter, sge->key);

	cursor->mutable = NULL;
	if (!mr)
		return false;
	if (mr->flags & ENG_MR_MUTABLE)
		return open_mutable(cursor, mr, sge, skip);
	if (!permits(mr, cursor->domain, sge->key, cursor->access))
		return false;
	if (mr->flags & VHFI_MR_DMA)
		return open_dma(cursor, mr, sge, skip);
	return eng_mr_covers(mr, sge->addr, sge->length) &&
	       open_pages(cursor, mr, sge->addr + skip, sge->length - skip);
}

/* For a range that is known to lie within @pages. */
void eng_cursor_on_pages(struct eng_cursor *cursor, const struct eng_pages *pages, u64 offset,
			 u32 length)
{
	eng_cursor_on_buffer(cursor, NULL, 0);
	cursor->next_page = &pages->entries[offset >> VHFI_PAGE_SHIFT];
	cursor->beyond = length;
	take_span(cursor, offset & ENG_PAGE_OFFSET_MASK);
}

/* Move to the byte @skip bytes into what is left of the list. */
static bool seek(struct eng_cursor *cursor, u32 skip)
{
	while (cursor->next_sge != cursor->end_sge) {
		const struct vhfi_sge *sge = cursor->next_sge++;

		if (skip < sge->length) {
			cursor->fault = !translate(cursor, sge, skip);
			return !cursor->fault;
		}
		skip -= sge->length;
	}
	cursor->fault = true;
	return false;
}

/*
 * Start at byte @offset of a list, which must have one. Checks the whole SGE
 * that holds it; later SGEs are checked as they are reached.
 */
bool eng_cursor_on_sges(struct eng_cursor *cursor, const struct eng_domain *domain,
			const struct vhfi_sge *sges, u32 count, u32 access, u32 offset)
{
	cursor->absent = false;
	cursor->beyond = 0;
	cursor->contiguous = 0;
	cursor->next_sge = sges;
	cursor->end_sge = sges + count;
	cursor->domain = domain;
	cursor->access = access;
	return seek(cursor, offset);
}

bool eng_cursor_check_rest(const struct eng_cursor *cursor)
{
	const struct vhfi_sge *sge;

	for (sge = cursor->next_sge; sge != cursor->end_sge; sge++) {
		struct eng_cursor probe = { .domain = cursor->domain, .access = cursor->access };

		if (sge->length && !translate(&probe, sge, 0))
			return false;
	}
	return true;
}

bool eng_cursor_refill(struct eng_cursor *cursor)
{
	if (!cursor->contiguous && !cursor->beyond && !seek(cursor, 0))
		return false;
	if (cursor->contiguous)
		return true;
	if (!cursor->next_page)
		return eng_paging_take_page(cursor);
	take_span(cursor, 0);
	return true;
}

static bool refill(struct eng_cursor *cursor)
{
	return cursor->contiguous || eng_cursor_refill(cursor);
}

static void move(u8 *to, const u8 *from, u32 length)
{
	/* memmove() may be slower than memcpy() for long spans. */
	bool overlap = (unsigned long)to - (unsigned long)from + length < 2UL * length;

	if (!length)
		return;
	/* A payload's owner may have other requests on the same bytes. */
	data_race(overlap ? memmove(to, from, length) : memcpy(to, from, length));
}

/* Programs spin on a message's last byte or word, so that lands last, and whole. */
void eng_move_last(u8 *to, const u8 *from, u32 length)
{
	unsigned long end = (unsigned long)to + length;

#define MOVE_ENDING_IN(type) do {					\
	type last;							\
									\
	length -= sizeof(last);						\
	/* See move(). */						\
	data_race(memcpy(&last, from + length, sizeof(last)));		\
	move(to, from, length);						\
	/* Pairs with a program that spins. */				\
	virt_store_release((type *)(to + length), last);		\
} while (0)

	if (length >= sizeof(u64) && !(end % sizeof(u64)))
		MOVE_ENDING_IN(u64);
	else if (length >= sizeof(u32) && !(end % sizeof(u32)))
		MOVE_ENDING_IN(u32);
	else
		MOVE_ENDING_IN(u8);
}

/* On failure, the cursor to blame has its fault set. */
bool eng_copy(struct eng_cursor *to, struct eng_cursor *from, u32 length)
{
	while (length) {
		u32 step;

		if (!refill(to) || !refill(from) || !eng_cursor_hold(to))
			return false;
		if (!eng_cursor_hold(from)) {
			eng_cursor_release(to);
			return false;
		}
		step = min_t(u32, to->contiguous, from->contiguous);
		if (step < length) {
			move(to->data, from->data, step);
		} else {
			step = length;
			eng_move_last(to->data, from->data, step);
		}
		eng_cursor_release(from);
		eng_cursor_release(to);
		to->data += step;
		to->contiguous -= step;
		from->data += step;
		from->contiguous -= step;
		length -= step;
	}
	if (eng_cursor_is_cut_off(from)) {
		from->fault = true;
		return false;
	}
	return true;
}
