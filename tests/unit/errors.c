// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Work and commands that fail. */
#include "unit.h"

#define SIZE	VHFI_PAGE_SIZE

/* The request fails between a good one and one that is flushed, and changes no byte. */
static void expect_failure(u32 opcode, struct vhfi_sge local, struct vhfi_sge remote, u8 status,
			   u32 peer_events)
{
	u8 before[2][SIZE];

	memcpy(before[0], a.region.memory, SIZE);
	memcpy(before[1], b.region.memory, SIZE);
	stage(&a, VHFI_OP_READ, VHFI_WQE_SIGNALED, NULL, 0, NOWHERE);
	stage(&a, opcode, 0, &local, 1, remote);
	stage(&a, VHFI_OP_WRITE, 0, NULL, 0, NOWHERE);
	commit(&a);
	SENT(&a, SUCCESS);
	EQUAL(await(&a, false).status, status);
	SENT(&a, FLUSH_ERR);
	CHECK(is_quiet(&a));
	EQUAL(end_state(&a), VHFI_QPS_ERR);
	EQUAL(take_events(b.node, b.handle, NULL), peer_events);
	CHECK(!memcmp(before[0], a.region.memory, SIZE));
	CHECK(!memcmp(before[1], b.region.memory, SIZE));
	end_connect(&a, &b);
	end_connect(&b, &a);
}

#define NR_BAD_SGES	6

static void make_bad_sges(struct end *end, struct vhfi_sge *sges)
{
	struct region foreign, closed;

	region_create(end->node, &foreign, SIZE, PD + 1, VHFI_ACCESS_ALL);
	region_create(end->node, &closed, SIZE, PD, 0);
	sges[0] = span(&end->region, 0, 8);
	sges[0].key ^= BIT(31);
	sges[1] = span(&end->region, SIZE, 8);
	sges[2] = span(&end->region, 0, 8);
	sges[2].addr -= 8;
	sges[3] = (struct vhfi_sge) { -8ULL, 8, end->region.key };
	sges[4] = span(&foreign, 0, 8);
	sges[5] = span(&closed, 0, 8);
}

TEST(bad_keys, LOCAL | WIRE)
{
	static const u8 opcodes[] = {
		VHFI_OP_WRITE, VHFI_OP_READ, VHFI_OP_CMP_SWAP, VHFI_OP_FETCH_ADD
	};
	struct vhfi_sge bad_local[NR_BAD_SGES], bad_remote[NR_BAD_SGES], local, remote;
	u32 i, j;

	settings.region_size = SIZE;
	pair_create(&a, &b);
	make_bad_sges(&a, bad_local);
	make_bad_sges(&b, bad_remote);
	local = span(&a.region, 0, 8);
	remote = span(&b.region, 0, 8);
	for (i = 0; i < NR_BAD_SGES; i++) {
		for (j = 0; j < ARRAY_SIZE(opcodes); j++) {
			expect_failure(opcodes[j], local, bad_remote[i], VHFI_WC_REM_ACCESS_ERR,
				       BIT(VHFI_EVENT_QP_ACCESS_ERR));
			/* Reading local memory needs no right. */
			if (opcodes[j] != VHFI_OP_WRITE || i != NR_BAD_SGES - 1)
				expect_failure(opcodes[j], bad_local[i], remote,
					       VHFI_WC_LOC_PROT_ERR, 0);
		}
		post_recv(&b, bad_remote[i]);
		expect_failure(VHFI_OP_SEND, local, NOWHERE, VHFI_WC_REM_OP_ERR, 0);
		EQUAL(vhfi_cq_slot(&b.recv_cq.reader, i)->status, VHFI_WC_LOC_PROT_ERR);
	}
	expect_failure(VHFI_OP_WRITE, span(&a.region, 0, SIZE), span(&b.region, 1, SIZE),
		       VHFI_WC_REM_ACCESS_ERR, BIT(VHFI_EVENT_QP_ACCESS_ERR));
}

