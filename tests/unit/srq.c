// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "unit.h"

#define DEPTH	8
#define LARGE	(200 << 10)
#define HANDLE	1000

static struct vhfi_shared_wq srq;
/* Lends the SRQ its send context and its memory. */
static struct end owner;
static struct end c, d;
static u32 srq_id;

/* A sends to B and C to D; B and D share the SRQ. */
static void set_up(void)
{
	struct node *node = &nodes[on_wire];

	settings.region_size = 512 << 10;
	end_create(&owner, node);
	EQUAL(vhfi_rq_shape(&srq.wq, DEPTH, 2), 0);
	srq_id = MUST(node, CREATE_SRQ, .create_srq = {
		ring_create(&srq.wq), HANDLE, PD, owner.port.id
	});
	vhfi_srq_start(&srq, &owner.port);
	end_create(&a, &nodes[0]);
	end_create(&c, &nodes[0]);
	settings.srq = srq_id;
	end_create(&b, node);
	end_create(&d, node);
	end_connect(&a, &b);
	end_connect(&b, &a);
	end_connect(&c, &d);
	end_connect(&d, &c);
}

/* The id is the offset. */
static int try_post(u32 offset, u32 length)
{
	struct vhfi_sge sge = span(&owner.region, offset, length);
	bool ring = false;
	int err = vhfi_srq_post(&srq, offset, &sge, 1, &ring);

	if (ring)
		doorbell(&owner);
	return err;
}

static u64 take(struct end *end, u8 status)
{
	struct vhfi_cqe cqe;

	while (!vhfi_cq_next(&end->recv_cq.reader, &cqe))
		CHECK(step());
	EQUAL(cqe.status, status);
	return vhfi_srq_retire(&srq, cqe.index);
}

static void check_room(u32 room)
{
	while (room--)
		EQUAL(try_post(0, 8), 0);
	EQUAL(try_post(0, 8), -ENOMEM);
}

/* A short message overtakes a long one, lap after lap. */
TEST(srq_out_of_order, LOCAL | WIRE)
{
	u32 lap;

	set_up();
	for (lap = 0; lap < 3 * DEPTH; lap++) {
		u32 long_at, short_at;

		EQUAL(try_post(0, LARGE), 0);
		EQUAL(try_post(LARGE, LARGE), 0);
		post(&a, VHFI_OP_SEND, span(&a.region, lap, LARGE), NOWHERE);
		post(&c, VHFI_OP_SEND_IMM, span(&c.region, lap, 500), NOWHERE);
		short_at = take(&d, VHFI_WC_SUCCESS);
		long_at = take(&b, VHFI_WC_SUCCESS);
		EQUAL(short_at + long_at, LARGE);
		CHECK(same(&a.region, lap, &owner.region, long_at, LARGE));
		CHECK(same(&c.region, lap, &owner.region, short_at, 500));
		SENT(&a, SUCCESS);
		SENT(&c, SUCCESS);
	}
	EQUAL(counter(&b, shared_receives), 2 * lap);
	check_room(DEPTH);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_SRQ, srq_id), VHFI_CMD_IN_USE);
}

TEST(srq_wakes_starved_senders, LOCAL)
{
	set_up();
	post(&a, VHFI_OP_SEND, span(&a.region, 0, 500), NOWHERE);
	post(&c, VHFI_OP_WRITE_IMM, span(&c.region, 0, 500), span(&d.region, 0, 500));
	CHECK(is_quiet(&a) && is_quiet(&c));
	EQUAL(try_post(0, 500), 0);
	EQUAL(is_quiet(&a) + is_quiet(&c), 1);
	EQUAL(try_post(500, 500), 0);
	EQUAL(is_quiet(&a) + is_quiet(&c), 0);
	EQUAL(take(&b, VHFI_WC_SUCCESS) + take(&d, VHFI_WC_SUCCESS), 500);

	post(&a, VHFI_OP_SEND, span(&a.region, 0, 500), NOWHERE);
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_QP, b.qpn), VHFI_CMD_OK);
	check_room(DEPTH);
	settle();
}

TEST(srq_limit, LOCAL | WIRE)
{
	struct vhfi_command query = { .opcode = VHFI_CMD_QUERY_SRQ };
	u32 left;

	set_up();
	check_room(DEPTH);
	MUST(b.node, ARM_SRQ, .id = srq_id, .srq_limit = 3);
	query.id = srq_id;
	for (left = DEPTH; left--;) {
		post(&a, VHFI_OP_SEND, NOWHERE, NOWHERE);
		take(&b, VHFI_WC_SUCCESS);
		EQUAL(take_events(b.node, HANDLE, NULL), left == 2 ? BIT(VHFI_EVENT_SRQ_LIMIT) : 0);
		EQUAL(command(b.node, &query), VHFI_CMD_OK);
		EQUAL(query.srq_limit, left > 2 ? 3 : 0);
	}
	query = (struct vhfi_command) { VHFI_CMD_ARM_SRQ, .id = srq_id, .srq_limit = DEPTH + 1 };
	EQUAL(command(b.node, &query), VHFI_CMD_INVALID);
}

/* A QP that fails or goes in the middle of a message gives back that receive, and no other. */
TEST(srq_last_wqe, LOCAL)
{
	set_up();
	EQUAL(try_post(8, LARGE), 0);
	EQUAL(try_post(16, LARGE), 0);
	check_room(DEPTH - 2);
	post(&a, VHFI_OP_SEND, span(&a.region, 0, LARGE), NOWHERE);
	post(&c, VHFI_OP_SEND, span(&c.region, 0, LARGE), NOWHERE);

	EQUAL(end_move(&b, VHFI_QPS_ERR), VHFI_CMD_OK);
	EQUAL(take(&b, VHFI_WC_FLUSH_ERR), 8);
	EQUAL(take_events(b.node, b.handle, NULL), BIT(VHFI_EVENT_LAST_WQE));
	EQUAL(end_move(&b, VHFI_QPS_ERR), VHFI_CMD_OK);
	EQUAL(take_events(b.node, b.handle, NULL), 0);

	EQUAL(destroy(d.node, VHFI_CMD_DESTROY_QP, d.qpn), VHFI_CMD_OK);
	vhfi_cq_purge(&d.recv_cq.reader, (uintptr_t)&d, &srq, NULL);
	CHECK(is_quiet(&b) && is_quiet(&d));
	check_room(2);
}

TEST(srq_report, LOCAL)
{
	struct vhfi_srq_report report;

	set_up();
	for (u32 i = 0; i < 3; i++)
		EQUAL(try_post(0, 8), 0);
	MUST(nodes, ARM_SRQ, .id = srq_id, .srq_limit = 2);
	report = REPORT(nodes, srq, srq_id);
	CHECK(report.depth == DEPTH && report.posted == 3 && report.limit == 2 && report.qps == 2);
	EQUAL(REPORT(nodes, qp, b.qpn).srq, srq_id);
}
