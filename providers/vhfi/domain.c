// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection, thread and parent domains, and the rings that are allocated in them. */
#include <unistd.h>
#include "vhfi.h"

#define PARENT_MASK	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | \
			 IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)

#define to_vtd(object)	container_of(object, struct vhfi_td, base)

static struct ibv_pd *vhfi_alloc_pd(struct ibv_context *context)
{
	struct vhfi_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp;
	struct ibv_alloc_pd cmd;
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(context, &pd->base, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? vhfi_fail(pd, err) : &pd->base;
}

static void count_uses(const struct vhfi_pd *parent, int change)
{
	__sync_fetch_and_add(&to_vpd(parent->attr.pd)->users, change);
	if (parent->attr.td)
		__sync_fetch_and_add(&to_vtd(parent->attr.td)->users, change);
}

static struct ibv_pd *vhfi_alloc_parent_domain(struct ibv_context *context,
					       struct ibv_parent_domain_init_attr *attr)
{
	struct vhfi_pd *pd;

	if (!attr->pd || (attr->comp_mask & ~PARENT_MASK))
		return vhfi_fail(NULL, EINVAL);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;
	pd->base = *attr->pd;
	pd->attr.pd = attr->pd;
	pd->attr.td = attr->td;
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		pd->attr.alloc = attr->alloc;
		pd->attr.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->attr.pd_context = attr->pd_context;
	count_uses(pd, 1);
	return &pd->base;
}

static int vhfi_dealloc_pd(struct ibv_pd *ibpd)
{
	struct vhfi_pd *pd = to_vpd(ibpd);
	int err = 0;

	if (READ_ONCE(pd->users))
		return EBUSY;
	if (pd->attr.pd)
		count_uses(pd, -1);
	else
		err = ibv_cmd_dealloc_pd(ibpd);
	if (!err)
		free(pd);
	return err;
}

/* QPs with different send CQs may be different threads', and so get different ports. */
u32 vhfi_choose_slot(struct vhfi_context *context, struct ibv_pd *pd, struct vhfi_cq *send_cq)
{
	u8 own, *slot = &own;

	if (pd && to_vpd(pd)->attr.td)
		return to_vtd(to_vpd(pd)->attr.td)->slot;
	pthread_mutex_lock(&context->lock);
	if (send_cq)
		slot = &send_cq->slots[send_cq->nr_senders % context->ports_per_cq];
	if (!send_cq || send_cq->nr_senders++ < context->ports_per_cq)
		*slot = context->next_port++ % context->nr_ports;
	own = *slot;
	pthread_mutex_unlock(&context->lock);
	return own;
}

/* After ENOMEM. A new send context may have been refused, so try one that the process has. */
bool vhfi_share_slot(struct vhfi_context *context, u32 *slot)
{
	bool found = false;
	u32 other;

	pthread_mutex_lock(&context->lock);
	for (other = 0; other < context->nr_ports && !context->ports[*slot].base.status; other++) {
		found = context->ports[other].base.status;
		if (found)
			*slot = other;
	}
	pthread_mutex_unlock(&context->lock);
	return found;
}

static struct ibv_td *vhfi_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct vhfi_td *td;

	if (attr->comp_mask)
		return vhfi_fail(NULL, EINVAL);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->base.context = context;
	td->slot = vhfi_choose_slot(to_vcontext(context), NULL, NULL);
	return &td->base;
}

static int vhfi_dealloc_td(struct ibv_td *td)
{
	if (READ_ONCE(to_vtd(td)->users))
		return EBUSY;
	free(to_vtd(td));
	return 0;
}

static u64 resource_type(const struct vhfi_ring *ring)
{
	return (u64)VHFI_DRIVER_ID << 32 | ring->kind;
}

/* Zeroed, and whole pages, since the driver pins them. */
void *vhfi_ring_alloc(struct vhfi_ring *ring, struct ibv_pd *ibpd, enum vhfi_ring_kind kind,
		      size_t size)
{
	struct vhfi_pd *pd = ibpd ? to_vpd(ibpd) : NULL;
	void *memory = IBV_ALLOCATOR_USE_DEFAULT;
	size_t page = getpagesize();

	*ring = (struct vhfi_ring) { .pd = pd, .kind = kind };
	size = (size + page - 1) & ~(page - 1);
	if (pd && pd->attr.alloc)
		memory = pd->attr.alloc(ibpd, pd->attr.pd_context, size, page, resource_type(ring));
	ring->custom = memory != IBV_ALLOCATOR_USE_DEFAULT;
	ring->memory = ring->custom ? memory : aligned_alloc(page, size);
	if (!ring->memory)
		return NULL;
	if (pd)
		__sync_fetch_and_add(&pd->users, 1);
	return memset(ring->memory, 0, size);
}

void vhfi_ring_free(struct vhfi_ring *ring)
{
	struct vhfi_pd *pd = ring->pd;

	if (!ring->memory)
		return;
	if (!ring->custom)
		free(ring->memory);
	else if (pd->attr.free)
		pd->attr.free(&pd->base, pd->attr.pd_context, ring->memory, resource_type(ring));
	if (pd)
		__sync_fetch_and_sub(&pd->users, 1);
	ring->memory = NULL;
}

const struct verbs_context_ops vhfi_domain_ops = {
	.alloc_parent_domain = vhfi_alloc_parent_domain,
	.alloc_pd = vhfi_alloc_pd,
	.alloc_td = vhfi_alloc_td,
	.dealloc_pd = vhfi_dealloc_pd,
	.dealloc_td = vhfi_dealloc_td,
};
