// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Operations that succeed, and the waits and events around them. */
#include "unit.h"

#define A(offset, length)	span(&a.region, offset, length)
#define B(offset, length)	span(&b.region, offset, length)

static void transfer(u32 opcode, u32 length)
{
	bool has_imm = opcode == VHFI_OP_SEND_IMM || opcode == VHFI_OP_WRITE_IMM;
	bool receives = has_imm || opcode == VHFI_OP_SEND;
	u32 from = below(1000), to = below(1000);
	u8 after_a = *at(&a.region, from + length), after_b = *at(&b.region, to + length);
	struct vhfi_cqe cqe;

	if (receives)
		post_recv(&b, B(to, length));
	post(&a, opcode, A(from, length), length ? B(to, length) : NOWHERE);
	SENT(&a, SUCCESS);
	if (receives) {
		cqe = await(&b, true);
		EQUAL(cqe.status, VHFI_WC_SUCCESS);
		EQUAL(cqe.opcode, VHFI_WC_RECV + (opcode == VHFI_OP_WRITE_IMM));
		EQUAL(cqe.length, length);
		EQUAL(cqe.flags, has_imm ? VHFI_CQE_IMM : 0);
		EQUAL(cqe.imm, has_imm ? IMM : 0);
	}
	CHECK(same(&a.region, from, &b.region, to, length));
	EQUAL(*at(&a.region, from + length), after_a);
	EQUAL(*at(&b.region, to + length), after_b);
	CHECK(is_quiet(&a) && is_quiet(&b));
}

TEST(transfers, LOCAL | WIRE)
{
	static const u32 lengths[] = { 0, 1, 8, 1023, 1024, 1025, 65535, 65536, 65537, 200000 };
	u32 opcode, i;

	pair_create(&a, &b);
	for (opcode = 0; opcode <= VHFI_OP_READ; opcode++) {
		for (i = 0; i < ARRAY_SIZE(lengths); i++)
			transfer(opcode, lengths[i]);
	}
	EQUAL(counter(&a, timeouts) + counter(&a, sequence_retries), 0);
}

TEST(huge_transfers, LOCAL)
{
	settings.region_size = 17 << 20;
	pair_create(&a, &b);
	transfer(VHFI_OP_SEND, 16 << 20);
	transfer(VHFI_OP_READ, 16 << 20);
}

TEST(connected_to_itself, LOCAL)
{
	end_create(&a, nodes);
	end_connect(&a, &a);
	post(&a, VHFI_OP_SEND, A(0, 100000), NOWHERE);
	post_recv(&a, A(100001, 100000));
	SENT(&a, SUCCESS);
	RECEIVED(&a, SUCCESS);
	CHECK(same(&a.region, 0, &a.region, 100001, 100000));
	/* Overlapping. */
	post(&a, VHFI_OP_WRITE, A(0, 999), A(3, 999));
	SENT(&a, SUCCESS);
	CHECK(same(&a.region, 3, &a.region, 100001, 999));
	post(&a, VHFI_OP_WRITE, A(0, 8), NOWHERE);
	SENT(&a, REM_ACCESS_ERR);
}

TEST(rnr_until_a_receive, LOCAL | WIRE)
{
	u64 posted_at;

	pair_create(&a, &b);
	post(&a, VHFI_OP_WRITE_IMM, A(0, 70000), B(0, 70000));
	while (counter(&a, rnr_naks) < 20)
		CHECK(step());
	CHECK(is_quiet(&a));
	posted_at = host_now();
	post_recv_list(&b, NULL, 0);
	SENT(&a, SUCCESS);
	RECEIVED(&b, SUCCESS);
	CHECK(host_now() - posted_at < MSEC);
}

TEST(rnr_exhausted, LOCAL | WIRE)
{
	settings.attr.rnr_retry = 3;
	pair_create(&a, &b);
	post(&a, VHFI_OP_SEND, A(0, 8), NOWHERE);
	SENT(&a, RNR_EXC_ERR);
	EQUAL(counter(&a, rnr_naks), 4);
	EQUAL(end_state(&b), VHFI_QPS_RTS);
}

