/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The provider's objects. It formats requests and reads completions, no more. */
#ifndef VHFI_PROVIDER_H
#define VHFI_PROVIDER_H

#include <stdlib.h>
#include <unistd.h>
#include <vhfi/abi.h>
#include <vhfi/poll.h>
#include "compat.h"

/* With threads, each system call counts a reference to its file. So no two ports share one. */
struct vhfi_port {
	struct vhfi_send_port base;
	int doorbell_fd;
	/* Posts whose doorbell has been put off. */
	u32 held;
} __attribute__((__aligned__(VHFI_CACHE_LINE)));

struct vhfi_context {
	struct verbs_context base;
	const struct vhfi_info_page *info;
	struct vhfi_eager_slot *eager;
	bool single_cpu;
	/*
	 * Covers choosing and mapping a port, and all that frees eager slots but a poll.
	 * Nests inside a CQ's lock, which a program holds until ibv_end_poll().
	 */
	pthread_mutex_t lock;
	/* They are handed out in turn: to a thread domain, an SRQ, or a send CQ. */
	struct vhfi_port *ports;
	u32 nr_ports;
	u32 next_port;
	u32 ports_per_cq;
};

/* Its QPs share a send context. */
struct vhfi_td {
	struct ibv_td base;
	u32 slot;
	u32 users;
};

/* A protection domain, or a parent domain, which has the handle of @attr.pd. */
struct vhfi_pd {
	struct ibv_pd base;
	struct ibv_parent_domain_init_attr attr;
	/* Parent domains on it, and rings in it, which the kernel knows nothing of. */
	u32 users;
};

/* The low half of the resource type that a parent domain's allocator is told. */
enum vhfi_ring_kind { VHFI_RING_SQ, VHFI_RING_RQ, VHFI_RING_SRQ, VHFI_RING_CQ };

struct vhfi_ring {
	void *memory;
	struct vhfi_pd *pd;
	enum vhfi_ring_kind kind;
	/* From the domain's own allocator. */
	bool custom;
};

struct vhfi_srq {
	struct ibv_srq base;
	/* Covers posting. */
	pthread_spinlock_t lock;
	struct vhfi_shared_wq shared;
	struct vhfi_ring ring;
};

struct vhfi_ah {
	struct ibv_ah base;
	struct vhfi_av av;
};

struct vhfi_cq {
	struct verbs_cq base;
	/* Covers the rest, and the retiring of each queue in @queues. */
	pthread_spinlock_t lock;
	struct vhfi_cq_reader reader;
	struct list_head queues;
	/* The adapter is dead, and what it left in the ring has been read. */
	bool orphaned;
	/* The completion that the extended interface is showing. */
	struct ibv_wc current;
	u64 current_time;
	/* Outgrown rings are kept, since the hint is read without the lock. */
	struct vhfi_ring *rings;
	u32 nr_rings;
	/* Arming takes no lock, and waits this out. */
	bool resizing;
	/* Only hints, kept without the lock. */
	u32 empty_polls;
	u32 posts_since_poll;
	/* A bit for the port of each QP that has been attached. Read without the lock. */
	u32 port_mask;
	/* Under the context's lock: the ports among which its senders take turns. */
	u8 slots[VHFI_SEND_SLOTS];
	u32 nr_senders;
};

struct vhfi_queue {
	/* Covers posting. */
	pthread_spinlock_t lock;
	struct vhfi_wq wq;
	struct vhfi_ring ring;
	struct vhfi_qp *qp;
	struct list_node cq_node;
};

struct vhfi_qp {
	struct verbs_qp base;
	struct vhfi_queue sq;
	struct vhfi_queue rq;
	/* Between ibv_wr_start() and its end, under the send queue's lock. */
	struct vhfi_wqe *building;
	int build_error;
};

#define to_vcontext(object)	container_of(object, struct vhfi_context, base.context)
#define to_vport(object)	container_of(object, struct vhfi_port, base)
#define to_vpd(object)		container_of(object, struct vhfi_pd, base)
#define to_vsrq(object)		container_of(object, struct vhfi_srq, base)
#define to_vah(object)		container_of(object, struct vhfi_ah, base)
#define to_vcq(object)		container_of(object, struct vhfi_cq, base.cq)
#define to_vqp(object)		container_of(object, struct vhfi_qp, base.qp)

extern const struct verbs_context_ops vhfi_cq_ops, vhfi_memory_ops, vhfi_poll_ops,
	vhfi_post_ops, vhfi_qp_ops, vhfi_domain_ops, vhfi_srq_ops;

/* Zeroed, and in cache lines of its own: for whatever posting or polling writes. */
static inline void *vhfi_alloc_lines(size_t size)
{
	void *memory;

	size = (size + VHFI_CACHE_LINE - 1) & ~(size_t)(VHFI_CACHE_LINE - 1);
	memory = aligned_alloc(VHFI_CACHE_LINE, size);
	return memory ? memset(memory, 0, size) : NULL;
}

/* For the verbs that return an object: fail with @err, and free what there is of it. */
static inline void *vhfi_fail(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* context.c */
int vhfi_map_port(struct vhfi_context *context, u32 slot, u32 id);

/* domain.c. @pd and @send_cq may be NULL. */
u32 vhfi_choose_slot(struct vhfi_context *context, struct ibv_pd *pd, struct vhfi_cq *send_cq);
bool vhfi_share_slot(struct vhfi_context *context, u32 *slot);
void *vhfi_ring_alloc(struct vhfi_ring *ring, struct ibv_pd *pd, enum vhfi_ring_kind kind,
		      size_t size);
void vhfi_ring_free(struct vhfi_ring *ring);

/* doorbell.c */
void vhfi_ring_doorbell(struct vhfi_send_port *port);
void vhfi_ring_for_post(struct vhfi_qp *qp, u32 length);
void vhfi_ring_for_wait(struct ibv_cq *ibcq, bool to_sleep);

/* eager.c */
void vhfi_eager_deliver(struct vhfi_eager_slot *slot);
void vhfi_eager_settle(struct vhfi_context *context, u32 key);

/* cq.c */
void vhfi_cq_attach(struct ibv_cq *ibcq, struct vhfi_queue *queue);
void vhfi_cq_forget(struct ibv_cq *ibcq, struct vhfi_queue *queue, bool detach);

/* poll.c */
void vhfi_cq_set_ex_ops(struct ibv_cq_ex *cq);

/* post.c */
void vhfi_sq_finish(struct vhfi_qp *qp);
int vhfi_wqe_set_window(struct vhfi_wqe *wqe, const struct ibv_mw *mw, u32 rkey,
			const struct ibv_mw_bind_info *info);

/* wr.c */
int vhfi_qp_set_ex_ops(struct vhfi_qp *qp, u64 wanted);

#endif
