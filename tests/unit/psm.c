// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PSM contexts, whose every shared word a process or a guest may set to anything. */
#include <engine/psm_wire.h>
#include "unit.h"

#define LID		9
#define JKEY		0x1234
#define NR_EAGER	2
#define RING_WORDS	(VHFI_PSM_PIO_BLOCKS * 8)
#define REGION_SIZE	(64 << 10)

struct context {
	struct vhfi_psm_memory *memory;
	u64 *pio;
	u32 id;
	u32 words_written;
};

static struct context sender, receiver;

static struct vhfi_command create_command(struct context *context, u16 number)
{
	size_t size = vhfi_psm_memory_size(NR_EAGER);

	context->memory = dma_alloc(size);
	context->pio = dma_alloc(RING_WORDS * sizeof(u64));
	return (struct vhfi_command) {
		.opcode = VHFI_CMD_CREATE_PSM_CONTEXT,
		.create_psm_context = {
			.pio_addr = dma_address(context->pio),
			.page_list = page_list((u8 *)context->memory, size, false),
			.pd = PD, .jkey = JKEY, .number = number, .nr_eager = NR_EAGER,
		},
	};
}

static void open_both(void)
{
	MUST(nodes, SET_LID, .id = LID);
	sender.id = must(nodes, create_command(&sender, 0));
	receiver.id = must(nodes, create_command(&receiver, 1));
}

static struct vhfi_psm_header header_for(u32 length)
{
	return (struct vhfi_psm_header) {
		.dlid = cpu_to_be16(LID), .slid = cpu_to_be16(LID),
		.words = cpu_to_be16((60 + length + 3) / 4), .opcode = 0xc2, .context = 1,
		.pkey = cpu_to_be16(VHFI_PSM_PKEY), .jkey = cpu_to_le16(JKEY),
	};
}

static void ring(void)
{
	while (eng_doorbell(nodes->adapter, sender.id))
		;
}

static u32 packets_received(void)
{
	return receiver.memory->registers.header_tail / VHFI_PSM_ENTRY_WORDS;
}

/* Whichever word comes last, padding included, the packet waits for it. */
TEST(psm_pio_in_any_order, LOCAL)
{
	u32 round;

	open_both();
	for (round = 0; round < 300; round++) {
		u32 length = 4 * below(100), count = 8 + (length + 63) / 64 * 8;
		u32 last = below(count);
		struct vhfi_psm_header header = header_for(length);
		u64 words[64] = { (64 + length) / 4 }, flags;
		u32 i;

		memcpy(words + 1, &header, sizeof(header));
		for (i = 8; i < count; i++)
			words[i] = host_random();
		for (i = 1; i <= count; i++) {
			u32 word = (last + i) % count;

			EQUAL(packets_received(), round);
			sender.pio[(sender.words_written + word) % RING_WORDS] = words[word];
			ring();
		}
		sender.words_written += count;
		EQUAL(packets_received(), round + 1);
		EQUAL(sender.memory->status.credits, sender.words_written / 8 % 2048);
		flags = receiver.memory->entries[round].flags;
		receiver.memory->registers.eager_head = flags >> VHFI_RHF_BUFFER_SHIFT & 1;
		CHECK(!memcmp(receiver.memory->eager[flags >> VHFI_RHF_BUFFER_SHIFT & 1] +
			      (flags >> VHFI_RHF_OFFSET_SHIFT & 0xfff) * 64, words + 8, length));
	}
}

static void post_request(const struct vhfi_psm_request *request, const u32 *tids)
{
	u32 *posted = &sender.memory->control.slots_posted;

	sender.memory->slots[*posted % VHFI_PSM_SLOTS].request = *request;
	sender.memory->completions[0][0].word = vhfi_psm_queued(*posted);
	if (tids)
		memcpy(&sender.memory->slots[(*posted + 1) % VHFI_PSM_SLOTS], tids,
		       2 * sizeof(*tids));
	*posted += vhfi_psm_request_slots(request->nr_tids);
	ring();
}

