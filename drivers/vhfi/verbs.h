/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The verbs objects. Each file of verbs adds its own to the device's table. */
#ifndef VHFI_VERBS_H
#define VHFI_VERBS_H

#include "device.h"

struct vhfi_ucontext {
	struct ib_ucontext ibucontext;
	struct vhfi_claim claim;
	struct list_head node;
	struct vhfi_memory *info;
	struct vhfi_memory *eager;
	u32 recv_context;
	/* Covers filling a slot, which then stays as it is. */
	struct mutex slot_lock;
	struct vhfi_send_context *slots[VHFI_SEND_SLOTS];
};

struct vhfi_pd {
	struct ib_pd ibpd;
	struct vhfi_claim claim;
	u32 number;
	/* Regions on demand, by key. Held for reading while one that was found is used. */
	struct rw_semaphore paged_lock;
	struct xarray paged;
};

struct vhfi_ah {
	struct ib_ah ibah;
	struct vhfi_claim claim;
	struct vhfi_av av;
};

/* A fast region's pages are named by a single list. */
#define VHFI_MAX_FAST_PAGES	(VHFI_PAGES_PER_LIST * VHFI_PAGE_SIZE / PAGE_SIZE)

struct vhfi_mr {
	struct ib_mr ibmr;
	struct vhfi_claim claim;
	/* The region's pages, or a fast region's list of them. */
	struct vhfi_memory *memory;
	struct vhfi_cmd_create_mr info;
	/* In place of @memory, for a region on demand. */
	struct vhfi_paging *paging;
	/* How much of a fast region's list is filled. */
	u32 nr_pages;
};

struct vhfi_srq {
	struct ib_srq ibsrq;
	struct vhfi_claim claim;
	u32 id;
	struct vhfi_memory *memory;
	struct vhfi_event_target events;
	/* Serializes kernel clients' posts. Taken with interrupts off. */
	spinlock_t lock;
	struct vhfi_shared_wq shared;
};

struct vhfi_cq {
	struct ib_cq ibcq;
	struct vhfi_claim claim;
	u32 id;
	/* Keeps @memory the ring that the adapter has. */
	struct mutex resize_lock;
	struct vhfi_memory *memory;
	struct vhfi_event_target events;
	/* For kernel clients: covers @reader and @queues. Taken with interrupts off. */
	spinlock_t lock;
	struct vhfi_cq_reader reader;
	struct list_head queues;
};

/* A send or receive queue. For a process's, only the shape of @wq is used. */
struct vhfi_queue {
	struct vhfi_memory *memory;
	/* Serializes kernel clients' posts. Taken with interrupts off. */
	spinlock_t lock;
	struct vhfi_wq wq;
	struct vhfi_qp *qp;
	struct list_head cq_node;
};

struct vhfi_qp {
	struct ib_qp ibqp;
	struct vhfi_claim claim;
	u32 id;
	struct vhfi_queue sq;
	struct vhfi_queue rq;
	struct vhfi_event_target events;
	/* Covers @attr, which the adapter's state may be ahead of. Posts read its state. */
	struct mutex attr_lock;
	struct vhfi_qp_attr attr;
};

#define to_vucontext(object)	container_of(object, struct vhfi_ucontext, ibucontext)
#define to_vpd(object)		container_of(object, struct vhfi_pd, ibpd)
#define to_vah(object)		container_of(object, struct vhfi_ah, ibah)
#define to_vmr(object)		container_of(object, struct vhfi_mr, ibmr)
#define to_vsrq(object)		container_of(object, struct vhfi_srq, ibsrq)
#define to_vcq(object)		container_of(object, struct vhfi_cq, ibcq)
#define to_vqp(object)		container_of(object, struct vhfi_qp, ibqp)

extern const struct ib_device_ops vhfi_ah_ops, vhfi_cq_ops, vhfi_mr_ops, vhfi_poll_ops,
	vhfi_port_ops, vhfi_post_ops, vhfi_qp_ops, vhfi_ucontext_ops;
extern const struct ib_device_ops vhfi_counter_ops;

extern const struct ib_device_ops vhfi_key_ops, vhfi_paging_ops, vhfi_multicast_ops, vhfi_srq_ops;

/* ucontext.c */
struct vhfi_send_context *vhfi_ucontext_slot(struct vhfi_ucontext *ucontext, u32 slot);
void vhfi_ucontext_mark_dead(struct vhfi_ucontext *ucontext);
int vhfi_read_udata(void *request, size_t size, struct ib_udata *udata);
int vhfi_write_udata(struct ib_udata *udata, void *response, size_t size);

/* ah.c */
int vhfi_av_from_attr(struct vhfi_av *av, const struct rdma_ah_attr *attr);
void vhfi_av_to_attr(const struct vhfi_av *av, struct rdma_ah_attr *attr);

/* mr.c */
struct ib_mr *vhfi_mr_create(struct ib_pd *ibpd, const struct vhfi_cmd_create_mr *info,
			     struct vhfi_memory *memory);

/* paging.c */
void vhfi_paging_describe(struct vhfi_device *dev, struct ib_device_attr *attr);
struct ib_mr *vhfi_paging_create_mr(struct ib_pd *ibpd, struct vhfi_cmd_create_mr *info, u64 start);
void vhfi_paging_destroy(struct vhfi_paging *paging);

/* key.c */
int vhfi_stage_registration(struct vhfi_wq *sq, const struct ib_reg_wr *wr);

/* qp.c */
struct vhfi_memory *vhfi_wq_get_ring(struct vhfi_device *dev, struct vhfi_wq *wq, bool user,
				     u64 addr);
struct vhfi_memory *vhfi_wq_describe(struct vhfi_device *dev, const struct vhfi_wq *wq,
				     const struct vhfi_memory *ring, struct vhfi_ring_info *info);

/* qp_attr.c */
int vhfi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int vhfi_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);
void vhfi_qp_get_cap(const struct vhfi_qp *qp, struct ib_qp_cap *cap);

/* poll.c: kernel clients only */
void vhfi_cq_attach(struct vhfi_cq *cq, struct vhfi_queue *queue);
void vhfi_cq_detach(struct vhfi_cq *cq, struct vhfi_queue *queue);
void vhfi_cq_forget(struct vhfi_cq *cq, struct vhfi_queue *queue);

#endif
