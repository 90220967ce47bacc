// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ring of SDMA requests that writev() fills. */
#include <linux/uio.h>
#include "fake.h"

#define LENGTH	100

struct sender {
	struct hfi1_file *file;
	struct vhfi_psm_memory *shared;
	struct sdma_req_info info;
	/* The head, the payload and the TID list. */
	struct iovec iov[3];
};

static struct sender open_sender(struct kunit *test, u16 sharers, u32 nr_tids)
{
	void __user *pages = (void __user *)fake_user_pages(test, 3);
	struct hfi1_file *file = fake_context(test, sharers);
	u32 i;

	for (i = 0; i < nr_tids; i++)
		KUNIT_ASSERT_EQ(test, put_user(~i, (u32 __user *)(pages + 2 * PAGE_SIZE) + i), 0);
	return (struct sender) {
		.file = file,
		.shared = file->context->shared,
		.info = {
			.ctrl = (nr_tids ? EXPECTED : EAGER) << HFI1_SDMA_REQ_OPCODE_SHIFT |
				(nr_tids ? 3 : 2) << HFI1_SDMA_REQ_IOVCNT_SHIFT,
			.npkts = 1, .fragsize = LENGTH,
		},
		.iov = {
			{ pages, sizeof(struct sdma_req_info) + sizeof(struct hfi1_pkt_header) },
			{ pages + PAGE_SIZE + 8, LENGTH },
			{ pages + 2 * PAGE_SIZE, nr_tids * sizeof(u32) },
		},
	};
}

static ssize_t submit(struct sender *sender, u16 completion)
{
	sender->info.comp_idx = completion;
	if (copy_to_user(sender->iov[0].iov_base, &sender->info, sizeof(sender->info)))
		return -EFAULT;
	return hfi1_sdma_submit(sender->file, sender->iov, sender->iov[2].iov_len ? 3 : 2);
}

static void start_at(struct sender *sender, u64 position)
{
	sender->file->context->slots_posted = position;
	sender->shared->status.slots_done = position;
}

static void a_request_is_published(struct kunit *test)
{
	struct hfi1_file *first = fake_context(test, 2);
	struct sender sender = open_sender(test, 2, 0);
	struct vhfi_psm_request *request = &first->context->shared->slots[0].request;

	KUNIT_ASSERT_EQ(test, submit(&sender, 7), 1);
	KUNIT_EXPECT_EQ(test, sender.shared->control.slots_posted, 1);
	KUNIT_EXPECT_EQ(test, request->nr_sges, 1);
	KUNIT_EXPECT_EQ(test, request->sges[0].addr, 8);
	KUNIT_EXPECT_EQ(test, request->sges[0].length, LENGTH);
	KUNIT_EXPECT_EQ(test, request->sges[0].key, to_fake(test->priv)->last_id);
	KUNIT_EXPECT_EQ(test, request->completion, VHFI_PSM_COMPLETIONS + 7);
	KUNIT_EXPECT_EQ(test, sender.shared->completions[1][7].word, vhfi_psm_queued(0));
	KUNIT_EXPECT_EQ(test, submit(&sender, 7), -EBADSLT);

	KUNIT_EXPECT_EQ(test, to_fake(test->priv)->doorbells, 0);
	sender.shared->status.send.need_wakeup = 1;
	KUNIT_EXPECT_EQ(test, submit(&sender, 8), 1);
	KUNIT_EXPECT_EQ(test, to_fake(test->priv)->doorbells, 1);
}

static void a_full_ring_says_later(struct kunit *test)
{
	const u32 slots = vhfi_psm_request_slots(VHFI_PSM_MAX_TID_LIST);
	struct sender sender = open_sender(test, 0, VHFI_PSM_MAX_TID_LIST);
	u32 i, room = VHFI_PSM_SLOTS / slots;

	start_at(&sender, U32_MAX - slots);
	for (i = 0; i < room; i++)
		KUNIT_ASSERT_EQ(test, submit(&sender, i), 1);
	KUNIT_EXPECT_EQ(test, submit(&sender, room), 0);
	KUNIT_EXPECT_EQ(test, sender.shared->completions[0][room].word, 0);
	sender.shared->status.slots_done += (room + 1) * slots - VHFI_PSM_SLOTS - 1;
	KUNIT_EXPECT_EQ(test, submit(&sender, room), 0);
	sender.shared->status.slots_done++;
	KUNIT_EXPECT_EQ(test, submit(&sender, room), 1);
}

static void a_tid_list_wraps(struct kunit *test)
{
	struct sender sender = open_sender(test, 0, VHFI_PSM_TIDS_PER_SLOT + 1);
	union vhfi_psm_slot *slots = sender.shared->slots;

	start_at(&sender, VHFI_PSM_SLOTS - 2);
	KUNIT_ASSERT_EQ(test, submit(&sender, 0), 1);
	KUNIT_EXPECT_EQ(test, slots[VHFI_PSM_SLOTS - 2].request.nr_tids,
			VHFI_PSM_TIDS_PER_SLOT + 1);
	KUNIT_EXPECT_EQ(test, slots[VHFI_PSM_SLOTS - 1].tids[1], ~1U);
	KUNIT_EXPECT_EQ(test, slots[0].tids[0], ~(u32)VHFI_PSM_TIDS_PER_SLOT);
	KUNIT_EXPECT_EQ(test, sender.shared->control.slots_posted, VHFI_PSM_SLOTS + 1);
}

static void a_wild_count_frees_no_slot(struct kunit *test)
{
	struct sender sender = open_sender(test, 0, 0);

	start_at(&sender, 1000);
	sender.shared->status.slots_done = 1001;
	KUNIT_EXPECT_EQ(test, hfi1_slots_done(sender.file->context), 1000 - VHFI_PSM_SLOTS);
	KUNIT_EXPECT_EQ(test, submit(&sender, 0), 0);
}

static void a_refused_request_takes_no_slot(struct kunit *test)
{
	struct sender sender = open_sender(test, 0, 0);

	KUNIT_EXPECT_EQ(test, submit(&sender, HFI1_COMPLETIONS), -EINVAL);
	sender.iov[1].iov_base = NULL;
	KUNIT_EXPECT_EQ(test, submit(&sender, 0), -EFAULT);
	KUNIT_EXPECT_EQ(test, sender.shared->control.slots_posted, 0);
	KUNIT_EXPECT_EQ(test, sender.file->nr_sources, 0);
	hfi1_file_detach(sender.file);
	KUNIT_EXPECT_EQ(test, submit(&sender, 0), -EIO);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_request_is_published),
	KUNIT_CASE(a_full_ring_says_later),
	KUNIT_CASE(a_tid_list_wraps),
	KUNIT_CASE(a_wild_count_frees_no_slot),
	KUNIT_CASE(a_refused_request_takes_no_slot),
	{}
};

FAKE_SUITE(sdma, cases);