TEST(psm_waits_for_room, LOCAL)
{
	struct vhfi_psm_request request = {
		.header = header_for(8192), .nr_packets = 10, .packet_size = 8192, .nr_sges = 1,
	};
	struct region source;

	open_both();
	region_create(nodes, &source, 10 * 8192, PD, 0);
	request.sges[0] = span(&source, 0, source.length);
	post_request(&request, NULL);
	EQUAL(packets_received(), 8);
	CHECK(sender.memory->status.stalled && take_events(nodes, 0, NULL));

	pass_time(100 * MSEC);
	receiver.memory->registers.eager_head = 1;
	ring();
	EQUAL(packets_received(), 10);
	EQUAL(sender.memory->completions[0][0].status, VHFI_PSM_COMPLETE);
	EQUAL(be32_to_cpu(receiver.memory->entries[9].header.psn), VHFI_PSN_ACK | 9);
	EQUAL(le32_to_cpu(receiver.memory->entries[9].header.message_offset), 9 * 8192);
	CHECK(!sender.memory->status.stalled && !read_counter(nodes, VHFI_COUNTER_psm_drops_full));
}

static void scramble(void *data, size_t size, u32 bytes)
{
	while (bytes--)
		((u8 *)data)[below(size)] = below(2) ? host_random() : below(4);
}

static struct vhfi_psm_header odd_header(u32 length)
{
	struct vhfi_psm_header header = header_for(length);

	header.kdeth = cpu_to_le32(below(4) << VHFI_KDETH_HALVES_SHIFT | below(0x4000));
	scramble(&header, sizeof(header), below(3));
	return header;
}

static void send_odd_pio(void)
{
	u32 length = 4 * below(VHFI_PSM_MTU / 4 + 20), count = 8 + (length + 63) / 64 * 8, i;
	struct vhfi_psm_header header = odd_header(length);
	u64 first[8] = { below(20) ? (64 + length) / 4 : host_random() };

	memcpy(first + 1, &header, sizeof(header));
	for (i = 0; i < count; i++)
		sender.pio[sender.words_written++ % RING_WORDS] = first[i % 8];
	ring();
	if (sender.memory->status.credits != sender.words_written / 8 % 2048) {
		MUST(nodes, RESET_PSM_CONTEXT, .id = sender.id);
		sender.words_written = 0;
	}
}

static void send_odd_request(const struct region *source)
{
	u32 tids[] = { 3 << VHFI_TID_HALVES_SHIFT | below(40), host_random() };
	u32 first = 4 * below(VHFI_PSM_MTU / 4);
	struct vhfi_psm_request request = {
		.header = odd_header(first), .nr_packets = 1 + below(12), .packet_size = first,
		.nr_tids = below(3), .nr_sges = 2, .completion = host_random(),
		.sges = { span(source, below(999), below(30000)), span(source, 0, below(30000)) },
	};

	scramble(&request.nr_packets, 48, below(3));
	post_request(&request, tids);
}

static void receive_odd_packet(void)
{
	u32 size = below(sizeof(struct vhfi_psm_header) + VHFI_PSM_MTU + 20);
	struct vhfi_psm_header header = odd_header(size - sizeof(header));
	u32 cut = below(1 + (below(2) ? size : min_t(u32, size, 60)));
	u8 *data = calloc(1, size);
	struct eng_span spans[] = { { data, cut }, { data + cut, size - cut } };

	memcpy(data, &header, min_t(u32, size, sizeof(header)));
	eng_psm_receive(nodes->adapter, spans, size, LID, 0);
	free(data);
}

static u32 tid_region(u8 *memory, u32 pd)
{
	return MUST(nodes, CREATE_MR, .create_mr = {
		.page_list = page_list(memory, REGION_SIZE, true), .length = REGION_SIZE, .pd = pd,
		.access = VHFI_ACCESS_LOCAL_WRITE,
	});
}

