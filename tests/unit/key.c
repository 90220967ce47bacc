// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fast registration, windows and invalidation. */
#include "unit.h"

#define IOVA	0x7000000123ULL
#define LENGTH	(40 * VHFI_PAGE_SIZE)

static struct end c, d;

static u32 key_create(struct end *end, u16 flags)
{
	return MUST(end->node, CREATE_MR, .create_mr = {
		.length = LENGTH + VHFI_PAGE_SIZE, .pd = PD, .flags = flags
	});
}

static u32 next_key(u32 key)
{
	return (key & ~0xff) | (u8)(key + 1);
}

static void post_binding(struct end *end, u32 opcode, u32 key, u64 addr,
			 struct vhfi_binding binding)
{
	vhfi_wqe_set_binding(stage(end, opcode, VHFI_WQE_SIGNALED, NULL, 0, NOWHERE), addr, key,
			     &binding);
	commit(end);
}

/* Shows the end's region at IOVA, from the offset that IOVA has in its page. */
static void post_register(struct end *end, u32 key, u64 length)
{
	post_binding(end, VHFI_OP_REGISTER, key, IOVA, (struct vhfi_binding) {
		.length = length,
		.page_list = page_list(end->region.memory, end->region.length, true),
		.access = VHFI_ACCESS_ALL,
	});
}

static void post_bind(struct end *end, u32 key, struct vhfi_sge part, u32 access)
{
	post_binding(end, VHFI_OP_BIND, key, part.addr, (struct vhfi_binding) {
		.length = part.length, .region_key = part.key, .access = access
	});
}

static void post_invalidate(struct end *end, u32 opcode, u32 key)
{
	post(end, opcode, NOWHERE, (struct vhfi_sge) { .key = key });
}

static void reconnect(struct end *x, struct end *y)
{
	settle();
	end_connect(x, y);
	end_connect(y, x);
}

static void check_refused(struct end *from, struct end *to, u32 opcode, struct vhfi_sge remote)
{
	post(from, opcode, span(&from->region, 0, remote.length), remote);
	SENT(from, REM_ACCESS_ERR);
	reconnect(from, to);
}

static void check_written(struct vhfi_sge remote, u32 offset)
{
	u32 from = below(1000);

	post(&a, VHFI_OP_WRITE, span(&a.region, from, remote.length), remote);
	SENT(&a, SUCCESS);
	CHECK(same(&a.region, from, &b.region, offset, remote.length));
}

TEST(fast_registration, LOCAL | WIRE)
{
	u32 key, lap;

	settings.privileged = true;
	pair_create(&a, &b);
	key = key_create(&b, VHFI_MR_FAST);
	for (lap = 0; lap < 4; lap++) {
		struct vhfi_cqe cqe;

		check_refused(&a, &b, VHFI_OP_READ, (struct vhfi_sge) { IOVA, 8, key });
		key = next_key(key);
		post_register(&b, key, LENGTH);
		EQUAL(await(&b, false).opcode, VHFI_WC_REGISTER);
		check_written((struct vhfi_sge) { IOVA, LENGTH, key }, IOVA % VHFI_PAGE_SIZE);
		check_refused(&a, &b, VHFI_OP_WRITE, (struct vhfi_sge) { IOVA + 1, LENGTH, key });
		check_refused(&a, &b, VHFI_OP_WRITE, (struct vhfi_sge) { IOVA, 8, next_key(key) });
		if (lap % 2) {
			post_invalidate(&b, VHFI_OP_LOCAL_INV, key);
			SENT(&b, SUCCESS);
			continue;
		}
		post_recv(&b, span(&b.region, 0, LENGTH));
		post(&a, VHFI_OP_SEND_INV, span(&a.region, 0, LENGTH),
		     (struct vhfi_sge) { .key = key });
		cqe = await(&b, true);
		EQUAL(cqe.flags, VHFI_CQE_INVALIDATED);
		EQUAL(cqe.invalidated_key, key);
		EQUAL(cqe.length, LENGTH);
		SENT(&a, SUCCESS);
	}
	EQUAL(counter(&b, keys_bound), lap);
	EQUAL(counter(&b, keys_invalidated), lap);
}

