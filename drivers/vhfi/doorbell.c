// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lending the adapter a CPU: a kernel client's, or a process's by the lightest system call. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include "trace.h"

/* After this many turns, a worker takes over and the caller goes on. */
#define MAX_TURNS	32

static bool ring(struct vhfi_device *dev, u32 id, bool last)
{
	bool more;

	rcu_read_lock();
	more = !READ_ONCE(dev->removed) && dev->bus->doorbell(dev, id);
	if (more && last)
		dev->bus->kick(dev, id);
	rcu_read_unlock();
	return more && !last;
}

/* May sleep. */
void vhfi_doorbell_ring(struct vhfi_device *dev, u32 id)
{
	u32 turns = 0;

	trace_vhfi_doorbell(dev, id);
	while (ring(dev, id, ++turns == MAX_TURNS))
		cond_resched();
}

static void ring_late(struct tasklet_struct *tasklet)
{
	struct vhfi_device *dev = from_tasklet(dev, tasklet, late_doorbell);
	unsigned long slots = xchg(&dev->late_slots, 0);
	unsigned int slot;

	for_each_set_bit(slot, &slots, VHFI_SEND_SLOTS)
		ring(dev, dev->kernel_contexts[slot]->port.id, true);
}

/* Scheduled from a thread, the tasklet would wait for a switch to ksoftirqd. */
static void schedule_late(struct irq_work *work)
{
	tasklet_schedule(&container_of(work, struct vhfi_device, late_interrupt)->late_doorbell);
}

void vhfi_kernel_doorbell_init(struct vhfi_device *dev)
{
	init_irq_work(&dev->late_interrupt, schedule_late);
	tasklet_setup(&dev->late_doorbell, ring_late);
}

/* One turn, from any context. A card needs no CPU. */
void vhfi_kernel_doorbell_ring(struct vhfi_device *dev, const struct vhfi_send_port *port)
{
	u32 id = port->id;

	if (!irqs_disabled()) {
		vhfi_events_divert();
		ring(dev, id, true);
		vhfi_events_restore();
	} else if (dev->bus->in_kernel && arch_irq_work_has_interrupt()) {
		set_bit(container_of(port, struct vhfi_send_context, port)->slot, &dev->late_slots);
		irq_work_queue(&dev->late_interrupt);
	} else {
		dev->bus->kick(dev, id);
	}
}

/* Once no kernel client is left. */
void vhfi_kernel_doorbell_stop(struct vhfi_device *dev)
{
	irq_work_sync(&dev->late_interrupt);
	tasklet_kill(&dev->late_doorbell);
}

/* The security hooks of an ioctl or a write take as long as a small message. A seek has none. */
static loff_t doorbell_seek(struct file *file, loff_t id, int whence)
{
	if (whence != SEEK_SET)
		return -EINVAL;
	vhfi_doorbell_ring(file->private_data, id);
	return 0;
}

static long doorbell_ioctl(struct file *file, unsigned int command, unsigned long unused)
{
	int fd = command == VHFI_DOORBELL_CLONE ? get_unused_fd_flags(O_CLOEXEC) : -ENOTTY;

	return fd < 0 ? fd : vhfi_doorbell_install(file->private_data, fd) ?: fd;
}

static int doorbell_release(struct inode *inode, struct file *file)
{
	struct vhfi_device *dev = file->private_data;

	put_device(&dev->ibdev.dev);
	return 0;
}

static const struct file_operations doorbell_fops = {
	.owner = THIS_MODULE,
	.llseek = doorbell_seek,
	.unlocked_ioctl = doorbell_ioctl,
	.compat_ioctl = doorbell_ioctl,
	.release = doorbell_release,
};

/* Takes over the unused @fd. The file holds the device's memory, but not against removal. */
int vhfi_doorbell_install(struct vhfi_device *dev, int fd)
{
	struct file *file = anon_inode_getfile("[vhfi-doorbell]", &doorbell_fops, dev, O_RDWR);

	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	get_device(&dev->ibdev.dev);
	fd_install(fd, file);
	return 0;
}
