// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two adapters of one engine, as on a card, and their addresses. */
#include "unit.h"

#define LENGTH	(200 << 10)

static void set_up(void)
{
	node_join_fabric(&nodes[0]);
	node_join_fabric(&nodes[1]);
	end_create(&a, &nodes[0]);
	end_create(&b, &nodes[1]);
	end_connect(&a, &b);
	end_connect(&b, &a);
}

static void post_all(struct end *from, u32 opcode, struct end *to)
{
	post(from, opcode, span(&from->region, 1, LENGTH), span(&to->region, 2, LENGTH));
}

static u32 try_gid(struct node *node, u16 opcode, u32 index, struct vhfi_gid gid)
{
	return command(node, &(struct vhfi_command) { opcode, .id = index, .gid = gid });
}

TEST(fabric_copies_once, LOCAL)
{
	set_up();
	EQUAL(REPORT(a.node, qp, a.qpn).path, VHFI_PATH_FABRIC);
	EQUAL(REPORT(b.node, adapter, 0).sdma_engines, 1);
	EQUAL(REPORT(b.node, context, b.port.id).sdma, 0);
	post_all(&a, VHFI_OP_SEND, &b);
	CHECK(is_quiet(&a));
	/* The receiver's credit ends the wait, with no timer. */
	post_recv(&b, span(&b.region, 2, LENGTH));
	CHECK(!is_quiet(&a));
	SENT(&a, SUCCESS);
	RECEIVED(&b, SUCCESS);
	CHECK(same(&a.region, 1, &b.region, 2, LENGTH));
	post_all(&b, VHFI_OP_READ, &a);
	SENT(&b, SUCCESS);
	CHECK(same(&b.region, 1, &a.region, 2, LENGTH));
	EQUAL(eng_fabric_counter(a.node->adapter, VHFI_COUNTER_bytes_received), 0);
	EQUAL(counter(&b, bytes_received), counter(&a, bytes_sent));
}

TEST(fabric_refuses_fail_connections, LOCAL)
{
	set_up();
	EQUAL(command(a.node, &(struct vhfi_command) { VHFI_CMD_FAIL_CONNECTIONS }),
	      VHFI_CMD_INVALID);
}

TEST(fabric_doorbell_serves_every_context, LOCAL)
{
	struct end c;

	set_up();
	end_create(&c, a.node);
	end_connect(&c, &c);
	for (u32 i = 0; i < 40; i++) {
		stage(&a, VHFI_OP_WRITE, VHFI_WQE_SIGNALED, NULL, 0, NOWHERE);
		stage(&c, VHFI_OP_WRITE, VHFI_WQE_SIGNALED, NULL, 0, NOWHERE);
		CHECK(vhfi_sq_commit(&a.sq) & vhfi_sq_commit(&c.sq));
		eng_fabric_doorbell(b.node->adapter);
		CHECK(is_quiet(&a) && is_quiet(&c));
		eng_fabric_doorbell(a.node->adapter);
		SENT(&a, SUCCESS);
		SENT(&c, SUCCESS);
	}
	EQUAL(counter(&a, doorbells), 80);
}

static void check_unreachable(struct end *from, struct end *to)
{
	post_all(from, VHFI_OP_WRITE, to);
	SENT(from, RETRY_EXC_ERR);
	CHECK(counter(from, drops_no_route) && !counter(to, packets_received));
}

TEST(fabric_cuts_off_both_ways, LOCAL)
{
	set_up();
	eng_fabric_cut_off(b.node->adapter);
	check_unreachable(&a, &b);
	check_unreachable(&b, &a);
}

TEST(fabric_connection_is_with_one_adapter, LOCAL)
{
	set_up();
	node_join_fabric(b.node);
	check_unreachable(&a, &b);
}

TEST(fabric_gid_has_one_owner, LOCAL)
{
	set_up();
	EQUAL(try_gid(a.node, VHFI_CMD_ADD_GID, 5, b.node->gid), VHFI_CMD_IN_USE);
	EQUAL(try_gid(b.node, VHFI_CMD_DELETE_GID, 0, b.node->gid), VHFI_CMD_OK);
	end_connect(&a, &b);
	EQUAL(REPORT(a.node, qp, a.qpn).path, VHFI_PATH_WIRE);
	EQUAL(try_gid(a.node, VHFI_CMD_ADD_GID, 5, b.node->gid), VHFI_CMD_OK);
	EQUAL(try_gid(a.node, VHFI_CMD_ADD_GID, 2, (struct vhfi_gid) { .raw = { 1 } }), 0);
	end_connect(&a, &b);
	EQUAL(REPORT(a.node, qp, a.qpn).path, VHFI_PATH_LOCAL);
}

TEST(fabric_responder_knows_its_peer, LOCAL)
{
	struct end stranger;

	set_up();
	end_create(&stranger, a.node);
	end_connect(&stranger, &b);
	post_all(&stranger, VHFI_OP_WRITE, &b);
	SENT(&stranger, RETRY_EXC_ERR);
	CHECK(counter(&b, drops_wrong_peer) && !same(&stranger.region, 1, &b.region, 2, 8));
}

TEST(fabric_multicast, LOCAL)
{
	const struct vhfi_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };

	settings.type = VHFI_QP_UD;
	set_up();
	MUST(b.node, ATTACH, .id = b.qpn, .gid = group);
	a.attr.av.dgid = group;
	a.attr.dest_qpn = VHFI_QPN_MASK;
	for (u32 i = 0; i < 2; i++) {
		post_recv(&b, span(&b.region, 0, 500));
		post(&a, VHFI_OP_SEND, span(&a.region, i, 300), NOWHERE);
		SENT(&a, SUCCESS);
		eng_fabric_cut_off(a.node->adapter);
	}
	RECEIVED(&b, SUCCESS);
	CHECK(is_quiet(&b) && same(&a.region, 0, &b.region, VHFI_GRH_SIZE, 300));
}
