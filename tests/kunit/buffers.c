// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The buffers that the built-in adapter hands to the network stack. */
#include <kunit/test.h>
#include "net.h"

#define ORDER	1

static void frames_count_their_whole_chunk_once(struct kunit *test)
{
	struct page_frag chunk = {
		.page = alloc_pages(GFP_KERNEL | __GFP_COMP, ORDER), .size = PAGE_SIZE << ORDER,
	};
	u32 empty;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, chunk.page);
	for (i = 0; i < 2; i++) {
		struct sk_buff *skb = alloc_skb(0, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, skb);
		empty = skb->truesize;
		KUNIT_EXPECT_TRUE(test, vhfi_skb_add_chunk(skb, &chunk, 300));
		KUNIT_EXPECT_TRUE(test, vhfi_skb_add_chunk(skb, &chunk, 200));
		KUNIT_EXPECT_EQ(test, skb_pagelen(skb), 500);
		KUNIT_EXPECT_EQ(test, skb->len, 500);
		KUNIT_EXPECT_EQ(test, skb->truesize, empty + chunk.size);
		kfree_skb(skb);
	}
	KUNIT_EXPECT_EQ(test, page_ref_count(chunk.page), 1);
	put_page(chunk.page);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(frames_count_their_whole_chunk_once),
	{}
};

static struct kunit_suite suite = { .name = "vhfi_buffers", .test_cases = cases };

kunit_test_suite(suite);
