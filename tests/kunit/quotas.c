// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Users' shares of objects and of memory. */
#include "fake.h"

#define LIMIT	16

static struct vhfi_quota *quota_of(struct kunit *test)
{
	return &((struct vhfi_device *)test->priv)->quota;
}

static int claim_all(struct kunit *test, uid_t uid, struct vhfi_claim *claims, u64 extra)
{
	int count = 0;

	fake_become(test, uid, 0);
	while (count < LIMIT && !vhfi_claim(quota_of(test), &claims[count], VHFI_RES_QP, extra))
		count++;
	return count;
}

static void unclaim_all(struct kunit *test, struct vhfi_claim *claims, int count)
{
	while (count--)
		vhfi_unclaim(quota_of(test), &claims[count]);
}

static void each_leaves_a_quarter(struct kunit *test)
{
	struct vhfi_claim claims[LIMIT + 1] = {};

	quota_of(test)->limits[VHFI_RES_QP] = LIMIT;
	KUNIT_ASSERT_EQ(test, claim_all(test, ALICE, claims, 0), 12);
	KUNIT_ASSERT_EQ(test, claim_all(test, BOB, claims + 12, 0), 3);
	KUNIT_ASSERT_EQ(test, claim_all(test, BOB + 1, claims + 15, 0), 1);
	KUNIT_ASSERT_EQ(test, claim_all(test, 0, claims + 16, 0), 0);
	/* Root gives Alice's back, and they are still hers to take. */
	unclaim_all(test, claims, 12);
	KUNIT_EXPECT_EQ(test, claim_all(test, ALICE, claims, 0), 9);
	unclaim_all(test, claims, LIMIT);
}

static void only_root_has_memory_without_end(struct kunit *test)
{
	struct vhfi_claim claims[LIMIT] = {}, small = {};

	KUNIT_EXPECT_EQ(test, claim_all(test, ALICE, claims, BIT_ULL(53)), 0);
	KUNIT_EXPECT_TRUE(test, hash_empty(quota_of(test)->users));
	KUNIT_EXPECT_EQ(test, claim_all(test, 0, claims, BIT_ULL(53)), LIMIT);
	fake_become(test, ALICE, 0);
	KUNIT_EXPECT_EQ(test, vhfi_claim(quota_of(test), &small, VHFI_RES_QP, 0), 0);
	unclaim_all(test, &small, 1);
	unclaim_all(test, claims, LIMIT);
}

static void attachments_count_for_their_qp(struct kunit *test)
{
	struct vhfi_quota *quota = quota_of(test);
	struct vhfi_claim qp = {}, kernel_qp = {};

	quota->limits[VHFI_RES_ATTACHMENT] = 2;
	fake_become(test, ALICE, 0);
	KUNIT_ASSERT_EQ(test, vhfi_claim(quota, &qp, VHFI_RES_QP, 0), 0);
	KUNIT_ASSERT_EQ(test, vhfi_claim_beside(quota, &qp, VHFI_RES_ATTACHMENT), 0);
	fake_become(test, BOB, 0);
	KUNIT_EXPECT_EQ(test, vhfi_claim_beside(quota, &qp, VHFI_RES_ATTACHMENT), -ENOMEM);
	KUNIT_EXPECT_EQ(test, vhfi_claim_beside(quota, &kernel_qp, VHFI_RES_ATTACHMENT), 0);
	vhfi_unclaim_beside(quota, &kernel_qp, VHFI_RES_ATTACHMENT);
	vhfi_unclaim_beside(quota, &qp, VHFI_RES_ATTACHMENT);
	vhfi_unclaim(quota, &qp);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_leaves_a_quarter),
	KUNIT_CASE(only_root_has_memory_without_end),
	KUNIT_CASE(attachments_count_for_their_qp),
	{}
};

FAKE_SUITE(quotas, cases);
