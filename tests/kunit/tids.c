// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of TID entries, which the adapter reads. */
#include <linux/mman.h>
#include "fake.h"

struct receiver {
	struct hfi1_file *file;
	union vhfi_psm_tid *table;
	unsigned long pages;
	u32 __user *names;
};

static struct receiver open_receiver(struct kunit *test, u16 sharers)
{
	struct hfi1_file *file = fake_context(test, sharers);

	return (struct receiver) {
		file, file->context->shared->tids, fake_user_pages(test, 8),
		(u32 __user *)fake_user_pages(test, 1),
	};
}

/* Returns its name, or an error. */
static long add(struct receiver *receiver, u32 first_page, u32 pages)
{
	struct hfi1_tid_info info = {
		.vaddr = receiver->pages + first_page * PAGE_SIZE, .length = pages * PAGE_SIZE,
		.tidlist = (uintptr_t)receiver->names,
	};
	int err = hfi1_tid_update(receiver->file, &info);
	u32 name = 0;

	err = err ?: get_user(name, receiver->names);
	return err ?: (long)name;
}

static int free_entry(struct receiver *receiver, u32 name)
{
	struct hfi1_tid_info info = { .tidlist = (uintptr_t)receiver->names, .tidcnt = 1 };

	return put_user(name, receiver->names) ?: hfi1_tid_free(receiver->file, &info);
}

static u32 count_stale(struct receiver *receiver)
{
	struct hfi1_tid_info info = { .tidlist = (uintptr_t)receiver->names };

	return hfi1_tid_read_stale(receiver->file, &info) ?: info.tidcnt;
}

static long name_of(u32 pair, u32 halves, u32 pages)
{
	return pair << VHFI_TID_PAIR_SHIFT | halves << VHFI_TID_HALVES_SHIFT | pages;
}

static void entries_are_named_by_halves(struct kunit *test)
{
	struct receiver receiver = open_receiver(test, 0);

	KUNIT_EXPECT_EQ(test, add(&receiver, 0, 1), name_of(0, 1, 1));
	KUNIT_EXPECT_EQ(test, add(&receiver, 1, 2), name_of(0, 2, 2));
	KUNIT_EXPECT_EQ(test, add(&receiver, 3, 3), name_of(1, 1, 3));
	KUNIT_EXPECT_EQ(test, receiver.table[2].key, to_fake(test->priv)->last_id);
	KUNIT_EXPECT_EQ(test, receiver.table[2].length, 3 * PAGE_SIZE);

	KUNIT_EXPECT_EQ(test, free_entry(&receiver, name_of(0, 3, 3)), -EINVAL);
	KUNIT_EXPECT_EQ(test, free_entry(&receiver, name_of(1, 0, 2)), -EINVAL);
	KUNIT_EXPECT_EQ(test, free_entry(&receiver, name_of(0, 2, 2)), 0);
	KUNIT_EXPECT_EQ(test, receiver.table[1].word, 0);
	KUNIT_EXPECT_EQ(test, free_entry(&receiver, name_of(0, 2, 2)), -EINVAL);
	KUNIT_EXPECT_EQ(test, add(&receiver, 7, 1), name_of(0, 2, 1));
}

static void an_unmapped_entry_is_cleared_and_reported_once(struct kunit *test)
{
	struct receiver receiver = open_receiver(test, 0);
	long gone = add(&receiver, 0, 2);

	add(&receiver, 2, 1);
	KUNIT_ASSERT_EQ(test, vm_munmap(receiver.pages, PAGE_SIZE), 0);
	KUNIT_EXPECT_EQ(test, receiver.table[0].word, 0);
	KUNIT_EXPECT_NE(test, receiver.table[1].word, 0);
	KUNIT_EXPECT_EQ(test, *receiver.file->events, HFI1_EVENT_TID_MMU_NOTIFY);
	KUNIT_EXPECT_EQ(test, count_stale(&receiver), 1);
	KUNIT_ASSERT_EQ(test, vm_munmap(receiver.pages + PAGE_SIZE, PAGE_SIZE), 0);
	KUNIT_EXPECT_EQ(test, *receiver.file->events, 0);
	KUNIT_EXPECT_EQ(test, count_stale(&receiver), 0);
	/* It keeps its number until it is freed. */
	KUNIT_EXPECT_EQ(test, add(&receiver, 3, 1), name_of(1, 1, 1));
	KUNIT_EXPECT_EQ(test, free_entry(&receiver, gone), 0);
}

static void sharers_have_their_own_entries(struct kunit *test)
{
	struct receiver first = open_receiver(test, 2), second = open_receiver(test, 2);
	long name = add(&first, 0, 1);

	KUNIT_EXPECT_EQ(test, add(&second, 0, 1), name_of(0, 2, 1));
	KUNIT_EXPECT_EQ(test, free_entry(&second, name), -EINVAL);
	fake_close(test, first.file);
	KUNIT_EXPECT_EQ(test, second.table[0].word, 0);
	KUNIT_EXPECT_NE(test, second.table[1].word, 0);
}

/* Entries get a quarter of the limit. */
static void the_quota_shortens_and_then_refuses(struct kunit *test)
{
	struct receiver receiver = open_receiver(test, 0);

	fake_become(test, ALICE, 8 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, add(&receiver, 0, 5), name_of(0, 1, 2));
	KUNIT_EXPECT_EQ(test, add(&receiver, 2, 1), -ENOMEM);
	KUNIT_EXPECT_EQ(test, free_entry(&receiver, name_of(0, 1, 2)), 0);
	KUNIT_EXPECT_EQ(test, add(&receiver, 2, 1), name_of(0, 1, 1));
}

static void a_failure_leaves_no_entry(struct kunit *test)
{
	struct receiver receiver = open_receiver(test, 0), deaf = receiver;

	to_fake(test->priv)->status = VHFI_CMD_NO_RESOURCES;
	KUNIT_EXPECT_EQ(test, add(&receiver, 0, 1), -ENOMEM);
	to_fake(test->priv)->status = VHFI_CMD_OK;
	deaf.names = NULL;
	KUNIT_EXPECT_EQ(test, add(&deaf, 0, 1), -EFAULT);
	KUNIT_EXPECT_EQ(test, receiver.table[0].word, 0);
	KUNIT_EXPECT_EQ(test, add(&receiver, 0, 1), name_of(0, 1, 1));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(entries_are_named_by_halves),
	KUNIT_CASE(an_unmapped_entry_is_cleared_and_reported_once),
	KUNIT_CASE(sharers_have_their_own_entries),
	KUNIT_CASE(the_quota_shortens_and_then_refuses),
	KUNIT_CASE(a_failure_leaves_no_entry),
	{}
};

FAKE_SUITE(tids, cases);
