// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The event queue. Its tasklet calls every completion and event handler.
 * Linux 6.1 has no BH workqueue to take its place.
 *
 * A verb that runs the engine ends by enabling soft interrupts, and so would
 * run the tasklet in its own call chain. There the tasklet only queues a work
 * item. That has a fixed CPU, as an interrupt has, so that the scheduler can
 * keep a client's submissions and completions on different ones.
 */
#include <linux/sched/isolation.h>
#include "trace.h"

#define MAX_UNREAD	64

/* How many verbs that may enable soft interrupts are under way on this CPU. */
static DEFINE_PER_CPU(unsigned int, diversions);

/* Until vhfi_events_restore(), no handler is called from the caller's stack. It may sleep. */
void vhfi_events_divert(void)
{
	migrate_disable();
	this_cpu_inc(diversions);
}

void vhfi_events_restore(void)
{
	this_cpu_dec(diversions);
	migrate_enable();
}

static void dispatch(struct vhfi_events *events, u32 handle, unsigned long types)
{
	struct vhfi_device *dev = container_of(events, struct vhfi_device, events);
	struct vhfi_event_target *target;
	unsigned int type;

	target = xa_load(&events->targets, handle);
	if (target) {
		for_each_set_bit(type, &types, VHFI_NR_EVENTS) {
			trace_vhfi_event(dev, handle, type);
			target->dispatch(target, type);
		}
	}
}

/* Whoever waits for a completion from a dead adapter must look again. */
static void wake_all(struct vhfi_events *events)
{
	struct vhfi_event_target *target;
	unsigned long handle;

	xa_for_each(&events->targets, handle, target)
		dispatch(events, handle, BIT(VHFI_EVENT_COMPLETION));
}

/* True if the budget ran out. */
static bool read_ring(struct vhfi_events *events, struct vhfi_eq_ring *ring)
{
	u32 budget;

	for (budget = VHFI_EQ_ENTRIES; budget; budget--) {
		struct vhfi_event *event = &ring->entries[events->consumed % VHFI_EQ_ENTRIES];

		/* The adapter stamps an event last. */
		if (virt_load_acquire(&event->stamp) != events->consumed + 1)
			break;
		dispatch(events, event->handle, event->types);
		/* From here on the adapter may overwrite it. */
		virt_store_release(&ring->consumed, ++events->consumed);
	}
	return !budget;
}

/* With soft interrupts off. True if it must be called again. */
static bool handle_events(struct vhfi_device *dev)
{
	struct vhfi_events *events = &dev->events;
	struct vhfi_eq_ring *ring = events->memory->cpu;
	bool dead = READ_ONCE(dev->dead), more = false;

	spin_lock(&events->dispatch_lock);
	if (dead)
		wake_all(events);
	else
		more = read_ring(events, ring);
	spin_unlock(&events->dispatch_lock);
	/* See "Wake-ups" in queues.h. */
	virt_mb();
	if (READ_ONCE(ring->backlog) && !dead && !READ_ONCE(dev->removed))
		dev->bus->doorbell(dev, VHFI_DOORBELL_EVENTS);
	return more;
}

static void queue_events(struct vhfi_events *events)
{
	queue_work_on(cpu_online(events->cpu) ? events->cpu : WORK_CPU_UNBOUND, events->queue,
		      &events->work);
}

static void run_work(struct work_struct *work)
{
	struct vhfi_device *dev = container_of(work, struct vhfi_device, events.work);

	local_bh_disable();
	if (handle_events(dev))
		queue_events(&dev->events);
	local_bh_enable();
}

static void run_tasklet(struct tasklet_struct *tasklet)
{
	struct vhfi_device *dev = from_tasklet(dev, tasklet, events.tasklet);

	if (dev->trace.ring)
		vhfi_trace_drain(dev);
	if (!dev->events.memory)
		return;
	if (this_cpu_read(diversions))
		queue_events(&dev->events);
	else if (handle_events(dev))
		tasklet_schedule(tasklet);
}

void vhfi_events_init(struct vhfi_device *dev)
{
	u32 cpu = cpumask_any_and_distribute(cpu_online_mask, housekeeping_cpumask(HK_TYPE_WQ));

	xa_init_flags(&dev->events.targets, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&dev->events.dispatch_lock);
	tasklet_setup(&dev->events.tasklet, run_tasklet);
	INIT_WORK(&dev->events.work, run_work);
	dev->events.cpu = cpu < nr_cpu_ids ? cpu : 0;
}

int vhfi_events_open(struct vhfi_device *dev)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_OPEN };
	struct vhfi_memory *memory;

	/* Storage clients complete their writeback through it. */
	dev->events.queue = alloc_workqueue("vhfi-events", WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!dev->events.queue)
		return -ENOMEM;
	memory = vhfi_memory_alloc_contiguous(dev, sizeof(struct vhfi_eq_ring));
	if (IS_ERR(memory))
		return PTR_ERR(memory);
	tasklet_disable(&dev->events.tasklet);
	dev->events.memory = memory;
	tasklet_enable(&dev->events.tasklet);
	cmd.open.eq_addr = memory->dma[0];
	return vhfi_command(dev, &cmd);
}

/* Returns when the handlers of a ring's worth of events have been called. */
void vhfi_events_flush(struct vhfi_device *dev)
{
	queue_events(&dev->events);
	flush_work(&dev->events.work);
}

/* After the adapter has been stopped. */
void vhfi_events_close(struct vhfi_device *dev)
{
	tasklet_kill(&dev->events.tasklet);
	if (dev->events.queue)
		destroy_workqueue(dev->events.queue);
	vhfi_memory_free(dev, dev->events.memory);
	xa_destroy(&dev->events.targets);
}

/*
 * The core would queue events for a process without limit, and charge them to
 * no one. One is refused only while its object has others waiting.
 */
bool vhfi_event_admit(struct vhfi_event_target *target, const void *uobject,
		      enum vhfi_event_type type)
{
	const struct vhfi_uverbs_object *object = uobject;
	const struct vhfi_uverbs_events *core;

	if (!object)
		return true;
	core = type == VHFI_EVENT_COMPLETION ? &object->completions : &object->async;
	/* The core drops an event that it has no channel or no memory for. */
	if (list_empty(&core->unread))
		atomic_set(&target->nr_queued, READ_ONCE(core->nr_read));
	if ((s32)(atomic_read(&target->nr_queued) - READ_ONCE(core->nr_read)) >= MAX_UNREAD)
		return false;
	atomic_inc(&target->nr_queued);
	return true;
}

/* Handles are not reused soon, so that a late event finds nothing. */
int vhfi_event_target_add(struct vhfi_device *dev, struct vhfi_event_target *target)
{
	return min(0, xa_alloc_cyclic(&dev->events.targets, &target->handle, target, xa_limit_32b,
				      &dev->events.next_handle, GFP_KERNEL_ACCOUNT));
}

/* Waits for a handler that is running. */
void vhfi_event_target_remove(struct vhfi_device *dev, struct vhfi_event_target *target)
{
	xa_erase(&dev->events.targets, target->handle);
	vhfi_events_divert();
	spin_lock_bh(&dev->events.dispatch_lock);
	spin_unlock_bh(&dev->events.dispatch_lock);
	vhfi_events_restore();
}
