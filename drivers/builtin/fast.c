// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fast frames, between two ends that are both vhfi: see Documentation/wire.md.
 *
 * NICs and hypervisors segment, merge and checksum TCP for free, and often
 * nothing else. So a fast frame has a TCP header in place of the UDP header,
 * with no connection behind it, and relies on its checksum in place of the ICRC.
 */
#include <linux/module.h>
#include <linux/netfilter.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/netfilter/nf_conntrack.h>
#include "net.h"

/* In the acknowledgment number and the urgent pointer. */
#define MARK			0x76686669
#define VERSION			2

#define AGREEMENT_TIME		HZ
#define RENEWAL_TIME		(HZ / 4)
#define RETRY_TIME		(5 * HZ)
#define BAN_TIME		(30 * HZ)
/* A peer that stalls makes many QPs repeat once. A path that takes only the trial keeps on. */
#define MAX_REPEATS		64
#define MAX_STRIKES		4

static bool fast_framing = true;
module_param(fast_framing, bool, 0644);
MODULE_PARM_DESC(fast_framing, "Use a faster framing than RoCEv2 with vhfi peers (default: Y)");

/* Each is answered by the next. Only TRY is TCP, with the nonce as its sequence number. */
enum step { ASK, OFFER, TRY, AGREE };

struct message {
	struct udphdr udp;
	__be32 mark;
	__be32 nonce;
	__be16 version;
	__be16 step;
};

bool vhfi_agreement_holds(const struct vhfi_agreement *agreement)
{
	u64 now = get_jiffies_64();

	return now < READ_ONCE(agreement->until) && READ_ONCE(fast_framing);
}

/* Whether it is time to ask the peer, and with which nonce. */
bool vhfi_agreement_ask(struct vhfi_agreement *agreement, u32 *nonce)
{
	u64 now = get_jiffies_64();

	if (now < READ_ONCE(agreement->next_ask) || now < READ_ONCE(agreement->banned_until) ||
	    !READ_ONCE(fast_framing))
		return false;
	*nonce = get_random_u32();
	WRITE_ONCE(agreement->nonce, *nonce);
	WRITE_ONCE(agreement->next_ask,
		   now + (now < READ_ONCE(agreement->until) ? RENEWAL_TIME : RETRY_TIME));
	return true;
}

bool vhfi_agreement_awaits(const struct vhfi_agreement *agreement, u32 nonce)
{
	return READ_ONCE(agreement->next_ask) && nonce == READ_ONCE(agreement->nonce);
}

void vhfi_agreement_renew(struct vhfi_agreement *agreement)
{
	bool is_lossy = xchg(&agreement->repeats, 0) > MAX_REPEATS;
	u32 strikes = is_lossy ? READ_ONCE(agreement->strikes) + 1 : 0;
	u64 now = get_jiffies_64();

	WRITE_ONCE(agreement->strikes, strikes);
	if (strikes >= MAX_STRIKES) {
		WRITE_ONCE(agreement->until, 0);
		WRITE_ONCE(agreement->banned_until, now + BAN_TIME);
	}
	if (now < READ_ONCE(agreement->banned_until))
		return;
	WRITE_ONCE(agreement->until, now + AGREEMENT_TIME);
	WRITE_ONCE(agreement->next_ask, now + RENEWAL_TIME);
}

bool vhfi_fast_is_agreed(struct vhfi_route *route, const struct eng_frame *frame)
{
	struct vhfi_agreement *agreement = &route->agreement;

	if (!frame->reliable || !vhfi_agreement_holds(agreement))
		return false;
	if (frame->repeated)
		WRITE_ONCE(agreement->repeats, READ_ONCE(agreement->repeats) + 1);
	return !frame->repeated;
}

/* After the IP header, which it corrects. */
void vhfi_fast_put_header(struct sk_buff *skb, __be16 source_port)
{
	struct tcphdr *tcp = skb_put_zero(skb, sizeof(*tcp));

	if (vhfi_skb_is_ipv4(skb))
		ip_hdr(skb)->protocol = IPPROTO_TCP;
	else
		ipv6_hdr(skb)->nexthdr = IPPROTO_TCP;
	tcp->source = source_port;
	tcp->dest = htons(VHFI_FAST_PORT);
	tcp->ack_seq = htonl(MARK);
	tcp->doff = sizeof(*tcp) / 4;
	tcp->ack = 1;
	/* GRO then passes a batch on as soon as it is whole. */
	tcp->psh = 1;
	tcp->window = htons(U16_MAX);
	tcp->urg_ptr = htons(VERSION);
	nf_ct_set(skb, NULL, IP_CT_UNTRACKED);
}

