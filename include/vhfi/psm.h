/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * PSM contexts: a send context and a receive context in the format that
 * libpsm2 expects of Omni-Path hardware. Packets are unreliable datagrams,
 * addressed by LID and context number. The library does the rest.
 *
 * The library stamps nothing and rings no doorbell. The engine therefore fills
 * free PIO blocks with a random word, the poison, and takes a packet once none
 * is left in its blocks. The driver rings on the library's behalf:
 *
 *  - while need_wakeup is set, after the library has stored to the ring;
 *  - again and again while @stalled is set.
 *
 * The context raises VHFI_EVENT_COMPLETION when either word has become set,
 * for an urgent packet, and for any packet if @armed.
 */
#ifndef VHFI_PSM_H
#define VHFI_PSM_H

#include <vhfi/queues.h>

#define VHFI_PSM_MAX_CONTEXTS	256
#define VHFI_PSM_MAX_SHARERS	8
#define VHFI_PSM_MTU		10240
#define VHFI_PSM_PKEY		0x8001
#define VHFI_PSM_QP_PREFIX	0x80
/* All the pages that a struct vhfi_pio takes up. */
#define VHFI_PSM_PIO_BLOCKS	320
#define VHFI_PSM_HEADERS	2048
#define VHFI_PSM_EAGER_SIZE	(32 << 10)
#define VHFI_PSM_MAX_EAGER	256
#define VHFI_PSM_TIDS		2048
#define VHFI_PSM_FLOWS		32
#define VHFI_PSM_SLOTS		256
#define VHFI_PSM_MAX_SGE	8
#define VHFI_PSM_MAX_TID_LIST	1024

struct vhfi_psm_header {
	__be16 service;
	__be16 dlid;
	/* Of header, payload and a CRC that is not there, in 4-byte words. */
	__be16 words;
	__be16 slid;
	u8 opcode;
	u8 flags;
	__be16 pkey;
	u8 congestion;
	u8 qp_prefix;
	/* The flow in bits 7:3, the sharer in the rest. */
	u8 flow;
	u8 context;
	__be32 psn;
	__le32 kdeth;
	__le16 jkey;
	__le16 hcrc;
	u8 protocol[24];
	__le32 message_offset;
};

#define VHFI_PSM_WORDS_MASK	0xfffU
#define VHFI_PSM_OPCODE_BITS	0xc0
#define VHFI_PSM_FLOW_SHIFT	3

/* An expected packet's PSN is a generation above a sequence number. */
#define VHFI_PSN_SEQUENCE	0x000007ffU
#define VHFI_PSN_GENERATION	0x7ffff800U
#define VHFI_PSN_ACK		0x80000000U

#define VHFI_KDETH_OFFSET	0x7fffU
/* The offset counts 64 bytes, not 4. */
#define VHFI_KDETH_LARGE	BIT(15)
#define VHFI_KDETH_PAIR_SHIFT	16
#define VHFI_KDETH_HALVES_SHIFT	26
#define VHFI_KDETH_URGENT	BIT(28)

/*
 * TID entries are named by a pair, and a bit for each half of it. With both
 * bits, offsets run through the first entry and on into the second.
 */
#define VHFI_TID_PAGES		0x7ffU
#define VHFI_TID_HALVES_SHIFT	20
#define VHFI_TID_HALVES		3U
#define VHFI_TID_PAIR_SHIFT	22
#define VHFI_TID_PAIRS		0x3ffU

/* The receive header flags. Their sequence number is the entry's stamp. */
#define VHFI_RHF_EAGER		BIT_ULL(12)
#define VHFI_RHF_IN_BUFFER	BIT_ULL(15)
#define VHFI_RHF_BUFFER_SHIFT	16
#define VHFI_RHF_SEQUENCE_SHIFT	28
#define VHFI_RHF_SEQUENCES	13
#define VHFI_RHF_OFFSET_SHIFT	32
#define VHFI_RHF_HEADER_SHIFT	44
#define VHFI_RHF_NO_BUFFER	BIT_ULL(59)

struct vhfi_psm_entry {
	u8 reserved[VHFI_CACHE_LINE];
	struct vhfi_psm_header header;
	u64 flags;
};

#define VHFI_PSM_ENTRY_WORDS	(sizeof(struct vhfi_psm_entry) / sizeof(u32))

#define VHFI_CREDITS_FREED	0x7ffU
#define VHFI_CREDITS_HALTED	BIT(11)

/* Written by the engine, read-only to the process. */
struct vhfi_psm_status {
	struct vhfi_send_status send;
	/* Work is waiting for the rest of a packet, or for room at its receiver. */
	u32 stalled;
	u64 credits;
	u32 slots_done;
	u32 urgent_packets;
};

