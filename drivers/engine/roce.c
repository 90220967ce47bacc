// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The InfiniBand transport headers, to and from struct eng_packet. */
#include "bytes.h"
#include "roce.h"

#define BTH_SOLICITED		0x80
#define BTH_MIGRATED		0x40
#define BTH_PAD_SHIFT		4
#define BTH_VERSION_MASK	0x0f
#define BTH_ACK_REQ		BIT(31)
#define DEFAULT_PKEY		0xffff
#define PKEY_FULL_MEMBER	0x8000

/* The top three bits of an opcode name the service. */
#define OPERATION_MASK		0x1f
#define SERVICE_RC		0x00
#define SERVICE_UC		0x20
#define SERVICE_UD		0x60

/* What follows the BTH, in this order, and the services other than RC that have the opcode. */
enum {
	DETH		= BIT(0),
	RETH		= BIT(1),
	ATOMIC_ETH	= BIT(2),
	AETH		= BIT(3),
	ATOMIC_ACK_ETH	= BIT(4),
	IMM		= BIT(5),
	DATA		= BIT(6),
	UC		= BIT(7),
	UD		= BIT(8),
	/* FETH comes before a RETH; IETH and an ATOMIC WRITE's word come last. */
	FETH		= BIT(9),
	IETH		= BIT(10),
	WORD		= BIT(11),
};

#define MIDDLE	0
#define FIRST	ENG_PACKET_FIRST
#define LAST	ENG_PACKET_LAST
#define ONLY	ENG_PACKET_ONLY

#define OPERATIONS(row)								\
	row(0x00, VHFI_OP_SEND,		FIRST,	DATA | UC)			\
	row(0x01, VHFI_OP_SEND,		MIDDLE,	DATA | UC)			\
	row(0x02, VHFI_OP_SEND,		LAST,	DATA | UC)			\
	row(0x03, VHFI_OP_SEND_IMM,	LAST,	IMM | DATA | UC)		\
	row(0x04, VHFI_OP_SEND,		ONLY,	DATA | UC | UD)			\
	row(0x05, VHFI_OP_SEND_IMM,	ONLY,	IMM | DATA | UC | UD)		\
	row(0x06, VHFI_OP_WRITE,	FIRST,	RETH | DATA | UC)		\
	row(0x07, VHFI_OP_WRITE,	MIDDLE,	DATA | UC)			\
	row(0x08, VHFI_OP_WRITE,	LAST,	DATA | UC)			\
	row(0x09, VHFI_OP_WRITE_IMM,	LAST,	IMM | DATA | UC)		\
	row(0x0a, VHFI_OP_WRITE,	ONLY,	RETH | DATA | UC)		\
	row(0x0b, VHFI_OP_WRITE_IMM,	ONLY,	RETH | IMM | DATA | UC)		\
	row(0x0c, VHFI_OP_READ,		ONLY,	RETH)				\
	row(0x0d, ENG_OP_READ_RESPONSE,	FIRST,	AETH | DATA)			\
	row(0x0e, ENG_OP_READ_RESPONSE,	MIDDLE,	DATA)				\
	row(0x0f, ENG_OP_READ_RESPONSE,	LAST,	AETH | DATA)			\
	row(0x10, ENG_OP_READ_RESPONSE,	ONLY,	AETH | DATA)			\
	row(0x11, ENG_OP_ACK,		ONLY,	AETH)				\
	row(0x12, ENG_OP_ATOMIC_ACK,	ONLY,	AETH | ATOMIC_ACK_ETH)		\
	row(0x13, VHFI_OP_CMP_SWAP,	ONLY,	ATOMIC_ETH)			\
	row(0x14, VHFI_OP_FETCH_ADD,	ONLY,	ATOMIC_ETH)			\
	row(0x16, VHFI_OP_SEND_INV,	LAST,	IETH | DATA)			\
	row(0x17, VHFI_OP_SEND_INV,	ONLY,	IETH | DATA)			\
	row(0x1c, VHFI_OP_FLUSH,	ONLY,	FETH | RETH)			\
	row(0x1d, VHFI_OP_ATOMIC_WRITE,	ONLY,	RETH | WORD)

#define DECODE(code, ...)			[code] = { __VA_ARGS__ },
#define ENCODE(code, opcode, position, ...)	[opcode][position] = (code),

