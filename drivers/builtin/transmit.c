// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Frames out. Those of one flow and one size pass through the stack as a single
 * GSO buffer, each of whose segments is a whole packet. All of this runs inside a
 * lane, which holds off RCU and keeps the CPU's batch to one user.
 */
#include <linux/module.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>
#include "net.h"

#define GFP_FRAMES		(GFP_ATOMIC | __GFP_NOWARN | __GFP_COMP)
/* A first frame up to this size shares the headers' buffer. */
#define MAX_LINEAR		256
/* The frames of a message differ by a header or two. An eighth of a segment may be padding. */
#define MAX_PADDING_SHARE	8
/* What a message's first frame may have more than the one that starts a batch. */
#define HEADER_ROOM		16
/* Every frame is a multiple of this long. */
#define TRAILER			sizeof(__le32)
#define CHUNK_ORDER		get_order(SZ_32K)

static bool batching = true;
module_param(batching, bool, 0644);
MODULE_PARM_DESC(batching, "Send packets in batches, which a capture may show as one (default: Y)");

struct batch {
	struct sk_buff *skb;
	struct vhfi_address *address;
	struct vhfi_route *route;
	struct vhfi_av av;
	__be16 source_port;
	u16 next_id;
	u32 segments;
	u32 segment_size;
	bool reliable;
	bool fast;
	/* Another frame may follow, after @gap bytes of padding. */
	bool is_open;
	u32 gap;
	/* The frame that has been reserved is in the skb's linear part. */
	bool linear;
	/* Where frames are written. */
	struct page_frag chunk;
};

static DEFINE_PER_CPU(struct batch, batches);

static __be16 source_port(const struct eng_frame *frame)
{
	return *(const __be16 *)(frame->header + frame->header_size - ENG_UDP_HEADER);
}

static void ask_for_segments(struct sk_buff *skb, const struct batch *batch)
{
	struct skb_shared_info *info = skb_shinfo(skb);

	info->gso_size = batch->segment_size;
	info->gso_segs = batch->segments;
	if (batch->fast) {
		info->gso_type = vhfi_skb_is_ipv4(skb) ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6;
		return;
	}
	/* A single packet has no UDP checksum, as is usual in RoCE; segments must have one. */
	info->gso_type = SKB_GSO_UDP_L4;
	udp_hdr(skb)->len = htons(skb->len - skb_transport_offset(skb));
	vhfi_skb_offload_checksum(skb, IPPROTO_UDP, offsetof(struct udphdr, check));
}

void host_frames_flush(void)
{
	struct batch *batch = this_cpu_ptr(&batches);
	struct sk_buff *skb = batch->skb;

	batch->skb = NULL;
	if (!skb || !batch->segments) {
		kfree_skb(skb);
		return;
	}
	if (batch->fast)
		vhfi_skb_offload_checksum(skb, IPPROTO_TCP, offsetof(struct tcphdr, check));
	if (batch->segments > 1)
		ask_for_segments(skb, batch);
	vhfi_skb_send(skb);
	if (batch->reliable)
		vhfi_fast_ask(batch->address, batch->route);
}

static bool has_same_header(const struct batch *batch, const struct eng_frame *frame)
{
	const struct vhfi_av *av = frame->av;

	if (batch->fast)
		return batch->source_port == htons(frame->bundle) &&
		       !memcmp(&batch->av.dgid, &av->dgid, sizeof(av->dgid)) &&
		       batch->av.hop_limit == av->hop_limit &&
		       batch->av.traffic_class == av->traffic_class;
	return frame->ip_id == batch->next_id && batch->source_port == source_port(frame) &&
	       !memcmp(&batch->av, av, sizeof(*av));
}

static bool joins(const struct batch *batch, const struct vhfi_address *address,
		  const struct eng_frame *frame)
{
	const struct sk_buff *skb = batch->skb;

	return skb && batch->is_open && batch->segments < VHFI_MAX_SEGMENTS &&
	       frame->length <= batch->segment_size &&
	       skb->len + batch->gap + frame->length <= VHFI_MAX_BATCH &&
	       skb_shinfo(skb)->nr_frags + !!batch->gap < MAX_SKB_FRAGS &&
	       batch->address == address && batch->reliable == frame->reliable &&
	       has_same_header(batch, frame);
}