/* The process writes heads and flows. Tails are copies of the engine's own. */
struct vhfi_psm_registers {
	/* These two count 4-byte words. */
	u64 header_tail;
	u64 header_head;
	u64 eager_tail;
	/* The buffer that the process is reading. */
	u64 eager_head;
	u64 reserved[252];
	/* Each has the generation that its packets must have, as in a PSN. */
	u64 flows[VHFI_PSM_FLOWS];
};

/* Written by the driver. The engine clears @armed as it notifies. */
struct vhfi_psm_control {
	u32 slots_posted;
	u8 reserved[VHFI_CACHE_LINE - sizeof(u32)];
	u32 armed;
	u32 receive_disabled;
};

/* A region that starts at address 0; all zeros for none. */
union vhfi_psm_tid {
	struct {
		u32 key;
		u32 length;
	};
	u64 word;
};

enum vhfi_psm_completion_status {
	VHFI_PSM_QUEUED = 1,
	VHFI_PSM_COMPLETE,
	VHFI_PSM_FAILED,
};

union vhfi_psm_completion {
	struct {
		u32 status;
		u32 error;
	};
	u64 word;
};

/*
 * A completion that waits for the request in slot number @slot. The engine writes
 * over nothing else: the page may have gone from a dead sharer to a new one.
 */
static inline u64 vhfi_psm_queued(u32 slot)
{
	union vhfi_psm_completion completion = { .status = VHFI_PSM_QUEUED, .error = slot };

	return completion.word;
}

#define VHFI_PSM_COMPLETIONS	(VHFI_PAGE_SIZE / sizeof(union vhfi_psm_completion))

/*
 * An SDMA request: the engine cuts the payload into @nr_packets packets, and
 * makes their headers from the first one's. The slots after an expected
 * request hold its list of @nr_tids entries.
 */
struct vhfi_psm_request {
	struct vhfi_psm_header header;
	u16 nr_packets;
	u16 packet_size;
	u16 nr_tids;
	u16 nr_sges;
	/* Counts through the pages of all sharers. */
	u32 completion;
	u32 reserved;
	struct vhfi_sge sges[VHFI_PSM_MAX_SGE];
};

#define VHFI_PSM_TIDS_PER_SLOT	64

union vhfi_psm_slot {
	struct vhfi_psm_request request;
	u32 tids[VHFI_PSM_TIDS_PER_SLOT];
};

static inline u32 vhfi_psm_request_slots(u32 nr_tids)
{
	return 1 + (nr_tids + VHFI_PSM_TIDS_PER_SLOT - 1) / VHFI_PSM_TIDS_PER_SLOT;
}

#define VHFI_OWN_PAGE	__attribute__((aligned(VHFI_PAGE_SIZE)))

/* All that a context has in RAM. It starts as zeros. */
struct vhfi_psm_memory {
	struct vhfi_psm_status status VHFI_OWN_PAGE;
	struct vhfi_psm_registers registers VHFI_OWN_PAGE;
	struct vhfi_psm_control control VHFI_OWN_PAGE;
	union vhfi_psm_completion
		completions[VHFI_PSM_MAX_SHARERS][VHFI_PSM_COMPLETIONS] VHFI_OWN_PAGE;
	union vhfi_psm_tid tids[VHFI_PSM_TIDS];
	union vhfi_psm_slot slots[VHFI_PSM_SLOTS];
	struct vhfi_psm_entry entries[VHFI_PSM_HEADERS];
	u8 eager[][VHFI_PSM_EAGER_SIZE];
};

static inline size_t vhfi_psm_memory_size(u32 nr_eager)
{
	return sizeof(struct vhfi_psm_memory) + (size_t)nr_eager * VHFI_PSM_EAGER_SIZE;
}

/* Answers with the id of a send context, which is destroyed like any other. */
struct vhfi_cmd_create_psm_context {
	u64 pio_addr;
	u64 page_list;
	u32 event_handle;
	/* Of the regions that requests and TID entries name. */
	u32 pd;
	/* Packets pass only between contexts that agree in both of these. */
	u32 owner;
	u16 jkey;
	u16 number;
	u32 nr_eager;
};

static_assert(sizeof(struct vhfi_psm_header) == 56);
static_assert(sizeof(struct vhfi_psm_entry) == 128);
static_assert(sizeof(union vhfi_psm_slot) == 256);
static_assert(offsetof(struct vhfi_psm_registers, flows) == 0x800);
static_assert(offsetof(struct vhfi_psm_memory, entries) % VHFI_PAGE_SIZE == 0);
/* libpsm2 lets an active message fill half the ring, whatever the MTU is. */
static_assert((VHFI_PSM_PIO_BLOCKS / 2 - 1) * VHFI_CACHE_LINE <= VHFI_PSM_MTU);
static_assert(VHFI_PSM_PIO_BLOCKS * VHFI_CACHE_LINE ==
	      (sizeof(struct vhfi_pio) + VHFI_PAGE_SIZE - 1) / VHFI_PAGE_SIZE * VHFI_PAGE_SIZE);

#endif
