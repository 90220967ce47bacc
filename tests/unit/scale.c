// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Much work must not hold up a little, and independent QPs must keep apart. */
#include "unit.h"

/* The bounds of Documentation/scale.md. */
#define TURN_BYTES	(128 << 10)
#define TURN_STEPS	256

#define LONG		(1U << 30)
#define CROWD		5000

/* A gigabyte in which the end's region comes round again and again. */
static struct vhfi_sge repeat(struct end *end)
{
	u32 count = LONG / VHFI_PAGE_SIZE;
	struct vhfi_page_list *lists;

	lists = dma_alloc((count / VHFI_PAGES_PER_LIST + 1) * sizeof(*lists));
	for (u32 i = 0; i < count; i++) {
		struct vhfi_page_list *list = &lists[i / VHFI_PAGES_PER_LIST];
		u32 offset = i * VHFI_PAGE_SIZE % end->region.length;

		list->pages[i % VHFI_PAGES_PER_LIST] = dma_address(end->region.memory + offset);
		list->next = dma_address(list + 1);
	}
	return (struct vhfi_sge) { 0, LONG, MUST(end->node, CREATE_MR, .create_mr = {
		dma_address(lists), 0, LONG, PD, VHFI_ACCESS_ALL
	}) };
}

TEST(short_message_overtakes_long, LOCAL | WIRE)
{
	struct vhfi_sge local, remote, word;
	struct end beside;

	pair_create(&a, &b);
	end_create_beside(&beside, &a, &beside);
	word = span(&beside.region, 0, 8);
	local = repeat(&a);
	remote = repeat(&b);
	CHECK(yields >= 2 * LONG / VHFI_PAGE_SIZE / VHFI_PAGES_PER_LIST);
	post(&a, VHFI_OP_WRITE, local, remote);

	for (u32 i = 0; i < 200; i++) {
		u64 before = counter(&a, bytes_sent);
		struct vhfi_cqe cqe;

		stage(&beside, VHFI_OP_WRITE, VHFI_WQE_SIGNALED, &word, 1, word);
		vhfi_sq_commit(&beside.sq);
		CHECK(!eng_doorbell(a.node->adapter, a.port.id));
		CHECK(poll_one(&beside, false, &cqe) && !cqe.status);
		CHECK(counter(&a, bytes_sent) - before <= TURN_BYTES);
		wire_deliver();
	}
	CHECK(counter(&b, bytes_received) > 2 * TURN_BYTES);
	CHECK(vhfi_cq_is_empty(&a.send_cq.reader));
}

TEST(deep_flush_goes_in_turns, LOCAL)
{
	struct vhfi_cqe cqe;
	u32 i;

	settings.depth = 8 * TURN_STEPS;
	settings.cq_shift = 12;
	pair_create(&a, &b);
	for (i = 0; i < settings.depth; i++) {
		post_recv(&a, span(&a.region, 0, 8));
		post(&a, VHFI_OP_SEND, NOWHERE, NOWHERE);
	}
	yields = 0;
	EQUAL(end_move(&a, VHFI_QPS_ERR), VHFI_CMD_OK);
	CHECK(yields >= 2 * settings.depth / TURN_STEPS);
	for (i = 0; i < 2 * settings.depth; i++)
		CHECK(poll_one(&a, i % 2, &cqe) && cqe.status == VHFI_WC_FLUSH_ERR);
}

TEST(idle_qps_get_no_turn, LOCAL)
{
	struct vhfi_command cmd = { VHFI_CMD_INSPECT_NEXT, .inspect.kind = VHFI_REPORT_qp };
	u32 qpns[CROWD], i, found = 0, steps = 0;

	pair_create(&a, &b);
	for (i = 0; i < CROWD; i++)
		qpns[i] = must(a.node, a.create);
	CHECK(yields);
	post(&a, VHFI_OP_WRITE, span(&a.region, 0, 8), span(&b.region, 0, 8));
	CHECK(!step() && !counter(&a, sdma_turns));
	SENT(&a, SUCCESS);

	/* The table stays large, and a walk crosses its empty slots in bounded steps. */
	for (i = 0; i < CROWD; i++)
		EQUAL(destroy(a.node, VHFI_CMD_DESTROY_QP, qpns[i]), VHFI_CMD_OK);
	do {
		EQUAL(command(a.node, &cmd), VHFI_CMD_OK);
		found += cmd.inspect.found;
		steps++;
	} while (cmd.inspect.position);
	CHECK(found == 2 && steps > 3);
}

TEST(lanes_keep_to_their_eager_slots, LOCAL)
{
	u32 lanes[VHFI_EAGER_SLOTS] = {};

	settings.region_size = VHFI_PAGE_SIZE;
	settings.access = VHFI_ACCESS_LOCAL_WRITE;
	pair_create(&a, &b);
	for (u32 i = 0; i < 4 * VHFI_EAGER_SLOTS; i++) {
		u32 slot;

		this_lane = below(NR_LANES);
		post_recv(&b, span(&b.region, 0, 8));
		post(&a, VHFI_OP_SEND, span(&a.region, 0, 8), NOWHERE);
		SENT(&a, SUCCESS);
		slot = await(&b, true).eager - 1;
		CHECK(slot < VHFI_EAGER_SLOTS);
		lanes[slot] |= BIT(this_lane);
		EQUAL(lanes[slot], BIT(this_lane));
	}
}

TEST(contexts_have_a_limit, LOCAL)
{
	struct vhfi_command cmd = { VHFI_CMD_CREATE_RECV_CONTEXT };
	u32 last;

	cmd.create_recv_context.eager_addr = dma_address(dma_alloc(VHFI_PAGE_SIZE));
	for (u32 i = 0; i < VHFI_MAX_CONTEXTS; i++)
		last = must(nodes, cmd);
	EQUAL(command(nodes, &cmd), VHFI_CMD_NO_RESOURCES);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_RECV_CONTEXT, last), VHFI_CMD_OK);
	must(nodes, cmd);
}
