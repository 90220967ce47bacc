// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * PSM packets out. What a context sends to one peer in one turn passes through
 * the stack as one GSO buffer. Soft interrupts are off throughout, which
 * holds off RCU and keeps the CPU's batch to one user.
 */
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include "net.h"

#define PIECE			((u32)sizeof(struct vhfi_piece))
#define MIN_SEGMENT		512
/* So much shares the headers' buffer. */
#define LINEAR_ROOM		256
/* Enough for any packet, even if it gets single pages. */
#define FRAGS_PER_PACKET	4
#define SMALL_PACKET		1024

/* A packet takes a unit for each receive buffer that it would fill. Queues hold 1,000. */
#define MIN_UNIT		1400U
#define MAX_UNIT		4096U
#define WINDOW			256
#define CREDIT_STEP		(WINDOW / 4)
/* With no credit for so long, a step's worth counts as lost. */
#define CREDIT_TIMEOUT		(20 * NSEC_PER_MSEC)

struct batch {
	struct sk_buff *skb;
	struct vhfi_link *link;
	struct vhfi_address *address;
	struct vhfi_route *route;
	bool fast;
	u32 header_size;
	u32 segment_size;
	u32 capacity;
	struct page_frag chunk;
};

static DEFINE_PER_CPU(struct batch, batches);

static u32 filled(const struct batch *batch)
{
	return batch->skb->len - batch->header_size;
}

static u32 count_segments(const struct batch *batch)
{
	return DIV_ROUND_UP(filled(batch), batch->segment_size);
}

static void send_batch(struct batch *batch)
{
	u32 segments = count_segments(batch);
	struct sk_buff *skb = batch->skb;

	batch->skb = NULL;
	if (batch->fast) {
		vhfi_skb_offload_checksum(skb, IPPROTO_TCP, offsetof(struct tcphdr, check));
	} else {
		udp_hdr(skb)->len = htons(skb->len - sizeof(struct iphdr));
		vhfi_skb_offload_checksum(skb, IPPROTO_UDP, offsetof(struct udphdr, check));
	}
	if (segments > 1) {
		skb_shinfo(skb)->gso_type = batch->fast ? SKB_GSO_TCPV4 : SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = batch->segment_size;
		skb_shinfo(skb)->gso_segs = segments;
	}
	ip_select_ident_segs(dev_net(skb->dev), skb, NULL, segments);
	vhfi_skb_send(skb);
}

/* It may have room that was never written. */
static void drop_batch(struct batch *batch)
{
	kfree_skb(batch->skb);
	batch->skb = NULL;
}

struct vhfi_address *vhfi_psm_own_address(struct vhfi_link *link)
{
	struct in6_addr gid;

	ipv6_addr_set_v4mapped(READ_ONCE(link->dev.hfi1.address), &gid);
	return vhfi_address_find(dev_net(link->dev.netdev), &gid, 0);
}

static struct vhfi_route *find_route(struct vhfi_address *from, __be32 to)
{
	struct in6_addr gid;

	ipv6_addr_set_v4mapped(to, &gid);
	return from ? vhfi_route_to_port(from, &gid, VHFI_PSM_PORT) : NULL;
}

/* Large packets of one size then start where datagrams do, and a loss takes only one. */
static u32 choose_segment_size(u32 most, u32 packet_size)
{
	u32 pieces = DIV_ROUND_UP(packet_size, most - PIECE);

	if (pieces > 1)
		return max_t(u32, DIV_ROUND_UP(packet_size, pieces) + PIECE, MIN_SEGMENT);
	return packet_size < SMALL_PACKET ? most : rounddown(most, packet_size + PIECE);
}

static void put_headers(struct batch *batch, u32 packet_size)
{
	struct dst_entry *dst = batch->route->dst;
	struct sk_buff *skb = batch->skb;
	u32 most;

	vhfi_skb_put_ip_header(skb, &batch->address->gid, &batch->route->to);
	/* Routers may fragment: no socket is there to learn of a smaller MTU on the way. */
	ip_hdr(skb)->frag_off = 0;
	ip_hdr(skb)->ttl = ip4_dst_hoplimit(dst);
	if (batch->fast)
		vhfi_fast_put_header(skb, htons(VHFI_PSM_PORT));
	else
		*(struct udphdr *)skb_put(skb, sizeof(struct udphdr)) = (struct udphdr) {
			.source = htons(VHFI_PSM_PORT), .dest = htons(VHFI_PSM_PORT),
		};
	batch->header_size = skb->len;

	/* Two segments fit a batch, as a trial needs. */
	most = clamp_t(u32, dst_mtu(dst), skb->len + MIN_SEGMENT, VHFI_MAX_BATCH / 2) - skb->len;
	batch->segment_size = choose_segment_size(most, packet_size);
	if (batch->fast) {
		tcp_hdr(skb)->dest = htons(VHFI_PSM_PORT);
		tcp_hdr(skb)->window = htons(batch->segment_size);
	}
}

