// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Giving a file a context of its own, or a share in one, and taking it back. */
#include <linux/cred.h>
#include <linux/nsproxy.h>
#include <linux/sched/mm.h>
#include <linux/vmalloc.h>
#include "hfi1.h"

/*
 * libpsm2 maps with MAP_LOCKED, so each mapping must fit the usual memlock
 * limit of 8 MiB. Sharers have one that holds eager buffers for them all.
 */
#define NR_EAGER	64
#define NR_EAGER_SHARED	24

/* Job keys below this are the administrator's on an Omni-Path fabric. */
#define FIRST_USER_JKEY	64

static void dispatch_event(struct vhfi_event_target *target, enum vhfi_event_type type)
{
	struct hfi1_context *context = container_of(target, struct hfi1_context, events);

	wake_up_interruptible(&context->waiters);
	hfi1_pacer_event(context);
}

static int create_in_adapter(struct hfi1_context *context)
{
	struct vhfi_memory *pages = vhfi_memory_list_pages(context->dev, context->memory);
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_CREATE_PSM_CONTEXT,
		.create_psm_context = {
			.pio_addr = context->pio.dma,
			.event_handle = context->events.handle,
			.pd = context->pd,
			.owner = from_kuid(&init_user_ns, context->owner),
			.jkey = context->jkey,
			.number = context->number,
			.nr_eager = context->nr_eager,
		},
	};
	int err;

	if (IS_ERR(pages))
		return PTR_ERR(pages);
	cmd.create_psm_context.page_list = pages->dma[0];
	err = vhfi_command(context->dev, &cmd);
	vhfi_memory_free(context->dev, pages);
	context->id = cmd.id;
	return err;
}

static void release_claims(struct hfi1_context *context)
{
	vhfi_unclaim(&context->dev->quota, &context->send_claim);
	vhfi_unclaim(&context->dev->quota, &context->claim);
	vhfi_cgroup_uncharge_handle(context->cgroup, &context->dev->ibdev);
}

/* To the RDMA cgroup, a context is a handle on the adapter, like a verbs context. */
static int charge(struct hfi1_context *context)
{
	struct vhfi_device *dev = context->dev;
	int err = vhfi_cgroup_charge_handle(&context->cgroup, &dev->ibdev);

	if (err)
		return err == -EAGAIN ? -EBUSY : err;
	if (vhfi_claim(&dev->quota, &context->claim, VHFI_RES_PSM_CONTEXT, 0) ||
	    vhfi_claim(&dev->quota, &context->send_claim, VHFI_RES_SEND_CONTEXT, 0)) {
		release_claims(context);
		return -EBUSY;
	}
	hfi1_port_take_context(dev);
	return 0;
}

static void uncharge(struct hfi1_context *context)
{
	hfi1_port_give_context(context->dev);
	release_claims(context);
}

static int start(struct hfi1_context *context)
{
	struct vhfi_device *dev = context->dev;
	int err;

	err = charge(context);
	if (err)
		return err;
	err = vhfi_pd_number_alloc(dev, &context->pd, true);
	if (err)
		goto uncharge;
	context->memory = vhfi_memory_alloc(dev, vhfi_psm_memory_size(context->nr_eager));
	err = PTR_ERR_OR_ZERO(context->memory) ?: dev->bus->alloc_pio(dev, &context->pio);
	if (err)
		goto free_memory;
	context->shared = context->memory->cpu;
	err = vhfi_event_target_add(dev, &context->events);
	if (err)
		goto free_pio;
	err = create_in_adapter(context);
	if (err)
		goto remove_target;
	return 0;

remove_target:
	vhfi_event_target_remove(dev, &context->events);
	hfi1_pacer_stop(context);
free_pio:
	dev->bus->free_pio(dev, &context->pio);
free_memory:
	vhfi_memory_free(dev, context->memory);
	vhfi_pd_number_free(dev, context->pd);
uncharge:
	uncharge(context);
	return err;
}

/* Gives back all that belongs to the adapter. Under the unit's lock. */
void hfi1_context_stop(struct hfi1_context *context)
{
	struct vhfi_device *dev = context->dev;
	u32 i;

	if (context->stopped)
		return;
	for (i = 0; i < VHFI_PSM_MAX_SHARERS; i++) {
		if (context->members[i])
			hfi1_file_detach(context->members[i]);
	}
	mutex_lock(&context->map_lock);
	context->stopped = true;
	for (i = 0; i < HFI1_NR_AREAS; i++)
		hfi1_area_unmap(context, i);
	mutex_unlock(&context->map_lock);
	wake_up_interruptible(&context->waiters);

	/* Faults and events are all that starts the pacer. */
	vhfi_event_target_remove(dev, &context->events);
	hfi1_pacer_stop(context);
	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_SEND_CONTEXT, context->id);
	dev->bus->free_pio(dev, &context->pio);
	vhfi_memory_free(dev, context->memory);
	vhfi_pd_number_free(dev, context->pd);
	uncharge(context);
}

static void free_context(struct hfi1_context *context)
{
	ida_destroy(&context->tids);
	vfree(context->exchange);
	free_page((unsigned long)context->scratch);
	put_device(context->dev->ibdev.dma_device);
	put_device(&context->dev->ibdev.dev);
	kfree(context);
}

