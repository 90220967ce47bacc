// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: psm witness|scribble SEED [UNIT FAR_UNIT]
 *
 * On /dev/hfi1_N: a transfer whose every byte is checked, or a process that keeps no rule.
 */
#include <poll.h>
#include <sys/uio.h>
#include "../psm/raw.h"
#include "soak.h"

#define SIZE_BITS	18
#define SIZE		(1U << SIZE_BITS)
#define PIO_SIZE	(VHFI_PSM_PIO_BLOCKS * VHFI_CACHE_LINE)
#define LIFE_STEPS	3000

static const char *units[2] = { "hfi1_0", "hfi1_0" };
static struct context *contexts[2];
static u8 *buffers[2];
static u32 tids[2][4];
/* One packet in so many is damaged. */
static u32 calm;

static void open_contexts(u16 sharers)
{
	int end;

	for (end = 0; end < 2; end++) {
		unit = units[end];
		contexts[end] = context_open(end ? 0 : sharers);
		buffers[end] = map_buffer(NULL, SIZE);
		hint((uintptr_t)buffers[end]);
	}
}

static void witness(void)
{
	u32 tid, length;

	/* A sleeper's rate would measure how soon the scheduler wakes it. */
	spins = true;
	open_contexts(0);
	publish(contexts[1]->info.ctxt << 16 | contexts[1]->base.jkey);
	/* One page, since only pages that lie together share an entry. */
	tid = tid_add(contexts[1], buffers[1], PAGE);
	CHECK(tid);
	for (;;) {
		struct request request;
		u64 seed = draw64();

		length = 4 * (1 + draw(PAGE / 4));
		fill(buffers[0], length, seed);
		request = request_for(contexts[0], contexts[1], length);
		sdma_send(contexts[0], &request, buffers[0], length, tid);
		receive(contexts[1]);
		if (!holds(buffers[1], length, seed))
			breach("a message is damaged");
		ping(contexts[0], contexts[1]);
		tally(verified_bytes, length);
		tally(steps, 1);
	}
}

static void damage_header(struct vhfi_psm_header *header)
{
	u32 victim = foreign();

	if (one_in(calm)) {
		header->context = victim >> 16;
		if (one_in(2))
			header->jkey = victim;
	}
	if (one_in(calm))
		scribble(header, sizeof(*header));
}

static void send_by_pio(int end)
{
	struct context *from = contexts[end];
	u32 length = 4 * draw_size(12) % VHFI_PSM_MTU;
	struct vhfi_psm_header header = header_for(from, contexts[!end], length);

	if (!has_credits(from, length) || (READ_ONCE(*from->credits) & VHFI_CREDITS_HALTED)) {
		tally_call(ioctl(from->fd, HFI1_IOCTL_CTXT_RESET));
		from->blocks_written = 0;
	}
	if (one_in(4))
		aim(&header, PICK(tids[!end]), draw_size(14));
	damage_header(&header);
	if (one_in(4 * calm))
		pio_start(from, &header, draw_size(14));
	else if (has_credits(from, length))
		pio_send(from, &header, length, 0);
}

static void send_by_sdma(int end, void *data, size_t size)
{
	u32 length = 4 + (draw_size(SIZE_BITS) % size & -4), count = 2;
	struct request request = request_for(contexts[end], contexts[!end], length);
	struct iovec iov[] = {
		{ &request, sizeof(request) }, { data, length }, { tids[!end], sizeof(tids[!end]) },
		{ &request, sizeof(request) }, { data, length },
	};

	if (one_in(2)) {
		request.info.ctrl = 1 | EXPECTED << 4 | ++count << 8;
		aim(&request.header, tids[!end][0], 0);
	}
	damage_header(&request.header);
	if (one_in(calm))
		mutate(&request.info, sizeof(request.info));
	if (one_in(calm))
		mutate(iov, sizeof(iov));
	if (one_in(calm))
		count = draw(ARRAY_SIZE(iov) + 1);
	tally_call(writev(contexts[end]->fd, iov, count));
	if (one_in(calm))
		tally_call(write(contexts[end]->fd, &request, draw(sizeof(request) + 1)));
}

static void renew_tids(int end, void *memory, size_t size)
{
	u32 list[VHFI_PSM_TIDS];
	struct hfi1_tid_info info = {
		.vaddr = (uintptr_t)memory, .length = size, .tidlist = (uintptr_t)list,
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(tids[end]); i++)
		tid_free(contexts[end], tids[end][i]);
	if (one_in(calm))
		mutate(&info, sizeof(info));
	if (ioctl(contexts[end]->fd, HFI1_IOCTL_TID_UPDATE, &info))
		return;
	for (i = 0; i < ARRAY_SIZE(tids[end]) && i < info.tidcnt; i++) {
		tids[end][i] = list[i];
		hint(list[i]);
	}
}

static void pin_mapping(void *memory, size_t size)
{
	if (one_in(2))
		send_by_sdma(draw(2), memory, size);
	else
		renew_tids(draw(2), memory, size);
}