static bool start(struct batch *batch, struct vhfi_address *from, struct vhfi_route *route,
		  bool fast, u32 packet_size)
{
	batch->skb = vhfi_skb_alloc(from, route->dst, LINEAR_ROOM);
	if (!batch->skb)
		return false;
	batch->address = from;
	batch->route = route;
	batch->fast = fast;
	put_headers(batch, packet_size);
	batch->capacity = min_t(u32, VHFI_MAX_SEGMENTS * batch->segment_size, VHFI_MAX_BATCH);
	skb_set_hash(batch->skb, jhash_1word(ipv6_addr_hash(&route->to), 0), PKT_HASH_TYPE_L4);
	return true;
}

/* Small packets too are fast frames: a NIC with many queues keeps only one flow in order. */
static bool start_data(struct batch *batch, struct vhfi_link *link, __be32 to, u32 packet_size)
{
	struct vhfi_address *from = vhfi_psm_own_address(link);
	struct vhfi_route *route = find_route(from, to);

	batch->link = link;
	return route &&
	       start(batch, from, route, vhfi_agreement_holds(&route->agreement), packet_size);
}

static bool joins(const struct batch *batch, struct vhfi_link *link, __be32 to, u32 packet_size)
{
	/* One more for a start in the middle of a datagram, and one for padding. */
	u32 pieces = DIV_ROUND_UP(packet_size, batch->segment_size - PIECE) + 2;

	return batch->link == link && ip_hdr(batch->skb)->daddr == to &&
	       filled(batch) + packet_size + pieces * PIECE <= batch->capacity &&
	       skb_shinfo(batch->skb)->nr_frags + FRAGS_PER_PACKET <= MAX_SKB_FRAGS;
}

/* Adds up to *@length bytes to the batch, and says where they are. */
static void *extend(struct batch *batch, u32 *length)
{
	struct page_frag *chunk = &batch->chunk;
	struct sk_buff *skb = batch->skb;

	if (*length <= skb_tailroom(skb))
		return skb_put(skb, *length);
	if (!skb_page_frag_refill(1, chunk, GFP_ATOMIC | __GFP_NOWARN))
		return NULL;
	*length = min_t(u32, *length, chunk->size - chunk->offset);
	if (!vhfi_skb_add_chunk(skb, chunk, *length))
		return NULL;
	return page_address(chunk->page) + chunk->offset - *length;
}

/* From @data, or else from @packet's payload, or else zeros. */
static bool append(struct batch *batch, const void *data, struct eng_psm_packet *packet, u32 length)
{
	u32 done, step;

	for (done = 0; done < length; done += step) {
		void *to;

		step = length - done;
		to = extend(batch, &step);
		if (!to)
			return false;
		if (data)
			memcpy(to, data + done, step);
		else if (!packet)
			memset(to, 0, step);
		else if (!eng_psm_read_payload(packet, to, step))
			return false;
	}
	return true;
}

static bool append_packet(struct batch *batch, struct vhfi_piece *piece,
			  struct eng_psm_packet *packet)
{
	u32 total = ntohs(piece->total), offset = 0;

	while (offset < total) {
		u32 room = batch->segment_size - filled(batch) % batch->segment_size;
		u32 length, of_header;

		if (room <= PIECE) {
			if (!append(batch, NULL, NULL, room))
				return false;
			continue;
		}
		length = min(total - offset, room - PIECE);
		of_header = offset < sizeof(packet->header) ?
			    min_t(u32, length, sizeof(packet->header) - offset) : 0;
		piece->offset = htons(offset);
		piece->length = htons(length);
		if (!append(batch, piece, NULL, PIECE) ||
		    !append(batch, (u8 *)&packet->header + offset, NULL, of_header) ||
		    !append(batch, NULL, packet, length - of_header))
			return false;
		offset += length;
	}
	return true;
}

/* Two frames of the largest size, since a path may take small or single ones and no others. */
static void send_trial(struct batch *batch, u32 nonce)
{
	struct vhfi_piece piece = {
		.kind = VHFI_PIECE_TRIAL,
		.lid = htons(READ_ONCE(batch->link->dev.hfi1.lid)),
		.position = htonl(nonce),
	};

	if (!start(batch, batch->address, batch->route, true, 0))
		return;
	piece.length = htons(batch->segment_size - PIECE);
	if (append(batch, NULL, NULL, batch->segment_size) && append(batch, &piece, NULL, PIECE) &&
	    append(batch, NULL, NULL, batch->segment_size - PIECE))
		send_batch(batch);
	else
		drop_batch(batch);
}

static void flush(struct batch *batch)
{
	bool gains = count_segments(batch) > 1;
	u32 nonce;

	send_batch(batch);
	if (gains && vhfi_agreement_ask(&batch->route->agreement, &nonce))
		send_trial(batch, nonce);
}

