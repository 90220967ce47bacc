// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pinning a process's pages, and the cache of those that SDMA requests send from. */
#include <linux/mman.h>
#include <linux/uio.h>
#include "fake.h"

static long pinned(struct kunit *test)
{
	return atomic_long_read(&((struct vhfi_device *)test->priv)->pinned_pages);
}

/* Returns the key, or an error. With @busy, its request takes a slot that is not done yet. */
static int send_from(struct hfi1_file *file, unsigned long address, size_t length, bool busy)
{
	struct iovec iov = { (void __user *)address, length };
	struct hfi1_source *source;
	struct vhfi_sge sge;

	mutex_lock(&file->lock);
	source = hfi1_source_get(file, &iov, &sge);
	if (!IS_ERR(source))
		hfi1_source_put(source, busy ? ++file->context->slots_posted : 0);
	mutex_unlock(&file->lock);
	return PTR_ERR_OR_ZERO(source) ?: sge.key;
}

static void finish_requests(struct hfi1_file *file)
{
	file->context->shared->status.slots_done = file->context->slots_posted;
}

static void replace_page(struct kunit *test, unsigned long address)
{
	KUNIT_ASSERT_EQ(test, address, vm_mmap(NULL, address, PAGE_SIZE, PROT_READ | PROT_WRITE,
					       MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED, 0));
}

static void a_region_lists_the_pages_of_its_process(struct kunit *test)
{
	unsigned long pages = fake_user_pages(test, 4);
	struct vhfi_memory *memory, *lists;
	struct vhfi_page_list *list;
	u32 i;

	fake_become(test, ALICE, 3 * PAGE_SIZE);
	memory = vhfi_memory_pin(test->priv, pages, 4 * PAGE_SIZE, 0);
	KUNIT_EXPECT_EQ(test, PTR_ERR(memory), -ENOMEM);
	memory = vhfi_memory_pin(test->priv, pages + 1, 2 * PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, memory);
	KUNIT_EXPECT_EQ(test, pinned(test), 3);
	lists = vhfi_memory_list_pages(test->priv, memory);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, lists);
	list = lists->cpu;
	for (i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, put_user(~i, (u32 __user *)(pages + i * PAGE_SIZE)), 0);
		KUNIT_EXPECT_EQ(test, *(u32 *)(uintptr_t)list->pages[i], ~i);
	}
	vhfi_memory_free(test->priv, lists);
	vhfi_memory_free(test->priv, memory);
	KUNIT_EXPECT_EQ(test, atomic64_read(&current->mm->pinned_vm), 0);
}

static void only_what_is_covered_is_found(struct kunit *test)
{
	unsigned long pages = fake_user_pages(test, 3);
	struct hfi1_file *file = fake_context(test, 0);
	int key = send_from(file, pages + 10, PAGE_SIZE, false);

	KUNIT_ASSERT_GT(test, key, 0);
	KUNIT_EXPECT_EQ(test, send_from(file, pages + PAGE_SIZE, PAGE_SIZE, false), key);
	KUNIT_EXPECT_EQ(test, pinned(test), 2);
	KUNIT_EXPECT_GT(test, send_from(file, pages + PAGE_SIZE, PAGE_SIZE + 1, false), key);
	hfi1_file_detach(file);
	KUNIT_EXPECT_EQ(test, pinned(test), 0);
}

static void stale_pages_stay_until_their_request_is_done(struct kunit *test)
{
	unsigned long page = fake_user_pages(test, 1);
	struct hfi1_file *file = fake_context(test, 0);
	int key = send_from(file, page, 8, true);

	replace_page(test, page);
	flush_delayed_work(&file->reap_work);
	KUNIT_EXPECT_GT(test, send_from(file, page, 8, false), key);
	KUNIT_EXPECT_EQ(test, pinned(test), 2);
	finish_requests(file);
	flush_delayed_work(&file->reap_work);
	KUNIT_EXPECT_EQ(test, pinned(test), 1);
}

/* The cache gets an eighth of the limit. */
static void the_least_recently_used_gives_way(struct kunit *test)
{
	unsigned long a = fake_user_pages(test, 3), b = a + PAGE_SIZE, c = b + PAGE_SIZE;
	struct hfi1_file *file = fake_context(test, 0);
	int key;

	fake_become(test, ALICE, 16 * PAGE_SIZE);
	key = send_from(file, a, 8, false);
	send_from(file, b, 8, true);
	KUNIT_EXPECT_EQ(test, send_from(file, a, 8, false), key);
	KUNIT_EXPECT_EQ(test, send_from(file, c, 8, false), -EAGAIN);
	finish_requests(file);
	KUNIT_EXPECT_GT(test, send_from(file, c, 8, false), 0);
	KUNIT_EXPECT_EQ(test, send_from(file, a, 8, false), key);
	KUNIT_EXPECT_EQ(test, pinned(test), 2);
}

static void a_copy_is_used_once(struct kunit *test)
{
	unsigned long page = fake_user_pages(test, 1);
	struct hfi1_file *file = fake_context(test, 0);
	int key;

	fake_become(test, ALICE, 0);
	key = send_from(file, page, 8, true);
	KUNIT_ASSERT_GT(test, key, 0);
	KUNIT_EXPECT_GT(test, send_from(file, page, 8, true), key);
	KUNIT_EXPECT_EQ(test, pinned(test), 0);
	KUNIT_EXPECT_EQ(test, file->copied_source_bytes, 2 * PAGE_SIZE);
	finish_requests(file);
	flush_delayed_work(&file->reap_work);
	KUNIT_EXPECT_EQ(test, file->copied_source_bytes, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_region_lists_the_pages_of_its_process),
	KUNIT_CASE(only_what_is_covered_is_found),
	KUNIT_CASE(stale_pages_stay_until_their_request_is_done),
	KUNIT_CASE(the_least_recently_used_gives_way),
	KUNIT_CASE(a_copy_is_used_once),
	{}
};

FAKE_SUITE(pins, cases);
