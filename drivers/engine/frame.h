/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets as bytes, which is how the engine and its host hand them over. */
#ifndef ENG_FRAME_H
#define ENG_FRAME_H

#include "engine.h"

#define ENG_UDP_PORT		4791
#define ENG_UDP_HEADER		8
#define ENG_IPV4_HEADER		20
#define ENG_IPV6_HEADER		40
/* The longest UDP payload: transport headers, data and ICRC. */
#define ENG_MAX_FRAME		(48 + (1 << VHFI_MAX_MTU_SHIFT) + 4)

struct eng_lane;

struct eng_frame {
	/* The IP header, with no option, and the UDP header. Checksums are the host's. */
	u8 header[ENG_IPV6_HEADER + ENG_UDP_HEADER];
	u8 header_size;
	/* Of the UDP payload. */
	u32 length;
	/* The adapter's end of the path. */
	u8 gid_index;
	/* Received as part of a batch, whose lengths and IP id are in @header. */
	bool merged;
	/*
	 * The host carries it in a framing of its own, with a checksum of its own,
	 * and the length stands in the ICRC's place. Set by host_frame_reserve().
	 */
	bool fast;
	/* Sent only, like the rest: the loss of it would be noticed, or it is itself sent again. */
	bool reliable;
	bool repeated;
	/* Frames of one flow with ids in sequence may share a header. */
	u16 ip_id;
	/* In the host's own framing, so may those of any flows with the same @bundle. */
	u16 bundle;
	const struct vhfi_av *av;
};

/*
 * Frames are received in batches, at the end of which each QP acknowledges
 * once. eng_receive() returns false when the batch has had its share of the CPU.
 */
struct eng_lane *eng_receive_begin(struct eng_engine *engine);
bool eng_receive(struct eng_lane *lane, struct eng_adapter *adapter,
		 const struct eng_frame *frame, const u8 *data);
void eng_receive_end(struct eng_lane *lane);
/* A fast frame may be padded, and the padding then ends in a copy of the frame's last word. */
u32 eng_frame_unpadded_length(const u8 *data, u32 length);
/* The host has dropped a frame, or a PSM packet. Not from inside a lane. */
void eng_count_host_drop(struct eng_adapter *adapter, enum vhfi_counter reason);

#endif
