/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A packet as the transport sees it: parsed, with its payload by reference.
 * The same one crosses the wire, or passes between two QPs of one engine.
 */
#ifndef ENG_PACKET_H
#define ENG_PACKET_H

#include <vhfi/inspect.h>
#include "memory.h"
#include "trace.h"

/* The MTU between QPs of one engine, and the most that one READ request asks for. */
#define ENG_BURST_SHIFT		16
#define ENG_BURST		(1U << ENG_BURST_SHIFT)

/* Requests have their vhfi_opcode. */
enum {
	ENG_OP_ACK = VHFI_PACKET_ACK,
	ENG_OP_READ_RESPONSE = VHFI_PACKET_READ_RESPONSE,
	ENG_OP_ATOMIC_ACK = VHFI_PACKET_ATOMIC_ACK,
	ENG_OP_NONE,
};

enum {
	ENG_PACKET_FIRST	= VHFI_PACKET_FIRST,
	ENG_PACKET_LAST		= VHFI_PACKET_LAST,
	ENG_PACKET_ONLY		= ENG_PACKET_FIRST | ENG_PACKET_LAST,
	ENG_PACKET_ACK_REQ	= VHFI_PACKET_ACK_REQ,
	ENG_PACKET_SOLICITED	= BIT(3),
	ENG_PACKET_UNRELIABLE	= BIT(4),
	ENG_PACKET_DATAGRAM	= BIT(5),
	ENG_PACKET_SERVICE	= ENG_PACKET_UNRELIABLE | ENG_PACKET_DATAGRAM,
	/* An RNR NAK that is for a page, and not for a receive. The wire cannot say so. */
	ENG_PACKET_PAGING	= BIT(6),
	/* Sent again after a silence, or the answer to a duplicate. */
	ENG_PACKET_REPEATED	= BIT(7),
};

/* The syndrome of an AETH: a kind, and five bits of detail. */
enum {
	ENG_AETH_KIND_MASK	= 0x60,
	ENG_AETH_DETAIL_MASK	= 0x1f,
	ENG_AETH_ACK		= 0x00,
	ENG_AETH_RNR		= 0x20,
	ENG_AETH_NAK		= 0x60,
	ENG_ACK_NO_CREDITS	= ENG_AETH_ACK | 0x1f,
	ENG_NAK_SEQUENCE	= ENG_AETH_NAK | 0,
	ENG_NAK_INVALID		= ENG_AETH_NAK | 1,
	ENG_NAK_ACCESS		= ENG_AETH_NAK | 2,
	ENG_NAK_OPERATION	= ENG_AETH_NAK | 3,
};

/* From the sender's side. */
struct eng_path {
	struct vhfi_av av;
	struct vhfi_gid sgid;
	/* It stays within the engine. */
	bool local;
	/* If it leads to another adapter, the fabric ids of both; otherwise 0. */
	u64 from;
	u64 to;
	/* Where the receiver has its GID. Not known for a packet that leaves. */
	u8 dgid_index;
	/* What the connections of one send context have in common. */
	u16 bundle;
};

/* Fields that the opcode has no use for are not set. */
struct eng_packet {
	const struct eng_path *path;
	u8 opcode;
	u8 flags;
	u8 syndrome;
	u32 dest_qpn;
	/* The wire carries it in datagrams only. */
	u32 src_qpn;
	u32 psn;
	u32 msn;
	u32 qkey;
	__be32 imm;
	/* What a WRITE's first packet, a READ or an atomic is aimed at. */
	struct vhfi_sge remote;
	struct vhfi_atomic atomic;
	u64 original;
	u32 length;
	struct eng_cursor payload;
};

static inline bool eng_packet_is_response(const struct eng_packet *packet)
{
	return packet->opcode >= ENG_OP_ACK;
}

/* How far @psn lies after @base, which may be negative. Both wrap at 24 bits. */
static inline s32 eng_psn_distance(u32 psn, u32 base)
{
	return (s32)((psn - base) << 8) >> 8;
}

static inline u32 eng_packets_for(u32 length, u32 mtu_shift)
{
	return length ? ((length - 1) >> mtu_shift) + 1 : 1;
}

static inline bool eng_mtu_is_valid(u32 mtu_shift)
{
	return mtu_shift >= VHFI_MIN_MTU_SHIFT && mtu_shift <= VHFI_MAX_MTU_SHIFT;
}

static inline bool eng_gid_equal(const struct vhfi_gid *a, const struct vhfi_gid *b)
{
	return a->halves[0] == b->halves[0] && a->halves[1] == b->halves[1];
}

static inline bool eng_gid_is_ipv4(const struct vhfi_gid *gid)
{
	return !gid->halves[0] && !gid->raw[8] && !gid->raw[9] &&
	       gid->raw[10] == 0xff && gid->raw[11] == 0xff;
}

#endif
