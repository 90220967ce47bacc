// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * TID entries: buffers that peers' packets go straight into. libpsm2 keeps them
 * after use and finds them again by address, so it must be told of each one
 * whose address has come to mean other pages.
 */
#include <linux/sched/signal.h>
#include "hfi1.h"

#define QUOTA_SHARE	4
/* The most that libpsm2 has seen in one entry. */
#define MAX_LENGTH	SZ_2M

struct hfi1_tid {
	struct hfi1_pin pin;
	u32 number;
	/* These two under the pin lock. */
	bool published;
	bool reported;
};

static u32 tid_name(const struct hfi1_tid *tid)
{
	return (tid->number / 2) << VHFI_TID_PAIR_SHIFT |
	       BIT(tid->number % 2) << VHFI_TID_HALVES_SHIFT | tid->pin.length / VHFI_PAGE_SIZE;
}

static void write_entry(struct hfi1_tid *tid, bool valid)
{
	union vhfi_psm_tid entry = { .key = tid->pin.key, .length = tid->pin.length };

	WRITE_ONCE(tid->pin.file->context->shared->tids[tid->number].word, valid ? entry.word : 0);
}

static void show_stale(struct hfi1_file *file)
{
	WRITE_ONCE(*file->events, bitmap_empty(file->stale_tids, VHFI_PSM_TIDS) ?
				  0 : HFI1_EVENT_TID_MMU_NOTIFY);
}

/* Most changes, such as a fork(), leave pinned pages in place, so a receive may finish. */
static void invalidate(struct hfi1_pin *pin, bool unmapped)
{
	struct hfi1_tid *tid = container_of(pin, struct hfi1_tid, pin);

	if (!tid->published)
		return;
	if (unmapped)
		write_entry(tid, false);
	if (!tid->reported) {
		tid->reported = true;
		__set_bit(tid->number, pin->file->stale_tids);
		show_stale(pin->file);
	}
}

static bool publish(struct hfi1_tid *tid)
{
	spin_lock(&tid->pin.file->pin_lock);
	tid->published = !tid->pin.stale;
	write_entry(tid, tid->published);
	spin_unlock(&tid->pin.file->pin_lock);
	return tid->published;
}

static void release(struct hfi1_tid *tid)
{
	struct hfi1_file *file = tid->pin.file;

	spin_lock(&file->pin_lock);
	tid->published = false;
	write_entry(tid, false);
	if (__test_and_clear_bit(tid->number, file->stale_tids))
		show_stale(file);
	spin_unlock(&file->pin_lock);

	hfi1_pin_release(&tid->pin);
	xa_erase(&file->tids, tid->number);
	ida_free(&file->context->tids, tid->number);
	file->nr_tids--;
	file->tid_bytes -= tid->pin.length;
	kfree(tid);
}

static struct hfi1_tid *create(struct hfi1_file *file, unsigned long start, u32 length)
{
	struct hfi1_tid *tid = kzalloc(sizeof(*tid), GFP_KERNEL_ACCOUNT);
	int err;

	if (!tid)
		return ERR_PTR(-ENOMEM);
	tid->pin = (struct hfi1_pin) { .file = file, .length = length, .invalidate = invalidate };
	err = ida_alloc_max(&file->context->tids, VHFI_PSM_TIDS - 1, GFP_KERNEL_ACCOUNT);
	if (err < 0)
		goto free_tid;
	tid->number = err;
	err = xa_reserve(&file->tids, tid->number, GFP_KERNEL_ACCOUNT);
	if (err)
		goto free_number;
	err = hfi1_pin_user(&tid->pin, start, true);
	if (err == -ENOMEM) {
		/* Sends can do without pinned pages, but receives cannot. */
		hfi1_sources_release(file, false);
		err = hfi1_pin_user(&tid->pin, start, true);
	}
	if (err)
		goto unreserve;
	xa_store(&file->tids, tid->number, tid, GFP_KERNEL_ACCOUNT);
	file->nr_tids++;
	file->tid_bytes += length;
	return tid;

unreserve:
	xa_release(&file->tids, tid->number);
free_number:
	ida_free(&file->context->tids, tid->number);
free_tid:
	kfree(tid);
	return ERR_PTR(err);
}

