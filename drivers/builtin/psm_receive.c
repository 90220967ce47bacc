// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PSM packets in: checking datagrams, and joining their pieces. */
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>
#include <net/xfrm.h>
#include "net.h"

#define MAX_PACKET	(sizeof(struct vhfi_psm_header) + VHFI_PSM_MTU)
#define MAX_PARTIALS	128
#define MAX_SPANS	24

#define count_drop(link, reason) eng_count_host_drop((link)->adapter, VHFI_COUNTER_##reason)

/* Belongs to the wire's list, or to whoever has taken it out. */
struct partial {
	struct list_head node;
	struct vhfi_piece last;
	u8 data[MAX_PACKET];
};

/* A place among the pieces of a buffer, which may hold many datagrams. */
struct reader {
	struct vhfi_link *link;
	/* To answer from. May be NULL. */
	struct vhfi_address *address;
	struct sk_buff *skb;
	u32 datagram_size;
	u32 datagram_end;
	struct vhfi_piece piece;
	/* Of the piece's bytes. */
	u32 start;
	u32 end;
	bool malformed;
	/* Credits are cumulative, so one answers every piece that asks. */
	bool owes_credit;
	__be32 credit;
};

static struct kmem_cache *partial_cache;

void vhfi_psm_wire_init(struct vhfi_psm_wire *wire)
{
	spin_lock_init(&wire->lock);
	INIT_LIST_HEAD(&wire->partials);
}

void vhfi_psm_wire_destroy(struct vhfi_psm_wire *wire)
{
	struct partial *partial, *next;

	list_for_each_entry_safe(partial, next, &wire->partials, node)
		kmem_cache_free(partial_cache, partial);
}

/* What the piece's context has left unfinished. Failing that, the oldest makes way if it must. */
static struct partial *take_partial(struct vhfi_psm_wire *wire, const struct vhfi_piece *piece)
{
	struct partial *partial, *found = NULL;

	spin_lock(&wire->lock);
	list_for_each_entry_reverse(partial, &wire->partials, node) {
		if (partial->last.lid == piece->lid && partial->last.context == piece->context) {
			found = partial;
			break;
		}
	}
	if (!found && !piece->offset && wire->nr_partials >= MAX_PARTIALS)
		found = list_first_entry(&wire->partials, struct partial, node);
	if (found) {
		list_del(&found->node);
		wire->nr_partials--;
	}
	spin_unlock(&wire->lock);
	return found;
}

static void keep_partial(struct vhfi_psm_wire *wire, struct partial *partial)
{
	spin_lock(&wire->lock);
	list_add_tail(&partial->node, &wire->partials);
	wire->nr_partials++;
	spin_unlock(&wire->lock);
}

static bool is_data(const struct vhfi_piece *piece)
{
	return piece->kind == VHFI_PIECE_DATA || piece->kind == VHFI_PIECE_DATA_ASKING;
}

static u32 reach(const struct vhfi_piece *piece)
{
	return ntohs(piece->offset) + ntohs(piece->length);
}

static bool is_well_formed(const struct vhfi_piece *piece, u32 room)
{
	u32 total = ntohs(piece->total);

	if (piece->kind > VHFI_PIECE_AGREEMENT || ntohs(piece->length) > room)
		return false;
	return !is_data(piece) || (piece->length && reach(piece) <= total &&
				   total >= sizeof(struct vhfi_psm_header) && total <= MAX_PACKET);
}

static bool next_in_datagram(struct reader *reader)
{
	struct vhfi_piece *piece = &reader->piece;

	reader->start = reader->end + sizeof(*piece);
	if (reader->start > reader->datagram_end ||
	    skb_copy_bits(reader->skb, reader->end, piece, sizeof(*piece)) ||
	    piece->kind == VHFI_PIECE_PADDING)
		return false;
	reader->end = reader->start + ntohs(piece->length);
	if (is_well_formed(piece, reader->datagram_end - reader->start))
		return true;
	reader->malformed = true;
	return false;
}

static bool next_piece(struct reader *reader)
{
	while (!next_in_datagram(reader)) {
		if (reader->datagram_end >= reader->skb->len)
			return false;
		reader->end = reader->datagram_end;
		reader->datagram_end = min(reader->end + reader->datagram_size, reader->skb->len);
	}
	return true;
}

static bool continues(const struct vhfi_piece *last, const struct vhfi_piece *piece)
{
	return last->kind == piece->kind && last->lid == piece->lid &&
	       last->position == piece->position && reach(last) == ntohs(piece->offset) &&
	       last->total == piece->total && last->owner == piece->owner;
}

static void deliver(struct vhfi_link *link, const struct vhfi_piece *piece,
		    const struct eng_span *spans)
{
	eng_psm_receive(link->adapter, spans, ntohs(piece->total), ntohs(piece->lid),
			ntohl(piece->owner));
}

