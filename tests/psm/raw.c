// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <sys/uio.h>
#include "raw.h"

#define BLOCK_WORDS	8
#define OPCODE		0xc2

const char *unit = "hfi1_0";
bool spins;

long read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	long value;

	CHECK(file && fscanf(file, "%li", &value) == 1);
	fclose(file);
	return value;
}

int open_device(void)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/dev/%s", unit);
	fd = open(path, O_RDWR);
	CHECK(fd >= 0);
	return fd;
}

int assign(u16 sharers)
{
	struct hfi1_user_info request = {
		.userversion = HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT, .subctxt_cnt = sharers,
	};
	int fd = open_device();

	if (!ioctl(fd, HFI1_IOCTL_ASSIGN_CTXT, &request))
		return fd;
	close(fd);
	return -1;
}

static void *map(struct context *context, u64 token, size_t size, int protection)
{
	u8 *start = mmap(NULL, size, protection, MAP_SHARED | MAP_LOCKED, context->fd,
			 token & -4096);

	CHECK(start != MAP_FAILED);
	return start + token % 4096;
}

struct context *context_open(u16 sharers)
{
	struct context *c = calloc(1, sizeof(*c));
	char path[64];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/lid", unit);
	c->lid = read_number(path);
	c->fd = assign(sharers);
	EQUAL(ioctl(c->fd, HFI1_IOCTL_CTXT_INFO, &c->info), 0);
	EQUAL(ioctl(c->fd, HFI1_IOCTL_USER_INFO, &c->base), 0);
	c->credits = map(c, c->base.sc_credits_addr, 4096, PROT_READ);
	c->pio_start = map(c, c->base.pio_bufbase_sop, c->info.credits * 64, PROT_WRITE);
	c->pio = map(c, c->base.pio_bufbase, c->info.credits * 64, PROT_WRITE);
	c->entries = map(c, c->base.rcvhdr_bufbase, c->info.rcvhdrq_cnt * c->info.rcvhdrq_entsize,
			 PROT_READ);
	c->eager = map(c, c->base.rcvegr_bufbase, c->info.egrtids * c->info.rcvegr_size, PROT_READ);
	c->completions = map(c, c->base.sdma_comp_bufbase, 4096, PROT_READ);
	c->registers = map(c, c->base.user_regbase, 4096, PROT_READ | PROT_WRITE);
	c->events = map(c, c->base.events_bufbase, 4096, PROT_READ);
	c->status = map(c, c->base.status_bufbase, 4096, PROT_READ);
	return c;
}

struct vhfi_psm_header header_for(const struct context *from, const struct context *to, u32 length)
{
	return (struct vhfi_psm_header) {
		.dlid = cpu_to_be16(to->lid),
		.slid = cpu_to_be16(from->lid),
		.words = cpu_to_be16((60 + length + 3) / 4),
		.opcode = OPCODE,
		.pkey = cpu_to_be16(0x8001),
		.context = to->info.ctxt,
		.jkey = from->base.jkey,
	};
}

void aim(struct vhfi_psm_header *header, u32 tid, u32 offset)
{
	header->kdeth = (tid >> 22) << 16 | (tid >> 20 & 3) << 26 | offset / 4;
}

static void write_block(struct context *from, u64 *ring, const void *data)
{
	u64 *block = &ring[from->blocks_written++ % from->info.credits * BLOCK_WORDS];
	int i;

	for (i = 0; i < BLOCK_WORDS; i++) {
		u64 word;

		memcpy(&word, data + i * sizeof(word), sizeof(word));
		WRITE_ONCE(block[i], word);
	}
}

void pio_start(struct context *from, const struct vhfi_psm_header *header, u32 length)
{
	u64 block[BLOCK_WORDS] = { (64 + length) / 4 };

	memcpy(block + 1, header, sizeof(*header));
	write_block(from, from->pio_start, block);
}

bool has_credits(struct context *from, u32 length)
{
	u32 in_use = (from->blocks_written - READ_ONCE(*from->credits)) & VHFI_CREDITS_FREED;

	return in_use + 1 + (length + 63) / 64 <= from->info.credits;
}