static const struct operation {
	u8 opcode;
	u8 position;
	/* None if there is no such operation. */
	u16 parts;
} operations[OPERATION_MASK + 1] = { OPERATIONS(DECODE) };

static const u8 codes[ENG_OP_NONE][ONLY + 1] = { OPERATIONS(ENCODE) };

static u32 headers_size(u32 parts)
{
	return BTH_SIZE + (parts & DETH ? 8 : 0) + (parts & RETH ? 16 : 0) +
	       (parts & ATOMIC_ETH ? 28 : 0) + (parts & AETH ? 4 : 0) +
	       (parts & (ATOMIC_ACK_ETH | WORD) ? 8 : 0) + (parts & (IMM | FETH | IETH) ? 4 : 0);
}

static u8 code_of(const struct eng_packet *packet)
{
	return codes[packet->opcode][packet->flags & ONLY];
}

static u32 parts_of(const struct eng_packet *packet)
{
	return operations[code_of(packet)].parts | (packet->flags & ENG_PACKET_DATAGRAM ? DETH : 0);
}

static u32 pad_of(const struct eng_packet *packet)
{
	return -packet->length & 3;
}

u32 eng_roce_size(const struct eng_packet *packet)
{
	return headers_size(parts_of(packet)) + packet->length + pad_of(packet) + ENG_ICRC_SIZE;
}

static u8 *format_bth(u8 *at, const struct eng_packet *packet)
{
	u8 flags = packet->flags;

	*at++ = code_of(packet) | (flags & ENG_PACKET_DATAGRAM ? SERVICE_UD :
				   flags & ENG_PACKET_UNRELIABLE ? SERVICE_UC : SERVICE_RC);
	*at++ = (flags & ENG_PACKET_SOLICITED ? BTH_SOLICITED : 0) | BTH_MIGRATED |
		pad_of(packet) << BTH_PAD_SHIFT;
	at = eng_put32(eng_put16(at, DEFAULT_PKEY), packet->dest_qpn & VHFI_QPN_MASK);
	return eng_put32(at, (flags & ENG_PACKET_ACK_REQ ? BTH_ACK_REQ : 0) |
			     (packet->psn & VHFI_PSN_MASK));
}

/* All but the ICRC. It takes the payload from the packet's cursor, and fails if that does. */
bool eng_roce_format(u8 *data, struct eng_packet *packet)
{
	const struct vhfi_sge *remote = &packet->remote;
	u8 *at = format_bth(data, packet);
	u32 parts = parts_of(packet);
	bool swaps = packet->opcode == VHFI_OP_CMP_SWAP;
	struct eng_cursor to __eng_unset;

	if (parts & DETH)
		at = eng_put32(eng_put32(at, packet->qkey), packet->src_qpn);
	if (parts & FETH)
		at = eng_put32(at, packet->atomic.swap);
	if (parts & (RETH | ATOMIC_ETH))
		at = eng_put32(eng_put64(at, remote->addr), remote->key);
	if (parts & RETH)
		at = eng_put32(at, parts & FETH ? packet->atomic.compare_add :
				   parts & WORD ? sizeof(u64) : remote->length);
	if (parts & ATOMIC_ETH) {
		at = eng_put64(at, swaps ? packet->atomic.swap : packet->atomic.compare_add);
		at = eng_put64(at, swaps ? packet->atomic.compare_add : 0);
	}
	if (parts & AETH)
		at = eng_put32(at, (u32)packet->syndrome << 24 | (packet->msn & VHFI_PSN_MASK));
	if (parts & ATOMIC_ACK_ETH)
		at = eng_put64(at, packet->original);
	if (parts & IMM)
		at = memcpy(at, &packet->imm, sizeof(packet->imm)) + sizeof(packet->imm);
	if (parts & IETH)
		at = eng_put32(at, remote->key);
	if (parts & WORD)
		at = memcpy(at, &packet->atomic.compare_add, sizeof(u64)) + sizeof(u64);

	/* The pad, and the start of the ICRC's place. */
	eng_put32(at + packet->length, 0);
	eng_cursor_on_buffer(&to, at, packet->length);
	return eng_copy(&to, &packet->payload, packet->length);
}