/* With no high memory, which the adapter's DMA rules out, the spans outlast the walk. */
static bool gather(struct reader *reader, struct skb_seq_state *walk, struct eng_span *spans)
{
	u32 count = 0, at = reader->start;
	struct vhfi_piece last;

	while (count < MAX_SPANS) {
		const u8 *data;
		u32 length = min(skb_seq_read(at, &data, walk), reader->end - at);

		spans[count++] = (struct eng_span) { data, length };
		at += length;
		if (at < reader->end)
			continue;
		last = reader->piece;
		if (reach(&last) == ntohs(last.total))
			return true;
		if (!next_piece(reader) || !continues(&last, &reader->piece))
			break;
		at = reader->start;
	}
	return false;
}

/* If the buffer holds the whole packet. The reader is then at its last piece. */
static bool deliver_in_place(struct reader *reader)
{
	struct eng_span spans[MAX_SPANS] __eng_unset;
	struct reader ahead = *reader;
	struct skb_seq_state walk;
	bool whole;

	skb_prepare_seq_read(reader->skb, 0, reader->skb->len, &walk);
	whole = gather(&ahead, &walk, spans);
	skb_abort_seq_read(&walk);
	if (whole) {
		deliver(reader->link, &reader->piece, spans);
		*reader = ahead;
	}
	return whole;
}

/* Pieces must come in order, as packets must for libpsm2. */
static void join(struct reader *reader)
{
	const struct vhfi_piece *piece = &reader->piece;
	struct vhfi_link *link = reader->link;
	struct partial *partial = take_partial(&link->psm, piece);
	bool follows = partial && continues(&partial->last, piece);

	if (piece->offset ? !follows : !!partial)
		count_drop(link, drops_out_of_sequence);
	if (piece->offset && !follows)
		goto free;
	partial = partial ?: kmem_cache_alloc(partial_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!partial) {
		count_drop(link, drops_overrun);
		return;
	}
	if (skb_copy_bits(reader->skb, reader->start, partial->data + ntohs(piece->offset),
			  ntohs(piece->length)))
		goto free;
	if (reach(piece) < ntohs(piece->total)) {
		partial->last = *piece;
		keep_partial(&link->psm, partial);
		return;
	}
	deliver(link, piece, &(struct eng_span) { partial->data, reach(piece) });
free:
	if (partial)
		kmem_cache_free(partial_cache, partial);
}

static void answer(const struct reader *reader, u8 kind)
{
	vhfi_psm_send_control(reader->address, ip_hdr(reader->skb)->saddr, kind,
			      reader->piece.position);
}

static void receive_data(struct reader *reader)
{
	const struct vhfi_piece *piece = &reader->piece;
	u16 lid = ntohs(piece->lid);

	if (piece->offset || !deliver_in_place(reader))
		join(reader);
	if (reach(piece) < ntohs(piece->total))
		return;
	WRITE_ONCE(vhfi_psm_window(&reader->link->psm, lid)->received, ntohl(piece->position));
	if (piece->kind == VHFI_PIECE_DATA_ASKING) {
		reader->owes_credit = true;
		reader->credit = piece->position;
	}
	vhfi_psm_take_credit(reader->link, lid, ntohs(piece->credit));
}

/* Whoever else uses this adapter's LID is reported, and is told so if it asks. */
static void check_claim(const struct reader *reader, u16 lid, __be32 from)
{
	struct vhfi_hfi1_port *port = &reader->link->dev.hfi1;

	if (lid != READ_ONCE(port->lid) || from == READ_ONCE(port->address))
		return;
	vhfi_hfi1_report_duplicate(&reader->link->dev, lid, from);
	if (reader->piece.kind == VHFI_PIECE_CLAIM)
		answer(reader, VHFI_PIECE_OBJECTION);
}

static void receive_piece(struct reader *reader)
{
	const struct vhfi_piece *piece = &reader->piece;
	__be32 from = ip_hdr(reader->skb)->saddr;
	struct vhfi_link *link = reader->link;
	u16 lid = ntohs(piece->lid);

	check_claim(reader, lid, from);
	if (piece->kind == VHFI_PIECE_CLAIM || piece->kind == VHFI_PIECE_OBJECTION)
		return;
	if (vhfi_hfi1_peer_address(&link->dev, lid) != from)
		count_drop(link, drops_wrong_peer);
	else if (is_data(piece))
		receive_data(reader);
	else if (piece->kind == VHFI_PIECE_CREDIT)
		vhfi_psm_take_credit(link, lid, ntohl(piece->position));
	else if (piece->kind == VHFI_PIECE_AGREEMENT)
		vhfi_psm_take_agreement(reader->address, from, ntohl(piece->position));
	else
		answer(reader, VHFI_PIECE_AGREEMENT);
}

