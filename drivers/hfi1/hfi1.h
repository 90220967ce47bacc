/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * /dev/hfi1_N: the user interface of <rdma/hfi/hfi1_user.h>, on PSM contexts.
 *
 * Locks nest in this order:
 *
 *	a file's call lock, mmap_lock, unit, file, a context's map lock, the spinlocks
 *
 * A process can keep a page fault waiting for ever. So its memory is touched and
 * pinned under the call lock alone, which removing the adapter does not take.
 */
#ifndef HFI1_HFI1_H
#define HFI1_HFI1_H

#include <linux/hrtimer.h>
#include <linux/interval_tree.h>
#include <linux/miscdevice.h>
#include <linux/mmu_notifier.h>
#include <rdma/hfi/hfi1_user.h>
#include "../vhfi/device.h"

#define HFI1_VERSION		(HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT | HFI1_USER_SWMINOR)
/* libfabric's opx provider takes no more than 129. */
#define HFI1_COMPLETIONS	128

struct hfi1_source;

/* An adapter with a name of the form hfi1_N. Open files keep it after its removal. */
struct hfi1_unit {
	struct kref kref;
	struct miscdevice misc;
	char name[IB_DEVICE_NAME_MAX];
	u16 number;
	struct hfi1_status *status;
	struct ib_event_handler event_handler;
	/* Held from a look at the link until that is reported. @link_lost does not take it. */
	struct mutex link_lock;
	struct delayed_work link_lost;

	/* Covers the rest. */
	struct mutex lock;
	/* NULL once removed. */
	struct vhfi_device *dev;
	struct hfi1_context *contexts[VHFI_PSM_MAX_CONTEXTS];
	u32 next_context;
};

/* What a process can map. */
enum hfi1_area {
	HFI1_AREA_CREDITS,
	HFI1_AREA_PIO_START,
	HFI1_AREA_PIO,
	HFI1_AREA_HEADERS,
	HFI1_AREA_EAGER,
	HFI1_AREA_COMPLETIONS,
	HFI1_AREA_REGISTERS,
	HFI1_AREA_EVENTS,
	HFI1_AREA_STATUS,
	HFI1_AREA_SHARED_REGISTERS,
	HFI1_AREA_SHARED_HEADERS,
	HFI1_AREA_SHARED_EAGER,
	HFI1_NR_AREAS,
};

/* The pages of an area that may be mapped; empty if @end is 0. */
struct hfi1_extent {
	u32 start;
	u32 end;
};

/* See pace.c. */
struct hfi1_pacer {
	/* Under the map lock. The timer reads @open without it. */
	bool open;
	/* Only ever compared. */
	const struct task_struct *opener;
	u64 patient_until;
	struct work_struct close_work;

	unsigned long flags;
	/* By faults, since the timer was last needed. A lost update does no harm. */
	u32 rings;
	/* These belong to whoever has set PACER_RUNNING. */
	struct hrtimer timer;
	u32 period;
	u32 credits;
	u32 checks_left;
};

struct hfi1_context {
	struct vhfi_device *dev;
	struct vhfi_memory *memory;
	struct vhfi_psm_memory *shared;
	struct vhfi_pio_area pio;
	struct vhfi_event_target events;
	wait_queue_head_t waiters;
	u32 id;
	u32 pd;
	u32 nr_eager;
	u16 number;
	u16 jkey;
	kuid_t owner;
	struct rdma_cgroup *cgroup;
	struct vhfi_claim claim;
	struct vhfi_claim send_claim;
	/* What its sharers ask for. */
	struct hfi1_user_info request;
	/* The memory that sharers pass packets through, which only they use. */
	void *exchange;
	/* Stands in for writable pages once the adapter is gone. */
	void *scratch;
	struct ida tids;

	/* The map lock. Covers this group; @members is written under the unit's lock too. */
	struct mutex map_lock;
	struct hfi1_file *members[VHFI_PSM_MAX_SHARERS];
	struct hfi1_extent mapped[HFI1_NR_AREAS];
	/* The adapter has been removed, and @memory and @pio with it. */
	bool stopped;
	struct hfi1_pacer pacer;

	/* Covers @slots_posted, and the slots after it. */
	spinlock_t post_lock;
	u64 slots_posted;
};