TEST(bad_requests, LOCAL | WIRE)
{
	struct vhfi_sge local, remote;

	settings.region_size = SIZE;
	pair_create(&a, &b);
	local = span(&a.region, 0, 8);
	remote = span(&b.region, 0, 8);
	expect_failure(VHFI_OP_FETCH_ADD, local, span(&b.region, 4, 8), VHFI_WC_REM_INV_REQ_ERR,
		       BIT(VHFI_EVENT_QP_REQ_ERR));
	expect_failure(VHFI_OP_FETCH_ADD, span(&a.region, 0, 4), remote, VHFI_WC_LOC_LEN_ERR, 0);
	expect_failure(VHFI_OP_WRITE, span(&a.region, 0, ~0U), remote, VHFI_WC_LOC_LEN_ERR, 0);
	post_recv(&b, span(&b.region, 0, 7));
	expect_failure(VHFI_OP_SEND, local, NOWHERE, VHFI_WC_REM_INV_REQ_ERR, 0);
	EQUAL(vhfi_cq_slot(&b.recv_cq.reader, 0)->status, VHFI_WC_LOC_LEN_ERR);
	b.attr.access = VHFI_ACCESS_REMOTE_READ;
	EQUAL(end_move(&b, VHFI_QPS_RTS), VHFI_CMD_OK);
	expect_failure(VHFI_OP_WRITE, local, remote, VHFI_WC_REM_INV_REQ_ERR,
		       BIT(VHFI_EVENT_QP_REQ_ERR));
}

TEST(vanished_peer, LOCAL | WIRE)
{
	pair_create(&a, &b);
	post(&a, VHFI_OP_SEND, NOWHERE, NOWHERE);
	CHECK(is_quiet(&a));
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_QP, b.qpn), VHFI_CMD_OK);
	SENT(&a, RETRY_EXC_ERR);
	EQUAL(counter(&a, timeouts), settings.attr.retry_count + 1);
}

TEST(deregistered_in_mid_message, LOCAL | WIRE)
{
	u32 i;

	for (i = 0; i < 4; i++) {
		struct end *loser = i % 2 ? &a : &b;

		settings.region_size = 1 << 20;
		pair_create(&a, &b);
		post(&a, i / 2 ? VHFI_OP_READ : VHFI_OP_WRITE, span(&a.region, 0, 1 << 20),
		     span(&b.region, 0, 1 << 20));
		EQUAL(destroy(loser->node, VHFI_CMD_DESTROY_MR, loser->region.key), VHFI_CMD_OK);
		free(loser->region.memory);
		EQUAL(await(&a, false).status,
		      loser == &a ? VHFI_WC_LOC_PROT_ERR : VHFI_WC_REM_ACCESS_ERR);
		settle();
	}
}

TEST(fail_connections, LOCAL)
{
	u32 type;

	for (type = VHFI_QP_RC; type <= VHFI_QP_UD; type++) {
		settings.type = type;
		settings.privileged = true;
		end_create(&a, &nodes[0]);
		settings.privileged = false;
		end_create(&b, &nodes[0]);
		end_connect(&a, &b);
		end_connect(&b, &a);
		post_recv(&a, NOWHERE);
		post_recv(&b, NOWHERE);
		MUST(a.node, FAIL_CONNECTIONS);
		if (type != VHFI_QP_UD) {
			CHECK(!vhfi_cq_is_empty(&a.recv_cq.reader));
			RECEIVED(&a, FLUSH_ERR);
			EQUAL(take_events(a.node, a.handle, NULL), 0);
		}
		CHECK(is_quiet(&a) && is_quiet(&b));
	}
}

TEST(flush_and_reset, LOCAL | WIRE)
{
	u32 i;

	pair_create(&a, &b);
	for (i = 0; i < 6; i++) {
		if (i == 3)
			EQUAL(end_move(&a, VHFI_QPS_ERR), VHFI_CMD_OK);
		post_recv(&a, NOWHERE);
		post(&a, VHFI_OP_SEND, NOWHERE, NOWHERE);
		settle();
	}
	for (i = 0; i < 6; i++) {
		SENT(&a, FLUSH_ERR);
		RECEIVED(&a, FLUSH_ERR);
	}

	/* A reset drops work silently, even if its PIO block is still unread. */
	end_connect(&a, &b);
	post_recv(&a, NOWHERE);
	stage(&a, VHFI_OP_WRITE, VHFI_WQE_SIGNALED, NULL, 0, NOWHERE);
	vhfi_sq_commit(&a.sq);
	end_connect(&a, &b);
	end_connect(&b, &a);
	doorbell(&a);
	post(&b, VHFI_OP_SEND, NOWHERE, NOWHERE);
	CHECK(is_quiet(&a) && is_quiet(&b));
	post_recv(&a, NOWHERE);
	RECEIVED(&a, SUCCESS);
}

