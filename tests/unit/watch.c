// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Doorbells that are put off, and posters that are not polled. */
#include "unit.h"

static void post_silently(u32 count)
{
	struct vhfi_sge local = span(&a.region, 0, 8);

	while (count--) {
		stage(&a, VHFI_OP_WRITE, VHFI_WQE_SIGNALED, &local, 1, span(&b.region, 0, 8));
		vhfi_sq_commit(&a.sq);
	}
}

static u32 count_completions(void)
{
	struct vhfi_cqe cqe;
	u32 count = 0;

	for (; poll_one(&a, false, &cqe); count++)
		EQUAL(cqe.status, VHFI_WC_SUCCESS);
	return count;
}

static bool ask_for_watch(void)
{
	a.port.pio->streaming = 1;
	post_silently(1);
	doorbell(&a);
	EQUAL(count_completions(), 1);
	return a.port.status->watched;
}

/* A batch every 50 microseconds. True if the watch lasts. */
static bool stream(u32 batch, u64 time)
{
	for (time /= MSEC / 20; time; time--) {
		post_silently(batch);
		doorbell(&a);
		EQUAL(count_completions(), batch);
		pass_time(MSEC / 20);
	}
	return a.port.status->watched;
}

static void expect_rescue(void)
{
	post_silently(3);
	EQUAL(count_completions(), 0);
	for (u32 i = 0; i < 20; i++)
		pass_time(MSEC / 20);
	EQUAL(count_completions(), 3);
	EQUAL(a.port.status->watched, 0);
}

TEST(watch_finds_what_was_not_rung, LOCAL)
{
	pair_create(&a, &b);
	CHECK(!stream(8, MSEC));
	CHECK(ask_for_watch());
	CHECK(stream(8, 40 * MSEC));
	expect_rescue();
	/* After a watch that was worthwhile, the next comes at once. Closing cancels its timer. */
	CHECK(ask_for_watch());
}

TEST(watch_backs_off, LOCAL)
{
	u64 wait;

	pair_create(&a, &b);
	for (wait = 2 * MSEC; wait <= 64 * MSEC; wait *= 2) {
		CHECK(ask_for_watch());
		expect_rescue();
		pass_time(wait - MSEC);
		CHECK(!ask_for_watch());
		pass_time(MSEC);
	}
}

TEST(watch_ends_without_batches, LOCAL)
{
	pair_create(&a, &b);
	CHECK(ask_for_watch());
	CHECK(!stream(1, MSEC));
	settle();
	CHECK(!step());
}

TEST(held_posts_precede_a_command, LOCAL)
{
	pair_create(&a, &b);
	CHECK(ask_for_watch());
	post_silently(3);
	EQUAL(end_move(&a, VHFI_QPS_ERR), VHFI_CMD_OK);
	EQUAL(count_completions(), 3);
}

TEST(watch_ends_when_idle, LOCAL)
{
	pair_create(&a, &b);
	CHECK(ask_for_watch());
	while (step())
		;
	EQUAL(a.port.status->watched, 0);
}

/* One request on each of two QPs, many times over. True if that starts a watch. */
static bool take_turns(struct end *neighbour, bool overlap)
{
	for (u32 i = 0; i < 40 && !a.port.status->watched; i++) {
		post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
		if (!overlap)
			settle();
		post(neighbour, VHFI_OP_WRITE, NOWHERE, NOWHERE);
		SENT(&a, SUCCESS);
		SENT(neighbour, SUCCESS);
	}
	return a.port.status->watched;
}

static bool watch_outlasts(u64 silence)
{
	for (silence /= MSEC / 20; silence; silence--)
		pass_time(MSEC / 20);
	return a.port.status->watched;
}

TEST(stream_across_qps_is_watched, WIRE)
{
	struct end c, d;

	pair_create(&a, &b);
	end_create(&d, b.node);
	end_create_beside(&c, &a, &d);
	end_connect(&d, &c);
	CHECK(!take_turns(&c, false));
	CHECK(take_turns(&c, true));
	CHECK(watch_outlasts(8 * MSEC));
	CHECK(!watch_outlasts(10 * MSEC));
	/* The next stream is not known to be for the wire. */
	a.port.pio->streaming = 1;
	post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
	SENT(&a, SUCCESS);
	CHECK(watch_outlasts(MSEC));
	CHECK(!watch_outlasts(2 * MSEC));
}

TEST(sleeper_is_not_polled, LOCAL)
{
	u32 i;

	cpu_spare = true;
	pair_create(&a, &b);
	for (i = 0; i < 400; i++) {
		a.port.pio->sleeps = i < 200;
		post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
		step();
		SENT(&a, SUCCESS);
		CHECK(i >= 200 || a.port.status->need_wakeup);
	}
	EQUAL(a.port.status->need_wakeup, 0);
	a.port.pio->sleeps = 1;
	run_sdma(nodes);
	EQUAL(a.port.status->need_wakeup, 1);
}
