// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Building and sending the buffers of verbs and of PSM alike. */
#include <linux/tcp.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ipv6.h>
#include "net.h"

#define MAX_HEADERS		(sizeof(struct ipv6hdr) + sizeof(struct tcphdr))

/* With room for any headers, and for @size bytes after them. */
struct sk_buff *vhfi_skb_alloc(const struct vhfi_address *address, struct dst_entry *dst,
			       u32 size)
{
	u32 headroom = LL_RESERVED_SPACE(dst->dev) + dst->header_len;
	struct sk_buff *skb = alloc_skb(headroom + MAX_HEADERS + size, GFP_ATOMIC | __GFP_NOWARN);

	if (skb) {
		skb_reserve(skb, headroom);
		skb_reset_network_header(skb);
		skb->dev = address->netdev;
		skb_dst_set_noref(skb, dst);
	}
	return skb;
}

/* For UDP. */
void vhfi_skb_put_ip_header(struct sk_buff *skb, const struct in6_addr *from,
			    const struct in6_addr *to)
{
	if (ipv6_addr_v4mapped(to)) {
		struct iphdr *ip = skb_put_zero(skb, sizeof(*ip));

		ip->version = IPVERSION;
		ip->ihl = sizeof(*ip) / 4;
		ip->frag_off = htons(IP_DF);
		ip->ttl = IPDEFTTL;
		ip->protocol = IPPROTO_UDP;
		ip->saddr = from->s6_addr32[3];
		ip->daddr = to->s6_addr32[3];
	} else {
		struct ipv6hdr *ip = skb_put_zero(skb, sizeof(*ip));

		ip->version = 6;
		ip->nexthdr = IPPROTO_UDP;
		ip->hop_limit = IPV6_DEFAULT_HOPLIMIT;
		ip->saddr = *from;
		ip->daddr = *to;
	}
	skb_set_transport_header(skb, skb->len);
}

/* @offset is the checksum's, in the transport header. */
void vhfi_skb_offload_checksum(struct sk_buff *skb, u8 protocol, u32 offset)
{
	u32 length = skb->len - skb_transport_offset(skb);
	__sum16 *check = (__sum16 *)(skb_transport_header(skb) + offset);

	if (vhfi_skb_is_ipv4(skb))
		*check = ~csum_tcpudp_magic(ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, length,
					    protocol, 0);
	else
		*check = ~csum_ipv6_magic(&ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, length,
					  protocol, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offset;
}

void vhfi_skb_send(struct sk_buff *skb)
{
	rcu_read_lock();
	if (vhfi_skb_is_ipv4(skb))
		ip_local_out(dev_net(skb->dev), NULL, skb);
	else
		ip6_local_out(dev_net(skb->dev), NULL, skb);
	rcu_read_unlock();
}

/* The next @length bytes of @chunk. False if the skb has no room for another fragment. */
bool vhfi_skb_add_chunk(struct sk_buff *skb, struct page_frag *chunk, u32 length)
{
	int count = skb_shinfo(skb)->nr_frags;

	if (skb_can_coalesce(skb, count, chunk->page, chunk->offset)) {
		/* Not skb_coalesce_rx_frag(), which insists on counting these bytes again. */
		skb_frag_size_add(&skb_shinfo(skb)->frags[count - 1], length);
		skb->len += length;
		skb->data_len += length;
	} else if (count < MAX_SKB_FRAGS) {
		get_page(chunk->page);
		/* No socket limits these, so a queue must know all the memory that one holds. */
		skb_add_rx_frag(skb, count, chunk->page, chunk->offset, length, chunk->size);
	} else {
		return false;
	}
	chunk->offset += length;
	return true;
}