TEST(fence, LOCAL | WIRE)
{
	struct vhfi_sge buffer;

	pair_create(&a, &b);
	buffer = A(0, 100000);
	stage(&a, VHFI_OP_READ, 0, &buffer, 1, B(0, 100000));
	stage(&a, VHFI_OP_WRITE, VHFI_WQE_FENCE | VHFI_WQE_SIGNALED, &buffer, 1, B(100000, 100000));
	commit(&a);
	SENT(&a, SUCCESS);
	CHECK(same(&b.region, 0, &b.region, 100000, 100000));
	CHECK(is_quiet(&a));
}

TEST(pio_overflow, LOCAL | WIRE)
{
	u32 i;

	settings.depth = 2 * VHFI_PIO_BLOCKS;
	settings.cq_shift = 9;
	pair_create(&a, &b);
	for (i = 0; i < settings.depth; i++) {
		struct vhfi_sge byte = A(i, 1);

		stage(&a, VHFI_OP_WRITE, VHFI_WQE_SIGNALED, &byte, 1, B(i, 1));
		CHECK(vhfi_sq_commit(&a.sq));
	}
	CHECK(!vhfi_wq_reserve(&a.sq, 0));
	eng_doorbell_defer(a.node->adapter, a.port.id);
	for (i = 0; i < settings.depth; i++)
		SENT(&a, SUCCESS);
	CHECK(same(&a.region, 0, &b.region, 0, settings.depth));
	EQUAL(counter(&a, pio_overflows), 1);
	EQUAL(a.port.status->blocks_freed, VHFI_PIO_BLOCKS);
}

TEST(polling_starts_and_stops, LOCAL)
{
	u32 round, i;

	cpu_spare = true;
	pair_create(&a, &b);
	for (round = 0; round < 2; round++) {
		for (i = 0; i < 200; i++) {
			post(&a, VHFI_OP_WRITE, A(0, 8), B(0, 8));
			step();
			SENT(&a, SUCCESS);
		}
		EQUAL(a.port.status->need_wakeup, 0);
		post(&a, VHFI_OP_WRITE, A(0, 8), B(0, 8));
		for (i = 0; round && i < NR_SDMA; i++)
			eng_sdma_stop_polling(a.node->engine, i);
		if (!round)
			settle();
		EQUAL(a.port.status->need_wakeup, 1);
		SENT(&a, SUCCESS);
	}
	settle();
	CHECK(eng_sdma_is_idle(a.node->engine, 0) && !step());
}

TEST(polling_stops_soon, LOCAL)
{
	static struct end ends[40];
	struct end *end, *last = ends + ARRAY_SIZE(ends);
	u64 turns;
	u32 i;

	cpu_spare = true;
	settings.region_size = VHFI_PAGE_SIZE;
	for (end = ends; end < last; end++) {
		end_create(end, nodes);
		end_connect(end, end);
		for (i = 0; i < 32; i++) {
			post(end, VHFI_OP_WRITE, NOWHERE, NOWHERE);
			SENT(end, SUCCESS);
		}
	}
	for (end = ends; end < last; end++)
		step();
	for (end = ends; end < last; end++) {
		EQUAL(end->port.status->need_wakeup, 0);
		post(end, VHFI_OP_WRITE, NOWHERE, NOWHERE);
	}
	turns = counter(ends, sdma_turns);
	for (i = 0; i < NR_SDMA; i++)
		eng_sdma_stop_polling(nodes->engine, i);
	CHECK(counter(ends, sdma_turns) - turns < ARRAY_SIZE(ends) / 2);
	for (end = ends; end < last; end++)
		EQUAL(end->port.status->need_wakeup, 1);
	for (end = ends; end < last; end++)
		SENT(end, SUCCESS);
}