static void check_fails(u8 status)
{
	EQUAL(await(&b, false).status, status);
	reconnect(&a, &b);
}

TEST(bad_registrations, LOCAL | WIRE)
{
	u32 key;

	pair_create(&a, &b);
	key = key_create(&b, VHFI_MR_FAST);
	post_register(&b, key, 8);
	check_fails(VHFI_WC_LOC_QP_OP_ERR);

	settings.privileged = true;
	pair_create(&a, &b);
	post_register(&b, key, LENGTH + VHFI_PAGE_SIZE);
	check_fails(VHFI_WC_BIND_ERR);
	post_register(&b, b.region.key, 8);
	check_fails(VHFI_WC_BIND_ERR);
	post_invalidate(&b, VHFI_OP_LOCAL_INV, b.region.key);
	check_fails(VHFI_WC_BIND_ERR);

	post_register(&b, key, 8);
	SENT(&b, SUCCESS);
	post_register(&b, key, 8);
	check_fails(VHFI_WC_BIND_ERR);
	post_invalidate(&b, VHFI_OP_LOCAL_INV, next_key(key));
	check_fails(VHFI_WC_BIND_ERR);
	post_recv(&b, NOWHERE);
	post_invalidate(&a, VHFI_OP_SEND_INV, b.region.key);
	SENT(&a, REM_ACCESS_ERR);
	RECEIVED(&b, LOC_ACCESS_ERR);
}

/* As storage does it: the key is used by the very next request, and invalidated after it. */
TEST(local_requests_keep_their_place, LOCAL | WIRE)
{
	u32 keys[4], lap, i;

	settings.privileged = true;
	pair_create(&a, &b);
	wire_faults = (struct wire_faults) { 20, 20, 20 };
	for (i = 0; i < ARRAY_SIZE(keys); i++)
		keys[i] = key_create(&a, VHFI_MR_FAST);
	for (lap = 0; lap < 20; lap++) {
		for (i = 0; i < ARRAY_SIZE(keys); i++) {
			keys[i] = next_key(keys[i]);
			post_register(&a, keys[i], LENGTH);
			post(&a, VHFI_OP_WRITE, (struct vhfi_sge) { IOVA + lap, 9000, keys[i] },
			     span(&b.region, 9000 * i, 9000));
		}
		for (i = 0; i < ARRAY_SIZE(keys); i++)
			post_invalidate(&a, VHFI_OP_LOCAL_INV, keys[i]);
		for (i = 0; i < 3 * ARRAY_SIZE(keys); i++) {
			u32 index = a.sq.retired;
			struct vhfi_cqe cqe = await(&a, false);

			EQUAL(cqe.status, VHFI_WC_SUCCESS);
			EQUAL(cqe.index, index);
		}
		CHECK(same(&a.region, IOVA % VHFI_PAGE_SIZE + lap, &b.region, 27000, 9000));
	}
}

/* They are not executed again, but a turn still has a bound. */
TEST(going_back_over_local_requests, WIRE)
{
	u32 key, i;
	u64 turns;

	settings.depth = 2048;
	settings.cq_shift = 11;
	pair_create(&a, &b);
	key = key_create(&a, VHFI_MR_WINDOW_1);
	wire_faults.lose = 1000;
	post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
	for (i = 1; i < settings.depth; i++)
		post_bind(&a, key, NOWHERE, 0);
	settle();
	turns = counter(&a, sdma_turns);
	while (!counter(&a, loss_probes))
		CHECK(step());
	settle();
	CHECK(counter(&a, sdma_turns) - turns > 4);
	wire_faults.lose = 0;
	for (i = 0; i < settings.depth; i++)
		SENT(&a, SUCCESS);
	EQUAL(counter(&a, keys_bound), settings.depth - 1);
}

