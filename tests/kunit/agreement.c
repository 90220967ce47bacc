// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a path loses its fast frames. */
#include <kunit/test.h>
#include "net.h"

static bool is_renewed_after(struct vhfi_route *route, u32 repeats)
{
	struct eng_frame frame = { .reliable = true, .repeated = true };

	/* However slowly this runs. */
	route->agreement.until = U64_MAX;
	while (repeats--)
		vhfi_fast_is_agreed(route, &frame);
	vhfi_agreement_renew(&route->agreement);
	return route->agreement.until;
}

static void stalls_cost_no_agreement(struct kunit *test)
{
	struct vhfi_route route = {};
	int i;

	for (i = 0; i < 12; i++)
		KUNIT_EXPECT_TRUE(test, is_renewed_after(&route, i % 4 ? 1000 : 64));
}

static void a_path_that_keeps_losing_is_banned(struct kunit *test)
{
	struct vhfi_route route = {};
	u32 nonce;
	int i;

	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_TRUE(test, is_renewed_after(&route, 65));
	KUNIT_EXPECT_FALSE(test, is_renewed_after(&route, 65));
	route.agreement.next_ask = 0;
	KUNIT_EXPECT_FALSE(test, vhfi_agreement_ask(&route.agreement, &nonce));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(stalls_cost_no_agreement),
	KUNIT_CASE(a_path_that_keeps_losing_is_banned),
	{}
};

static struct kunit_suite suite = { .name = "vhfi_agreement", .test_cases = cases };

kunit_test_suite(suite);