/* Pages that the adapter has as a region, which starts at address 0. */
struct hfi1_pin {
	struct mmu_interval_notifier notifier;
	struct hfi1_file *file;
	struct vhfi_memory *memory;
	struct vhfi_claim claim;
	u32 key;
	u32 length;
	/* The process may have other pages there now. Set under the file's pin lock. */
	bool stale;
	/* Called under the pin lock, each time the range is about to change. */
	void (*invalidate)(struct hfi1_pin *pin, bool unmapped);
};

struct hfi1_file {
	struct hfi1_unit *unit;
	struct address_space *mapping;
	u64 *events;
	/* Set once, last, and with release order. */
	struct hfi1_context *context;
	struct mm_struct *mm;
	u16 sharer;
	/* For poll(), under the map lock. */
	bool urgent_only;
	u32 urgent_seen;

	/* One system call at a time. Only those add pins. */
	struct mutex call_lock;
	/* Covers this group. */
	struct mutex lock;
	/* The pins are gone, even those that a call in progress holds. */
	bool detached;
	struct xarray tids;
	u32 nr_tids;
	size_t tid_bytes;
	struct rb_root_cached sources;
	/* The least recently used comes first. */
	struct list_head source_list;
	u32 nr_sources;
	size_t pinned_source_bytes;
	size_t copied_source_bytes;
	struct delayed_work reap_work;

	/* The pin lock. Covers @events and @stale_tids; MMU notifiers take no other. */
	spinlock_t pin_lock;
	DECLARE_BITMAP(stale_tids, VHFI_PSM_TIDS);
};

static inline struct hfi1_context *hfi1_context_of(struct hfi1_file *file)
{
	/* Pairs with join(). */
	return smp_load_acquire(&file->context);
}

static inline u32 hfi1_nr_sharers(const struct hfi1_context *context)
{
	return context->request.subctxt_cnt ?: 1;
}

/* unit.c */
void hfi1_unit_put(struct hfi1_unit *unit);

/* port.c */
extern struct notifier_block hfi1_address_notifier;
void hfi1_port_take_context(struct vhfi_device *dev);
void hfi1_port_give_context(struct vhfi_device *dev);

/* file.c */
extern const struct file_operations hfi1_fops;
int hfi1_file_lock(struct hfi1_file *file);
void hfi1_file_detach(struct hfi1_file *file);

/* context.c */
int hfi1_context_assign(struct hfi1_file *file, const struct hfi1_user_info *request);
void hfi1_context_leave(struct hfi1_file *file);
void hfi1_context_stop(struct hfi1_context *context);

/* mmap.c */
u64 hfi1_area_token(const struct hfi1_context *context, enum hfi1_area area);
size_t hfi1_exchange_size(const struct hfi1_context *context);
void hfi1_area_unmap(struct hfi1_context *context, enum hfi1_area area);
int hfi1_mmap(struct file *filp, struct vm_area_struct *vma);

/* pace.c */
void hfi1_pacer_init(struct hfi1_context *context);
void hfi1_pacer_stop(struct hfi1_context *context);
bool hfi1_pacer_fault(struct hfi1_context *context, enum hfi1_area area, u32 page);
void hfi1_pacer_event(struct hfi1_context *context);

/* pin.c. Making a pin lets go of the file's lock for a time, and then may give -EIO. */
size_t hfi1_pin_quota(u32 share);
int hfi1_pin_user(struct hfi1_pin *pin, unsigned long start, bool writable);
int hfi1_pin_copy(struct hfi1_pin *pin, const void __user *data);
void hfi1_pin_release(struct hfi1_pin *pin);

/* source.c */
void hfi1_sources_init(struct hfi1_file *file);
struct hfi1_source *hfi1_source_get(struct hfi1_file *file, const struct iovec *iov,
				    struct vhfi_sge *sge);
void hfi1_source_put(struct hfi1_source *source, u64 busy_until);
void hfi1_sources_release(struct hfi1_file *file, bool even_busy);

/* sdma.c. Requests are submitted under the call lock alone. */
u64 hfi1_slots_done(struct hfi1_context *context);
ssize_t hfi1_sdma_submit(struct hfi1_file *file, const struct iovec *iov, unsigned long count);

/* tid.c. The first three under the call lock alone. */
int hfi1_tid_update(struct hfi1_file *file, struct hfi1_tid_info *info);
int hfi1_tid_free(struct hfi1_file *file, struct hfi1_tid_info *info);
int hfi1_tid_read_stale(struct hfi1_file *file, struct hfi1_tid_info *info);
void hfi1_tids_release(struct hfi1_file *file);

#endif