void host_psm_flush(void)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (batch->skb)
		flush(batch);
}

void vhfi_psm_take_agreement(struct vhfi_address *address, __be32 peer, u32 nonce)
{
	struct vhfi_route *route = find_route(address, peer);

	if (route && vhfi_agreement_awaits(&route->agreement, nonce))
		vhfi_agreement_renew(&route->agreement);
}

static bool is_open(struct vhfi_psm_window *window, u32 doorbell)
{
	u32 credited = READ_ONCE(window->credited);
	u64 since, now;

	if ((s32)(atomic_read(&window->sent) - credited) < WINDOW)
		return true;
	WRITE_ONCE(window->waiter, doorbell);
	since = READ_ONCE(window->closed_since);
	now = ktime_get_ns();
	if (!since)
		WRITE_ONCE(window->closed_since, now);
	if (!since || now - since < CREDIT_TIMEOUT)
		return false;
	WRITE_ONCE(window->closed_since, 0);
	WRITE_ONCE(window->credited, credited + CREDIT_STEP);
	return true;
}

void vhfi_psm_take_credit(struct vhfi_link *link, u16 lid, u16 position)
{
	struct vhfi_psm_window *window = vhfi_psm_window(&link->psm, lid);
	u32 credited = READ_ONCE(window->credited), waiter;
	u16 gain = position - credited;

	if (!gain || vhfi_before(atomic_read(&window->sent), credited + gain))
		return;
	WRITE_ONCE(window->credited, credited + gain);
	WRITE_ONCE(window->closed_since, 0);
	waiter = xchg(&window->waiter, 0);
	if (waiter && eng_doorbell(link->adapter, waiter))
		eng_doorbell_defer(link->adapter, waiter);
}

/* Most credit comes with the peer's own packets, so it is asked for only when it runs low. */
static void take_position(struct vhfi_psm_window *window, struct vhfi_piece *piece,
			  u32 segment_size)
{
	u32 units = DIV_ROUND_UP(ntohs(piece->total), clamp(segment_size, MIN_UNIT, MAX_UNIT));
	u32 position = atomic_add_return(units, &window->sent);
	bool asks = position % CREDIT_STEP < units &&
		    position - READ_ONCE(window->credited) >= WINDOW / 2;

	piece->kind = asks ? VHFI_PIECE_DATA_ASKING : VHFI_PIECE_DATA;
	piece->position = htonl(position);
	piece->credit = htons(READ_ONCE(window->received));
}

int host_psm_transmit(void *host, struct eng_psm_packet *packet)
{
	u32 size = sizeof(packet->header) + packet->length;
	struct batch *batch = this_cpu_ptr(&batches);
	u16 lid = ntohs(packet->header.dlid);
	struct vhfi_link *link = host;
	struct vhfi_psm_window *window = vhfi_psm_window(&link->psm, lid);
	__be32 to = vhfi_hfi1_peer_address(&link->dev, lid);
	struct vhfi_piece piece = {
		.context = packet->source,
		.total = htons(size),
		.lid = packet->header.slid,
		.owner = htonl(packet->owner),
	};

	if (!to)
		return -EHOSTUNREACH;
	if (!is_open(window, packet->doorbell))
		return -EAGAIN;
	if (batch->skb && !joins(batch, link, to, size))
		flush(batch);
	if (!batch->skb && !start_data(batch, link, to, size))
		return -EHOSTUNREACH;

	take_position(window, &piece, batch->segment_size);
	packet->fast = batch->fast;
	if (append_packet(batch, &piece, packet))
		return 0;
	drop_batch(batch);
	return -ENOMEM;
}

void vhfi_psm_send_control(struct vhfi_address *from, __be32 to, u8 kind, __be32 position)
{
	struct vhfi_piece piece = { .kind = kind, .position = position };
	struct batch *batch = this_cpu_ptr(&batches);
	struct vhfi_route *route = find_route(from, to);
	struct vhfi_link *link;

	if (!route || !start(batch, from, route, false, 0))
		return;
	link = from->adapter->host;
	piece.lid = htons(READ_ONCE(link->dev.hfi1.lid));
	skb_put_data(batch->skb, &piece, sizeof(piece));
	send_batch(batch);
}

void vhfi_psm_claim_lid(struct vhfi_device *dev)
{
	if (!ib_device_try_get(&dev->ibdev))
		return;
	rcu_read_lock_bh();
	vhfi_psm_send_control(vhfi_psm_own_address(to_link(dev)), htonl(INADDR_BROADCAST),
			      VHFI_PIECE_CLAIM, 0);
	rcu_read_unlock_bh();
	ib_device_put(&dev->ibdev);
}

/* After the engine has been destroyed. */
void vhfi_psm_transmit_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		if (per_cpu(batches, cpu).chunk.page)
			put_page(per_cpu(batches, cpu).chunk.page);
	}
}