TEST(eager, LOCAL | WIRE)
{
	const u32 share = VHFI_EAGER_SLOTS / NR_LANES, count = share + 10, size = VHFI_EAGER_SIZE;
	struct region exposed;
	u32 i;

	settings.depth = count;
	settings.region_size = 4 * VHFI_PAGE_SIZE;
	settings.access = VHFI_ACCESS_LOCAL_WRITE;
	pair_create(&a, &b);
	for (i = 0; i < count; i++) {
		post_recv(&b, B(i * size, size));
		post(&a, VHFI_OP_SEND, A(i * size, size), NOWHERE);
		SENT(&a, SUCCESS);
	}
	for (i = 0; i < count; i++)
		EQUAL(!!await(&b, true).eager, i < share);
	CHECK(same(&a.region, 0, &b.region, 0, count * size));

	/* Too long, in several pieces, or where a peer could look. */
	region_create(b.node, &exposed, VHFI_PAGE_SIZE, PD, VHFI_ACCESS_ALL);
	post_recv(&b, B(0, 200));
	post_recv_list(&b, (struct vhfi_sge[]) { B(0, 4), B(8, 4) }, 2);
	post_recv(&b, span(&exposed, 0, 8));
	for (i = 0; i < 3; i++) {
		post(&a, VHFI_OP_SEND, A(0, i ? 8 : size + 1), NOWHERE);
		RECEIVED(&b, SUCCESS);
	}
	EQUAL(counter(&b, eager_receives), share);
}

static u32 events_of_send(u32 flags)
{
	post_recv_list(&b, NULL, 0);
	stage(&a, VHFI_OP_SEND, flags, NULL, 0, NOWHERE);
	commit(&a);
	RECEIVED(&b, SUCCESS);
	return take_events(b.node, b.handle, NULL);
}

TEST(events, LOCAL | WIRE)
{
	pair_create(&a, &b);
	EQUAL(end_move(&b, VHFI_QPS_RESET) | end_move(&b, VHFI_QPS_INIT) |
	      end_move(&b, VHFI_QPS_RTR), VHFI_CMD_OK);
	EQUAL(events_of_send(0), BIT(VHFI_EVENT_COMM_EST));
	vhfi_cq_arm(&b.recv_cq.reader, false);
	EQUAL(events_of_send(0), BIT(VHFI_EVENT_COMPLETION));
	EQUAL(events_of_send(VHFI_WQE_SOLICITED), 0);
	vhfi_cq_arm(&b.recv_cq.reader, true);
	EQUAL(events_of_send(0), 0);
	EQUAL(events_of_send(VHFI_WQE_SOLICITED), BIT(VHFI_EVENT_COMPLETION));
}

TEST(event_backlog, LOCAL)
{
	u32 i, count = 0;

	pair_create(&a, &b);
	for (i = 0; i < 2 * VHFI_EQ_ENTRIES; i++) {
		vhfi_cq_arm(&a.send_cq.reader, false);
		post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
		SENT(&a, SUCCESS);
	}
	CHECK(a.node->eq->backlog);
	/* One that waits goes with its object. */
	post(&a, VHFI_OP_WRITE, A(0, 8), NOWHERE);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_QP, b.qpn), VHFI_CMD_OK);
	EQUAL(take_events(a.node, 0, &count), BIT(VHFI_EVENT_COMPLETION));
	EQUAL(count, VHFI_EQ_ENTRIES + 1);
	CHECK(!a.node->eq->backlog);
}

