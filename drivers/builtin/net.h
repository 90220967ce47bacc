/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The built-in adapter's place in the network stack. */
#ifndef BUILTIN_NET_H
#define BUILTIN_NET_H

#include <linux/ip.h>
#include <linux/netdevice.h>
#include "../engine/frame.h"
#include "../vhfi/device.h"
#include "psm.h"

#define VHFI_ROUTE_BITS		8

/* Whether a peer takes fast frames. Times are jiffies, and racing writers do no harm. */
struct vhfi_agreement {
	u64 until;
	u64 next_ask;
	u64 banned_until;
	u32 nonce;
	/* Batches that have had to be sent again since the last renewal. */
	u32 repeats;
	/* Renewals in a row with too many of those. */
	u32 strikes;
};

/* Whoever swaps it out of its slot frees it. */
struct vhfi_route {
	struct rcu_head rcu;
	struct in6_addr to;
	struct dst_entry *dst;
	u32 cookie;
	u16 port;
	struct vhfi_agreement agreement;
};

/* A GID of a link. Found, and then used, under RCU. */
struct vhfi_address {
	struct hlist_node hash_node;
	/* Names it while a packet waits in a queue. */
	u32 handle;
	u8 gid_index;
	struct in6_addr gid;
	struct net_device *netdev;
	struct eng_adapter *adapter;
	struct vhfi_route __rcu *routes[BIT(VHFI_ROUTE_BITS)];
};

struct vhfi_link {
	struct vhfi_device dev;
	struct eng_adapter *adapter;
	struct vhfi_address __rcu *addresses[VHFI_MAX_GIDS];
	struct vhfi_psm_wire psm;
};

static inline struct vhfi_link *to_link(struct vhfi_device *dev)
{
	return container_of(dev, struct vhfi_link, dev);
}

static inline bool vhfi_skb_is_ipv4(const struct sk_buff *skb)
{
	return ip_hdr(skb)->version == IPVERSION;
}

/* address.c */
int vhfi_address_add(struct vhfi_device *dev, const struct ib_gid_attr *gid);
void vhfi_address_delete(struct vhfi_device *dev, u32 index);
struct vhfi_address *vhfi_address_find(const struct net *net, const struct in6_addr *gid,
				       int ifindex);
struct vhfi_address *vhfi_address_on_netdev(const struct net_device *netdev, bool ipv4);
struct vhfi_address *vhfi_address_by_handle(u32 handle);
void vhfi_addresses_forget_routes(void);

/* route.c */
struct vhfi_route *vhfi_route_to_port(struct vhfi_address *address, const struct in6_addr *to,
				      u16 port);
void vhfi_routes_forget(struct vhfi_address *address);

static inline struct vhfi_route *vhfi_route_get(struct vhfi_address *address,
						const struct in6_addr *to)
{
	return vhfi_route_to_port(address, to, ENG_UDP_PORT);
}

/* receive.c */
int vhfi_receive_init(struct eng_engine *engine);
void vhfi_receive_exit(void);

/* fast.c */
#define VHFI_FAST_PORT		4799

bool vhfi_agreement_holds(const struct vhfi_agreement *agreement);
bool vhfi_agreement_ask(struct vhfi_agreement *agreement, u32 *nonce);
bool vhfi_agreement_awaits(const struct vhfi_agreement *agreement, u32 nonce);
void vhfi_agreement_renew(struct vhfi_agreement *agreement);
bool vhfi_fast_is_agreed(struct vhfi_route *route, const struct eng_frame *frame);
void vhfi_fast_ask(struct vhfi_address *address, struct vhfi_route *route);
void vhfi_fast_put_header(struct sk_buff *skb, __be16 source_port);
bool vhfi_fast_is_ours(const struct sk_buff *skb, u8 protocol);
bool vhfi_fast_receive(struct vhfi_address *address, struct sk_buff *skb, u8 protocol);

/* skb.c */
#define VHFI_MAX_SEGMENTS	64
#define VHFI_MAX_BATCH		(GSO_LEGACY_MAX_SIZE - 256)

struct sk_buff *vhfi_skb_alloc(const struct vhfi_address *address, struct dst_entry *dst,
			       u32 size);
void vhfi_skb_put_ip_header(struct sk_buff *skb, const struct in6_addr *from,
			    const struct in6_addr *to);
void vhfi_skb_offload_checksum(struct sk_buff *skb, u8 protocol, u32 offset);
void vhfi_skb_send(struct sk_buff *skb);
bool vhfi_skb_add_chunk(struct sk_buff *skb, struct page_frag *chunk, u32 length);

/* transmit.c */
void vhfi_transmit_exit(void);

/* crc.c */
void vhfi_crc_init(void);
void vhfi_crc_exit(void);

#endif
