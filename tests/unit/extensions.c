// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Atomic write, flush, draining, and what a CQ can do beyond completing. */
#include "unit.h"

static u8 try_operands(u32 opcode, struct vhfi_sge remote, u64 first, u64 second)
{
	vhfi_wqe_set_atomic(stage(&a, opcode, VHFI_WQE_SIGNALED, NULL, 0, NOWHERE), remote.addr,
			    remote.key, first, second);
	commit(&a);
	return await(&a, false).status;
}

static void check_status(u8 got, u8 wanted)
{
	EQUAL(got, wanted);
	settle();
	end_connect(&a, &b);
	end_connect(&b, &a);
}

TEST(atomic_write, LOCAL | WIRE)
{
	u64 value;

	pair_create(&a, &b);
	wire_faults = (struct wire_faults) { 50, 50, 50 };
	for (value = 1ULL << 40; value < (1ULL << 40) + 100; value++) {
		EQUAL(try_operands(VHFI_OP_ATOMIC_WRITE, span(&b.region, 16, 8), value, 0), 0);
		EQUAL(*(u64 *)at(&b.region, 16), value);
	}
	wire_faults = (struct wire_faults) {};
	check_status(try_operands(VHFI_OP_ATOMIC_WRITE, span(&b.region, 4, 8), 0, 0),
		     VHFI_WC_REM_INV_REQ_ERR);
	check_status(try_operands(VHFI_OP_ATOMIC_WRITE, span(&b.region, b.region.length, 8), 0, 0),
		     VHFI_WC_REM_ACCESS_ERR);
}

TEST(flush_request, LOCAL | WIRE)
{
	const u32 whole = VHFI_FLUSH_VISIBLE | VHFI_FLUSH_WHOLE_REGION;
	struct region region;
	struct vhfi_sge start;

	pair_create(&a, &b);
	region_create(b.node, &region, VHFI_PAGE_SIZE, PD, VHFI_ACCESS_FLUSH);
	start = span(&region, 0, 0);
	EQUAL(try_operands(VHFI_OP_FLUSH, start, VHFI_PAGE_SIZE, VHFI_FLUSH_VISIBLE), 0);
	EQUAL(try_operands(VHFI_OP_FLUSH, start, 0, whole), 0);
	check_status(try_operands(VHFI_OP_FLUSH, start, VHFI_PAGE_SIZE + 1, VHFI_FLUSH_VISIBLE),
		     VHFI_WC_REM_ACCESS_ERR);
	/* Persistence. */
	check_status(try_operands(VHFI_OP_FLUSH, start, 8, BIT(1)), VHFI_WC_REM_ACCESS_ERR);
	check_status(try_operands(VHFI_OP_FLUSH, span(&b.region, 0, 0), 0, whole),
		     VHFI_WC_REM_ACCESS_ERR);
}

TEST(sq_drain, LOCAL | WIRE)
{
	pair_create(&a, &b);
	post(&a, VHFI_OP_WRITE, span(&a.region, 0, 200000), span(&b.region, 0, 200000));
	a.attr.draining = true;
	EQUAL(end_move(&a, VHFI_QPS_SQD), VHFI_CMD_OK);
	post(&a, VHFI_OP_READ, span(&a.region, 0, 8), span(&b.region, 8, 8));
	SENT(&a, SUCCESS);
	CHECK(is_quiet(&a));
	EQUAL(take_events(a.node, a.handle, NULL), BIT(VHFI_EVENT_SQ_DRAINED));
	EQUAL(end_state(&a), VHFI_QPS_SQD);

	post(&b, VHFI_OP_WRITE, span(&b.region, 0, 8), span(&a.region, 64, 8));
	SENT(&b, SUCCESS);
	EQUAL(end_move(&a, VHFI_QPS_RTS), VHFI_CMD_OK);
	SENT(&a, SUCCESS);
	CHECK(same(&a.region, 0, &b.region, 8, 8));
}

static void complete_sends(u32 count)
{
	while (count--)
		post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
}

TEST(cq_resize, LOCAL)
{
	struct vhfi_cq_reader *cq = &a.send_cq.reader, larger = { .depth_shift = 4 };
	size_t size = vhfi_cq_ring_size(larger.depth_shift);
	u32 i;

	settings.cq_shift = 2;
	pair_create(&a, &b);
	complete_sends(3);
	SENT(&a, SUCCESS);
	complete_sends(2);
	vhfi_cq_arm(cq, false);
	larger.ring = dma_alloc(size);
	vhfi_cq_prepare_move(cq, &larger);
	MUST(a.node, RESIZE_CQ, .id = a.send_cq.id,
	     .resize_cq = { page_list((u8 *)larger.ring, size, false), larger.depth_shift });
	complete_sends(5);
	vhfi_cq_move(cq, &larger);
	complete_sends(7);
	EQUAL(take_events(a.node, a.handle, NULL), BIT(VHFI_EVENT_COMPLETION));
	for (i = 0; i < 16; i++)
		SENT(&a, SUCCESS);
	CHECK(is_quiet(&a) && a.sq.retired == a.sq.posted);
}

TEST(cq_moderation, LOCAL)
{
	pair_create(&a, &b);
	MUST(a.node, MODERATE_CQ, .id = a.send_cq.id, .moderate_cq = { 4, 500 });
	vhfi_cq_arm(&a.send_cq.reader, false);
	complete_sends(3);
	EQUAL(take_events(a.node, a.handle, NULL), 0);
	complete_sends(1);
	EQUAL(take_events(a.node, a.handle, NULL), BIT(VHFI_EVENT_COMPLETION));

	vhfi_cq_arm(&a.send_cq.reader, false);
	complete_sends(1);
	pass_time(MSEC / 4);
	EQUAL(take_events(a.node, a.handle, NULL), 0);
	pass_time(MSEC / 4);
	EQUAL(take_events(a.node, a.handle, NULL), BIT(VHFI_EVENT_COMPLETION));
	/* The CQ goes with its timer running. */
	vhfi_cq_arm(&a.send_cq.reader, false);
	complete_sends(1);
}

/* They follow the driver's clock, which on a card is not the adapter's. */
TEST(cq_timestamps, LOCAL)
{
	const u64 driver_now = 777 * MSEC;
	size_t size = vhfi_cq_size(2, true);
	struct vhfi_cq_reader reader = { dma_alloc(size), 2 };
	u64 start = host_now();

	end_create(&a, nodes);
	a.create.create_qp.send_cq = MUST(nodes, CREATE_CQ, .create_cq = {
		page_list((u8 *)reader.ring, size, false), 2, .now = driver_now, .timestamps = true
	});
	EQUAL(command(nodes, &a.create), VHFI_CMD_OK);
	a.qpn = a.create.id;
	end_connect(&a, &a);
	vhfi_wq_start(&a.sq, &a.port, a.qpn, a.create.create_qp.first_index);
	for (u32 i = 0; i < 10; i++) {
		struct vhfi_cqe cqe;

		pass_time(below(MSEC));
		post(&a, VHFI_OP_WRITE, NOWHERE, NOWHERE);
		CHECK(vhfi_cq_next(&reader, &cqe));
		EQUAL(*vhfi_cq_timestamp(&reader, i), driver_now + host_now() - start);
	}
}