static void map_something(const struct context *context)
{
	const struct hfi1_base_info *base = &context->base;
	const struct {
		u64 token;
		size_t size;
		bool writable;
	} areas[] = {
		{ base->sc_credits_addr, PAGE },
		{ base->pio_bufbase_sop, PIO_SIZE, true },
		{ base->pio_bufbase, PIO_SIZE, true },
		{ base->rcvhdr_bufbase, VHFI_PSM_HEADERS * sizeof(struct vhfi_psm_entry) },
		{ base->rcvegr_bufbase, context->info.egrtids * VHFI_PSM_EAGER_SIZE },
		{ base->sdma_comp_bufbase, PAGE },
		{ base->user_regbase, PAGE, true },
		{ base->events_bufbase, PAGE },
		{ base->status_bufbase, PAGE },
		{ base->subctxt_uregbase, PAGE, true },
		{ base->subctxt_rcvhdrbuf, SIZE, true },
		{ base->subctxt_rcvegrbuf, SIZE, true },
	}, *area = &PICK(areas);

	abuse_mapping(context->fd, area->token, area->size, area->writable, pin_mapping);
}

static void call_something(int end)
{
	static const unsigned long requests[] = {
		HFI1_IOCTL_ASSIGN_CTXT, HFI1_IOCTL_CTXT_INFO, HFI1_IOCTL_USER_INFO,
		HFI1_IOCTL_TID_UPDATE, HFI1_IOCTL_TID_FREE, HFI1_IOCTL_CREDIT_UPD,
		HFI1_IOCTL_RECV_CTRL, HFI1_IOCTL_POLL_TYPE, HFI1_IOCTL_ACK_EVENT,
		HFI1_IOCTL_SET_PKEY, HFI1_IOCTL_CTXT_RESET, HFI1_IOCTL_TID_INVAL_READ,
		HFI1_IOCTL_GET_VERS,
	};
	u32 list[VHFI_PSM_TIDS] = { PICK(tids[end]) }, request = PICK(requests);
	union {
		struct hfi1_tid_info tids;
		struct hfi1_user_info user;
		struct hfi1_base_info largest;
	} argument = { .tids = { (uintptr_t)buffers[end], (uintptr_t)list, 1, PAGE } };
	struct pollfd wait = { contexts[end]->fd, POLLIN };

	if (request == HFI1_IOCTL_ASSIGN_CTXT) {
		argument.user = (struct hfi1_user_info) {
			.userversion = HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT,
			.subctxt_cnt = draw(4),
		};
		wait.fd = open_device();
	}
	if (one_in(2))
		mutate(&argument, sizeof(argument.user));
	/* Its type stays, since other types are the VFS's own. */
	if (one_in(8))
		request ^= draw64() & ~(_IOC_TYPEMASK << _IOC_TYPESHIFT) & draw64();
	tally_call(ioctl(wait.fd, request, one_in(16) ? (void *)(uintptr_t)draw64() : &argument));
	poll(&wait, 1, 0);
	if (wait.fd != contexts[end]->fd)
		close(wait.fd);
}

static void *scribbler(void *start)
{
	start_drawing((uintptr_t)start);
	for (;;) {
		struct context *context = PICK(contexts);

		switch (draw(8)) {
		case 0:
			scribble(one_in(2) ? context->pio : context->pio_start, PIO_SIZE);
			break;
		case 1:
			scribble(context->registers, PAGE);
			break;
		case 2:
			scribble(context->registers, offsetof(struct vhfi_psm_registers, reserved));
			break;
		case 3:
			scribble(context->registers->flows, sizeof(context->registers->flows));
			break;
		case 4:
			call_something(draw(2));
			break;
		case 5:
			madvise(PICK(buffers) + draw(SIZE / PAGE) * PAGE, PAGE, MADV_DONTNEED);
			break;
		default:
			usleep(draw(32 * calm));
		}
	}
	return NULL;
}

static void consume(struct context *context)
{
	struct vhfi_psm_registers *registers = context->registers;

	has_packet(context);
	registers->header_head = registers->header_tail;
	registers->eager_head = (registers->eager_tail + context->info.egrtids - 1) %
				context->info.egrtids;
}

static void life(void)
{
	calm = 4U << draw(6);
	open_contexts(draw(4));
	start_thread(scribbler);
	for (;;) {
		int end = draw(2);

		switch (draw(64)) {
		case 0:
			map_buffer(buffers[end], SIZE);
			tally(unmaps, 1);
			break;
		case 1 ... 2:
			map_something(contexts[end]);
			break;
		case 3 ... 6:
			call_something(end);
			break;
		case 7:
			renew_tids(end, buffers[end], PAGE << draw(SIZE_BITS - 11));
			break;
		case 8 ... 15:
			consume(contexts[end]);
			break;
		case 16 ... 31:
			send_by_sdma(end, buffers[end], SIZE);
			break;
		default:
			send_by_pio(end);
		}
		tally(steps, 1);
	}
}

int main(int argc, char **argv)
{
	CHECK(argc == 3 || argc == 5);
	if (argc == 5)
		memcpy(units, argv + 3, sizeof(units));
	if (!strcmp(argv[1], "witness"))
		live(witness, atoll(argv[2]), 0, false);
	live(life, atoll(argv[2]), LIFE_STEPS, true);
}