TEST(windows, LOCAL | WIRE)
{
	const u32 rights = VHFI_ACCESS_REMOTE_WRITE | VHFI_ACCESS_REMOTE_ATOMIC;
	struct vhfi_sge part, shown;

	settings.access = VHFI_ACCESS_LOCAL_WRITE | VHFI_ACCESS_BIND;
	pair_create(&a, &b);
	pair_create(&c, &d);
	part = span(&b.region, 5001, 20000);
	shown = part;
	shown.key = next_key(key_create(&b, VHFI_MR_WINDOW_1));
	post_bind(&b, shown.key, part, rights);
	SENT(&b, SUCCESS);
	check_written(shown, 5001);
	post(&c, VHFI_OP_WRITE, span(&c.region, 0, 8), shown);
	SENT(&c, SUCCESS);
	check_refused(&a, &b, VHFI_OP_READ, shown);
	check_refused(&a, &b, VHFI_OP_WRITE, (struct vhfi_sge) { shown.addr - 1, 8, shown.key });
	post(&b, VHFI_OP_SEND, shown, NOWHERE);
	check_fails(VHFI_WC_LOC_PROT_ERR);
	post_invalidate(&b, VHFI_OP_LOCAL_INV, shown.key);
	check_fails(VHFI_WC_BIND_ERR);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_MR, part.key), VHFI_CMD_IN_USE);
	post_bind(&b, shown.key, NOWHERE, 0);
	SENT(&b, SUCCESS);
	check_refused(&a, &b, VHFI_OP_WRITE, shown);

	shown = (struct vhfi_sge) { 0, part.length, key_create(&b, VHFI_MR_WINDOW_2) };
	post_bind(&b, shown.key, span(&b.region, 1, b.region.length), rights);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, shown.key, part, rights | VHFI_ACCESS_ZERO_BASED);
	SENT(&b, SUCCESS);
	check_written(shown, 5001);
	check_refused(&c, &d, VHFI_OP_WRITE, shown);
	check_refused(&a, &b, VHFI_OP_FETCH_ADD, (struct vhfi_sge) { 0, 8, shown.key });
	post_bind(&b, shown.key, part, rights);
	check_fails(VHFI_WC_BIND_ERR);
	post_invalidate(&b, VHFI_OP_LOCAL_INV, shown.key);
	SENT(&b, SUCCESS);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_MR, part.key), VHFI_CMD_OK);
	check_refused(&a, &b, VHFI_OP_WRITE, shown);
}

TEST(replace_region, LOCAL | WIRE)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_REPLACE_MR };

	pair_create(&a, &b);
	cmd.id = b.region.key;
	EQUAL(command(b.node, &cmd), VHFI_CMD_INVALID);
	check_written(span(&b.region, 0, LENGTH), 0);
	cmd.create_mr = (struct vhfi_cmd_create_mr) {
		page_list(b.region.memory, b.region.length, true), IOVA, LENGTH, PD, VHFI_ACCESS_ALL
	};
	EQUAL(command(b.node, &cmd), VHFI_CMD_OK);
	check_written((struct vhfi_sge) { IOVA, LENGTH, b.region.key }, IOVA % VHFI_PAGE_SIZE);
	check_refused(&a, &b, VHFI_OP_WRITE, span(&b.region, 0, 8));
}

TEST(window_needs_rights, LOCAL)
{
	struct region read_only, foreign;
	u32 key;

	pair_create(&a, &b);
	region_create(b.node, &read_only, VHFI_PAGE_SIZE, PD, VHFI_ACCESS_BIND);
	region_create(b.node, &foreign, VHFI_PAGE_SIZE, PD + 1, VHFI_ACCESS_BIND);
	key = key_create(&b, VHFI_MR_WINDOW_2);
	post_bind(&b, key, span(&b.region, 0, 8), VHFI_ACCESS_REMOTE_READ);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, key, span(&foreign, 0, 8), VHFI_ACCESS_REMOTE_READ);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, key, span(&read_only, 0, 8), VHFI_ACCESS_REMOTE_WRITE);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, key, span(&read_only, 0, 8), VHFI_ACCESS_REMOTE_READ);
	SENT(&b, SUCCESS);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_MR, key), VHFI_CMD_OK);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_MR, read_only.key), VHFI_CMD_OK);
}