TEST(cq_overrun, LOCAL | WIRE)
{
	u32 i;

	settings.cq_shift = 2;
	pair_create(&a, &b);
	for (i = 0; i < 5; i++)
		post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
	settle();
	EQUAL(take_events(a.node, a.handle, NULL),
	      BIT(VHFI_EVENT_CQ_ERR) | BIT(VHFI_EVENT_QP_FATAL));
	EQUAL(end_state(&a), VHFI_QPS_ERR);
	for (i = 0; i < 4; i++)
		SENT(&a, SUCCESS);
	CHECK(is_quiet(&a));
}

#define REFUSED(good, field, value) ({				\
	struct vhfi_command spoilt = (good);			\
								\
	spoilt.field = (value);					\
	EQUAL(command(nodes, &spoilt), VHFI_CMD_INVALID);	\
})

static struct vhfi_command mr_command(void)
{
	return (struct vhfi_command) {
		VHFI_CMD_CREATE_MR,
		.create_mr = { page_list(a.region.memory, SIZE, false), 0, SIZE, PD,
			       VHFI_ACCESS_ALL },
	};
}

TEST(bad_commands, LOCAL)
{
	struct vhfi_command cmd = {};
	u32 opcode;

	pair_create(&a, &b);
	/* Each lacks an argument, or repeats what was done already. */
	for (opcode = 0; opcode <= VHFI_NR_COMMANDS; opcode++) {
		if (opcode != VHFI_CMD_DELETE_GID && opcode != VHFI_CMD_QUERY_COUNTERS &&
		    opcode != VHFI_CMD_INSPECT_NEXT && opcode != VHFI_CMD_FAIL_CONNECTIONS)
			REFUSED(cmd, opcode, opcode);
	}
	cmd.id = VHFI_MAX_GIDS;
	REFUSED(cmd, opcode, VHFI_CMD_ADD_GID);
	REFUSED(cmd, opcode, VHFI_CMD_DELETE_GID);

	cmd = mr_command();
	REFUSED(cmd, create_mr.length, 0);
	REFUSED(cmd, create_mr.length, SIZE + 1);
	REFUSED(cmd, create_mr.length, VHFI_MAX_MR_SIZE + 1);
	REFUSED(cmd, create_mr.iova, -8ULL);
	REFUSED(cmd, create_mr.access, BIT(7));
	REFUSED(cmd, create_mr.flags, VHFI_MR_DMA);
	REFUSED(cmd, create_mr.page_list, cmd.create_mr.page_list + 8);
	REFUSED(cmd, create_mr.flags, VHFI_MR_WINDOW_1);
	REFUSED(cmd, create_mr.flags, VHFI_MR_FAST);
	cmd.create_mr.access = 0;
	cmd.create_mr.flags = VHFI_MR_FAST;
	REFUSED(cmd, create_mr.length, VHFI_PAGE_SIZE - 1);
	REFUSED(cmd, create_mr.length, VHFI_PAGES_PER_LIST * VHFI_PAGE_SIZE + 1);
	REFUSED(cmd, create_mr.flags, VHFI_MR_FAST | VHFI_MR_PLAIN);
	cmd.create_mr.flags = VHFI_MR_ON_DEMAND;
	REFUSED(cmd, create_mr.page_list, 0);
	REFUSED(cmd, create_mr.page_list, cmd.create_mr.page_list + 4);

	cmd = (struct vhfi_command) { VHFI_CMD_CREATE_CQ };
	REFUSED(cmd, create_cq.depth_shift, VHFI_MAX_CQ_SHIFT + 1);
	cmd = (struct vhfi_command) { VHFI_CMD_RESIZE_CQ, .id = a.send_cq.id };
	REFUSED(cmd, resize_cq.depth_shift, VHFI_MAX_CQ_SHIFT + 1);
	/* It has no page list. */
	REFUSED(cmd, resize_cq.depth_shift, settings.cq_shift + 1);
	REFUSED(a.create, create_qp.send_cq, 0);
	REFUSED(a.create, create_qp.srq, 1);
	REFUSED(a.create, create_qp.type, VHFI_NR_QP_TYPES);
	REFUSED(a.create, create_qp.recv_cq, 0);
	REFUSED(a.create, create_qp.recv_context, 1);
	REFUSED(a.create, create_qp.sq.slot_shift, 5);
	REFUSED(a.create, create_qp.sq.slot_shift, VHFI_MAX_SLOT_SHIFT + 1);
	REFUSED(a.create, create_qp.rq.depth_shift, VHFI_MAX_WQ_SHIFT + 1);

	cmd = (struct vhfi_command) { VHFI_CMD_MODIFY_QP, .id = a.qpn, .qp_attr = a.attr };
	REFUSED(cmd, qp_attr.state, VHFI_QPS_RTR);
	REFUSED(cmd, qp_attr.state, VHFI_QPS_SQE);
	REFUSED(cmd, qp_attr.state, 200);
	REFUSED(cmd, qp_attr.timeout, 32);
	REFUSED(cmd, qp_attr.min_rnr_timer, 32);
	REFUSED(cmd, qp_attr.retry_count, 8);
	REFUSED(cmd, qp_attr.rnr_retry, 8);
	REFUSED(cmd, qp_attr.max_dest_rd_atomic, VHFI_MAX_RD_ATOMIC + 1);
	REFUSED(cmd, qp_attr.max_rd_atomic, VHFI_MAX_RD_ATOMIC + 1);
	EQUAL(end_move(&a, VHFI_QPS_RESET) | end_move(&a, VHFI_QPS_INIT), VHFI_CMD_OK);
	cmd.qp_attr.state = VHFI_QPS_RTR;
	REFUSED(cmd, qp_attr.mtu_shift, VHFI_MAX_MTU_SHIFT + 1);
	REFUSED(cmd, qp_attr.av.sgid_index, 9);

	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_CQ, a.send_cq.id), VHFI_CMD_IN_USE);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_SEND_CONTEXT, a.port.id), VHFI_CMD_IN_USE);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_QP, a.qpn), VHFI_CMD_OK);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_QP, a.qpn), VHFI_CMD_INVALID);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_CQ, a.send_cq.id), VHFI_CMD_OK);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_SEND_CONTEXT, a.port.id), VHFI_CMD_OK);
}