static void parse_extensions(const u8 *at, u32 parts, struct eng_packet *packet)
{
	if (parts & DETH) {
		packet->qkey = eng_get32(at);
		packet->src_qpn = eng_get32(at + 4) & VHFI_QPN_MASK;
		at += 8;
	}
	if (parts & FETH) {
		packet->atomic.swap = eng_get32(at);
		packet->atomic.compare_add = eng_get32(at + 16);
		at += 4;
	}
	if (parts & (RETH | ATOMIC_ETH)) {
		packet->remote.addr = eng_get64(at);
		packet->remote.key = eng_get32(at + 8);
		at += 12;
	}
	if (parts & RETH) {
		packet->remote.length = eng_get32(at);
		at += 4;
	}
	if (parts & ATOMIC_ETH) {
		packet->atomic.swap = eng_get64(at);
		packet->atomic.compare_add = packet->opcode == VHFI_OP_CMP_SWAP ?
					     eng_get64(at + 8) : packet->atomic.swap;
	}
	if (parts & AETH) {
		packet->syndrome = at[0];
		at += 4;
	}
	if (parts & ATOMIC_ACK_ETH)
		packet->original = eng_get64(at);
	if (parts & IMM)
		memcpy(&packet->imm, at, sizeof(packet->imm));
	if (parts & IETH)
		packet->remote.key = eng_get32(at);
	if (parts & WORD)
		memcpy(&packet->atomic.compare_add, at, sizeof(u64));
}

/* The parts that a packet with this opcode has, or none if it is not known. */
static u32 parse_opcode(u8 opcode, struct eng_packet *packet)
{
	const struct operation *operation = &operations[opcode & OPERATION_MASK];
	u32 parts = operation->parts;

	packet->opcode = operation->opcode;
	packet->flags = operation->position;
	switch (opcode & ~OPERATION_MASK) {
	case SERVICE_RC:
		return parts;
	case SERVICE_UC:
		packet->flags |= ENG_PACKET_UNRELIABLE;
		return parts & UC ? parts : 0;
	case SERVICE_UD:
		packet->flags |= ENG_PACKET_UNRELIABLE | ENG_PACKET_DATAGRAM;
		return parts & UD ? parts | DETH : 0;
	}
	return 0;
}

/* A sender on this machine may still be writing @data, so each byte is read once. */
eng_hot enum vhfi_counter eng_roce_parse(const struct eng_frame *frame, const u8 *data,
					 struct eng_packet *packet)
{
	u32 parts, headers, overhead;
	u8 bth[BTH_SIZE];
	__le32 icrc;

	if (frame->length < BTH_SIZE + ENG_ICRC_SIZE || frame->length > ENG_MAX_FRAME ||
	    frame->length % 4)
		return VHFI_COUNTER_drops_malformed;
	memcpy(&icrc, data + frame->length - ENG_ICRC_SIZE, ENG_ICRC_SIZE);
	if (icrc != eng_icrc(frame, data))
		return VHFI_COUNTER_drops_bad_icrc;

	memcpy(bth, data, BTH_SIZE);
	parts = parse_opcode(bth[0], packet);
	headers = headers_size(parts);
	overhead = headers + (bth[1] >> BTH_PAD_SHIFT & 3) + ENG_ICRC_SIZE;
	if (!parts || (bth[1] & BTH_VERSION_MASK) || frame->length < overhead ||
	    frame->length - overhead > (parts & DATA ? BIT(VHFI_MAX_MTU_SHIFT) : 0))
		return VHFI_COUNTER_drops_malformed;
	if ((eng_get16(bth + 2) | PKEY_FULL_MEMBER) != DEFAULT_PKEY)
		return VHFI_COUNTER_drops_wrong_pkey;

	if (bth[1] & BTH_SOLICITED)
		packet->flags |= ENG_PACKET_SOLICITED;
	if (eng_get32(bth + 8) & BTH_ACK_REQ)
		packet->flags |= ENG_PACKET_ACK_REQ;
	packet->dest_qpn = eng_get32(bth + 4) & VHFI_QPN_MASK;
	packet->psn = eng_get32(bth + 8) & VHFI_PSN_MASK;
	parse_extensions(data + BTH_SIZE, parts, packet);
	packet->length = frame->length - overhead;
	eng_cursor_on_buffer(&packet->payload, (void *)data + headers, packet->length);
	return VHFI_NR_COUNTERS;
}