/* The second TID entry names a region of another domain, which must stay as it is. */
TEST(psm_fuzz, LOCAL)
{
	u8 *untouched = dma_alloc(REGION_SIZE);
	u32 target = tid_region(dma_alloc(REGION_SIZE), PD);
	u32 foreign = tid_region(untouched, PD + 1);
	struct region source;
	u32 round;

	open_both();
	region_create(nodes, &source, REGION_SIZE, PD, 0);
	for (round = 0; round < 2000; round++) {
		struct vhfi_psm_registers *registers = &receiver.memory->registers;

		receiver.memory->tids[0] = (union vhfi_psm_tid) { { target, below(99999) } };
		receiver.memory->tids[1] = (union vhfi_psm_tid) { { foreign, REGION_SIZE } };
		scramble(registers, offsetof(struct vhfi_psm_registers, reserved), 2);
		send_odd_pio();
		send_odd_request(&source);
		receive_odd_packet();
		pass_time(below(100) * MSEC);
	}
	CHECK(!untouched[0] && !memcmp(untouched, untouched + 1, REGION_SIZE - 1));
	CHECK(read_counter(nodes, VHFI_COUNTER_psm_eager_packets));
	CHECK(read_counter(nodes, VHFI_COUNTER_psm_drops_bad_tid));
	CHECK(read_counter(nodes, VHFI_COUNTER_psm_expected_packets));
	CHECK(read_counter(nodes, VHFI_COUNTER_psm_halts));
}

TEST(psm_bad_commands, LOCAL)
{
	struct vhfi_command cmd;
	struct context third;

	open_both();
	cmd = create_command(&third, 1);
	EQUAL(command(nodes, &cmd), VHFI_CMD_IN_USE);
	cmd.create_psm_context.number = VHFI_PSM_MAX_CONTEXTS;
	EQUAL(command(nodes, &cmd), VHFI_CMD_INVALID);
	cmd.create_psm_context.number = 2;
	cmd.create_psm_context.nr_eager = 0;
	EQUAL(command(nodes, &cmd), VHFI_CMD_INVALID);
	EQUAL(destroy(nodes, VHFI_CMD_DESTROY_SEND_CONTEXT, receiver.id), VHFI_CMD_OK);
	EQUAL(destroy(nodes, VHFI_CMD_RESET_PSM_CONTEXT, receiver.id), VHFI_CMD_INVALID);
	must(nodes, create_command(&third, 1));
}

TEST(psm_context_runs_no_queue, LOCAL)
{
	struct vhfi_command srq = { VHFI_CMD_CREATE_SRQ };

	open_both();
	end_create(&a, nodes);
	a.create.create_qp.send_context = sender.id;
	EQUAL(command(nodes, &a.create), VHFI_CMD_INVALID);
	srq.create_srq.ring = a.create.create_qp.rq;
	srq.create_srq.send_context = sender.id;
	EQUAL(command(nodes, &srq), VHFI_CMD_INVALID);
	EQUAL(destroy(nodes, VHFI_CMD_RESET_PSM_CONTEXT, a.port.id), VHFI_CMD_INVALID);
}

TEST(psm_failing_allocations, LOCAL)
{
	struct vhfi_command cmd = create_command(&sender, 0);
	long before = live_allocations;

	for (u32 nth = 1; failing_allocation = nth, command(nodes, &cmd); nth++) {
		EQUAL(cmd.status, VHFI_CMD_NO_RESOURCES);
		EQUAL(live_allocations, before);
	}
	CHECK(failing_allocation);
}

static void send_header(struct vhfi_psm_header header)
{
	post_request(&(struct vhfi_psm_request) { .header = header, .nr_packets = 1 }, NULL);
}

