// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Frames in. They are taken after the firewall and before UDP, since rxe owns
 * the port as soon as it is loaded. What one poll of a netdev delivers reaches
 * the engine as one batch.
 */
#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <linux/tcp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/xfrm.h>
#include <rdma/ib_addr.h>
#include "net.h"

#define MAX_WAITING	1024

struct inbox {
	struct tasklet_struct tasklet;
	/* Its own lock covers it: the tasklet may run elsewhere once this CPU is offline. */
	struct sk_buff_head waiting;
	/* For a frame that is in pieces. */
	u8 *bounce;
};

struct frame_cb {
	u32 address_handle;
	bool fast;
};

static struct eng_engine *engine;
static DEFINE_PER_CPU(struct inbox, inboxes);

/* @skb's data starts at its transport header. False if the batch should end. */
static bool deliver(struct eng_lane *lane, struct inbox *inbox, struct sk_buff *skb)
{
	const struct frame_cb *cb = (void *)skb->cb;
	struct vhfi_address *address = vhfi_address_by_handle(cb->address_handle);
	u32 step = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len;
	u32 offset = cb->fast ? sizeof(struct tcphdr) : ENG_UDP_HEADER;
	struct skb_seq_state walk;
	struct eng_frame frame __eng_unset;
	bool more = true;

	if (!address)
		return true;
	frame.header_size = skb_network_header_len(skb) + ENG_UDP_HEADER;
	frame.gid_index = address->gid_index;
	frame.merged = skb_is_gso(skb);
	frame.fast = cb->fast;
	memcpy(frame.header, skb_network_header(skb), frame.header_size);

	skb_prepare_seq_read(skb, 0, skb->len, &walk);
	do {
		const u8 *data = NULL;

		/* The engine refuses a frame that is too long, without reading it. */
		frame.length = min(step, skb->len - offset);
		if (frame.length <= ENG_MAX_FRAME &&
		    skb_seq_read(offset, &data, &walk) < frame.length) {
			if (skb_copy_bits(skb, offset, inbox->bounce, frame.length))
				break;
			data = inbox->bounce;
		}
		offset += frame.length;
		if (frame.fast)
			frame.length = eng_frame_unpadded_length(data, frame.length);
		more = eng_receive(lane, address->adapter, &frame, data);
	} while (offset < skb->len);
	skb_abort_seq_read(&walk);
	return more;
}

static void drain(struct tasklet_struct *tasklet)
{
	struct inbox *inbox = from_tasklet(inbox, tasklet, tasklet);
	struct eng_lane *lane;
	struct sk_buff *skb;
	bool more = true;

	rcu_read_lock();
	lane = eng_receive_begin(engine);
	while (more && (skb = skb_dequeue(&inbox->waiting))) {
		more = deliver(lane, inbox, skb);
		consume_skb(skb);
	}
	eng_receive_end(lane);
	rcu_read_unlock();
	if (!more)
		tasklet_schedule(tasklet);
}

/* What a packet is, going by its headers. */
struct label {
	u8 protocol;
	/* To the port of the fast framing. */
	bool fast;
};

static bool read_label(struct sk_buff *skb, struct label *label)
{
	const __be16 *ports;
	__be16 copy[2];

	if (label->protocol != IPPROTO_UDP && label->protocol != IPPROTO_TCP)
		return false;
	ports = skb_header_pointer(skb, skb_network_header_len(skb), sizeof(copy), copy);
	if (!ports)
		return false;
	label->fast = ports[1] == htons(VHFI_FAST_PORT);
	if (label->fast)
		return vhfi_fast_is_ours(skb, label->protocol);
	return label->protocol == IPPROTO_UDP && ports[1] == htons(ENG_UDP_PORT);
}

static struct vhfi_address *find_owner(struct sk_buff *skb, const struct nf_hook_state *state,
				       struct label *label)
{
	u32 ip_size = skb_network_header_len(skb);
	struct in6_addr gid;

