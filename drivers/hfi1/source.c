// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cache of pinned pages that SDMA requests send from. All under the file's lock. */
#include <linux/uio.h>
#include "hfi1.h"

#define QUOTA_SHARE	8
#define MAX_SOURCES	2048
/* Copies do not count against RLIMIT_MEMLOCK. This is libpsm2's largest window. */
#define MAX_COPIED	SZ_4M
/* Stale pages are given back in batches, and soon. */
#define REAP_DELAY	(HZ / 20)

struct hfi1_source {
	struct hfi1_pin pin;
	struct interval_tree_node range;
	struct list_head node;
	/* In use by requests that are being built, or until this slot is done. */
	u32 holders;
	u64 busy_until;
};

static void reap_later(struct hfi1_pin *pin, bool unmapped)
{
	queue_delayed_work(system_unbound_wq, &pin->file->reap_work, REAP_DELAY);
}

static bool is_busy(struct hfi1_source *source)
{
	return source->holders || source->busy_until > hfi1_slots_done(source->pin.file->context);
}

static void release(struct hfi1_source *source)
{
	struct hfi1_file *file = source->pin.file;

	if (source->pin.invalidate) {
		interval_tree_remove(&source->range, &file->sources);
		file->pinned_source_bytes -= source->pin.length;
	} else {
		file->copied_source_bytes -= PAGE_ALIGN(source->pin.length);
	}
	list_del(&source->node);
	file->nr_sources--;
	hfi1_pin_release(&source->pin);
	kfree(source);
}

/* A request whose pages are taken from it fails. */
void hfi1_sources_release(struct hfi1_file *file, bool even_busy)
{
	struct hfi1_source *source, *next;

	list_for_each_entry_safe(source, next, &file->source_list, node) {
		if (even_busy || !is_busy(source))
			release(source);
		cond_resched();
	}
}

static void reap(struct work_struct *work)
{
	struct hfi1_file *file = container_of(work, struct hfi1_file, reap_work.work);
	struct hfi1_source *source, *next;

	mutex_lock(&file->lock);
	list_for_each_entry_safe(source, next, &file->source_list, node) {
		if (!READ_ONCE(source->pin.stale))
			continue;
		if (is_busy(source))
			reap_later(&source->pin, false);
		else
			release(source);
		cond_resched();
	}
	mutex_unlock(&file->lock);
}

void hfi1_sources_init(struct hfi1_file *file)
{
	file->sources = RB_ROOT_CACHED;
	INIT_LIST_HEAD(&file->source_list);
	INIT_DELAYED_WORK(&file->reap_work, reap);
}

static struct hfi1_source *find(struct hfi1_file *file, unsigned long start, unsigned long last)
{
	struct interval_tree_node *range = interval_tree_iter_first(&file->sources, start, start);

	while (range) {
		struct hfi1_source *source = container_of(range, struct hfi1_source, range);

		range = interval_tree_iter_next(range, start, start);
		if (!READ_ONCE(source->pin.stale)) {
			if (source->range.last >= last)
				return source;
		} else if (!is_busy(source)) {
			release(source);
		}
	}
	return NULL;
}

/* The quota gives way to a request that could otherwise never be sent. */
static bool make_room(struct hfi1_file *file, size_t length)
{
	size_t quota = hfi1_pin_quota(QUOTA_SHARE);

	while (file->nr_sources >= MAX_SOURCES || file->pinned_source_bytes + length > quota) {
		struct hfi1_source *oldest = list_first_entry_or_null(&file->source_list,
								      struct hfi1_source, node);

		if (!oldest || oldest->holders)
			break;
		if (is_busy(oldest))
			return false;
		release(oldest);
	}
	return true;
}

static int pin_pages(struct hfi1_source *source, unsigned long start, size_t length)
{
	struct hfi1_file *file = source->pin.file;
	int err;

	source->pin.length = length;
	source->pin.invalidate = reap_later;
	source->range.start = start;
	source->range.last = start + length - 1;
	err = hfi1_pin_user(&source->pin, start, false);
	if (err)
		return err;
	interval_tree_insert(&source->range, &file->sources);
	file->pinned_source_bytes += length;
	return 0;
}

static int make_room_for_copy(struct hfi1_file *file, size_t size)
{
	struct hfi1_source *source, *next;
	int err = -ENOMEM;

	if (size > MAX_COPIED)
		return err;
	list_for_each_entry_safe(source, next, &file->source_list, node) {
		if (file->copied_source_bytes + size <= MAX_COPIED)
			break;
		if (source->pin.invalidate || source->holders)
			continue;
		if (is_busy(source))
			err = -EAGAIN;
		else
			release(source);
	}
	return file->copied_source_bytes + size <= MAX_COPIED ? 0 : err;
}

static int copy_data(struct hfi1_source *source, const struct iovec *iov)
{
	struct hfi1_file *file = source->pin.file;
	size_t size = PAGE_ALIGN(iov->iov_len);
	int err;

	source->range.start = (unsigned long)iov->iov_base;
	source->pin.length = iov->iov_len;
	err = make_room_for_copy(file, size) ?: hfi1_pin_copy(&source->pin, iov->iov_base);
	if (!err)
		file->copied_source_bytes += size;
	return err;
}

static struct hfi1_source *create(struct hfi1_file *file, const struct iovec *iov)
{
	unsigned long address = (unsigned long)iov->iov_base, start = address & PAGE_MASK;
	size_t length = PAGE_ALIGN(address + iov->iov_len) - start;
	struct hfi1_source *source;
	int err;

	if (!make_room(file, length))
		return ERR_PTR(-EAGAIN);
	source = kzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);
	if (!source)
		return ERR_PTR(-ENOMEM);
	source->pin.file = file;
	err = pin_pages(source, start, length);
	/* Over the memlock limit, say, or in a file that forbids long pins. */
	if (err && !file->detached)
		err = copy_data(source, iov);
	if (err) {
		kfree(source);
		return ERR_PTR(err);
	}
	list_add_tail(&source->node, &file->source_list);
	file->nr_sources++;
	return source;
}

/*
 * Holds the pages of @iov, and names them in @sge. -EAGAIN means: when others are
 * done. The file may be detached meanwhile, and then every source is gone.
 */
struct hfi1_source *hfi1_source_get(struct hfi1_file *file, const struct iovec *iov,
				    struct vhfi_sge *sge)
{
	unsigned long address = (unsigned long)iov->iov_base;
	struct hfi1_source *source = find(file, address, address + iov->iov_len - 1) ?:
				     create(file, iov);

	lockdep_assert_held(&file->lock);
	if (IS_ERR(source))
		return source;
	source->holders++;
	list_move_tail(&source->node, &file->source_list);
	sge->addr = address - source->range.start;
	sge->length = iov->iov_len;
	sge->key = source->pin.key;
	return source;
}

void hfi1_source_put(struct hfi1_source *source, u64 busy_until)
{
	source->holders--;
	source->busy_until = max(source->busy_until, busy_until);
	if (READ_ONCE(source->pin.stale))
		reap_later(&source->pin, false);
}