void pio_send(struct context *from, const struct vhfi_psm_header *header, u32 length, u64 seed)
{
	u8 payload[VHFI_PSM_MTU] = {};
	u32 done;

	AWAIT(has_credits(from, length));
	fill(payload, length, seed);
	pio_start(from, header, length);
	for (done = 0; done < length; done += 64)
		write_block(from, from->pio, payload + done);
}

struct request request_for(struct context *from, const struct context *to, u32 length)
{
	return (struct request) {
		.info = {
			.ctrl = 1 | EAGER << 4 | 2 << 8,
			.npkts = (length + VHFI_PSM_MTU - 1) / VHFI_PSM_MTU,
			.fragsize = VHFI_PSM_MTU,
			.comp_idx = from->requests++ % from->info.sdma_ring_size,
		},
		.header = header_for(from, to, length < VHFI_PSM_MTU ? length : VHFI_PSM_MTU),
	};
}

void sdma_send(struct context *from, struct request *request, void *data, u32 length, u32 tid)
{
	struct iovec iov[] = {
		{ request, sizeof(*request) }, { data, length }, { &tid, sizeof(tid) },
	};
	u32 *status = &from->completions[request->info.comp_idx].status;

	if (tid) {
		request->info.ctrl = 1 | EXPECTED << 4 | 3 << 8;
		aim(&request->header, tid, 0);
	}
	EQUAL(writev(from->fd, iov, tid ? 3 : 2), 1);
	AWAIT(READ_ONCE(*status) != QUEUED);
	EQUAL(*status, COMPLETE);
}

static struct vhfi_psm_entry *next_entry(struct context *context)
{
	return &context->entries[context->entries_read % context->info.rcvhdrq_cnt];
}

bool has_packet(struct context *context)
{
	/* The rest of the entry is read after its sequence number. */
	u64 flags = virt_load_acquire(&next_entry(context)->flags);

	return (flags >> 28 & 15) == context->entries_read % 13 + 1;
}

/* The head stays one behind, so that the entry is not written while it is in use. */
const struct vhfi_psm_entry *receive(struct context *context)
{
	struct vhfi_psm_entry *entry = next_entry(context);

	AWAIT(has_packet(context));
	WRITE_ONCE(context->registers->header_head,
		   (entry - context->entries) * VHFI_PSM_ENTRY_WORDS);
	if (entry->flags & VHFI_RHF_IN_BUFFER)
		WRITE_ONCE(context->registers->eager_head, entry->flags >> 16 & 0x7ff);
	context->entries_read++;
	return entry;
}

const u8 *payload_of(const struct context *context, const struct vhfi_psm_entry *entry)
{
	CHECK(entry->flags & VHFI_RHF_IN_BUFFER);
	return context->eager + (entry->flags >> 16 & 0x7ff) * context->info.rcvegr_size +
	       (entry->flags >> 32 & 0xfff) * 64;
}

void ping(struct context *from, struct context *to)
{
	struct vhfi_psm_header header = header_for(from, to, 100);
	static u64 seed = 1000000;

	pio_send(from, &header, 100, ++seed);
	/* That look is the doorbell. Without it, the packet waits for the pacer's timer. */
	if (spins)
		has_packet(from);
	CHECK(holds(payload_of(to, receive(to)), 100, seed));
}

u32 tid_add(struct context *context, void *buffer, u32 length)
{
	u32 tid;
	struct hfi1_tid_info info = {
		.vaddr = (uintptr_t)buffer, .length = length, .tidlist = (uintptr_t)&tid,
	};

	if (ioctl(context->fd, HFI1_IOCTL_TID_UPDATE, &info))
		return 0;
	EQUAL(info.tidcnt, 1);
	EQUAL(info.length, (tid & VHFI_TID_PAGES) * 4096);
	return tid;
}

int tid_free(struct context *context, u32 tid)
{
	struct hfi1_tid_info info = { .tidlist = (uintptr_t)&tid, .tidcnt = 1 };

	return ioctl(context->fd, HFI1_IOCTL_TID_FREE, &info);
}
