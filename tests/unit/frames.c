// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What is particular to the wire: bad frames, long READs, ACKs, windows, and UC. */
#include <engine/bytes.h>
#include <engine/roce.h>
#include "unit.h"

#define MTU		1024
#define FUZZ_ROUNDS	4000

static u32 frames_seen;

/* Damage that a checksum does not find: a peer's own. */
static void reseal(struct eng_frame *frame, u8 *data)
{
	__le32 icrc;

	frame->merged = true;
	if (frame->length < 16)
		return;
	icrc = eng_icrc(frame, data);
	memcpy(data + frame->length - sizeof(icrc), &icrc, sizeof(icrc));
}

static void mutate(struct eng_frame *frame, u8 *data)
{
	u32 changes = below(3);

	while (changes--) {
		switch (below(4)) {
		case 0:
			data[0] = below(2) ? below(32) : below(256);
			break;
		case 1:
			frame->length = (below(2) ? below(64) : below(ENG_MAX_FRAME)) & ~3U;
			break;
		case 2:
			data[below(48)] ^= 1 << below(8);
			break;
		case 3:
			data[below(48)] = below(2) ? 0xff : below(256);
			break;
		}
	}
	reseal(frame, data);
}

TEST(fuzzed_frames, WIRE)
{
	u32 round;

	settings.attr.rnr_retry = 2;
	pair_create(&a, &b);
	wire_tamper = mutate;
	for (round = 0; round < FUZZ_ROUNDS; round++) {
		u32 opcode = below(VHFI_OP_FETCH_ADD + 1);
		u32 length = vhfi_op_is_atomic(opcode) ? 8 : below(4 * MTU);
		struct vhfi_cqe cqe;

		post_recv(&b, span(&b.region, 0, 4 * MTU));
		post(&a, opcode, span(&a.region, 0, length), span(&b.region, 0, length));
		await(&a, false);
		EQUAL(end_move(&a, VHFI_QPS_ERR) | end_move(&b, VHFI_QPS_ERR), VHFI_CMD_OK);
		settle();
		while (poll_one(&b, true, &cqe))
			;
		end_connect(&a, &b);
		end_connect(&b, &a);
	}
	CHECK(counter(&b, drops_malformed) && counter(&b, drops_wrong_pkey));
	CHECK(counter(&b, drops_no_qp) && !counter(&b, drops_bad_icrc));
}

static void forge_source(struct eng_frame *frame, u8 *data)
{
	if (frames_seen++)
		return;
	frame->header[frame->header_size == ENG_IPV4_HEADER + ENG_UDP_HEADER ? 12 : 8] ^= 1;
	reseal(frame, data);
}

TEST(frame_from_a_stranger, WIRE)
{
	pair_create(&a, &b);
	wire_tamper = forge_source;
	post(&a, VHFI_OP_WRITE, span(&a.region, 0, 8), span(&b.region, 0, 8));
	settle();
	EQUAL(counter(&b, drops_wrong_peer), 1);
	CHECK(!same(&a.region, 0, &b.region, 0, 8));
	SENT(&a, SUCCESS);
}

/* Other adapters ask for a whole message at once, where vhfi asks for a burst. */
static void lengthen_read(struct eng_frame *frame, u8 *data)
{
	if (data[0] == 0x0c) {
		eng_put32(data + 24, b.region.length);
		reseal(frame, data);
	} else {
		/* First, middle and last. */
		EQUAL(data[0], !frames_seen ? 0x0d : frames_seen < b.region.length / MTU - 1 ?
			       0x0e : 0x0f);
		frames_seen++;
	}
}

TEST(long_read_request, WIRE)
{
	settings.region_size = 2 << 20;
	pair_create(&a, &b);
	wire_tamper = lengthen_read;
	post(&a, VHFI_OP_READ, span(&a.region, 0, MTU), span(&b.region, 0, MTU));
	settle();
	EQUAL(frames_seen, b.region.length / MTU);
	CHECK(counter(&b, sdma_turns));
}

TEST(acks_are_coalesced, WIRE)
{
	struct vhfi_sge local;
	u32 i;

	pair_create(&a, &b);
	local = span(&a.region, 0, 8);
	for (i = 0; i < 60; i++)
		stage(&a, VHFI_OP_WRITE, i == 59 ? VHFI_WQE_SIGNALED : 0, &local, 1,
		      span(&b.region, 0, 8));
	commit(&a);
	SENT(&a, SUCCESS);
	CHECK(counter(&b, packets_sent) < 45);
}

/* Until the first timeout the dead peer is only probed, and with little. */
TEST(dead_peer_within_its_time, WIRE)
{
	u64 start = host_now(), allowed = 8 * (4096ULL << 14);

	pair_create(&a, &b);
	wire_faults.lose = 1000;
	post(&a, VHFI_OP_WRITE, span(&a.region, 0, 200 * MTU), span(&b.region, 0, 200 * MTU));
	SENT(&a, RETRY_EXC_ERR);
	CHECK(host_now() - start >= allowed && host_now() - start < allowed + MSEC);
	CHECK(counter(&a, loss_probes) && counter(&a, packets_sent) < 200);
}

static void spoil_second(struct eng_frame *frame, u8 *data)
{
	data[20] ^= ++frames_seen == 2;
}