static void *write_until_refused(void *key)
{
	this_lane = 1;
	do {
		post(&a, VHFI_OP_WRITE, span(&a.region, 0, 60000),
		     (struct vhfi_sge) { IOVA, 60000, (uintptr_t)key });
	} while (!await(&a, false).status);
	return NULL;
}

/* TSan reports any write that is not ordered before the invalidation's completion. */
TEST(invalidation_waits_for_copies, LOCAL)
{
	u32 key, lap;

	settings.privileged = true;
	pair_create(&a, &b);
	pair_create(&c, &d);
	d.region = b.region;
	key = key_create(&b, VHFI_MR_FAST);
	for (lap = 0; lap < 20; lap++) {
		u64 before = counter(&a, packets_sent);
		struct vhfi_cqe cqe;
		pthread_t writer;

		post_register(&d, key, LENGTH);
		SENT(&d, SUCCESS);
		CHECK(!pthread_create(&writer, NULL, write_until_refused, (void *)(uintptr_t)key));
		while (counter(&a, packets_sent) < before + 3)
			sched_yield();
		post_invalidate(&d, VHFI_OP_LOCAL_INV, key);
		CHECK(poll_one(&d, false, &cqe) && !cqe.status);
		memset(b.region.memory, 0, LENGTH);
		pthread_join(writer, NULL);
		EQUAL(b.region.memory[0], 0);
		CHECK(!memcmp(b.region.memory, b.region.memory + 1, LENGTH - 1));
		reconnect(&a, &b);
	}
}

TEST(bad_binds, LOCAL)
{
	u32 type_1, type_2;
	struct vhfi_sge part;

	settings.access = VHFI_ACCESS_ALL | VHFI_ACCESS_BIND;
	pair_create(&a, &b);
	part = span(&b.region, 0, 8);
	type_1 = key_create(&b, VHFI_MR_WINDOW_1);
	type_2 = key_create(&b, VHFI_MR_WINDOW_2);
	post_bind(&b, part.key, part, 0);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, type_1, part, VHFI_ACCESS_BIND);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, type_1, part, VHFI_ACCESS_ZERO_BASED);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, type_2, NOWHERE, 0);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, type_2, (struct vhfi_sge) { part.addr, 8, type_1 }, 0);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, type_2, (struct vhfi_sge) { part.addr, 8, next_key(part.key) }, 0);
	check_fails(VHFI_WC_BIND_ERR);
	post_bind(&b, type_2, (struct vhfi_sge) { part.addr, 8, 0 }, 0);
	check_fails(VHFI_WC_BIND_ERR);
	EQUAL(counter(&b, keys_bound), 0);

	post_bind(&b, type_2, part, 0);
	SENT(&b, SUCCESS);
	EQUAL(destroy(b.node, VHFI_CMD_REPLACE_MR, part.key), VHFI_CMD_IN_USE);
	EQUAL(destroy(b.node, VHFI_CMD_REPLACE_MR, type_2), VHFI_CMD_INVALID);
}

TEST(invalidation_waits_for_a_receive, LOCAL | WIRE)
{
	u32 key;

	settings.privileged = true;
	pair_create(&a, &b);
	key = key_create(&b, VHFI_MR_FAST);
	post_register(&b, key, 8);
	SENT(&b, SUCCESS);
	post_invalidate(&a, VHFI_OP_SEND_INV, key);
	CHECK(is_quiet(&a) && REPORT(b.node, key, key).valid);
	post_recv(&b, NOWHERE);
	SENT(&a, SUCCESS);
	CHECK(!REPORT(b.node, key, key).valid);
}