static void receive_pieces(struct reader *reader)
{
	while (next_piece(reader)) {
		receive_piece(reader);
		/* Or one datagram could send thousands of answers to any address. */
		if (reader->piece.kind >= VHFI_PIECE_CLAIM)
			break;
	}
	if (reader->owes_credit)
		vhfi_psm_send_control(reader->address, ip_hdr(reader->skb)->saddr,
				      VHFI_PIECE_CREDIT, reader->credit);
	if (reader->malformed)
		count_drop(reader->link, drops_malformed);
}

/* The checksum is all that protects a packet, so it may not be left out. */
static bool open_datagrams(struct reader *reader)
{
	struct sk_buff *skb = reader->skb;

	reader->datagram_end = sizeof(struct udphdr);
	reader->datagram_size = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len;
	return udp_hdr(skb)->check && (skb_is_gso(skb) || ntohs(udp_hdr(skb)->len) == skb->len) &&
	       !skb_checksum_validate(skb, IPPROTO_UDP, inet_compute_pseudo);
}

static bool open_fast_frames(struct reader *reader)
{
	struct sk_buff *skb = reader->skb;

	reader->datagram_end = sizeof(struct tcphdr);
	reader->datagram_size = ntohs(tcp_hdr(skb)->window);
	return reader->datagram_size && !(ntohl(tcp_hdr(skb)->seq) % reader->datagram_size) &&
	       !skb_checksum_validate(skb, IPPROTO_TCP, inet_compute_pseudo);
}

static unsigned int take(struct vhfi_link *link, struct vhfi_address *address, struct sk_buff *skb)
{
	struct reader reader = { .link = link, .address = address, .skb = skb };
	bool fast = ip_hdr(skb)->protocol == IPPROTO_TCP;
	u32 header_size = fast ? sizeof(struct tcphdr) : sizeof(struct udphdr);

	if (!xfrm4_policy_check(NULL, XFRM_POLICY_IN, skb) ||
	    !pskb_may_pull(skb, ip_hdrlen(skb) + header_size))
		return NF_DROP;
	__skb_pull(skb, ip_hdrlen(skb));
	skb_reset_transport_header(skb);
	reader.end = header_size;

	rcu_read_lock_bh();
	/* Both protocols have their ports in the same place. */
	if (udp_hdr(skb)->source != htons(VHFI_PSM_PORT))
		count_drop(link, drops_wrong_peer);
	else if (fast ? open_fast_frames(&reader) : open_datagrams(&reader))
		receive_pieces(&reader);
	else
		count_drop(link, drops_malformed);
	rcu_read_unlock_bh();
	consume_skb(skb);
	return NF_STOLEN;
}

static unsigned int take_broadcast(struct sk_buff *skb, struct net_device *netdev)
{
	struct ib_device *ibdev = ib_device_get_by_netdev(netdev, VHFI_DRIVER_ID);
	unsigned int verdict = NF_ACCEPT;

	if (!ibdev)
		return verdict;
	if (to_vdev(ibdev)->bus->is_link) {
		struct vhfi_link *link = to_link(to_vdev(ibdev));

		verdict = take(link, vhfi_psm_own_address(link), skb);
	}
	ib_device_put(ibdev);
	return verdict;
}

static bool is_ours(const struct sk_buff *skb)
{
	u8 protocol = ip_hdr(skb)->protocol;
	const __be16 *ports;
	__be16 copy[2];

	if (protocol != IPPROTO_UDP && protocol != IPPROTO_TCP)
		return false;
	ports = skb_header_pointer(skb, ip_hdrlen(skb), sizeof(copy), copy);
	return ports && ports[1] == htons(VHFI_PSM_PORT) &&
	       (protocol == IPPROTO_UDP || vhfi_fast_is_ours(skb, protocol));
}

/* A netfilter hook, for what is to be delivered to this host. */
unsigned int vhfi_psm_intercept(struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct vhfi_address *address;
	struct in6_addr gid;

	if (state->pf != NFPROTO_IPV4 || !is_ours(skb))
		return NF_ACCEPT;
	if (ipv4_is_lbcast(ip_hdr(skb)->daddr))
		return take_broadcast(skb, state->in);
	ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &gid);
	address = vhfi_address_find(state->net, &gid, 0);
	return address ? take(address->adapter->host, address, skb) : NF_ACCEPT;
}

int vhfi_psm_receive_init(void)
{
	partial_cache = kmem_cache_create("vhfi_psm_packet", sizeof(struct partial), 0, 0, NULL);
	return partial_cache ? 0 : -ENOMEM;
}

void vhfi_psm_receive_exit(void)
{
	kmem_cache_destroy(partial_cache);
}
