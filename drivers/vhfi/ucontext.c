// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An open device: its contexts, and the pages that its process maps. */
#include <linux/file.h>
#include "verbs.h"

/* A request may be longer than this driver knows, if the rest is zero. */
int vhfi_read_udata(void *request, size_t size, struct ib_udata *udata)
{
	if (udata->inlen < size)
		return -EINVAL;
	if (udata->inlen > size && !ib_is_udata_cleared(udata, size, udata->inlen - size))
		return -EOPNOTSUPP;
	return ib_copy_from_udata(request, udata, size);
}

int vhfi_write_udata(struct ib_udata *udata, void *response, size_t size)
{
	return udata->outlen < size ? -EINVAL : ib_copy_to_udata(udata, response, size);
}

void vhfi_ucontext_mark_dead(struct vhfi_ucontext *ucontext)
{
	struct vhfi_info_page *info = ucontext->info->cpu;

	/* The provider then reads the adapter's last completions. */
	smp_store_release(&info->alive, 0);
}

static int give_doorbell(struct vhfi_device *dev, struct ib_udata *udata)
{
	struct vhfi_abi_context_resp resp = { .doorbell_fd = get_unused_fd_flags(O_CLOEXEC) };
	int err;

	if (resp.doorbell_fd < 0)
		return resp.doorbell_fd;
	err = vhfi_write_udata(udata, &resp, sizeof(resp));
	if (err)
		put_unused_fd(resp.doorbell_fd);
	return err ?: vhfi_doorbell_install(dev, resp.doorbell_fd);
}

static int vhfi_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_CREATE_RECV_CONTEXT };
	struct vhfi_ucontext *ucontext = to_vucontext(ibucontext);
	struct vhfi_device *dev = to_vdev(ibucontext->device);
	struct vhfi_info_page *info;
	int err;

	err = vhfi_claim(&dev->quota, &ucontext->claim, VHFI_RES_OPEN_DEVICE, 0);
	if (err)
		return err;
	mutex_init(&ucontext->slot_lock);
	ucontext->info = vhfi_memory_alloc_contiguous(dev, sizeof(*info));
	ucontext->eager = vhfi_memory_alloc_contiguous(dev, VHFI_EAGER_SLOTS *
							    sizeof(struct vhfi_eager_slot));
	err = PTR_ERR_OR_ZERO(ucontext->info) ?: PTR_ERR_OR_ZERO(ucontext->eager);
	if (err)
		goto free_memory;
	cmd.create_recv_context.eager_addr = ucontext->eager->dma[0];
	err = vhfi_command(dev, &cmd);
	if (err)
		goto free_memory;
	ucontext->recv_context = cmd.id;
	err = give_doorbell(dev, udata);
	if (err)
		goto destroy_context;

	info = ucontext->info->cpu;
	mutex_lock(&dev->list_lock);
	info->alive = !dev->dead;
	list_add(&ucontext->node, &dev->ucontexts);
	mutex_unlock(&dev->list_lock);
	return 0;

destroy_context:
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_RECV_CONTEXT, ucontext->recv_context);
free_memory:
	vhfi_memory_free(dev, ucontext->eager);
	vhfi_memory_free(dev, ucontext->info);
	vhfi_unclaim(&dev->quota, &ucontext->claim);
	return err;
}

static void vhfi_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct vhfi_ucontext *ucontext = to_vucontext(ibucontext);
	struct vhfi_device *dev = to_vdev(ibucontext->device);
	u32 slot;

	mutex_lock(&dev->list_lock);
	list_del(&ucontext->node);
	mutex_unlock(&dev->list_lock);
	vhfi_ucontext_mark_dead(ucontext);

	for (slot = 0; slot < VHFI_SEND_SLOTS; slot++) {
		if (ucontext->slots[slot])
			vhfi_send_context_destroy(dev, ucontext->slots[slot]);
	}
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_RECV_CONTEXT, ucontext->recv_context);
	vhfi_memory_free(dev, ucontext->eager);
	vhfi_memory_free(dev, ucontext->info);
	vhfi_unclaim(&dev->quota, &ucontext->claim);
}

/* Having this lets the core remove the device under a process that holds it. */
static void vhfi_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
	vhfi_ucontext_mark_dead(to_vucontext(ibucontext));
}

/* The send context in @slot, which is made on first use. */
struct vhfi_send_context *vhfi_ucontext_slot(struct vhfi_ucontext *ucontext, u32 slot)
{
	struct vhfi_send_context *context;

	if (slot >= VHFI_SEND_SLOTS)
		return ERR_PTR(-EINVAL);
	mutex_lock(&ucontext->slot_lock);
	context = ucontext->slots[slot] ?:
		  vhfi_send_context_create(to_vdev(ucontext->ibucontext.device), true);
	if (!IS_ERR(context))
		/* Pairs with vhfi_mmap(). */
		smp_store_release(&ucontext->slots[slot], context);
	mutex_unlock(&ucontext->slot_lock);
	return context;
}

static int vhfi_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct vhfi_ucontext *ucontext = to_vucontext(ibucontext);
	unsigned long offset = vma->vm_pgoff << PAGE_SHIFT;
	u32 slot = (offset >> VHFI_MMAP_SHIFT) % VHFI_SEND_SLOTS;
	/* Pairs with vhfi_ucontext_slot(). */
	struct vhfi_send_context *context = smp_load_acquire(&ucontext->slots[slot]);

	if (offset == VHFI_MMAP_OFFSET(VHFI_MMAP_INFO, 0))
		return vhfi_memory_mmap(ucontext->info, vma, false);
	if (offset == VHFI_MMAP_OFFSET(VHFI_MMAP_EAGER, 0))
		return vhfi_memory_mmap(ucontext->eager, vma, true);
	if (context && offset == VHFI_MMAP_OFFSET(VHFI_MMAP_PIO, slot))
		return context->aperture ? vhfi_aperture_mmap(context->aperture, vma) :
					   vhfi_memory_mmap(context->pio.memory, vma, true);
	if (context && offset == VHFI_MMAP_OFFSET(VHFI_MMAP_SEND_STATUS, slot))
		return vhfi_memory_mmap(context->status, vma, false);
	return -EINVAL;
}

const struct ib_device_ops vhfi_ucontext_ops = {
	.alloc_ucontext = vhfi_alloc_ucontext,
	.dealloc_ucontext = vhfi_dealloc_ucontext,
	.disassociate_ucontext = vhfi_disassociate_ucontext,
	.mmap = vhfi_mmap,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, vhfi_ucontext, ibucontext),
};
