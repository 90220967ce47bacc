// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reports, and the ring of trace records. */
#include "unit.h"

static void post_send(void)
{
	post(&a, VHFI_OP_SEND, span(&a.region, 0, 8), NOWHERE);
}

TEST(reports_follow_a_qp, LOCAL | WIRE)
{
	struct vhfi_qp_report qp;
	u32 psn;

	pair_create(&a, &b);
	psn = REPORT(a.node, qp, a.qpn).next_psn;
	post_send();
	post_send();
	post_send();
	settle();
	qp = REPORT(a.node, qp, a.qpn);
	EQUAL(qp.path, on_wire ? VHFI_PATH_WIRE : VHFI_PATH_LOCAL);
	EQUAL(!!qp.window, on_wire);
	EQUAL(qp.peer_qpn, b.qpn);
	EQUAL(qp.sq_started + qp.sq_waiting, 3);
	EQUAL(qp.unacked_psn, psn);
	EQUAL(qp.timer, VHFI_TIMER_RNR);
	CHECK(qp.timer_us);

	for (u32 i = 0; i < 5; i++)
		post_recv(&b, span(&b.region, 0, 8));
	for (u32 i = 0; i < 3; i++)
		SENT(&a, SUCCESS);
	qp = REPORT(a.node, qp, a.qpn);
	EQUAL(qp.sq_started + qp.sq_waiting + qp.in_flight, 0);
	EQUAL(qp.timer, VHFI_TIMER_NONE);
	EQUAL(qp.next_psn, (psn + 3) % BIT(24));
	EQUAL(REPORT(b.node, qp, b.qpn).expected_psn, qp.next_psn);
	EQUAL(REPORT(b.node, qp, b.qpn).rq_posted, 2);
	EQUAL(REPORT(b.node, cq, b.recv_cq.id).unread, 3);
}

TEST(credits_are_blocks_not_taken, LOCAL)
{
	pair_create(&a, &b);
	for (u32 i = 0; i < 3; i++) {
		stage(&a, VHFI_OP_WRITE, 0, NULL, 0, NOWHERE);
		vhfi_sq_commit(&a.sq);
	}
	EQUAL(REPORT(a.node, context, a.port.id).credits, VHFI_PIO_BLOCKS - 3);
	EQUAL(REPORT(a.node, qp, a.qpn).sq_waiting, 3);
	doorbell(&a);
	EQUAL(REPORT(a.node, context, a.port.id).credits, VHFI_PIO_BLOCKS);
}

TEST(reports_name_each_type, LOCAL | WIRE)
{
	for (settings.type = 0; settings.type < VHFI_NR_QP_TYPES; settings.type++) {
		bool connected = settings.type < VHFI_QP_UD;
		struct vhfi_qp_report qp;

		end_create(&a, &nodes[on_wire]);
		EQUAL(end_move(&a, VHFI_QPS_ERR), VHFI_CMD_OK);
		EQUAL(REPORT(a.node, qp, a.qpn).path, VHFI_PATH_NONE);
		end_connect(&a, &(struct end) { .node = nodes, .qpn = 77 });
		qp = REPORT(a.node, qp, a.qpn);
		EQUAL(qp.type, settings.type);
		EQUAL(qp.peer_qpn, connected ? 77 : 0);
		EQUAL(!!qp.window, on_wire && settings.type == VHFI_QP_RC);
	}
}

TEST(reports_name_each_key, LOCAL)
{
	static const u16 flags[] = {
		[VHFI_KEY_ON_DEMAND] = VHFI_MR_ON_DEMAND, [VHFI_KEY_DMA] = VHFI_MR_DMA,
		[VHFI_KEY_FAST] = VHFI_MR_FAST, [VHFI_KEY_WINDOW] = VHFI_MR_WINDOW_1,
	};

	for (u32 kind = 0; kind < ARRAY_SIZE(flags); kind++) {
		u32 key = MUST(nodes, CREATE_MR, .create_mr = {
			page_list(dma_alloc(VHFI_PAGE_SIZE), 1, false), 0, VHFI_PAGE_SIZE, PD, 0,
			flags[kind]
		});
		struct vhfi_key_report report = REPORT(nodes, key, key);

		EQUAL(report.kind, kind);
		EQUAL(report.valid, kind < VHFI_KEY_FAST);
		EQUAL(report.key, report.valid ? key : key & ~0xff);
	}
}

