/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The adapter's data path: what lies in shared memory, and who writes it.
 *
 * Both sides are on one machine, so fields are in its byte order. No ring has
 * a producer word. Instead each slot has a stamp, which its writer stores last
 * with release order and its reader loads first with acquire order.
 *
 * Wake-ups pair two full barriers:
 *
 *	poster					engine
 *	stamp a PIO block			set need_wakeup
 *	barrier					barrier
 *	if need_wakeup, ring the doorbell	look at the ring again
 *
 * Arming a CQ, the end of a watch, and the event queue's backlog flag work the
 * same way.
 */
#ifndef VHFI_QUEUES_H
#define VHFI_QUEUES_H

#include <vhfi/base.h>

#define VHFI_CACHE_LINE		64
#define VHFI_PAGE_SHIFT		12
#define VHFI_PAGE_SIZE		(1U << VHFI_PAGE_SHIFT)

#define VHFI_MAX_SGE		32
#define VHFI_MAX_INLINE		960
#define VHFI_MAX_MESSAGE	(1U << 31)
#define VHFI_MAX_WQ_SHIFT	15
#define VHFI_MAX_CQ_SHIFT	22
#define VHFI_MAX_SLOT_SHIFT	10
#define VHFI_QPN_MASK		0xffffffU
#define VHFI_PSN_MASK		0xffffffU
#define VHFI_GRH_SIZE		40
/* A REGISTER or a BIND chooses the bits of a key that lie below this. */
#define VHFI_KEY_SHIFT		8

/* Opcodes, flags and statuses have the values that verbs gives them. */
enum vhfi_opcode {
	VHFI_OP_WRITE,
	VHFI_OP_WRITE_IMM,
	VHFI_OP_SEND,
	VHFI_OP_SEND_IMM,
	VHFI_OP_READ,
	VHFI_OP_CMP_SWAP,
	VHFI_OP_FETCH_ADD,
	VHFI_OP_LOCAL_INV,
	VHFI_OP_BIND,
	VHFI_OP_SEND_INV,
	VHFI_OP_FLUSH = 14,
	VHFI_OP_ATOMIC_WRITE,
	/* For privileged QPs. Verbs has another number for it. */
	VHFI_OP_REGISTER,
	VHFI_NR_OPS,
	/* In a PIO block only: look at this QP's receive queue. */
	VHFI_OP_NOTICE = 0xff,
};

enum {
	VHFI_WQE_FENCE		= BIT(0),
	VHFI_WQE_SIGNALED	= BIT(1),
	VHFI_WQE_SOLICITED	= BIT(2),
	VHFI_WQE_INLINE		= BIT(3),
};

struct vhfi_sge {
	u64 addr;
	u32 length;
	u32 key;
};

struct vhfi_gid {
	union {
		u8 raw[16];
		u64 halves[2];
	};
};

struct vhfi_av {
	struct vhfi_gid dgid;
	u8 dmac[6];
	u8 sgid_index;
	u8 hop_limit;
	u32 flow_label;
	u8 traffic_class;
	u8 reserved[3];
};

struct vhfi_atomic {
	u64 compare_add;
	u64 swap;
};

/* A FLUSH has its range's length in @compare_add, and these in @swap. */
enum {
	VHFI_FLUSH_VISIBLE	= BIT(0),
	VHFI_FLUSH_WHOLE_REGION	= BIT(4),
};

/*
 * Follows the header of a BIND or a REGISTER, which has the new key in @rkey
 * and the first address in @remote_addr.
 */
struct vhfi_binding {
	u64 length;
	union {
		u64 page_list;
		u32 region_key;
	};
	u32 access;
	u32 reserved;
};

/*
 * A send queue slot, stamped by @index: the count of requests posted before
 * it, from the QP's first index on. The header is followed by an extension (a
 * vhfi_av on a datagram QP, a vhfi_atomic for an atomic), then by the SGEs or
 * the inline data. @rkey is also the key that a request invalidates.
 */
struct vhfi_wqe {
	u32 index;
	u32 pio_tag;
	u8 opcode;
	u8 flags;
	u8 num_sge;
	u8 reserved;
	__be32 imm;
	u32 length;
	union {
		u32 rkey;
		u32 qkey;
	};
	union {
		u64 remote_addr;
		u32 remote_qpn;
	};
};

static inline bool vhfi_op_is_atomic(u32 opcode)
{
	return opcode == VHFI_OP_CMP_SWAP || opcode == VHFI_OP_FETCH_ADD;
}