/* Often enough that the table grows twice. */
static void fail_each_allocation(struct vhfi_command cmd)
{
	u32 objects, nth;

	for (objects = 0; objects < 70; objects++) {
		long before = live_allocations;

		for (nth = 1; failing_allocation = nth, command(nodes, &cmd); nth++) {
			EQUAL(cmd.status, VHFI_CMD_NO_RESOURCES);
			EQUAL(live_allocations, before);
		}
		CHECK(nth > 1 && failing_allocation);
	}
	failing_allocation = 0;
}

TEST(failing_allocations, LOCAL)
{
	struct vhfi_command cmd;
	struct node node;
	u32 nth = 0;

	do {
		failing_allocation = ++nth;
	} while (!node_create(&node));
	failing_allocation = 0;
	EQUAL(destroy(&node, VHFI_CMD_QUERY_COUNTERS, 0), VHFI_CMD_INVALID);
	node_destroy(&node);

	pair_create(&a, &b);
	fail_each_allocation(a.create);
	fail_each_allocation(mr_command());
	cmd = (struct vhfi_command) { VHFI_CMD_CREATE_CQ };
	cmd.create_cq.page_list = page_list(dma_alloc(SIZE), SIZE, false);
	fail_each_allocation(cmd);
	cmd.opcode = VHFI_CMD_CREATE_RECV_CONTEXT;
	cmd.create_recv_context.eager_addr = dma_address(a.eager);
	fail_each_allocation(cmd);
	cmd.opcode = VHFI_CMD_CREATE_SEND_CONTEXT;
	cmd.create_send_context.pio_addr = dma_address(a.port.pio);
	cmd.create_send_context.status_addr = dma_address(a.port.status);
	fail_each_allocation(cmd);
	cmd = (struct vhfi_command) { VHFI_CMD_CREATE_SRQ };
	cmd.create_srq.ring = a.create.create_qp.rq;
	cmd.create_srq.send_context = a.port.id;
	fail_each_allocation(cmd);
	a.create.create_qp.srq = must(nodes, cmd);
	fail_each_allocation(a.create);
	cmd = mr_command();
	cmd.create_mr.access = 0;
	cmd.create_mr.flags = VHFI_MR_ON_DEMAND;
	fail_each_allocation(cmd);
	cmd.create_mr.flags = VHFI_MR_FAST;
	fail_each_allocation(cmd);
	post(&a, VHFI_OP_READ, span(&a.region, 0, 8), span(&b.region, 0, 8));
	SENT(&a, SUCCESS);
}
