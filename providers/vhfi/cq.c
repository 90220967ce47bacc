// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and destroying completion queues. */
#include "vhfi.h"

#define TIMESTAMPS	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
			 IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

/* Allocates the ring that @reader describes, as the CQ's last. */
static bool alloc_ring(struct vhfi_cq *cq, struct ibv_pd *pd, struct vhfi_cq_reader *reader)
{
	struct vhfi_ring *rings = reallocarray(cq->rings, cq->nr_rings + 1, sizeof(*rings));

	if (!rings)
		return false;
	cq->rings = rings;
	reader->ring = vhfi_ring_alloc(&rings[cq->nr_rings], pd, VHFI_RING_CQ,
				       vhfi_cq_size(reader->depth_shift, reader->timestamps));
	cq->nr_rings += !!reader->ring;
	return reader->ring;
}

static void free_cq(struct vhfi_cq *cq)
{
	while (cq->nr_rings)
		vhfi_ring_free(&cq->rings[--cq->nr_rings]);
	free(cq->rings);
	free(cq);
}

static int create(struct ibv_context *context, struct vhfi_cq *cq,
		  const struct ibv_cq_init_attr_ex *attr)
{
	struct ib_uverbs_ex_create_cq_resp resp = {};
	struct {
		struct ibv_create_cq_ex core;
		struct vhfi_abi_create_cq driver;
	} cmd = {};

	if ((attr->wc_flags & ~(IBV_WC_STANDARD_FLAGS | TIMESTAMPS)) ||
	    (attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)))
		return EOPNOTSUPP;
	if (vhfi_cq_shape(&cq->reader, attr->cqe))
		return EINVAL;
	cq->reader.timestamps = attr->wc_flags & TIMESTAMPS;
	if (!alloc_ring(cq, attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ? attr->parent_domain : NULL,
			&cq->reader))
		return ENOMEM;
	cmd.driver.ring_addr = (uintptr_t)cq->reader.ring;
	return ibv_cmd_create_cq_ex(context, attr, &cq->base, &cmd.core, sizeof(cmd), &resp,
				    sizeof(resp), 0);
}

static struct ibv_cq_ex *vhfi_create_cq_ex(struct ibv_context *context,
					   struct ibv_cq_init_attr_ex *attr)
{
	struct vhfi_cq *cq = vhfi_alloc_lines(sizeof(*cq));
	int err;

	if (!cq)
		return NULL;
	err = create(context, cq, attr);
	if (err) {
		free_cq(cq);
		return vhfi_fail(NULL, err);
	}
	pthread_spin_init(&cq->lock, PTHREAD_PROCESS_PRIVATE);
	list_head_init(&cq->queues);
	vhfi_cq_set_ex_ops(&cq->base.cq_ex);
	return &cq->base.cq_ex;
}

static struct ibv_cq *vhfi_create_cq(struct ibv_context *context, int depth,
				     struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = depth,
		.channel = channel,
		.comp_vector = vector,
	};

	return ibv_cq_ex_to_cq(vhfi_create_cq_ex(context, &attr));
}

static int grow(struct vhfi_cq *cq, struct vhfi_cq_reader *larger)
{
	struct vhfi_pd *pd = cq->rings[0].pd;
	struct ib_uverbs_resize_cq_resp resp;
	struct {
		struct ibv_resize_cq core;
		struct vhfi_abi_resize_cq driver;
	} cmd = {};
	int err;

	if (!alloc_ring(cq, pd ? &pd->base : NULL, larger))
		return ENOMEM;
	vhfi_cq_prepare_move(&cq->reader, larger);
	cmd.driver.ring_addr = (uintptr_t)larger->ring;
	WRITE_ONCE(cq->resizing, true);
	/* Pairs with vhfi_req_notify_cq(). */
	virt_mb();
	err = ibv_cmd_resize_cq(&cq->base.cq, BIT(larger->depth_shift), &cmd.core, sizeof(cmd),
				&resp, sizeof(resp));
	if (err)
		vhfi_ring_free(&cq->rings[--cq->nr_rings]);
	else
		vhfi_cq_move(&cq->reader, larger);
	/* Likewise. */
	virt_store_release(&cq->resizing, false);
	return err;
}

/* Verbs lets a CQ be larger than was asked for, so it never shrinks. */
static int vhfi_resize_cq(struct ibv_cq *ibcq, int depth)
{
	struct vhfi_cq *cq = to_vcq(ibcq);
	struct vhfi_cq_reader wanted = { .timestamps = cq->reader.timestamps };
	int err = 0;

	pthread_spin_lock(&cq->lock);
	if (vhfi_cq_shape(&wanted, depth) || (u32)depth < vhfi_cq_count_unread(&cq->reader))
		err = EINVAL;
	else if (wanted.depth_shift > cq->reader.depth_shift)
		err = grow(cq, &wanted);
	pthread_spin_unlock(&cq->lock);
	return err;
}

static int vhfi_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq cmd = {};

	return ibv_cmd_modify_cq(ibcq, attr, &cmd, sizeof(cmd));
}

static int vhfi_destroy_cq(struct ibv_cq *ibcq)
{
	struct vhfi_cq *cq = to_vcq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return err;
	free_cq(cq);
	return 0;
}

void vhfi_cq_attach(struct ibv_cq *ibcq, struct vhfi_queue *queue)
{
	u32 slot = to_vport(queue->wq.port) - to_vcontext(ibcq->context)->ports;
	struct vhfi_cq *cq = to_vcq(ibcq);

	pthread_spin_lock(&cq->lock);
	list_add_tail(&cq->queues, &queue->cq_node);
	/* Pairs with vhfi_ring_for_wait(). */
	virt_store_release(&cq->port_mask, cq->port_mask | BIT(slot));
	pthread_spin_unlock(&cq->lock);
}

/* Drop all that a stopped queue has posted, and the completions of it. */
void vhfi_cq_forget(struct ibv_cq *ibcq, struct vhfi_queue *queue, bool detach)
{
	struct vhfi_context *context = to_vcontext(ibcq->context);
	struct vhfi_cq *cq = to_vcq(ibcq);

	pthread_spin_lock(&cq->lock);
	pthread_mutex_lock(&context->lock);
	vhfi_cq_purge(&cq->reader, (uintptr_t)queue->qp, queue->qp->rq.wq.shared, context->eager);
	vhfi_wq_retire_all(&queue->wq);
	if (detach)
		list_del(&queue->cq_node);
	pthread_mutex_unlock(&context->lock);
	pthread_spin_unlock(&cq->lock);
}

const struct verbs_context_ops vhfi_cq_ops = {
	.create_cq = vhfi_create_cq,
	.create_cq_ex = vhfi_create_cq_ex,
	.destroy_cq = vhfi_destroy_cq,
	.modify_cq = vhfi_modify_cq,
	.resize_cq = vhfi_resize_cq,
};