TEST(datagrams, LOCAL | WIRE)
{
	struct vhfi_cqe cqe;
	u32 i, sum = 0;

	settings.type = VHFI_QP_UD;
	pair_create(&a, &b);
	post_recv(&b, B(0, VHFI_GRH_SIZE + 4096));
	post(&a, VHFI_OP_SEND_IMM, A(1, 4096), NOWHERE);
	SENT(&a, SUCCESS);
	cqe = await(&b, true);
	EQUAL(cqe.length, VHFI_GRH_SIZE + 4096);
	EQUAL(cqe.flags, VHFI_CQE_GRH | VHFI_CQE_IMM | VHFI_CQE_IPV4);
	EQUAL(cqe.src_qpn, a.qpn);
	CHECK(same(&a.region, 1, &b.region, VHFI_GRH_SIZE, 4096));
	CHECK(!memcmp(at(&b.region, 32), a.node->gid.raw + 12, 4));
	for (i = 20; i < VHFI_GRH_SIZE; i += 2)
		sum += *at(&b.region, i) << 8 | *at(&b.region, i + 1);
	EQUAL(sum % 0xffff, 0);

	post(&a, VHFI_OP_SEND, A(0, 8), NOWHERE);
	SENT(&a, SUCCESS);
	CHECK(is_quiet(&b));
	EQUAL(counter(&b, drops_no_receive), 1);
	post_recv(&b, B(0, VHFI_GRH_SIZE + 8));
	a.attr.qkey++;
	post(&a, VHFI_OP_SEND, A(0, 8), NOWHERE);
	a.attr.qkey--;
	SENT(&a, SUCCESS);
	CHECK(is_quiet(&b));
	EQUAL(counter(&b, drops_wrong_qkey), 1);

	/* An error stops the send queue alone, and it can be started again. */
	post(&a, VHFI_OP_SEND, A(0, 4097), NOWHERE);
	post(&a, VHFI_OP_SEND, A(0, 8), NOWHERE);
	SENT(&a, LOC_LEN_ERR);
	SENT(&a, FLUSH_ERR);
	EQUAL(end_state(&a), VHFI_QPS_SQE);
	EQUAL(end_move(&a, VHFI_QPS_RTS), VHFI_CMD_OK);
	post(&a, VHFI_OP_SEND, A(0, 9), NOWHERE);
	SENT(&a, SUCCESS);
	RECEIVED(&b, LOC_LEN_ERR);
	EQUAL(end_state(&b), VHFI_QPS_RTS);
}

TEST(gsi_and_dma_keys, LOCAL)
{
	struct vhfi_command mr = { VHFI_CMD_CREATE_MR };
	struct vhfi_sge sge;

	mr.create_mr = (struct vhfi_cmd_create_mr) { .pd = PD, .flags = VHFI_MR_DMA };
	EQUAL(command(nodes, &mr), VHFI_CMD_OK);
	settings.type = VHFI_QP_GSI;
	end_create(&a, nodes);
	EQUAL(a.qpn, VHFI_GSI_QPN);
	EQUAL(command(nodes, &a.create), VHFI_CMD_IN_USE);
	settings.type = VHFI_QP_UD;
	end_create(&b, nodes);
	end_connect(&a, &b);
	end_connect(&b, &a);

	sge = (struct vhfi_sge) { dma_address(a.region.memory), 256, mr.id };
	post_recv(&b, B(0, 512));
	post(&a, VHFI_OP_SEND, sge, NOWHERE);
	RECEIVED(&b, SUCCESS);
	CHECK(same(&a.region, 0, &b.region, VHFI_GRH_SIZE, 256));
	post(&b, VHFI_OP_SEND, sge, NOWHERE);
	SENT(&b, LOC_PROT_ERR);
}

TEST(retry_counts_change_while_drained, LOCAL)
{
	u64 naks;

	settings.attr.rnr_retry = 0;
	pair_create(&a, &b);
	EQUAL(end_move(&a, VHFI_QPS_SQD), VHFI_CMD_OK);
	a.attr.rnr_retry = 3;
	EQUAL(end_move(&a, VHFI_QPS_RTS), VHFI_CMD_OK);
	naks = counter(&a, rnr_naks);
	post(&a, VHFI_OP_SEND, A(0, 8), NOWHERE);
	SENT(&a, RNR_EXC_ERR);
	EQUAL(counter(&a, rnr_naks) - naks, 4);
}
