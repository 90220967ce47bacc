/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An adapter as the driver sees it, and what a bus back end does for it. */
#ifndef VHFI_DEVICE_H
#define VHFI_DEVICE_H

#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/xarray.h>
#include <vhfi/abi.h>
#include <vhfi/commands.h>
#include <vhfi/poll.h>
#include "../hfi1/port.h"
#include "compat.h"
#include "quota.h"

#define VHFI_PORT	1
/* Verbs use the first, and PSM2 the second. */
#define VHFI_NR_PKEYS	2

struct dma_buf;
struct vhfi_device;

/* Pages that count against a process's RLIMIT_MEMLOCK, where the core does not count them. */
struct vhfi_charge {
	struct mm_struct *mm;
	unsigned long pages;
};

/* Memory that the adapter has been given. */
struct vhfi_memory {
	size_t size;
	/* Either a process's pages, or the driver's own. */
	struct ib_umem *umem;
	void *cpu;
	/* A long range of a process goes on here. The first part's @size is that of all. */
	struct vhfi_memory *next_part;
	/* Or else it is a dma-buf, mapped for an adapter that is the CPU. */
	struct dma_buf *dmabuf;
	void *dmabuf_base;
	struct vhfi_charge charge;
	struct vhfi_claim claim;
	/* Of each piece of the driver's own: one in all, or one for each page. */
	size_t piece_size;
	u32 nr_pieces;
	/* It may become the device's spare list. */
	bool is_list;
	u64 dma[];
};

/* Where a send context's PIO blocks are. A BAR has a @pfn, RAM a @memory. */
struct vhfi_pio_area {
	struct vhfi_pio *cpu;
	u64 dma;
	unsigned long pfn;
	struct vhfi_memory *memory;
};

struct vhfi_bus {
	/* May sleep. An error means that the adapter did not answer, and does no more DMA. */
	int (*command)(struct vhfi_device *dev, struct vhfi_command *cmd);
	/* Lends the caller's CPU. If it returns true, call again or else kick. */
	bool (*doorbell)(struct vhfi_device *dev, u32 id);
	/* A doorbell that does no work itself. From any context. */
	void (*kick)(struct vhfi_device *dev, u32 id);
	int (*alloc_pio)(struct vhfi_device *dev, struct vhfi_pio_area *area);
	void (*free_pio)(struct vhfi_device *dev, struct vhfi_pio_area *area);
	/* Optional: a GID comes or goes, and with it an address of a netdev. */
	int (*add_address)(struct vhfi_device *dev, const struct ib_gid_attr *gid);
	void (*delete_address)(struct vhfi_device *dev, u32 index);
	/* Optional: ask whether another adapter has the LID, where SET_LID cannot tell. */
	void (*claim_lid)(struct vhfi_device *dev);
	/* Optional, for paging: wait until no page table entry is in use. Does not sleep. */
	void (*quiesce)(struct vhfi_device *dev);
	/* Reset the adapter. No interrupt follows. */
	void (*stop)(struct vhfi_device *dev);
	/* The user made the adapter, on a netdev that the user owns. */
	bool is_link;
	/* It runs on this kernel's CPUs, with its clock and its tracepoints. */
	bool in_kernel;
};

struct vhfi_send_context {
	struct vhfi_pio_area pio;
	/* What a process maps, if the PIO blocks are in the adapter's own memory. */
	struct file *aperture;
	struct vhfi_memory *status;
	/* Among the kernel's. */
	u32 slot;
	struct vhfi_send_port port;
	struct vhfi_charge charge;
	struct vhfi_claim claim;
} ____cacheline_aligned;

/* Part of an object that has events. */
struct vhfi_event_target {
	u32 handle;
	/* How many the core has queued for a process. */
	atomic_t nr_queued;
	void (*dispatch)(struct vhfi_event_target *target, enum vhfi_event_type type);
};

struct vhfi_events {
	struct vhfi_memory *memory;
	struct tasklet_struct tasklet;
	/* Stands in for the tasklet where that finds itself inside a verb. */
	struct workqueue_struct *queue;
	struct work_struct work;
	unsigned int cpu;
	u32 consumed;
	struct xarray targets;
	u32 next_handle;
	/* Covers @consumed. Held while targets are called, so that they can be waited for. */
	spinlock_t dispatch_lock;
};

/* The process that made an object, as it was then. @pid is 0 for the kernel. */
struct vhfi_owner {
	pid_t pid;
	uid_t uid;
	char comm[TASK_COMM_LEN];
};

/* For a card: see trace.c. */
struct vhfi_trace {
	struct list_head node;
	/* The tasklet's own, and changed only while that is disabled. */
	struct vhfi_memory *ring;
	u32 consumed;
};

struct vhfi_device {
	struct ib_device ibdev;
	const struct vhfi_bus *bus;
	/* One command at a time. Nests inside every other mutex, and the RTNL. */
	struct mutex command_lock;
	/* The bus may no longer be called. Doorbells read it under RCU. */
	bool removed;
	/* The adapter has failed, and the driver completes what it owes. */
	bool dead;

	struct vhfi_events events;
	/* Kernel clients' queues take turns among them. */
	struct vhfi_send_context *kernel_contexts[VHFI_SEND_SLOTS];
	u32 nr_kernel_contexts;
	atomic_t kernel_queues;
	/* They ring the doorbells of posts that had interrupts off, once those are on. */
	unsigned long late_slots;
	struct irq_work late_interrupt;
	struct tasklet_struct late_doorbell;
	/* A page list that is not in use, or NULL. Taken and given back atomically. */
	struct vhfi_memory *spare_list;
	/* Owners, by number and by id. Each is valid under its array's lock. */
	struct xarray pds;
	struct xarray send_contexts;
	/* Of processes, counted once for each time that they are pinned. */
	atomic_long_t pinned_pages;
	struct vhfi_quota quota;
	struct vhfi_trace trace;
	struct vhfi_hfi1_port hfi1;