static struct hfi1_context *alloc_context(struct vhfi_device *dev,
					  const struct hfi1_user_info *request)
{
	struct hfi1_context *context = kzalloc(sizeof(*context), GFP_KERNEL_ACCOUNT);
	u16 uid = from_kuid(&init_user_ns, current_uid());

	if (!context)
		return NULL;
	/* A call may still be pinning pages for these when the adapter is removed. */
	get_device(&dev->ibdev.dev);
	get_device(dev->ibdev.dma_device);
	context->dev = dev;
	context->request = *request;
	context->owner = current_uid();
	context->jkey = uid < FIRST_USER_JKEY ? uid | BIT(15) : uid;
	context->nr_eager = request->subctxt_cnt ? NR_EAGER_SHARED : NR_EAGER;
	context->events.dispatch = dispatch_event;
	init_waitqueue_head(&context->waiters);
	ida_init(&context->tids);
	mutex_init(&context->map_lock);
	spin_lock_init(&context->post_lock);
	hfi1_pacer_init(context);

	context->scratch = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (request->subctxt_cnt)
		context->exchange = __vmalloc(hfi1_exchange_size(context),
					      GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (context->scratch && (context->exchange || !request->subctxt_cnt))
		return context;
	free_context(context);
	return NULL;
}

/* Numbers go round, so that a late packet finds no new context in the place of its own. */
static int find_free_number(struct hfi1_unit *unit)
{
	u32 i;

	for (i = 0; i < VHFI_PSM_MAX_CONTEXTS; i++) {
		u32 number = unit->next_context++ % VHFI_PSM_MAX_CONTEXTS;

		if (!unit->contexts[number])
			return number;
	}
	return -EBUSY;
}

static struct hfi1_context *create(struct hfi1_unit *unit, const struct hfi1_user_info *request)
{
	int number = find_free_number(unit);
	struct hfi1_context *context;
	int err;

	if (number < 0)
		return ERR_PTR(number);
	context = alloc_context(unit->dev, request);
	if (!context)
		return ERR_PTR(-ENOMEM);
	context->number = number;
	err = start(context);
	if (err) {
		free_context(context);
		return ERR_PTR(err);
	}
	unit->contexts[number] = context;
	return context;
}

static struct hfi1_context *find_shared(struct hfi1_unit *unit,
					const struct hfi1_user_info *request)
{
	u32 i;

	for (i = 0; request->subctxt_cnt && i < VHFI_PSM_MAX_CONTEXTS; i++) {
		struct hfi1_context *context = unit->contexts[i];

		if (context && uid_eq(context->owner, current_uid()) &&
		    context->request.subctxt_cnt == request->subctxt_cnt &&
		    context->request.subctxt_id == request->subctxt_id &&
		    !memcmp(context->request.uuid, request->uuid, sizeof(request->uuid)))
			return context;
	}
	return NULL;
}

static void set_member(struct hfi1_context *context, u32 sharer, struct hfi1_file *file)
{
	mutex_lock(&context->map_lock);
	context->members[sharer] = file;
	mutex_unlock(&context->map_lock);
}

static int join(struct hfi1_context *context, struct hfi1_file *file)
{
	u32 sharer = 0;

	while (context->members[sharer]) {
		if (++sharer == hfi1_nr_sharers(context))
			return -EBUSY;
	}
	memset(context->shared->completions[sharer], 0, sizeof(context->shared->completions[0]));
	file->sharer = sharer;
	file->mm = current->mm;
	mmgrab(file->mm);
	set_member(context, sharer, file);
	/* Pairs with hfi1_context_of(). */
	smp_store_release(&file->context, context);
	return 0;
}

/*
 * The core hides vl2mtu in other network namespaces. libpsm2 takes no notice
 * of that, and goes on to send packets whose lengths have overflowed.
 */
static bool can_see_mtu(struct vhfi_device *dev)
{
	if (net_eq(current->nsproxy->net_ns, read_pnet(&dev->ibdev.coredev.rdma_net)))
		return true;
	ibdev_err_ratelimited(&dev->ibdev,
			      "no PSM2 context for %s: it is not in the RDMA device's network namespace\n",
			      current->comm);
	return false;
}

static int assign(struct hfi1_file *file, const struct hfi1_user_info *request)
{
	struct hfi1_unit *unit = file->unit;
	struct hfi1_context *context;

	if (file->context || !current->mm)
		return -EINVAL;
	if (!unit->dev)
		return -EIO;
	if (!can_see_mtu(unit->dev))
		return -EXDEV;
	context = find_shared(unit, request) ?: create(unit, request);
	return PTR_ERR_OR_ZERO(context) ?: join(context, file);
}

int hfi1_context_assign(struct hfi1_file *file, const struct hfi1_user_info *request)
{
	int err;

	if (request->userversion >> HFI1_SWMAJOR_SHIFT != HFI1_USER_SWMAJOR)
		return -ENODEV;
	if (request->subctxt_cnt > VHFI_PSM_MAX_SHARERS)
		return -EINVAL;
	/* Not interruptible: libpsm2 would not try again. */
	if (mutex_lock_killable(&file->unit->lock))
		return -EINTR;
	err = assign(file, request);
	mutex_unlock(&file->unit->lock);
	return err;
}

/* The file has been detached, and has no mapping left. */
void hfi1_context_leave(struct hfi1_file *file)
{
	struct hfi1_context *context = file->context;
	struct hfi1_unit *unit = file->unit;

	mutex_lock(&unit->lock);
	set_member(context, file->sharer, NULL);
	if (!memchr_inv(context->members, 0, sizeof(context->members))) {
		unit->contexts[context->number] = NULL;
		hfi1_context_stop(context);
		free_context(context);
	}
	mutex_unlock(&unit->lock);
	mmdrop(file->mm);
}
