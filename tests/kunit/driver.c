// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Commands, page lists and events. */
#include "fake.h"

static void statuses_become_errors(struct kunit *test)
{
	static const int errors[] = { 0, -EINVAL, -ENOMEM, -EBUSY, -EIO };
	struct vhfi_device *dev = test->priv;
	struct vhfi_command cmd = {};
	size_t status;

	for (status = 0; status < ARRAY_SIZE(errors); status++) {
		to_fake(dev)->status = status;
		KUNIT_EXPECT_EQ(test, vhfi_command(dev, &cmd), errors[status]);
	}
	to_fake(dev)->status = VHFI_CMD_OK;
	vhfi_device_fail(dev);
	KUNIT_EXPECT_EQ(test, vhfi_command(dev, &cmd), -EIO);
}

static void check_page_lists(struct kunit *test, size_t pages)
{
	struct vhfi_memory *memory = vhfi_memory_alloc(test->priv, pages * VHFI_PAGE_SIZE);
	const struct vhfi_page_list *list;
	struct vhfi_memory *lists;
	size_t i;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, memory);
	lists = vhfi_memory_list_pages(test->priv, memory);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, lists);
	list = (void *)(uintptr_t)lists->dma[0];
	for (i = 0; i < pages; i++) {
		if (i && !(i % VHFI_PAGES_PER_LIST))
			list = (void *)(uintptr_t)list->next;
		*(size_t *)(memory->cpu + i * VHFI_PAGE_SIZE) = ~i;
		KUNIT_ASSERT_EQ(test, ~i,
				*(size_t *)(uintptr_t)list->pages[i % VHFI_PAGES_PER_LIST]);
	}
	vhfi_memory_free(test->priv, lists);
	vhfi_memory_free(test->priv, memory);
}

static void page_lists_name_every_page(struct kunit *test)
{
	check_page_lists(test, 1);
	check_page_lists(test, VHFI_PAGES_PER_LIST);
	check_page_lists(test, VHFI_PAGES_PER_LIST + 1);
	check_page_lists(test, 2 * VHFI_PAGES_PER_LIST + 1);
}

struct listener {
	struct vhfi_event_target target;
	u32 types;
	struct task_struct *task;
};

static void listen(struct vhfi_event_target *target, enum vhfi_event_type type)
{
	container_of(target, struct listener, target)->types |= BIT(type);
	container_of(target, struct listener, target)->task = current;
}

static void await_handlers(struct vhfi_device *dev)
{
	tasklet_kill(&dev->events.tasklet);
	flush_workqueue(dev->events.queue);
}

static void raise_event(struct vhfi_device *dev, u32 handle, u32 types)
{
	fake_interrupt(dev, handle, types);
	await_handlers(dev);
}

static void events_reach_live_targets_only(struct kunit *test)
{
	struct listener old = { .target.dispatch = listen }, new = old;
	struct vhfi_device *dev = test->priv;
	struct vhfi_eq_ring *ring = dev->events.memory->cpu;

	KUNIT_ASSERT_EQ(test, vhfi_event_target_add(dev, &old.target), 0);
	raise_event(dev, old.target.handle, ~0U);
	KUNIT_EXPECT_EQ(test, old.types, BIT(VHFI_NR_EVENTS) - 1);
	vhfi_event_target_remove(dev, &old.target);

	KUNIT_ASSERT_EQ(test, vhfi_event_target_add(dev, &new.target), 0);
	ring->backlog = 1;
	raise_event(dev, old.target.handle, ~0U);
	KUNIT_EXPECT_EQ(test, new.types, 0);
	KUNIT_EXPECT_EQ(test, ring->consumed, 2);
	KUNIT_EXPECT_EQ(test, to_fake(dev)->event_doorbells, 1);
	vhfi_event_target_remove(dev, &new.target);
}

static void expect_call_from_elsewhere(struct kunit *test, struct listener *listener)
{
	await_handlers(test->priv);
	KUNIT_EXPECT_NOT_NULL(test, listener->task);
	KUNIT_EXPECT_PTR_NE(test, listener->task, current);
	listener->task = NULL;
}

static void verbs_call_no_handler(struct kunit *test)
{
	struct vhfi_send_status *status = kunit_kzalloc(test, sizeof(*status), GFP_KERNEL);
	struct vhfi_pio *pio = kunit_kzalloc(test, sizeof(*pio), GFP_KERNEL);
	struct vhfi_qp *qp = kunit_kzalloc(test, sizeof(*qp), GFP_KERNEL);
	struct vhfi_send_context context = { .port = { pio, status } };
	struct listener listener = { .target.dispatch = listen };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	struct vhfi_device *dev = test->priv;
	struct vhfi_command cmd = {};
	union vhfi_pio_block slot;
	u64 wr_id;

	KUNIT_ASSERT_TRUE(test, status && pio && qp);
	KUNIT_ASSERT_EQ(test, vhfi_event_target_add(dev, &listener.target), 0);
	to_fake(dev)->noisy = &listener.target;
	vhfi_command(dev, &cmd);
	expect_call_from_elsewhere(test, &listener);

	status->need_wakeup = 1;
	qp->ibqp.device = &dev->ibdev;
	qp->attr.state = VHFI_QPS_RTS;
	qp->sq.wq = (struct vhfi_wq) { .ring = &slot, .wr_ids = &wr_id, .port = &context.port };
	spin_lock_init(&qp->sq.lock);
	KUNIT_EXPECT_EQ(test, ib_post_send(&qp->ibqp, &wr, NULL), 0);
	expect_call_from_elsewhere(test, &listener);

	to_fake(dev)->noisy = NULL;
	vhfi_event_target_remove(dev, &listener.target);
}

static void count_call(struct ib_cq *cq, void *calls)
{
	++*(int *)calls;
}

static void death_wakes_no_polled_cq(struct kunit *test)
{
	struct vhfi_device *dev = test->priv;
	struct ib_cq *polled, *woken;
	int calls[2] = {};

	ib_set_device_ops(&dev->ibdev, &vhfi_cq_ops);
	polled = ib_alloc_cq(&dev->ibdev, &calls[0], 1, 0, IB_POLL_DIRECT);
	woken = ib_alloc_cq(&dev->ibdev, &calls[1], 1, 0, IB_POLL_WORKQUEUE);
	KUNIT_ASSERT_FALSE(test, IS_ERR(polled) || IS_ERR(woken));
	polled->comp_handler = count_call;
	woken->comp_handler = count_call;

	vhfi_device_fail(dev);
	await_handlers(dev);
	KUNIT_EXPECT_EQ(test, calls[0], 0);
	KUNIT_EXPECT_EQ(test, calls[1], 1);
	ib_free_cq(polled);
	ib_free_cq(woken);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(statuses_become_errors),
	KUNIT_CASE(page_lists_name_every_page),
	KUNIT_CASE(events_reach_live_targets_only),
	KUNIT_CASE(verbs_call_no_handler),
	KUNIT_CASE(death_wakes_no_polled_cq),
	{}
};

FAKE_SUITE(driver, cases);
