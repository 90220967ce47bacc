// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Datagrams for a group, and over IPv6. */
#include "unit.h"

static const struct vhfi_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };

static u32 try_command(struct end *end, u16 opcode, struct vhfi_gid gid)
{
	return command(end->node, &(struct vhfi_command) { opcode, .id = end->qpn, .gid = gid });
}

static void check_heard(struct end *end)
{
	EQUAL(await(end, true).length, VHFI_GRH_SIZE + 300);
	CHECK(same(&a.region, 1000, &end->region, VHFI_GRH_SIZE, 300));
	post_recv(end, span(&end->region, 0, 500));
}

static void send_datagram(void)
{
	post(&a, VHFI_OP_SEND, span(&a.region, 1000, 300), NOWHERE);
	SENT(&a, SUCCESS);
}

TEST(multicast, LOCAL | WIRE)
{
	struct end c, d, *ends[] = { &a, &b, &c, &d };
	u32 i;

	settings.type = VHFI_QP_UD;
	pair_create(&a, &b);
	pair_create(&c, &d);
	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		post_recv(ends[i], span(&ends[i]->region, 0, 500));
		if (ends[i] != &c)
			EQUAL(try_command(ends[i], VHFI_CMD_ATTACH, group), VHFI_CMD_OK);
	}
	EQUAL(try_command(&b, VHFI_CMD_ATTACH, group), VHFI_CMD_IN_USE);
	EQUAL(try_command(&b, VHFI_CMD_ATTACH, b.node->gid), VHFI_CMD_INVALID);
	EQUAL(try_command(&c, VHFI_CMD_DETACH, group), VHFI_CMD_INVALID);
	a.attr.av.dgid = group;
	a.attr.dest_qpn = VHFI_QPN_MASK;

	send_datagram();
	check_heard(&a);
	check_heard(&b);
	check_heard(&d);
	EQUAL(try_command(&b, VHFI_CMD_DETACH, group), VHFI_CMD_OK);
	EQUAL(destroy(d.node, VHFI_CMD_DESTROY_QP, d.qpn), VHFI_CMD_OK);
	send_datagram();
	check_heard(&a);
	for (i = 0; i < ARRAY_SIZE(ends); i++)
		CHECK(is_quiet(ends[i]));
}

TEST(multicast_limit, LOCAL)
{
	struct vhfi_gid gid = group;
	u32 i;

	settings.type = VHFI_QP_UD;
	end_create(&a, nodes);
	for (i = 0; i <= VHFI_MAX_ATTACHMENTS; i++) {
		gid.raw[14] = i >> 8;
		gid.raw[15] = i;
		EQUAL(try_command(&a, VHFI_CMD_ATTACH, gid),
		      i < VHFI_MAX_ATTACHMENTS ? VHFI_CMD_OK : VHFI_CMD_NO_RESOURCES);
	}
	EQUAL(try_command(&a, VHFI_CMD_DETACH, group), VHFI_CMD_OK);
	EQUAL(try_command(&a, VHFI_CMD_ATTACH, gid), VHFI_CMD_OK);
}

TEST(multicast_group_limit, LOCAL)
{
	struct vhfi_gid other = group;

	end_create(&b, nodes);
	EQUAL(try_command(&b, VHFI_CMD_ATTACH, group), VHFI_CMD_INVALID);
	settings.type = VHFI_QP_UD;
	end_create(&a, nodes);
	failing_allocation = 1;
	EQUAL(try_command(&a, VHFI_CMD_ATTACH, group), VHFI_CMD_NO_RESOURCES);
	for (u32 i = 0; i <= VHFI_MAX_GROUP_SIZE; i++) {
		a.qpn = must(nodes, a.create);
		EQUAL(try_command(&a, VHFI_CMD_ATTACH, group),
		      i < VHFI_MAX_GROUP_SIZE ? VHFI_CMD_OK : VHFI_CMD_NO_RESOURCES);
	}
	other.raw[15]++;
	EQUAL(try_command(&a, VHFI_CMD_ATTACH, other), VHFI_CMD_OK);
}

/* On IPv6, a datagram's receive starts with the whole header. */
TEST(ipv6_datagram, LOCAL | WIRE)
{
	static const u8 start[] = { 0x6a, 0xb1, 0x23, 0x45 };

	for (u8 i = 0; i < ARRAY_SIZE(nodes); i++) {
		nodes[i].gid = (struct vhfi_gid) { .raw = { 0xfd, [15] = 1 + i } };
		MUST(&nodes[i], DELETE_GID);
		MUST(&nodes[i], ADD_GID, .gid = nodes[i].gid);
	}
	settings.type = VHFI_QP_UD;
	settings.attr.av = (struct vhfi_av) { .traffic_class = 0xab, .flow_label = 0x12345 };
	pair_create(&a, &b);
	post_recv(&b, span(&b.region, 0, 500));
	send_datagram();
	check_heard(&b);
	CHECK(!memcmp(b.region.memory, start, sizeof(start)));
	/* The default hop limit. */
	EQUAL(b.region.memory[7], 64);
	CHECK(!memcmp(b.region.memory + 8, &a.node->gid, sizeof(struct vhfi_gid)));
	CHECK(!memcmp(b.region.memory + 24, &b.node->gid, sizeof(struct vhfi_gid)));
}