static bool start(struct batch *batch, struct vhfi_address *address, const struct eng_frame *frame)
{
	struct vhfi_route *route = vhfi_route_get(address, (const void *)&frame->av->dgid);
	u32 ip_size = frame->header_size - ENG_UDP_HEADER;
	struct sk_buff *skb;

	if (!route || frame->header_size + frame->length > dst_mtu(route->dst))
		return false;
	/* A neighbour's queue has room for few chunks, and nothing repeats what is unreliable. */
	batch->linear = frame->length <= MAX_LINEAR || !frame->reliable;
	skb = vhfi_skb_alloc(address, route->dst, batch->linear ? frame->length : 0);
	if (!skb)
		return false;
	batch->fast = vhfi_fast_is_agreed(route, frame) &&
		      ip_size + sizeof(struct tcphdr) + frame->length <= dst_mtu(route->dst);
	skb_put_data(skb, frame->header, batch->fast ? ip_size : frame->header_size);
	skb_set_transport_header(skb, ip_size);
	batch->source_port = batch->fast ? htons(frame->bundle) : source_port(frame);
	if (batch->fast && !vhfi_skb_is_ipv4(skb))
		ip6_flow_hdr(ipv6_hdr(skb), frame->av->traffic_class, htonl(frame->bundle));
	if (batch->fast)
		vhfi_fast_put_header(skb, batch->source_port);
	skb_set_hash(skb, jhash_2words(ipv6_addr_hash(&route->to), ntohs(batch->source_port), 0),
		     PKT_HASH_TYPE_L4);

	batch->skb = skb;
	batch->address = address;
	batch->route = route;
	batch->av = *frame->av;
	batch->reliable = frame->reliable;
	batch->is_open = false;
	batch->segments = 0;
	batch->segment_size = frame->length;
	if (batch->fast && !batch->linear)
		batch->segment_size = min3(frame->length + HEADER_ROOM, (u32)ENG_MAX_FRAME,
					   round_down(dst_mtu(route->dst) - skb->len, TRAILER));
	return true;
}

/* The stack's own refill falls back to one page, which a frame may not fit in. */
static bool make_room(struct page_frag *chunk, u32 length)
{
	u32 order = CHUNK_ORDER;

	if (chunk->page) {
		if (page_ref_count(chunk->page) == 1)
			chunk->offset = 0;
		if (chunk->offset + length <= chunk->size)
			return true;
		put_page(chunk->page);
	}
	chunk->page = alloc_pages(GFP_FRAMES | __GFP_NOMEMALLOC, order);
	if (!chunk->page) {
		order = get_order(length);
		chunk->page = alloc_pages(GFP_FRAMES, order);
	}
	chunk->offset = 0;
	chunk->size = PAGE_SIZE << order;
	return chunk->page;
}

/* Fill the last segment, so that another may follow. */
static bool pad(struct batch *batch)
{
	struct sk_buff *skb = batch->skb;
	u8 *padding;

	if (!batch->gap)
		return true;
	if (!make_room(&batch->chunk, batch->gap))
		return false;
	padding = memset(page_address(batch->chunk.page) + batch->chunk.offset, 0, batch->gap);
	if (skb_copy_bits(skb, skb->len - TRAILER, padding + batch->gap - TRAILER, TRAILER))
		return false;
	vhfi_skb_add_chunk(skb, &batch->chunk, batch->gap);
	batch->gap = 0;
	return true;
}

u8 *host_frame_reserve(void *host, struct eng_frame *frame)
{
	struct batch *batch = this_cpu_ptr(&batches);
	struct vhfi_link *link = host;
	struct vhfi_address *address = rcu_dereference_bh(link->addresses[frame->gid_index]);

	if (!joins(batch, address, frame) || !pad(batch)) {
		host_frames_flush();
		if (!address || !start(batch, address, frame))
			return NULL;
	}
	frame->fast = batch->fast;
	if (batch->linear)
		return skb_tail_pointer(batch->skb);
	if (make_room(&batch->chunk, frame->length))
		return page_address(batch->chunk.page) + batch->chunk.offset;
	host_frames_flush();
	return NULL;
}

void host_frame_commit(void *host, const struct eng_frame *frame)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (batch->linear)
		skb_put(batch->skb, frame->length);
	else
		vhfi_skb_add_chunk(batch->skb, &batch->chunk, frame->length);
	batch->linear = false;
	batch->gap = batch->segment_size - frame->length;
	batch->is_open = READ_ONCE(batching) &&
			 batch->gap <= (batch->fast ? batch->segment_size / MAX_PADDING_SHARE : 0);
	batch->segments++;
	batch->next_id = frame->ip_id + 1;
}

/* After the engine has been destroyed. */
void vhfi_transmit_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		if (per_cpu(batches, cpu).chunk.page)
			put_page(per_cpu(batches, cpu).chunk.page);
	}
}