TEST(psm_notifies_when_armed_or_urgent, LOCAL)
{
	struct vhfi_psm_header header = header_for(0);

	open_both();
	send_header(header);
	CHECK(!take_events(nodes, 0, NULL));
	receiver.memory->control.armed = 1;
	send_header(header);
	CHECK(take_events(nodes, 0, NULL) && !receiver.memory->control.armed);
	header.kdeth = cpu_to_le32(VHFI_KDETH_URGENT);
	send_header(header);
	CHECK(take_events(nodes, 0, NULL));
	EQUAL(receiver.memory->status.urgent_packets, 1);

	receiver.memory->control.receive_disabled = 1;
	send_header(header);
	EQUAL(packets_received(), 3);
	EQUAL(read_counter(nodes, VHFI_COUNTER_psm_drops_no_context), 1);
}

TEST(psm_unfinished_packet_halts, LOCAL)
{
	open_both();
	sender.pio[0] = VHFI_CACHE_LINE / 4;
	ring();
	pass_time(1900 * MSEC);
	ring();
	CHECK(REPORT(nodes, psm, sender.id).stalled && !REPORT(nodes, psm, sender.id).halted);
	EQUAL(REPORT(nodes, psm, sender.id).credits, VHFI_PSM_PIO_BLOCKS - 1);
	pass_time(100 * MSEC);
	ring();
	CHECK(REPORT(nodes, psm, sender.id).halted);
	MUST(nodes, RESET_PSM_CONTEXT, .id = sender.id);
	EQUAL(REPORT(nodes, psm, sender.id).credits, VHFI_PSM_PIO_BLOCKS);
	CHECK(!sender.memory->status.credits && !packets_received());
}

TEST(psm_across_the_fabric, LOCAL)
{
	struct vhfi_psm_header header = header_for(0);
	struct vhfi_command foreign;
	struct context third;

	node_join_fabric(&nodes[0]);
	node_join_fabric(&nodes[1]);
	sender.id = must(nodes, create_command(&sender, 0));
	receiver.id = must(&nodes[1], create_command(&receiver, 1));
	foreign = create_command(&third, 2);
	foreign.create_psm_context.owner = 1;
	must(&nodes[1], foreign);
	MUST(&nodes[1], SET_LID, .id = LID);
	EQUAL(destroy(nodes, VHFI_CMD_SET_LID, LID), VHFI_CMD_IN_USE);
	EQUAL(destroy(nodes, VHFI_CMD_SET_LID, 0x10000 + LID), VHFI_CMD_INVALID);
	send_header(header);
	EQUAL(read_counter(nodes, VHFI_COUNTER_psm_drops_forged), 1);

	MUST(nodes, SET_LID, .id = LID + 1);
	header.slid = cpu_to_be16(LID + 1);
	send_header(header);
	EQUAL(packets_received(), 1);
	EQUAL(REPORT(&nodes[1], psm, receiver.id).headers_unread, 1);
	EQUAL(REPORT(nodes, ring, sender.id).done, 2);
	header.context = 2;
	send_header(header);
	EQUAL(read_counter(&nodes[1], VHFI_COUNTER_psm_drops_wrong_job), 1);
	header.dlid = cpu_to_be16(LID + 2);
	send_header(header);
	EQUAL(read_counter(nodes, VHFI_COUNTER_drops_no_route), 1);
}

/* The receiver gets the header alone, so that it asks for the packet again. */
TEST(psm_gives_up_on_a_full_receiver, LOCAL)
{
	struct vhfi_psm_request request = {
		.header = header_for(8192), .nr_packets = 9, .packet_size = 8192, .nr_sges = 1,
	};
	struct region source;

	open_both();
	region_create(nodes, &source, 9 * 8192, PD, 0);
	request.sges[0] = span(&source, 0, source.length);
	post_request(&request, NULL);
	pass_time(1400 * MSEC);
	ring();
	EQUAL(REPORT(nodes, ring, sender.id).bytes_sent, 8 * 8192);
	pass_time(100 * MSEC);
	ring();
	EQUAL(read_counter(nodes, VHFI_COUNTER_psm_drops_full), 1);
	CHECK(receiver.memory->entries[8].flags & VHFI_RHF_NO_BUFFER);
	EQUAL(sender.memory->completions[0][0].status, VHFI_PSM_COMPLETE);
}