/* Sharers split the entries, as libpsm2 assumes that they do. */
static u32 tid_limit(struct hfi1_file *file)
{
	u32 sharers = hfi1_nr_sharers(file->context);

	return VHFI_PSM_TIDS / sharers + (file->sharer < VHFI_PSM_TIDS % sharers);
}

static int add(struct hfi1_file *file, unsigned long start, u32 length, size_t quota, u32 *name)
{
	struct hfi1_tid *tid;

	if (file->nr_tids == tid_limit(file))
		return -ENOSPC;
	if (file->tid_bytes + length > quota)
		return -ENOMEM;
	tid = create(file, start, length);
	if (IS_ERR(tid))
		return PTR_ERR(tid);
	*name = tid_name(tid);
	if (publish(tid))
		return 0;
	release(tid);
	return -EBUSY;
}

static int free_by_name(struct hfi1_file *file, u32 name)
{
	u32 halves = name >> VHFI_TID_HALVES_SHIFT & VHFI_TID_HALVES;
	int err = hfi1_file_lock(file);
	struct hfi1_tid *tid;

	if (err)
		return err;
	tid = xa_load(&file->tids, 2 * (name >> VHFI_TID_PAIR_SHIFT) + halves - 1);
	if (tid && is_power_of_2(halves))
		release(tid);
	else
		err = -EINVAL;
	mutex_unlock(&file->lock);
	return err;
}

/* Makes one entry, for as much of the range as it can. -ENOMEM makes libpsm2 free others. */
int hfi1_tid_update(struct hfi1_file *file, struct hfi1_tid_info *info)
{
	size_t quota = hfi1_pin_quota(QUOTA_SHARE);
	u32 length = min3(PAGE_ALIGN((size_t)info->length), quota, (size_t)MAX_LENGTH);
	u32 name;
	int err;

	if (!length || !PAGE_ALIGNED(info->vaddr))
		return -EINVAL;
	err = hfi1_file_lock(file);
	if (err)
		return err;
	err = add(file, info->vaddr, length, quota, &name);
	mutex_unlock(&file->lock);
	/* Any signal interrupts a process's first notifier. */
	if (err)
		return err == -EINTR ? restart_syscall() : err;
	if (put_user(name, (u32 __user *)u64_to_user_ptr(info->tidlist))) {
		free_by_name(file, name);
		return -EFAULT;
	}
	info->tidcnt = 1;
	info->length = min(info->length, length);
	return 0;
}

int hfi1_tid_free(struct hfi1_file *file, struct hfi1_tid_info *info)
{
	const u32 __user *names = u64_to_user_ptr(info->tidlist);
	u32 i, name;
	int err = 0;

	for (i = 0; i < info->tidcnt && !err; i++) {
		err = get_user(name, names + i) ?: free_by_name(file, name);
		cond_resched();
	}
	return err;
}

/* Its name, or 0 if there is none. */
static u32 take_stale(struct hfi1_file *file)
{
	unsigned long number;
	u32 name = 0;

	/* An entry stops being stale, under this lock, before it is freed. */
	spin_lock(&file->pin_lock);
	number = find_first_bit(file->stale_tids, VHFI_PSM_TIDS);
	if (number < VHFI_PSM_TIDS) {
		__clear_bit(number, file->stale_tids);
		name = tid_name(xa_load(&file->tids, number));
	}
	show_stale(file);
	spin_unlock(&file->pin_lock);
	return name;
}

/* Each entry is reported once, and keeps its number until it is freed. */
int hfi1_tid_read_stale(struct hfi1_file *file, struct hfi1_tid_info *info)
{
	u32 __user *names = u64_to_user_ptr(info->tidlist);
	u32 name;

	info->tidcnt = 0;
	while ((name = take_stale(file))) {
		if (put_user(name, names + info->tidcnt++))
			return -EFAULT;
	}
	return 0;
}

void hfi1_tids_release(struct hfi1_file *file)
{
	struct hfi1_tid *tid;
	unsigned long number;

	xa_for_each(&file->tids, number, tid) {
		release(tid);
		cond_resched();
	}
}
