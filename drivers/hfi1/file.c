// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An open /dev/hfi1_N, and its system calls. */
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uio.h>
#include "hfi1.h"

/* That of Omni-Path 100, which libfabric's opx provider insists on. */
#define HARDWARE_VERSION	0x03020700
/* Keeps libpsm2 from binding its caller to a CPU. */
#define NO_CPU			0xffff

union argument {
	struct hfi1_user_info user;
	struct hfi1_ctxt_info context;
	struct hfi1_base_info base;
	struct hfi1_tid_info tids;
	u64 events;
	int value;
	u16 pkey;
};

static int hfi1_open(struct inode *inode, struct file *filp)
{
	struct hfi1_unit *unit = container_of(filp->private_data, struct hfi1_unit, misc);
	struct hfi1_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	file->events = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!file->events) {
		kfree(file);
		return -ENOMEM;
	}
	kref_get(&unit->kref);
	file->unit = unit;
	file->mapping = filp->f_mapping;
	mutex_init(&file->call_lock);
	mutex_init(&file->lock);
	spin_lock_init(&file->pin_lock);
	xa_init_flags(&file->tids, XA_FLAGS_ACCOUNT);
	hfi1_sources_init(file);
	filp->private_data = file;
	return stream_open(inode, filp);
}

/* Takes the lock only if the file still has its adapter. */
int hfi1_file_lock(struct hfi1_file *file)
{
	mutex_lock(&file->lock);
	if (!file->detached)
		return 0;
	mutex_unlock(&file->lock);
	return -EIO;
}

/* From here on the file holds nothing of the adapter's. */
void hfi1_file_detach(struct hfi1_file *file)
{
	mutex_lock(&file->lock);
	WRITE_ONCE(file->detached, true);
	hfi1_tids_release(file);
	hfi1_sources_release(file, true);
	mutex_unlock(&file->lock);
}

static int hfi1_release(struct inode *inode, struct file *filp)
{
	struct hfi1_file *file = filp->private_data;

	hfi1_file_detach(file);
	cancel_delayed_work_sync(&file->reap_work);
	if (file->context)
		hfi1_context_leave(file);
	hfi1_unit_put(file->unit);
	xa_destroy(&file->tids);
	free_page((unsigned long)file->events);
	kfree(file);
	return 0;
}

/* Pins are found by address, so only the process that was given the context may use it. */
static int begin_call(struct hfi1_file *file)
{
	if (!hfi1_context_of(file))
		return -EINVAL;
	if (current->mm != file->mm)
		return -EPERM;
	if (READ_ONCE(file->detached))
		return -EIO;
	return mutex_lock_killable(&file->call_lock);
}

static int describe_context(struct hfi1_file *file, struct hfi1_ctxt_info *info)
{
	struct hfi1_context *context = file->context;

	/* HDRSUPP only makes the library show its flows: every header is delivered. */
	info->runtime_flags = HFI1_CAP_SDMA | HFI1_CAP_EXTENDED_PSN | HFI1_CAP_HDRSUPP;
	info->rcvegr_size = VHFI_PSM_EAGER_SIZE;
	info->num_active = 1;
	info->unit = file->unit->number;
	info->ctxt = context->number;
	info->subctxt = file->sharer;
	info->rcvtids = context->nr_eager + VHFI_PSM_TIDS;
	info->credits = VHFI_PSM_PIO_BLOCKS;
	info->numa_node = numa_node_id();
	info->rec_cpu = NO_CPU;
	info->send_ctxt = context->number;
	info->egrtids = context->nr_eager;
	info->rcvhdrq_cnt = VHFI_PSM_HEADERS;
	info->rcvhdrq_entsize = sizeof(struct vhfi_psm_entry);
	info->sdma_ring_size = HFI1_COMPLETIONS;
	return 0;
}

static int describe_areas(struct hfi1_context *context, struct hfi1_base_info *info)
{
	info->hw_version = HARDWARE_VERSION;
	info->sw_version = HFI1_VERSION;
	info->jkey = context->jkey;
	info->bthqp = VHFI_PSM_QP_PREFIX;
	info->sc_credits_addr = hfi1_area_token(context, HFI1_AREA_CREDITS) +
				offsetof(struct vhfi_psm_status, credits);
	info->pio_bufbase_sop = hfi1_area_token(context, HFI1_AREA_PIO_START);
	info->pio_bufbase = hfi1_area_token(context, HFI1_AREA_PIO);
	info->rcvhdr_bufbase = hfi1_area_token(context, HFI1_AREA_HEADERS);
	info->rcvegr_bufbase = hfi1_area_token(context, HFI1_AREA_EAGER);
	info->sdma_comp_bufbase = hfi1_area_token(context, HFI1_AREA_COMPLETIONS);
	info->user_regbase = hfi1_area_token(context, HFI1_AREA_REGISTERS);
	info->events_bufbase = hfi1_area_token(context, HFI1_AREA_EVENTS);
	info->status_bufbase = hfi1_area_token(context, HFI1_AREA_STATUS);
	info->subctxt_uregbase = hfi1_area_token(context, HFI1_AREA_SHARED_REGISTERS);
	info->subctxt_rcvhdrbuf = hfi1_area_token(context, HFI1_AREA_SHARED_HEADERS);
	info->subctxt_rcvegrbuf = hfi1_area_token(context, HFI1_AREA_SHARED_EAGER);
	return 0;
}

