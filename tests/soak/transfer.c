// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Transfers whose every byte is checked: in peace, or while their process forks and unmaps. */
#include <sys/mman.h>
#include <sys/wait.h>
#include "ends.h"

#define BATCH		8
#define SLOT_BITS	17
#define SLOT		(1U << SLOT_BITS)
#define AREA		(BATCH * SLOT)
#define RESTLESS_STEPS	24

struct message {
	enum ibv_wr_opcode opcode;
	u32 words;
	u32 first;
};

static struct message batch[BATCH];
static struct endpoint *pair[2];
static int access_flags = ALL_ACCESS;
/* With faults on the network, or the device about to go. */
static bool lossy;

static void map_area(struct endpoint *ep, void *address)
{
	ep->data = mmap(address, AREA, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
	CHECK(ep->data != MAP_FAILED);
}

static void register_area(int end)
{
	struct endpoint *ep = pair[end];

	ep_deregister(ep);
	ep->mr = ibv_reg_mr(ep->pd, ep->data, AREA, access_flags);
	CHECK(ep->mr);
	pair[!end]->peer.addr = (uintptr_t)ep->data;
	pair[!end]->peer.rkey = ep->mr->rkey;
}

static void set_up(void)
{
	int end;

	for (end = 0; end < 2; end++) {
		use_end(end);
		/* A CPU that the host does not run for seconds is no lost peer. */
		pair[end] = ep_create((struct config) { .timeout = lossy ? 14 : 20 });
	}
	connect_pair(pair);
	for (end = 0; end < 2; end++) {
		map_area(pair[end], NULL);
		register_area(end);
	}
}

static u64 word_of(const struct message *message, u32 index)
{
	return (u64)TRANSFER_MARK << 32 | (u32)(message->first + index);
}

static u64 *place_of(u32 slot, bool target)
{
	return (u64 *)(pair[target ^ is_pull(batch[slot].opcode)]->data + slot * SLOT);
}

static void post_batch(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
	};
	u32 slot, i;

	for (slot = 0; slot < BATCH; slot++) {
		struct message *message = &batch[slot];
		u64 *source;

		message->opcode = PICK(opcodes);
		message->words = one_in(4) ? SLOT / sizeof(u64) - 1 : draw_size(SLOT_BITS - 3);
		message->first = draw64();
		source = place_of(slot, false);
		for (i = 0; i < message->words; i++)
			source[i] = word_of(message, i);
		source[i] = ~0ULL;
		place_of(slot, true)[i] = 0;
		if (message->opcode == IBV_WR_SEND)
			EQUAL(post_receive(pair[1], slot, slot * SLOT, SLOT), 0);
	}
	for (slot = 0; slot < BATCH; slot++)
		EQUAL(post(pair[0], slot, batch[slot].opcode, slot * SLOT,
			   batch[slot].words * sizeof(u64)), 0);
}

static void await_batch(void)
{
	u32 slot;

	for (slot = 0; slot < BATCH; slot++) {
		COMPLETES(pair[0], slot, IBV_WC_SUCCESS);
		if (batch[slot].opcode == IBV_WR_SEND)
			COMPLETES(pair[1], slot, IBV_WC_SUCCESS);
	}
	tally(steps, 1);
}

static void verify_batch(void)
{
	u32 slot, i;

	for (slot = 0; slot < BATCH; slot++) {
		const u64 *target = place_of(slot, true);

		for (i = 0; i < batch[slot].words; i++) {
			if (target[i] != word_of(&batch[slot], i))
				breach("a message is damaged");
		}
		if (target[i])
			breach("a message has overrun its end");
		tally(verified_bytes, i * sizeof(u64));
	}
}

static void witness(void)
{
	int end;

	open_ends();
	set_up();
	for (end = 0; end < 2; end++) {
		publish(pair[end]->qp->qp_num);
		publish(pair[end]->mr->rkey);
		publish((uintptr_t)pair[end]->data);
	}
	for (;;) {
		post_batch();
		await_batch();
		verify_batch();
	}
}

/* What the child writes is its own. It may outlive several batches. */
static void fork_in_transfer(void)
{
	if (!fork_tied()) {
		memset(pair[draw(2)]->data + draw(BATCH) * SLOT, 0xff, SLOT);
		usleep(draw_size(17));
		_exit(0);
	}
	tally(forks, 1);
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
}

/* A pinned region keeps the old pages. One that is paged on demand follows the new ones. */
static void unmap_in_transfer(int end)
{
	u8 *area = pair[end]->data;

	if (one_in(2))
		map_area(pair[end], area);
	else
		EQUAL(madvise(area, AREA, MADV_DONTNEED), 0);
	tally(unmaps, 1);
	await_batch();
	if (!(access_flags & IBV_ACCESS_ON_DEMAND) && (*area || memcmp(area, area + 1, AREA - 1)))
		breach("the adapter wrote to pages that were never registered");
	register_area(end);
}

static void restless(void)
{
	struct ibv_device_attr_ex device;

	open_ends();
	EQUAL(ibv_query_device_ex(context, NULL, &device), 0);
	if (one_in(3) && device.odp_caps.general_caps)
		access_flags |= IBV_ACCESS_ON_DEMAND;
	set_up();
	for (;;) {
		post_batch();
		if (one_in(4))
			fork_in_transfer();
		if (one_in(4)) {
			unmap_in_transfer(draw(2));
			continue;
		}
		await_batch();
		verify_batch();
	}
}

SCRIPTED_TEST(witness)
{
	live(witness, seed, 0, false);
}

SCRIPTED_TEST(restless)
{
	lossy = getenv("LOSSY");
	live(restless, seed, RESTLESS_STEPS, lossy);
}