	/* Covers @ucontexts. */
	struct mutex list_lock;
	struct list_head ucontexts;

	/* The core holds it for as long as the device has clients. */
	struct net_device *netdev;
	/* Copies of the netdev's state, written under the RTNL. */
	bool port_enabled;
	bool port_active;
	enum ib_mtu active_mtu;
	/* The VLAN of each GID, which the connection manager finds the GID by. */
	u16 vlans[VHFI_MAX_GIDS];
};

static inline struct vhfi_device *to_vdev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct vhfi_device, ibdev);
}

static inline bool vhfi_owns(const struct ib_device *ibdev)
{
	return ibdev->ops.driver_id == (enum rdma_driver_id)VHFI_DRIVER_ID;
}

/* device.c. Once initialized, a device is freed by ib_dealloc_device(). */
void vhfi_device_init(struct vhfi_device *dev, const struct vhfi_bus *bus,
		      struct device *dma_device);
int vhfi_device_register(struct vhfi_device *dev, const char *name, struct net_device *netdev);
void vhfi_device_fail(struct vhfi_device *dev);

/* owner.c. With @user, the owner is the calling process. */
int vhfi_pd_number_alloc(struct vhfi_device *dev, u32 *number, bool user);
void vhfi_pd_number_free(struct vhfi_device *dev, u32 number);
int vhfi_owner_add(struct xarray *owners, u32 id, bool user);
void vhfi_owner_remove(struct xarray *owners, u32 id);
bool vhfi_owner_find(struct xarray *owners, u32 id, struct vhfi_owner *copy);

/* trace.c */
void vhfi_trace_record(struct vhfi_device *dev, const struct vhfi_trace_record *record);
void vhfi_trace_drain(struct vhfi_device *dev);

/* aperture.c */
struct file *vhfi_aperture_open(unsigned long pfn, size_t size);
int vhfi_aperture_mmap(struct file *file, struct vm_area_struct *vma);
void vhfi_aperture_close(struct file *file);

/* command.c */
int vhfi_command(struct vhfi_device *dev, struct vhfi_command *cmd);
void vhfi_command_destroy(struct vhfi_device *dev, enum vhfi_command_opcode opcode, u32 id);

/* memory.c. These return error pointers, which vhfi_memory_free() accepts. */
struct vhfi_memory *vhfi_memory_alloc(struct vhfi_device *dev, size_t size);
struct vhfi_memory *vhfi_memory_alloc_contiguous(struct vhfi_device *dev, size_t size);
struct vhfi_memory *vhfi_memory_pin(struct vhfi_device *dev, u64 addr, size_t size, int access);
struct vhfi_memory *vhfi_memory_get_ring(struct vhfi_device *dev, bool user, u64 addr,
					 size_t size);
struct vhfi_memory *vhfi_memory_list_pages(struct vhfi_device *dev,
					   const struct vhfi_memory *memory);
int vhfi_memory_mmap(const struct vhfi_memory *memory, struct vm_area_struct *vma, bool writable);
void vhfi_memory_free(struct vhfi_device *dev, struct vhfi_memory *memory);
void vhfi_memory_free_spare(struct vhfi_device *dev);
int vhfi_charge(struct vhfi_charge *charge, unsigned long pages);
void vhfi_uncharge(struct vhfi_charge *charge);

/* dmabuf.c */
struct vhfi_memory *vhfi_dmabuf_pin(struct vhfi_device *dev, int fd, u64 offset, size_t size,
				    int access);
void vhfi_dmabuf_release(struct vhfi_memory *memory);

/* mr.c */
int vhfi_key_create(struct vhfi_device *dev, u32 pd, const struct vhfi_cmd_create_mr *info,
		    const struct vhfi_memory *memory, u32 *key);

/* send_context.c */
struct vhfi_send_context *vhfi_send_context_create(struct vhfi_device *dev, bool user);
void vhfi_send_context_destroy(struct vhfi_device *dev, struct vhfi_send_context *context);
int vhfi_kernel_contexts_create(struct vhfi_device *dev);
void vhfi_kernel_contexts_destroy(struct vhfi_device *dev);
struct vhfi_send_context *vhfi_kernel_context_choose(struct vhfi_device *dev);

/* event.c */
void vhfi_events_init(struct vhfi_device *dev);
int vhfi_events_open(struct vhfi_device *dev);
void vhfi_events_close(struct vhfi_device *dev);
void vhfi_events_flush(struct vhfi_device *dev);
void vhfi_events_divert(void);
void vhfi_events_restore(void);
bool vhfi_event_admit(struct vhfi_event_target *target, const void *uobject,
		      enum vhfi_event_type type);
int vhfi_event_target_add(struct vhfi_device *dev, struct vhfi_event_target *target);
void vhfi_event_target_remove(struct vhfi_device *dev, struct vhfi_event_target *target);

/* The adapter's interrupt. From any context. */
static inline void vhfi_interrupt(struct vhfi_device *dev)
{
	tasklet_schedule(&dev->events.tasklet);
}

/* doorbell.c */
void vhfi_kernel_doorbell_init(struct vhfi_device *dev);
void vhfi_kernel_doorbell_ring(struct vhfi_device *dev, const struct vhfi_send_port *port);
void vhfi_kernel_doorbell_stop(struct vhfi_device *dev);
void vhfi_doorbell_ring(struct vhfi_device *dev, u32 id);
int vhfi_doorbell_install(struct vhfi_device *dev, int fd);

/* port.c */
extern struct notifier_block vhfi_netdev_notifier;
void vhfi_port_sync(struct net_device *netdev);

#endif
