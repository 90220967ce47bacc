// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pages that stay with the adapter between messages, and that an MMU notifier keeps true. */
#include <linux/sched/signal.h>
#include "hfi1.h"

/* Faulting pages in counts as a change, so a first attempt often loses to itself. */
#define ATTEMPTS	4
#define MAX_QUOTA	SZ_1G

/* What one cache may hold: a process has several, and they all fit RLIMIT_MEMLOCK. */
size_t hfi1_pin_quota(u32 share)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK);

	if (has_capability_noaudit(current, CAP_IPC_LOCK))
		limit = RLIM_INFINITY;
	return clamp_t(size_t, (limit / share) & PAGE_MASK, PAGE_SIZE, MAX_QUOTA);
}

/* The pages stay pinned until the pin is released, so nothing need be waited for. */
static bool range_changes(struct mmu_interval_notifier *notifier,
			  const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct hfi1_pin *pin = container_of(notifier, struct hfi1_pin, notifier);
	bool unmapped = range->event == MMU_NOTIFY_UNMAP || range->event == MMU_NOTIFY_RELEASE;

	spin_lock(&pin->file->pin_lock);
	mmu_interval_set_seq(notifier, sequence);
	WRITE_ONCE(pin->stale, true);
	pin->invalidate(pin, unmapped);
	spin_unlock(&pin->file->pin_lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = range_changes };

static int claim_key(struct hfi1_pin *pin, size_t copied)
{
	return vhfi_claim(&pin->file->context->dev->quota, &pin->claim, VHFI_RES_KEY, copied);
}

static void free_pin(struct hfi1_pin *pin)
{
	struct vhfi_device *dev = pin->file->context->dev;

	vhfi_memory_free(dev, pin->memory);
	vhfi_unclaim(&dev->quota, &pin->claim);
}

/* Takes the file's lock back, once @memory is ready or has failed with @err. */
static int give_to_adapter(struct hfi1_pin *pin, bool writable, int err)
{
	struct hfi1_context *context = pin->file->context;
	struct vhfi_cmd_create_mr info = {
		.length = pin->length, .access = writable ? VHFI_ACCESS_LOCAL_WRITE : 0,
	};

	mutex_lock(&pin->file->lock);
	if (pin->file->detached)
		err = -EIO;
	err = err ?: vhfi_key_create(context->dev, context->pd, &info, pin->memory, &pin->key);
	if (err)
		free_pin(pin);
	return err;
}

static int pin_current_pages(struct hfi1_pin *pin, unsigned long start, bool writable)
{
	struct vhfi_device *dev = pin->file->context->dev;
	unsigned long sequence = mmu_interval_read_begin(&pin->notifier);
	bool changed;

	pin->memory = vhfi_memory_pin(dev, start, pin->length,
				      writable ? IB_ACCESS_LOCAL_WRITE : 0);
	if (IS_ERR(pin->memory))
		return PTR_ERR(pin->memory);
	spin_lock(&pin->file->pin_lock);
	changed = mmu_interval_read_retry(&pin->notifier, sequence);
	WRITE_ONCE(pin->stale, changed);
	spin_unlock(&pin->file->pin_lock);
	if (!changed)
		return 0;
	vhfi_memory_free(dev, pin->memory);
	pin->memory = NULL;
	return -EBUSY;
}

/* The caller has set @file, @length and @invalidate. The pin may be stale by the return. */
int hfi1_pin_user(struct hfi1_pin *pin, unsigned long start, bool writable)
{
	u32 attempts = ATTEMPTS;
	int err;

	if (!access_ok((void __user *)start, pin->length))
		return -EFAULT;
	pin->memory = NULL;
	mutex_unlock(&pin->file->lock);
	err = claim_key(pin, 0) ?:
	      mmu_interval_notifier_insert(&pin->notifier, current->mm, start, pin->length,
					   &notifier_ops);
	if (err)
		return give_to_adapter(pin, writable, err);
	do {
		err = pin_current_pages(pin, start, writable);
	} while (err == -EBUSY && --attempts);
	err = give_to_adapter(pin, writable, err);
	if (err)
		mmu_interval_notifier_remove(&pin->notifier);
	return err;
}

/* For data whose pages cannot be pinned. A copy is good for one use, so it starts stale. */
int hfi1_pin_copy(struct hfi1_pin *pin, const void __user *data)
{
	int err = claim_key(pin, PAGE_ALIGN(pin->length));

	if (err)
		return err;
	pin->invalidate = NULL;
	pin->stale = true;
	pin->memory = vhfi_memory_alloc(pin->file->context->dev, pin->length);
	err = PTR_ERR_OR_ZERO(pin->memory);
	mutex_unlock(&pin->file->lock);
	if (!err && copy_from_user(pin->memory->cpu, data, pin->length))
		err = -EFAULT;
	return give_to_adapter(pin, false, err);
}

/* The adapter does not touch the pages after this, and @invalidate is not called. */
void hfi1_pin_release(struct hfi1_pin *pin)
{
	if (pin->invalidate)
		mmu_interval_notifier_remove(&pin->notifier);
	vhfi_command_destroy(pin->file->context->dev, VHFI_CMD_DESTROY_MR, pin->key);
	free_pin(pin);
}