	/* RoCE allows no IP option and no extension header. */
	if (state->pf == NFPROTO_IPV4) {
		label->protocol = ip_hdr(skb)->protocol;
		if (ip_size != ENG_IPV4_HEADER)
			return NULL;
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &gid);
	} else {
		gid = ipv6_hdr(skb)->daddr;
		label->protocol = ipv6_hdr(skb)->nexthdr;
		if (ip_size != ENG_IPV6_HEADER || ipv6_addr_v4mapped(&gid) ||
		    ipv6_addr_v4mapped(&ipv6_hdr(skb)->saddr))
			return NULL;
	}
	if (!read_label(skb, label))
		return NULL;
	if (rdma_is_multicast_addr(&gid))
		return vhfi_address_on_netdev(state->in, state->pf == NFPROTO_IPV4);
	return vhfi_address_find(state->net, &gid,
				 state->pf == NFPROTO_IPV6 ? inet6_iif(skb) : 0);
}

/* The ICRC covers more than the UDP checksum, so only the fast framing's is checked. */
static unsigned int intercept(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct label label;
	struct vhfi_address *address = find_owner(skb, state, &label);
	struct inbox *inbox;

	if (!address)
		return vhfi_psm_intercept(skb, state);
	if (!xfrm_policy_check(NULL, XFRM_POLICY_IN, skb, state->pf) ||
	    !pskb_may_pull(skb, skb_network_header_len(skb) + ENG_UDP_HEADER))
		return NF_DROP;
	if (label.fast && nf_checksum(skb, state->hook, skb_network_header_len(skb),
				      label.protocol, state->pf)) {
		eng_count_host_drop(address->adapter, VHFI_COUNTER_drops_bad_icrc);
		return NF_DROP;
	}
	if (label.fast && !vhfi_fast_receive(address, skb, label.protocol)) {
		consume_skb(skb);
		return NF_STOLEN;
	}
	__skb_pull(skb, skb_network_header_len(skb));
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
	skb->dev = NULL;
	*(struct frame_cb *)skb->cb = (struct frame_cb) { address->handle, label.fast };

	local_bh_disable();
	inbox = this_cpu_ptr(&inboxes);
	if (skb_queue_len_lockless(&inbox->waiting) < MAX_WAITING) {
		skb_queue_tail(&inbox->waiting, skb);
		tasklet_schedule(&inbox->tasklet);
	} else {
		eng_count_host_drop(address->adapter, VHFI_COUNTER_drops_overrun);
		kfree_skb(skb);
	}
	local_bh_enable();
	return NF_STOLEN;
}

static const struct nf_hook_ops hooks[] = {
	{ .hook = intercept, .pf = NFPROTO_IPV4, .hooknum = NF_INET_LOCAL_IN,
	  .priority = NF_IP_PRI_LAST },
	{ .hook = intercept, .pf = NFPROTO_IPV6, .hooknum = NF_INET_LOCAL_IN,
	  .priority = NF_IP6_PRI_LAST },
};

static int __net_init enter_namespace(struct net *net)
{
	return nf_register_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

static void __net_exit leave_namespace(struct net *net)
{
	nf_unregister_net_hooks(net, hooks, ARRAY_SIZE(hooks));
	vhfi_addresses_forget_routes();
}

static struct pernet_operations namespace_ops = {
	.init = enter_namespace,
	.exit = leave_namespace,
};

static void close_inboxes(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct inbox *inbox = per_cpu_ptr(&inboxes, cpu);

		tasklet_kill(&inbox->tasklet);
		skb_queue_purge(&inbox->waiting);
		kfree(inbox->bounce);
	}
}

int vhfi_receive_init(struct eng_engine *receiver)
{
	int cpu, err = 0;

	engine = receiver;
	for_each_possible_cpu(cpu) {
		struct inbox *inbox = per_cpu_ptr(&inboxes, cpu);

		tasklet_setup(&inbox->tasklet, drain);
		skb_queue_head_init(&inbox->waiting);
		inbox->bounce = kmalloc_node(ENG_MAX_FRAME, GFP_KERNEL, cpu_to_node(cpu));
		if (!inbox->bounce)
			err = -ENOMEM;
	}
	if (!err)
		err = register_pernet_subsys(&namespace_ops);
	if (err)
		close_inboxes();
	return err;
}

void vhfi_receive_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
	synchronize_net();
	close_inboxes();
}