static inline bool vhfi_op_needs_reliability(u32 opcode)
{
	return BIT(opcode) & (BIT(VHFI_OP_READ) | BIT(VHFI_OP_CMP_SWAP) | BIT(VHFI_OP_FETCH_ADD) |
			      BIT(VHFI_OP_SEND_INV) | BIT(VHFI_OP_FLUSH) |
			      BIT(VHFI_OP_ATOMIC_WRITE));
}

static inline u32 vhfi_wqe_extension_size(bool datagram, u32 opcode)
{
	if (datagram)
		return sizeof(struct vhfi_av);
	return vhfi_op_is_atomic(opcode) ? sizeof(struct vhfi_atomic) : 0;
}

/*
 * A receive queue slot, stamped like a send queue's and followed by its SGEs.
 * An engine that waits for a slot swaps VHFI_RWQE_AWAITED() into its stamp.
 * The poster stamps with a swap too, and answers that mark with a notice.
 */
struct vhfi_rwqe {
	u32 index;
	u32 num_sge;
	/* Shared receives complete in any order, so their CQEs have this for an index. */
	u32 tag;
	u32 reserved;
};

#define VHFI_RWQE_AWAITED(index)	((index) ^ 0x80000000U)
#define VHFI_SRQ_FIRST_INDEX		1

/*
 * A PIO block is a copy of the first 64 bytes of a QP's newest request, which
 * is all of a small one. It is stamped by @pio_tag. A QP's first index is
 * random and its indices never go back, so the index is its generation too.
 */
union vhfi_pio_block {
	struct vhfi_wqe wqe;
	u64 words[VHFI_CACHE_LINE / sizeof(u64)];
};

#define VHFI_PIO_BLOCKS		256
#define VHFI_OVERFLOW_BITS	4096

static inline u32 vhfi_pio_tag(u32 position, u32 qpn)
{
	return (position / VHFI_PIO_BLOCKS + 1) << 24 | qpn;
}

enum {
	VHFI_PIO_OVERFLOWED	= BIT(0),
	/* The notice of a shared receive queue, which has no QP to name in a block. */
	VHFI_PIO_SRQ_POSTED	= BIT(1),
};

/*
 * A send context, in the adapter's memory. A poster that has no credit sets
 * bit (QPN % VHFI_OVERFLOW_BITS) and then @overflowed; the engine clears them.
 */
struct vhfi_pio {
	union vhfi_pio_block blocks[VHFI_PIO_BLOCKS];
	u32 overflow[VHFI_OVERFLOW_BITS / 32];
	u32 overflowed;
	/* Set before a doorbell, to ask for a watch. The engine clears this and the next. */
	u32 streaming;
	/* Set as a CQ is armed: the CPU that looks idle is the poster's or its peer's. */
	u32 sleeps;
};

/* Written by the engine, read-only to the process. */
struct vhfi_send_status {
	u32 need_wakeup;
	/* Work is waiting for a CPU; a doorbell lends the caller's. */
	u32 backlog;
	/* A doorbell may be put off: the engine will look within a millisecond. */
	u32 watched;
	u8 reserved[VHFI_CACHE_LINE - 3 * sizeof(u32)];
	/* Credits: the blocks that the engine has finished with. */
	u32 blocks_freed;
};

#define VHFI_EAGER_SLOTS	128
#define VHFI_EAGER_SIZE		112

/* A state from 1 to VHFI_EAGER_SIZE is the length of a message to copy out. */
enum {
	VHFI_EAGER_FREE,
	VHFI_EAGER_FILLING = 0x100,
	VHFI_EAGER_COPYING,
	VHFI_EAGER_COPIED,
};

/* The engine takes a free slot; only the process frees one that it was shown. */
struct vhfi_eager_slot {
	u32 state;
	u32 key;
	u64 addr;
	u8 data[VHFI_EAGER_SIZE];
};

enum vhfi_status {
	VHFI_WC_SUCCESS		= 0,
	VHFI_WC_LOC_LEN_ERR	= 1,
	VHFI_WC_LOC_QP_OP_ERR	= 2,
	VHFI_WC_LOC_PROT_ERR	= 4,
	VHFI_WC_FLUSH_ERR	= 5,
	VHFI_WC_BIND_ERR	= 6,
	VHFI_WC_BAD_RESP_ERR	= 7,
	VHFI_WC_LOC_ACCESS_ERR	= 8,
	VHFI_WC_REM_INV_REQ_ERR	= 9,
	VHFI_WC_REM_ACCESS_ERR	= 10,
	VHFI_WC_REM_OP_ERR	= 11,
	VHFI_WC_RETRY_EXC_ERR	= 12,
	VHFI_WC_RNR_EXC_ERR	= 13,
};

