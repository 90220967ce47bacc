// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The IP and UDP headers around a packet, and the ICRC, which covers them too. */
#include "bytes.h"
#include "roce.h"

#define PROTOCOL_UDP		17
#define DONT_FRAGMENT		0x4000
#define DEFAULT_HOP_LIMIT	64
#define FLOW_LABEL_MASK		0xfffff
/* Where an IPv4 address lies in a GID. */
#define IPV4_IN_GID		12
#define FAST_TRAILER		0x69666876

static bool is_ipv4(const struct eng_frame *frame)
{
	return frame->header_size == ENG_IPV4_HEADER + ENG_UDP_HEADER;
}

static void set_lengths(u8 *header, const struct eng_frame *frame, u16 ip_id)
{
	u32 udp_length = ENG_UDP_HEADER + frame->length;

	if (is_ipv4(frame))
		eng_put16(eng_put16(header + 2, ENG_IPV4_HEADER + udp_length), ip_id);
	else
		eng_put16(header + 4, udp_length);
	eng_put16(header + frame->header_size - 4, udp_length);
}

/* The frame has its length and IP id. */
void eng_ip_format(struct eng_frame *frame, const struct eng_path *path, u16 source_port)
{
	const struct vhfi_av *av = &path->av;
	u8 hop_limit = av->hop_limit ?: DEFAULT_HOP_LIMIT;
	u8 *header = frame->header, *udp;

	if (eng_gid_is_ipv4(&path->sgid)) {
		header[0] = 0x45;
		header[1] = av->traffic_class;
		eng_put16(header + 6, DONT_FRAGMENT);
		eng_put32(header + 8, (u32)hop_limit << 24 | PROTOCOL_UDP << 16);
		memcpy(header + 12, path->sgid.raw + IPV4_IN_GID, 4);
		memcpy(header + 16, av->dgid.raw + IPV4_IN_GID, 4);
		udp = header + ENG_IPV4_HEADER;
	} else {
		eng_put32(header, 6 << 28 | av->traffic_class << 20 |
				  (av->flow_label & FLOW_LABEL_MASK));
		header[6] = PROTOCOL_UDP;
		header[7] = hop_limit;
		memcpy(header + 8, &path->sgid, sizeof(path->sgid));
		memcpy(header + 24, &av->dgid, sizeof(av->dgid));
		udp = header + ENG_IPV6_HEADER;
	}
	eng_put32(eng_put16(eng_put16(udp, source_port), ENG_UDP_PORT), 0);
	frame->header_size = udp + ENG_UDP_HEADER - header;
	frame->gid_index = av->sgid_index;
	frame->av = av;
	frame->merged = false;
	frame->fast = false;
	set_lengths(header, frame, frame->ip_id);
}

/* A datagram's receive starts with its IP header; an IPv4 one fills the end of the space. */
void eng_ip_format_grh(u8 *grh, const struct eng_path *path, u32 udp_payload)
{
	struct eng_frame frame = { .length = udp_payload };
	u32 sum = 0, size, i;

	eng_ip_format(&frame, path, 0);
	size = frame.header_size - ENG_UDP_HEADER;
	if (is_ipv4(&frame)) {
		for (i = 0; i < size; i += 2)
			sum += eng_get16(frame.header + i);
		sum = (sum & 0xffff) + (sum >> 16);
		eng_put16(frame.header + 10, ~(sum + (sum >> 16)));
	}
	memset(grh, 0, VHFI_GRH_SIZE - size);
	memcpy(grh + VHFI_GRH_SIZE - size, frame.header, size);
}

static void map_ipv4(struct vhfi_gid *gid, const u8 *address)
{
	gid->halves[0] = 0;
	memcpy(eng_put32(gid->raw + 8, 0xffff), address, 4);
}

void eng_ip_parse(const struct eng_frame *frame, struct eng_path *path)
{
	const u8 *header = frame->header;

	*path = (struct eng_path) { .dgid_index = frame->gid_index };
	if (is_ipv4(frame)) {
		path->av.traffic_class = header[1];
		path->av.hop_limit = header[8];
		map_ipv4(&path->sgid, header + 12);
		map_ipv4(&path->av.dgid, header + 16);
	} else {
		path->av.traffic_class = eng_get32(header) >> 20;
		path->av.flow_label = eng_get32(header) & FLOW_LABEL_MASK;
		path->av.hop_limit = header[7];
		memcpy(&path->sgid, header + 8, sizeof(path->sgid));
		memcpy(&path->av.dgid, header + 24, sizeof(path->av.dgid));
	}
}

/* Fields that a router may change count as ones. The frame has at least a BTH and an ICRC. */
__le32 eng_icrc(const struct eng_frame *frame, const u8 *data)
{
	u8 masked[sizeof(u64) + sizeof(frame->header) + BTH_SIZE] __eng_unset;
	u8 *header = eng_put64(masked, ~0ULL), *bth = header + frame->header_size;
	u32 crc;

	/* This shows a frame that the network has cut in another place. */
	if (frame->fast)
		return __cpu_to_le32(FAST_TRAILER ^ frame->length);

	memcpy(header, frame->header, sizeof(frame->header));
	memcpy(bth, data, BTH_SIZE);
	/* Merging loses the IP ids, which is why vhfi's are the PSN's low bits. */
	if (frame->merged)
		set_lengths(header, frame, eng_get16(bth + 10));
	if (is_ipv4(frame)) {
		header[1] = 0xff;
		header[8] = 0xff;
		eng_put16(header + 10, 0xffff);
	} else {
		eng_put32(header, 0x6fffffff);
		header[7] = 0xff;
	}
	eng_put16(bth - 2, 0xffff);
	bth[4] = 0xff;

	crc = host_crc32(~0U, masked, bth + BTH_SIZE - masked);
	crc = host_crc32(crc, data + BTH_SIZE, frame->length - BTH_SIZE - ENG_ICRC_SIZE);
	return __cpu_to_le32(~crc);
}

u32 eng_frame_unpadded_length(const u8 *data, u32 length)
{
	__le32 trailer;

	if (length < sizeof(trailer) || length > ENG_MAX_FRAME)
		return length;
	memcpy(&trailer, data + length - sizeof(trailer), sizeof(trailer));
	return min_t(u32, le32_to_cpu(trailer) ^ FAST_TRAILER, length);
}
