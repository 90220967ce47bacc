// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Handing out send contexts and PSM contexts, and taking them back. */
#include "fake.h"

static void numbers_go_round(struct kunit *test)
{
	struct hfi1_file *kept = fake_context(test, 0), *file = fake_context(test, 0);
	u16 number = file->context->number;

	KUNIT_EXPECT_NE(test, number, kept->context->number);
	fake_close(test, file);
	KUNIT_EXPECT_NE(test, fake_context(test, 0)->context->number, number);
	/* The next turn passes over the one that is still open. */
	to_fake(test->priv)->unit.next_context = VHFI_PSM_MAX_CONTEXTS + kept->context->number;
	KUNIT_EXPECT_EQ(test, fake_context(test, 0)->context->number, number);
}

static void a_user_leaves_some(struct kunit *test)
{
	struct vhfi_device *dev = test->priv;
	struct hfi1_file *last;

	dev->quota.limits[VHFI_RES_PSM_CONTEXT] = 3;
	fake_become(test, ALICE, 0);
	fake_context(test, 0);
	last = fake_context(test, 0);
	KUNIT_EXPECT_EQ(test, fake_assign(fake_open(test), 0), -EBUSY);
	fake_become(test, BOB, 0);
	fake_context(test, 0);
	fake_become(test, 0, 0);
	KUNIT_EXPECT_EQ(test, fake_assign(fake_open(test), 0), -EBUSY);
	fake_close(test, last);
	fake_context(test, 0);
}

static void sharers_are_of_one_user(struct kunit *test)
{
	struct hfi1_file *first = fake_context(test, 2), *second = fake_context(test, 2);

	KUNIT_EXPECT_PTR_EQ(test, first->context, second->context);
	KUNIT_EXPECT_EQ(test, second->sharer, 1);
	KUNIT_EXPECT_EQ(test, fake_assign(fake_open(test), 2), -EBUSY);
	fake_close(test, first);
	KUNIT_EXPECT_EQ(test, to_fake(test->priv)->objects, 1);

	fake_become(test, ALICE, 0);
	KUNIT_EXPECT_PTR_NE(test, fake_context(test, 2)->context, second->context);
	fake_become(test, 0, 0);
	first = fake_context(test, 2);
	KUNIT_EXPECT_PTR_EQ(test, first->context, second->context);
	KUNIT_EXPECT_EQ(test, first->sharer, 0);
}

static void refusals_are_unwound(struct kunit *test)
{
	struct hfi1_file *file = fake_open(test);

	KUNIT_EXPECT_EQ(test, fake_assign(file, VHFI_PSM_MAX_SHARERS + 1), -EINVAL);
	to_fake(test->priv)->status = VHFI_CMD_NO_RESOURCES;
	KUNIT_EXPECT_EQ(test, PTR_ERR(vhfi_send_context_create(test->priv, true)), -ENOMEM);
	KUNIT_EXPECT_EQ(test, fake_assign(file, 0), -ENOMEM);
	to_fake(test->priv)->status = VHFI_CMD_OK;
	KUNIT_EXPECT_EQ(test, fake_assign(file, 0), 0);
	KUNIT_EXPECT_EQ(test, fake_assign(file, 0), -EINVAL);
}

static void a_slot_is_filled_once_and_charged(struct kunit *test)
{
	struct vhfi_ucontext *ucontext = kunit_kzalloc(test, sizeof(*ucontext), GFP_KERNEL);
	struct vhfi_device *dev = test->priv;
	struct vhfi_send_context *context;

	KUNIT_ASSERT_NOT_NULL(test, ucontext);
	ucontext->ibucontext.device = &dev->ibdev;
	mutex_init(&ucontext->slot_lock);
	fake_user_pages(test, 1);
	fake_become(test, ALICE, 2 * sizeof(struct vhfi_pio));
	KUNIT_EXPECT_EQ(test, PTR_ERR(vhfi_ucontext_slot(ucontext, VHFI_SEND_SLOTS)), -EINVAL);
	context = vhfi_ucontext_slot(ucontext, 3);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, context);
	KUNIT_EXPECT_PTR_EQ(test, vhfi_ucontext_slot(ucontext, 3), context);
	KUNIT_EXPECT_EQ(test, PTR_ERR(vhfi_ucontext_slot(ucontext, 4)), -ENOMEM);
	vhfi_send_context_destroy(dev, context);
	KUNIT_EXPECT_EQ(test, atomic64_read(&current->mm->pinned_vm), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(numbers_go_round),
	KUNIT_CASE(a_user_leaves_some),
	KUNIT_CASE(sharers_are_of_one_user),
	KUNIT_CASE(refusals_are_unwound),
	KUNIT_CASE(a_slot_is_filled_once_and_charged),
	{}
};

FAKE_SUITE(contexts, cases);
