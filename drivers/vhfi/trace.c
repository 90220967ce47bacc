// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The built-in adapter calls the tracepoints itself. A card cannot, so while any
 * of them is on it has a ring, and its records hit them from the events' tasklet.
 */
#include "inspect.h"
#define CREATE_TRACE_POINTS
#include "trace.h"

#define RING_SHIFT	15
#define RECORDS_PER_RUN	256

/* Covers these two, and writes to each card's ring. Nests outside the command lock. */
static DEFINE_MUTEX(trace_lock);
static LIST_HEAD(cards);
static unsigned int points_on;

void vhfi_trace_record(struct vhfi_device *dev, const struct vhfi_trace_record *record)
{
	switch (record->point) {
	case VHFI_TRACE_REQUEST:
		trace_vhfi_request(dev, record);
		break;
	case VHFI_TRACE_SEND:
		trace_vhfi_send(dev, record);
		break;
	case VHFI_TRACE_RECEIVE:
		trace_vhfi_receive(dev, record);
		break;
	case VHFI_TRACE_RETRY:
		trace_vhfi_retry(dev, record);
		break;
	case VHFI_TRACE_COMPLETE:
		trace_vhfi_complete(dev, record);
		break;
	case VHFI_TRACE_PSM_SEND:
		trace_vhfi_psm_send(dev, record);
		break;
	case VHFI_TRACE_PSM_RECEIVE:
		trace_vhfi_psm_receive(dev, record);
		break;
	}
}

/* In the tasklet, if there is a ring. */
void vhfi_trace_drain(struct vhfi_device *dev)
{
	struct vhfi_trace_record *records = dev->trace.ring->cpu;
	u32 budget;

	for (budget = RECORDS_PER_RUN; budget; budget--, dev->trace.consumed++) {
		struct vhfi_trace_record *record = &records[dev->trace.consumed % BIT(RING_SHIFT)];

		/* The adapter stamps a record last. */
		if (virt_load_acquire(&record->point) == VHFI_TRACE_FREE)
			return;
		vhfi_trace_record(dev, record);
		/* From here on the adapter may overwrite it. */
		virt_store_release(&record->point, VHFI_TRACE_FREE);
	}
	vhfi_interrupt(dev);
}

static void replace_ring(struct vhfi_device *dev, struct vhfi_memory *ring)
{
	tasklet_disable(&dev->events.tasklet);
	swap(ring, dev->trace.ring);
	dev->trace.consumed = 0;
	tasklet_enable(&dev->events.tasklet);
	vhfi_memory_free(dev, ring);
}

/* A failure leaves only this card's records out of the trace. */
static void start_card(struct vhfi_device *dev)
{
	struct vhfi_memory *ring = vhfi_memory_alloc(dev, BIT(RING_SHIFT + VHFI_TRACE_SLOT_SHIFT));
	struct vhfi_memory *pages = IS_ERR(ring) ? ring : vhfi_memory_list_pages(dev, ring);
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_START_TRACE,
		.trace_ring = { .depth_shift = RING_SHIFT, .slot_shift = VHFI_TRACE_SLOT_SHIFT },
	};
	int err = PTR_ERR_OR_ZERO(pages);

	if (!err) {
		cmd.trace_ring.page_list = pages->dma[0];
		err = vhfi_command(dev, &cmd);
	}
	vhfi_memory_free(dev, pages);
	if (err) {
		ibdev_warn(&dev->ibdev, "cannot trace the adapter: %pe\n", ERR_PTR(err));
		vhfi_memory_free(dev, ring);
		return;
	}
	replace_ring(dev, ring);
	/* For records that came before the tasklet had the ring. */
	vhfi_interrupt(dev);
}

static void stop_card(struct vhfi_device *dev)
{
	if (!dev->trace.ring)
		return;
	vhfi_command_destroy(dev, VHFI_CMD_STOP_TRACE, 0);
	replace_ring(dev, NULL);
}

int vhfi_trace_get(void)
{
	struct vhfi_device *dev;

	mutex_lock(&trace_lock);
	if (!points_on++) {
		list_for_each_entry(dev, &cards, trace.node)
			start_card(dev);
	}
	mutex_unlock(&trace_lock);
	return 0;
}

void vhfi_trace_put(void)
{
	struct vhfi_device *dev;

	mutex_lock(&trace_lock);
	if (!--points_on) {
		list_for_each_entry(dev, &cards, trace.node)
			stop_card(dev);
	}
	mutex_unlock(&trace_lock);
}

static int add_device(struct ib_device *ibdev)
{
	struct vhfi_device *dev = to_vdev(ibdev);

	if (!vhfi_owns(ibdev) || dev->bus->in_kernel)
		return -EOPNOTSUPP;
	mutex_lock(&trace_lock);
	list_add(&dev->trace.node, &cards);
	if (points_on)
		start_card(dev);
	mutex_unlock(&trace_lock);
	return 0;
}

static void remove_device(struct ib_device *ibdev, void *data)
{
	struct vhfi_device *dev = to_vdev(ibdev);

	mutex_lock(&trace_lock);
	list_del(&dev->trace.node);
	stop_card(dev);
	mutex_unlock(&trace_lock);
}

static struct ib_client client = {
	.name = "vhfi_trace",
	.add = add_device,
	.remove = remove_device,
	.no_kverbs_req = true,
};

int vhfi_trace_init(void)
{
	return ib_register_client(&client);
}

void vhfi_trace_exit(void)
{
	ib_unregister_client(&client);
}