static int set_poll_type(struct hfi1_file *file, int type)
{
	if (type != HFI1_POLL_TYPE_ANYRCV && type != HFI1_POLL_TYPE_URGENT)
		return -EINVAL;
	mutex_lock(&file->context->map_lock);
	file->urgent_only = type == HFI1_POLL_TYPE_URGENT;
	mutex_unlock(&file->context->map_lock);
	return 0;
}

/* Only TID_INVAL_READ clears the bit that announces stale entries, and no other is ever set. */
static int control(struct hfi1_file *file, unsigned int request, union argument *argument)
{
	struct hfi1_context *context = file->context;
	struct vhfi_command reset = { .opcode = VHFI_CMD_RESET_PSM_CONTEXT, .id = context->id };

	switch (request) {
	case HFI1_IOCTL_CTXT_INFO:
		return describe_context(file, &argument->context);
	case HFI1_IOCTL_USER_INFO:
		return describe_areas(context, &argument->base);
	case HFI1_IOCTL_CREDIT_UPD:
		vhfi_doorbell_ring(context->dev, context->id);
		return 0;
	case HFI1_IOCTL_RECV_CTRL:
		if (!file->sharer)
			WRITE_ONCE(context->shared->control.receive_disabled, !argument->value);
		return 0;
	case HFI1_IOCTL_POLL_TYPE:
		return set_poll_type(file, argument->value);
	case HFI1_IOCTL_ACK_EVENT:
		return 0;
	case HFI1_IOCTL_SET_PKEY:
		return argument->pkey == VHFI_PSM_PKEY ? 0 : -ENOENT;
	case HFI1_IOCTL_CTXT_RESET:
		return vhfi_command(context->dev, &reset);
	default:
		return -ENOTTY;
	}
}

static int run_ioctl(struct hfi1_file *file, unsigned int request, union argument *argument)
{
	int err;

	switch (request) {
	case HFI1_IOCTL_TID_UPDATE:
		return hfi1_tid_update(file, &argument->tids);
	case HFI1_IOCTL_TID_FREE:
		return hfi1_tid_free(file, &argument->tids);
	case HFI1_IOCTL_TID_INVAL_READ:
		return hfi1_tid_read_stale(file, &argument->tids);
	}
	err = hfi1_file_lock(file);
	if (err)
		return err;
	err = control(file, request, argument);
	mutex_unlock(&file->lock);
	return err;
}

/* The direction bits of these requests' numbers do not say which way the data goes. */
static long hfi1_ioctl(struct file *filp, unsigned int request, unsigned long address)
{
	bool describes = request == HFI1_IOCTL_CTXT_INFO || request == HFI1_IOCTL_USER_INFO;
	bool answers = describes || _IOC_DIR(request) == (_IOC_READ | _IOC_WRITE);
	struct hfi1_file *file = filp->private_data;
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(request);
	union argument argument;
	int err;

	if (request == HFI1_IOCTL_GET_VERS)
		return put_user(HFI1_VERSION, (int __user *)user);
	if (size > sizeof(argument))
		return -ENOTTY;
	memset(&argument, 0, sizeof(argument));
	if (!describes && copy_from_user(&argument, user, size))
		return -EFAULT;
	if (request == HFI1_IOCTL_ASSIGN_CTXT)
		return hfi1_context_assign(file, &argument.user);

	err = begin_call(file);
	if (err)
		return err;
	err = run_ioctl(file, request, &argument);
	mutex_unlock(&file->call_lock);
	if (!err && answers && copy_to_user(user, &argument, size))
		return -EFAULT;
	return err;
}

/* Returns a number of requests, not of bytes. */
static ssize_t hfi1_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct hfi1_file *file = iocb->ki_filp->private_data;
	struct iovec single;
	ssize_t result;

	if (!user_backed_iter(from))
		return -EINVAL;
	result = begin_call(file);
	if (result)
		return result;
	if (iter_is_ubuf(from)) {
		single = (struct iovec) { from->ubuf, iov_iter_count(from) };
		result = hfi1_sdma_submit(file, &single, 1);
	} else {
		result = hfi1_sdma_submit(file, iter_iov(from), from->nr_segs);
	}
	mutex_unlock(&file->call_lock);
	return result;
}

static bool is_readable(struct hfi1_file *file, struct vhfi_psm_memory *shared)
{
	u32 seen = file->urgent_seen;

	if (file->urgent_only) {
		file->urgent_seen = READ_ONCE(shared->status.urgent_packets);
		return file->urgent_seen != seen;
	}
	WRITE_ONCE(shared->control.armed, 1);
	/* See "Wake-ups" in queues.h. */
	virt_mb();
	return READ_ONCE(shared->registers.header_head) != READ_ONCE(shared->registers.header_tail);
}

static __poll_t hfi1_poll(struct file *filp, poll_table *table)
{
	struct hfi1_file *file = filp->private_data;
	struct hfi1_context *context = hfi1_context_of(file);
	__poll_t mask = EPOLLERR;

	if (!context)
		return mask;
	poll_wait(filp, &context->waiters, table);
	mutex_lock(&context->map_lock);
	if (!context->stopped && !READ_ONCE(context->dev->dead))
		mask = is_readable(file, context->shared) ? EPOLLIN | EPOLLRDNORM : 0;
	mutex_unlock(&context->map_lock);
	return mask;
}

const struct file_operations hfi1_fops = {
	.owner = THIS_MODULE,
	.open = hfi1_open,
	.release = hfi1_release,
	.unlocked_ioctl = hfi1_ioctl,
	.write_iter = hfi1_write_iter,
	.poll = hfi1_poll,
	.mmap = hfi1_mmap,
};
