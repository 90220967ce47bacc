/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* PSM packets, as the engine and a host that has a network hand them over. */
#ifndef ENG_PSM_WIRE_H
#define ENG_PSM_WIRE_H

#include "memory.h"

struct eng_span {
	const void *data;
	u32 length;
};

struct eng_psm_packet {
	struct vhfi_psm_header header;
	u32 owner;
	/* Of the payload. The header has it rounded up to a multiple of 4. */
	u32 length;
	/* Sent only: the context's number, and its doorbell. */
	u8 source;
	u32 doorbell;
	/* Set by a host that has taken it: it goes in a fast frame. */
	bool fast;
	struct eng_cursor payload;
	/* Received from the wire only, and else NULL: what follows once @payload has run out. */
	const struct eng_span *more;
};

/* Copies the next @length bytes of the payload. */
static inline bool eng_psm_read_payload(struct eng_psm_packet *packet, void *to, u32 length)
{
	struct eng_cursor cursor;

	eng_cursor_on_buffer(&cursor, to, length);
	return eng_copy(&cursor, &packet->payload, length);
}

/*
 * A header and its payload, in spans that add up to @size, from a host that is
 * known to have @lid. Not inside a lane.
 */
void eng_psm_receive(struct eng_adapter *adapter, const struct eng_span *spans, u32 size, u16 lid,
		     u32 owner);

#endif