enum vhfi_wc_opcode {
	VHFI_WC_SEND,
	VHFI_WC_WRITE,
	VHFI_WC_READ,
	VHFI_WC_CMP_SWAP,
	VHFI_WC_FETCH_ADD,
	VHFI_WC_BIND,
	VHFI_WC_LOCAL_INV,
	VHFI_WC_FLUSH = 8,
	VHFI_WC_ATOMIC_WRITE,
	VHFI_WC_REGISTER,
	VHFI_WC_RECV = BIT(7),
	VHFI_WC_RECV_WRITE_IMM,
};

enum {
	VHFI_CQE_GRH		= BIT(0),
	VHFI_CQE_IMM		= BIT(1),
	VHFI_CQE_VERBS_FLAGS	= VHFI_CQE_GRH | VHFI_CQE_IMM,
	VHFI_CQE_INVALIDATED	= BIT(6),
	VHFI_CQE_IPV4		= BIT(7),
};

/* Above a datagram's source QP is the index of the GID that it was sent to. */
#define VHFI_CQE_GID_SHIFT	24

/* @stamp is one more than the count of completions before this one. */
struct vhfi_cqe {
	u32 stamp;
	u32 index;
	u64 qp_cookie;
	u32 length;
	union {
		__be32 imm;
		u32 invalidated_key;
	};
	u32 src_qpn;
	u8 status;
	u8 opcode;
	u8 flags;
	/* If not 0, the payload is in eager slot @eager - 1. */
	u8 eager;
};

enum {
	VHFI_ARM_SOLICITED	= BIT(0),
	VHFI_ARM_NEXT		= BIT(1),
};

/* The consumer writes both words; the engine clears @arm as it notifies. */
struct vhfi_cq_ring {
	u32 consumed;
	u8 reserved_4[VHFI_CACHE_LINE - sizeof(u32)];
	u32 arm;
	u8 reserved_44[VHFI_CACHE_LINE - sizeof(u32)];
	struct vhfi_cqe entries[];
};

static inline size_t vhfi_cq_ring_size(u32 depth_shift)
{
	return sizeof(struct vhfi_cq_ring) + (sizeof(struct vhfi_cqe) << depth_shift);
}

/* In a CQ with timestamps, a u64 of nanoseconds for each entry follows the ring. */
static inline size_t vhfi_cq_size(u32 depth_shift, bool timestamps)
{
	return vhfi_cq_ring_size(depth_shift) + (timestamps ? sizeof(u64) << depth_shift : 0);
}

enum vhfi_event_type {
	VHFI_EVENT_COMPLETION,
	VHFI_EVENT_CQ_ERR,
	VHFI_EVENT_COMM_EST,
	VHFI_EVENT_QP_FATAL,
	VHFI_EVENT_QP_REQ_ERR,
	VHFI_EVENT_QP_ACCESS_ERR,
	VHFI_EVENT_SQ_DRAINED,
	VHFI_EVENT_LAST_WQE,
	VHFI_EVENT_SRQ_LIMIT,
	VHFI_EVENT_PAGE_FAULT,
	VHFI_NR_EVENTS,
};

/* Stamped like a CQE. @types has a bit for each vhfi_event_type. */
struct vhfi_event {
	u32 stamp;
	u32 types;
	u32 handle;
	u32 reserved;
};

#define VHFI_EQ_ENTRIES		128

/*
 * Events that find the ring full wait in the engine, which sets @backlog. The
 * driver then rings VHFI_DOORBELL_EVENTS once it has made room.
 */
struct vhfi_eq_ring {
	u32 consumed;
	u32 backlog;
	u8 reserved[VHFI_CACHE_LINE - 2 * sizeof(u32)];
	struct vhfi_event entries[VHFI_EQ_ENTRIES];
};

/* Any other doorbell is the number of a send context. */
#define VHFI_DOORBELL_EVENTS	0

static_assert(sizeof(struct vhfi_sge) == 16);
static_assert(sizeof(struct vhfi_av) == 32);
static_assert(sizeof(struct vhfi_wqe) == 32);
static_assert(sizeof(struct vhfi_binding) == 24);
static_assert(sizeof(struct vhfi_rwqe) == 16);
static_assert(sizeof(union vhfi_pio_block) == 64);
static_assert(sizeof(struct vhfi_eager_slot) == 128);
static_assert(sizeof(struct vhfi_cqe) == 32);
static_assert(sizeof(struct vhfi_eq_ring) <= VHFI_PAGE_SIZE);

#endif