static void send_step(struct vhfi_address *address, struct vhfi_route *route, enum step step,
		      u32 nonce)
{
	struct sk_buff *skb = vhfi_skb_alloc(address, route->dst, 0);
	struct message message = {
		.udp.source = htons(VHFI_FAST_PORT),
		.udp.dest = htons(VHFI_FAST_PORT),
		.udp.len = htons(sizeof(message)),
		.mark = htonl(MARK),
		.nonce = htonl(nonce),
		.version = htons(VERSION),
		.step = htons(step),
	};

	if (!skb)
		return;
	vhfi_skb_put_ip_header(skb, &address->gid, &route->to);
	if (step == TRY) {
		vhfi_fast_put_header(skb, htons(VHFI_FAST_PORT));
		tcp_hdr(skb)->seq = message.nonce;
		vhfi_skb_offload_checksum(skb, IPPROTO_TCP, offsetof(struct tcphdr, check));
	} else {
		skb_put_data(skb, &message, sizeof(message));
		vhfi_skb_offload_checksum(skb, IPPROTO_UDP, offsetof(struct udphdr, check));
	}
	vhfi_skb_send(skb);
}

/* There is traffic on the route that would gain. */
void vhfi_fast_ask(struct vhfi_address *address, struct vhfi_route *route)
{
	u32 nonce;

	if (vhfi_agreement_ask(&route->agreement, &nonce))
		send_step(address, route, ASK, nonce);
}

/* For a packet to VHFI_FAST_PORT, whose data starts at its IP header. */
bool vhfi_fast_is_ours(const struct sk_buff *skb, u8 protocol)
{
	u32 offset = skb_network_header_len(skb);
	struct message message;
	struct tcphdr tcp;

	if (!READ_ONCE(fast_framing))
		return false;
	if (protocol == IPPROTO_UDP)
		return !skb_copy_bits(skb, offset, &message, sizeof(message)) &&
		       message.mark == htonl(MARK) && message.version == htons(VERSION);
	return !skb_copy_bits(skb, offset, &tcp, sizeof(tcp)) &&
	       tcp.ack_seq == htonl(MARK) && tcp.urg_ptr == htons(VERSION) && !tcp.urg &&
	       tcp.doff == sizeof(tcp) / 4;
}

static void take_step(struct vhfi_address *address, const struct sk_buff *skb, enum step step,
		      u32 nonce)
{
	struct vhfi_route *route;
	struct in6_addr peer;

	if (vhfi_skb_is_ipv4(skb))
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &peer);
	else
		peer = ipv6_hdr(skb)->saddr;
	route = vhfi_route_get(address, &peer);
	if (!route)
		return;
	if ((step == OFFER || step == AGREE) && !vhfi_agreement_awaits(&route->agreement, nonce))
		return;
	if (step == AGREE)
		vhfi_agreement_renew(&route->agreement);
	else
		send_step(address, route, step + 1, nonce);
}

/* For a packet that is ours, with a good checksum. True if it holds frames. */
bool vhfi_fast_receive(struct vhfi_address *address, struct sk_buff *skb, u8 protocol)
{
	u32 offset = skb_network_header_len(skb);
	struct message message;
	struct tcphdr tcp;

	if (protocol == IPPROTO_TCP && skb->len > offset + sizeof(tcp))
		return true;
	rcu_read_lock_bh();
	if (protocol == IPPROTO_TCP) {
		if (!skb_copy_bits(skb, offset, &tcp, sizeof(tcp)))
			take_step(address, skb, TRY, ntohl(tcp.seq));
	} else if (!skb_copy_bits(skb, offset, &message, sizeof(message)) &&
		   ntohs(message.step) <= AGREE && ntohs(message.step) != TRY) {
		take_step(address, skb, ntohs(message.step), ntohl(message.nonce));
	}
	rcu_read_unlock_bh();
	return false;
}