TEST(uc_drops_whole_messages, LOCAL | WIRE)
{
	struct vhfi_sge denied;

	settings.type = VHFI_QP_UC;
	pair_create(&a, &b);
	denied = span(&b.region, 0, 8);
	denied.key ^= 1;
	post(&a, VHFI_OP_SEND, span(&a.region, 0, 8), NOWHERE);
	post(&a, VHFI_OP_WRITE, span(&a.region, 0, 8), denied);
	settle();
	EQUAL(counter(&b, drops_no_receive), 1);
	EQUAL(counter(&b, drops_refused), 1);

	post_recv(&b, span(&b.region, 0, 100 * MTU));
	wire_tamper = spoil_second;
	post(&a, on_wire ? VHFI_OP_SEND : VHFI_OP_WRITE, span(&a.region, 0, 3 * MTU),
	     span(&b.region, 0, 3 * MTU));
	post(&a, VHFI_OP_SEND_IMM, span(&a.region, 5, 99 * MTU + 1), NOWHERE);
	EQUAL(await(&b, true).length, 99 * MTU + 1);
	CHECK(same(&a.region, 5, &b.region, 0, 99 * MTU + 1));
	for (int i = 0; i < 4; i++)
		SENT(&a, SUCCESS);
	EQUAL(counter(&b, packets_sent), on_wire ? 0 : counter(&a, packets_sent));
	EQUAL(end_state(&b), VHFI_QPS_RTS);
}

static void send_small(struct end *from, struct end *to)
{
	post_recv(to, span(&to->region, 0, 8));
	post(from, VHFI_OP_SEND, span(&from->region, 0, 8), NOWHERE);
	pass_time(MSEC / 100);
	settle();
	RECEIVED(to, SUCCESS);
}

/* Play ping-pong until a keeps the ACK of b's message. Returns how many rounds that took. */
static u32 get_into_step(void)
{
	struct vhfi_cqe cqe;
	u32 rounds = 0;

	do {
		CHECK(++rounds < 2000);
		send_small(&a, &b);
		send_small(&b, &a);
		SENT(&a, SUCCESS);
	} while (poll_one(&b, false, &cqe));
	return rounds;
}

TEST(ack_leaves_with_the_reply, WIRE)
{
	struct end *from = &a, *to = &b;
	bool waiting = true;
	struct vhfi_cqe cqe;
	u32 i, waits = 0;

	pair_create(&a, &b);
	CHECK(get_into_step() > 64);
	for (i = 0; i < 1000; i++) {
		send_small(from, to);
		EQUAL(poll_one(to, false, &cqe), waiting);
		waiting = !poll_one(from, false, &cqe);
		waits += waiting;
		from = to;
		to = from == &a ? &b : &a;
	}
	/* None waits after a message that the wire has parted from its ACK. */
	CHECK(waits > 700);
	EQUAL(counter(&a, loss_probes) + counter(&b, loss_probes), 0);
	EQUAL(counter(&a, sdma_turns) + counter(&b, sdma_turns), 0);
}

static void leave_without_reply(void)
{
	u64 start;

	pair_create(&a, &b);
	get_into_step();
	start = host_now();
	SENT(&b, SUCCESS);
	CHECK(host_now() - start < MSEC);
	EQUAL(counter(&b, loss_probes), 0);
}

TEST(ack_leaves_with_no_reply, WIRE)
{
	leave_without_reply();
	CHECK(get_into_step() >= 128);
}

/* A timer that fires early then leaves it to a worker to set it again. */
TEST(ack_leaves_though_locks_are_busy, WIRE)
{
	locks_are_busy = true;
	leave_without_reply();
}

TEST(ack_leaves_a_destroyed_qp, WIRE)
{
	pair_create(&a, &b);
	get_into_step();
	EQUAL(destroy(a.node, VHFI_CMD_DESTROY_QP, a.qpn), VHFI_CMD_OK);
	SENT(&b, SUCCESS);
}

TEST(deregistered_while_answering, WIRE)
{
	settings.region_size = 2 << 20;
	pair_create(&a, &b);
	wire_tamper = lengthen_read;
	post(&a, VHFI_OP_READ, span(&a.region, 0, MTU), span(&b.region, 0, MTU));
	CHECK(wire_deliver() && frames_seen < b.region.length / MTU);
	wire_tamper = NULL;
	EQUAL(destroy(b.node, VHFI_CMD_DESTROY_MR, b.region.key), VHFI_CMD_OK);
	settle();
	EQUAL(counter(&b, bytes_sent), frames_seen * MTU);
	EQUAL(take_events(b.node, b.handle, NULL), BIT(VHFI_EVENT_QP_ACCESS_ERR));
	EQUAL(end_state(&b), VHFI_QPS_ERR);
}

TEST(datagram_obeys_the_port_mtu, LOCAL | WIRE)
{
	settings.type = VHFI_QP_UD;
	pair_create(&a, &b);
	MUST(a.node, SET_PORT, .set_port.mtu_shift = 10);
	post(&a, VHFI_OP_SEND, span(&a.region, 0, MTU), NOWHERE);
	post(&a, VHFI_OP_SEND, span(&a.region, 0, MTU + 1), NOWHERE);
	SENT(&a, SUCCESS);
	SENT(&a, LOC_LEN_ERR);
	EQUAL(counter(&a, bytes_sent), MTU);
}

TEST(padding_is_cut_off, LOCAL)
{
	struct eng_frame frame = { .length = 40, .fast = true };
	u8 data[64] = {};
	__le32 trailer = eng_icrc(&frame, data);

	memcpy(data + 36, &trailer, sizeof(trailer));
	memcpy(data + 60, &trailer, sizeof(trailer));
	EQUAL(eng_frame_unpadded_length(data, 40), 40);
	EQUAL(eng_frame_unpadded_length(data, 64), 40);
	/* No trailer, one that claims too much, and no room for one. */
	EQUAL(eng_frame_unpadded_length(data, 52), 52);
	EQUAL(eng_frame_unpadded_length(data + 32, 32), 32);
	EQUAL(eng_frame_unpadded_length(NULL, 3), 3);
	EQUAL(eng_frame_unpadded_length(NULL, ENG_MAX_FRAME + 1), ENG_MAX_FRAME + 1);
}
