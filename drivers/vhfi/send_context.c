// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Send contexts: PIO blocks, and the page that the adapter returns credits in. */
#include "device.h"

/* It outlasts the queue that it was made for, and is as unswappable. */
static int charge_process(struct vhfi_device *dev, struct vhfi_send_context *context)
{
	return vhfi_claim(&dev->quota, &context->claim, VHFI_RES_SEND_CONTEXT, 0) ?:
	       vhfi_charge(&context->charge, PFN_UP(sizeof(struct vhfi_pio)) + 1);
}

static void free_context(struct vhfi_device *dev, struct vhfi_send_context *context)
{
	vhfi_memory_free(dev, context->status);
	vhfi_uncharge(&context->charge);
	vhfi_unclaim(&dev->quota, &context->claim);
	kfree(context);
}

static int open_aperture(struct vhfi_send_context *context)
{
	struct file *file = vhfi_aperture_open(context->pio.pfn, sizeof(struct vhfi_pio));

	if (!IS_ERR(file))
		context->aperture = file;
	return PTR_ERR_OR_ZERO(file);
}

static void free_pio(struct vhfi_device *dev, struct vhfi_send_context *context)
{
	if (context->aperture)
		vhfi_aperture_close(context->aperture);
	dev->bus->free_pio(dev, &context->pio);
}

struct vhfi_send_context *vhfi_send_context_create(struct vhfi_device *dev, bool user)
{
	struct vhfi_send_context *context = kzalloc(sizeof(*context), GFP_KERNEL_ACCOUNT);
	struct vhfi_command cmd = { .opcode = VHFI_CMD_CREATE_SEND_CONTEXT };
	int err;

	if (!context)
		return ERR_PTR(-ENOMEM);
	err = user ? charge_process(dev, context) : 0;
	if (err)
		goto free_context;
	context->status = vhfi_memory_alloc_contiguous(dev, sizeof(struct vhfi_send_status));
	err = PTR_ERR_OR_ZERO(context->status) ?: dev->bus->alloc_pio(dev, &context->pio);
	if (err)
		goto free_context;
	err = user && !context->pio.memory ? open_aperture(context) : 0;
	if (err)
		goto free_pio;

	cmd.create_send_context.pio_addr = context->pio.dma;
	cmd.create_send_context.status_addr = context->status->dma[0];
	err = vhfi_command(dev, &cmd);
	if (err)
		goto free_pio;
	err = vhfi_owner_add(&dev->send_contexts, cmd.id, user);
	if (err)
		goto destroy;
	context->port.id = cmd.id;
	context->port.pio = context->pio.cpu;
	context->port.status = context->status->cpu;
	return context;

destroy:
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_SEND_CONTEXT, cmd.id);
free_pio:
	free_pio(dev, context);
free_context:
	free_context(dev, context);
	return ERR_PTR(err);
}

void vhfi_send_context_destroy(struct vhfi_device *dev, struct vhfi_send_context *context)
{
	vhfi_owner_remove(&dev->send_contexts, context->port.id);
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_SEND_CONTEXT, context->port.id);
	free_pio(dev, context);
	free_context(dev, context);
}

/* As for a process, enough for both ends of a connection on each CPU. Destroy after an error. */
int vhfi_kernel_contexts_create(struct vhfi_device *dev)
{
	u32 count = min_t(u32, 2 * num_online_cpus(), VHFI_SEND_SLOTS);

	while (dev->nr_kernel_contexts < count) {
		struct vhfi_send_context *context = vhfi_send_context_create(dev, false);

		if (IS_ERR(context))
			return PTR_ERR(context);
		context->slot = dev->nr_kernel_contexts++;
		dev->kernel_contexts[context->slot] = context;
	}
	return 0;
}

void vhfi_kernel_contexts_destroy(struct vhfi_device *dev)
{
	while (dev->nr_kernel_contexts)
		vhfi_send_context_destroy(dev, dev->kernel_contexts[--dev->nr_kernel_contexts]);
}

struct vhfi_send_context *vhfi_kernel_context_choose(struct vhfi_device *dev)
{
	u32 turn = atomic_fetch_inc(&dev->kernel_queues);

	return dev->kernel_contexts[turn % dev->nr_kernel_contexts];
}
