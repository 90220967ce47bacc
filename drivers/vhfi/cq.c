// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and destroying completion queues. */
#include "verbs.h"

static void dispatch(struct vhfi_event_target *target, enum vhfi_event_type type)
{
	struct ib_cq *ibcq = &container_of(target, struct vhfi_cq, events)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	/* A dead adapter wakes every CQ, and one that is only polled would warn of that. */
	if (type == VHFI_EVENT_COMPLETION && ibcq->comp_handler &&
	    ibcq->poll_ctx != IB_POLL_DIRECT && vhfi_event_admit(target, ibcq->uobject, type))
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	else if (type == VHFI_EVENT_CQ_ERR && ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

static int tell_adapter(struct vhfi_device *dev, struct vhfi_cq *cq)
{
	struct vhfi_memory *pages = vhfi_memory_list_pages(dev, cq->memory);
	struct vhfi_command cmd = { .opcode = VHFI_CMD_CREATE_CQ };
	int err;

	if (IS_ERR(pages))
		return PTR_ERR(pages);
	cmd.create_cq.page_list = pages->dma[0];
	cmd.create_cq.depth_shift = cq->reader.depth_shift;
	cmd.create_cq.event_handle = cq->events.handle;
	cmd.create_cq.timestamps = cq->reader.timestamps;
	cmd.create_cq.now = dev->bus->in_kernel ? 0 : ktime_get_ns();
	err = vhfi_command(dev, &cmd);
	cq->id = cmd.id;
	vhfi_memory_free(dev, pages);
	return err;
}

static int vhfi_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			  struct vhfi_cq_input *input)
{
	struct vhfi_device *dev = to_vdev(ibcq->device);
	struct ib_udata *udata = vhfi_cq_udata(input);
	struct vhfi_abi_create_cq request = {};
	struct vhfi_cq *cq = to_vcq(ibcq);
	int err;

	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;
	cq->reader.timestamps = attr->flags;
	err = vhfi_cq_shape(&cq->reader, attr->cqe);
	if (!err && udata)
		err = vhfi_read_udata(&request, sizeof(request), udata) ?:
		      vhfi_claim(&dev->quota, &cq->claim, VHFI_RES_CQ, 0);
	if (err)
		return err;
	cq->memory = vhfi_memory_get_ring(dev, udata, request.ring_addr,
					  vhfi_cq_size(cq->reader.depth_shift, attr->flags));
	err = PTR_ERR_OR_ZERO(cq->memory);
	if (err)
		goto unclaim;
	ibcq->cqe = BIT(cq->reader.depth_shift);
	cq->reader.ring = cq->memory->cpu;
	mutex_init(&cq->resize_lock);
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->queues);

	cq->events.dispatch = dispatch;
	err = vhfi_event_target_add(dev, &cq->events);
	if (err)
		goto free_ring;
	err = tell_adapter(dev, cq);
	if (err)
		goto remove_target;
	return 0;

remove_target:
	vhfi_event_target_remove(dev, &cq->events);
free_ring:
	vhfi_memory_free(dev, cq->memory);
unclaim:
	vhfi_unclaim(&dev->quota, &cq->claim);
	return err;
}

/* A process brings the larger ring, and moves its unread entries there. */
static int vhfi_resize_cq(struct ib_cq *ibcq, int depth, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibcq->device);
	struct vhfi_cq *cq = to_vcq(ibcq);
	struct vhfi_command cmd = { .opcode = VHFI_CMD_RESIZE_CQ, .id = cq->id };
	struct vhfi_memory *ring, *pages;
	struct vhfi_abi_resize_cq request;
	struct vhfi_cq_reader shape;
	int err;

	if (!udata)
		return -EOPNOTSUPP;
	err = vhfi_cq_shape(&shape, depth) ?: vhfi_read_udata(&request, sizeof(request), udata);
	if (err)
		return err;
	ring = vhfi_memory_get_ring(dev, true, request.ring_addr,
				    vhfi_cq_size(shape.depth_shift, cq->reader.timestamps));
	pages = IS_ERR(ring) ? ring : vhfi_memory_list_pages(dev, ring);
	err = PTR_ERR_OR_ZERO(pages);

	mutex_lock(&cq->resize_lock);
	if (!err) {
		cmd.resize_cq.page_list = pages->dma[0];
		cmd.resize_cq.depth_shift = shape.depth_shift;
		err = vhfi_command(dev, &cmd);
	}
	if (!err) {
		swap(ring, cq->memory);
		ibcq->cqe = BIT(shape.depth_shift);
	}
	mutex_unlock(&cq->resize_lock);
	vhfi_memory_free(dev, pages);
	vhfi_memory_free(dev, ring);
	return err;
}

static int vhfi_modify_cq(struct ib_cq *ibcq, u16 count, u16 microseconds)
{
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_MODERATE_CQ,
		.id = to_vcq(ibcq)->id,
		.moderate_cq = { .count = count, .microseconds = microseconds },
	};

	return vhfi_command(to_vdev(ibcq->device), &cmd);
}

static int vhfi_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibcq->device);
	struct vhfi_cq *cq = to_vcq(ibcq);

	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_CQ, cq->id);
	vhfi_event_target_remove(dev, &cq->events);
	/* ib_free_cq() has cancelled it, but a late event may have queued it again. */
	if (ibcq->poll_ctx == IB_POLL_WORKQUEUE || ibcq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		cancel_work_sync(&ibcq->work);
	vhfi_memory_free(dev, cq->memory);
	vhfi_unclaim(&dev->quota, &cq->claim);
	return 0;
}

const struct ib_device_ops vhfi_cq_ops = {
	.create_cq = vhfi_create_cq,
	.destroy_cq = vhfi_destroy_cq,
	.modify_cq = vhfi_modify_cq,
	.resize_cq = vhfi_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, vhfi_cq, ibcq),
};