static u32 add_key(void)
{
	return MUST(nodes, CREATE_MR, .create_mr = { .pd = PD, .flags = VHFI_MR_DMA });
}

TEST(walk_survives_growth, LOCAL)
{
	struct vhfi_command cmd = { VHFI_CMD_INSPECT_NEXT, .inspect.kind = VHFI_REPORT_key };
	u32 keys[30], seen[ARRAY_SIZE(keys)] = {}, added = 0, i;

	for (i = 0; i < ARRAY_SIZE(keys); i++)
		keys[i] = add_key();
	do {
		EQUAL(command(nodes, &cmd), VHFI_CMD_OK);
		for (i = 0; i < ARRAY_SIZE(keys); i++)
			seen[i] += cmd.inspect.found && cmd.inspect.report.key.key == keys[i];
		for (i = 0; i < 20 && added < 1000; i++, added++)
			add_key();
	} while (cmd.inspect.position);
	CHECK(REPORT(nodes, adapter, 0).keys > 8 * ARRAY_SIZE(keys));
	for (i = 0; i < ARRAY_SIZE(keys); i++)
		EQUAL(seen[i], 1);
}

static u32 try_step(u16 kind, u32 position)
{
	return command(nodes, &(struct vhfi_command) {
		VHFI_CMD_INSPECT_NEXT, .inspect = { .kind = kind, .position = position }
	});
}

TEST(bad_walks, LOCAL)
{
	EQUAL(try_step(VHFI_NR_REPORTS, 0), VHFI_CMD_INVALID);
	EQUAL(try_step(VHFI_REPORT_sdma, NR_SDMA), VHFI_CMD_INVALID);
	for (u16 kind = 0; kind < VHFI_NR_REPORTS; kind++) {
		EQUAL(try_step(kind, 0), VHFI_CMD_OK);
		EQUAL(try_step(kind, ~0U), VHFI_CMD_INVALID);
	}
}

/* The ring is left for the adapter to free. */
TEST(full_trace_ring_loses_records, LOCAL)
{
	static const u8 points[] = {
		VHFI_TRACE_REQUEST, VHFI_TRACE_SEND, VHFI_TRACE_RECEIVE, VHFI_TRACE_COMPLETE,
		VHFI_TRACE_SEND, VHFI_TRACE_RECEIVE, VHFI_TRACE_COMPLETE,
	};
	struct vhfi_trace_record *ring = dma_alloc(VHFI_PAGE_SIZE);
	struct vhfi_command start = {
		VHFI_CMD_START_TRACE,
		.trace_ring = { page_list((u8 *)ring, VHFI_PAGE_SIZE, false), 3,
				VHFI_TRACE_SLOT_SHIFT },
	};
	u32 i;

	pair_create(&a, &b);
	must(nodes, start);
	EQUAL(command(nodes, &start), VHFI_CMD_IN_USE);
	for (i = 0; i < 2; i++) {
		post_recv(&b, span(&b.region, 0, 8));
		post_send();
		SENT(&a, SUCCESS);
	}
	for (i = 0; i < 8; i++)
		EQUAL(ring[i].point, points[i % ARRAY_SIZE(points)]);
	EQUAL(ring[0].qpn, a.qpn);
	EQUAL(ring[6].index, ring[0].index);
	EQUAL(ring[8].point, VHFI_TRACE_FREE);
	EQUAL(REPORT(nodes, adapter, 0).trace_records_lost, 6);
}
