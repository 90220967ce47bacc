// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling, through the classic and the extended interface. */
#include <sched.h>
#include <time.h>
#include "vhfi.h"

#define EMPTY_POLLS_PER_YIELD	16

/* What RoCE adapters report as a datagram's service level. UCX relies on it. */
enum { SL_ROCE_IPV6 = 1, SL_ROCE_IPV4 = 2 };

static bool is_alive(const struct vhfi_context *context)
{
	/* Pairs with the driver's store, which follows the adapter's last completion. */
	return virt_load_acquire(&context->info->alive);
}

static void while_empty(struct vhfi_context *context, struct vhfi_cq *cq)
{
	vhfi_ring_for_wait(&cq->base.cq, false);
	/* Whoever the caller waits for cannot run meanwhile. */
	if (context->single_cpu && !(++cq->empty_polls % EMPTY_POLLS_PER_YIELD))
		sched_yield();
}

static inline bool is_worth_locking(struct vhfi_context *context, struct vhfi_cq *cq)
{
	if (READ_ONCE(cq->posts_since_poll))
		WRITE_ONCE(cq->posts_since_poll, 0);
	if (!vhfi_cq_is_empty(&cq->reader) || !is_alive(context))
		return true;
	while_empty(context, cq);
	return false;
}

/* From here on the ring no longer counts, in case the adapter wakes up again. */
static bool next_orphan(struct vhfi_cq *cq, struct vhfi_cqe *cqe)
{
	struct vhfi_queue *queue;

	if (!cq->orphaned && vhfi_cq_next(&cq->reader, cqe))
		return true;
	cq->orphaned = true;
	list_for_each(&cq->queues, queue, cq_node) {
		if (vhfi_wq_next_orphan(&queue->wq, queue == &queue->qp->rq, (uintptr_t)queue->qp,
					cqe))
			return true;
	}
	return false;
}

static inline bool poll_one(struct vhfi_context *context, struct vhfi_cq *cq, struct ibv_wc *wc)
{
	struct vhfi_cqe cqe;
	struct vhfi_qp *qp;

	if (!(is_alive(context) ? vhfi_cq_next(&cq->reader, &cqe) : next_orphan(cq, &cqe)))
		return false;
	if (cqe.eager)
		vhfi_eager_deliver(&context->eager[cqe.eager - 1]);
	qp = (struct vhfi_qp *)(uintptr_t)cqe.qp_cookie;
	*wc = (struct ibv_wc) {
		.wr_id = vhfi_cqe_retire(&cqe, &qp->sq.wq, &qp->rq.wq),
		.status = cqe.status,
		.opcode = cqe.opcode,
		.byte_len = cqe.length,
		.imm_data = cqe.imm,
		.qp_num = qp->base.qp.qp_num,
		.src_qp = cqe.src_qpn & VHFI_QPN_MASK,
		.wc_flags = (cqe.flags & VHFI_CQE_VERBS_FLAGS) |
			    (cqe.flags & VHFI_CQE_INVALIDATED ? IBV_WC_WITH_INV : 0),
	};
	if (cqe.flags & VHFI_CQE_GRH)
		wc->sl = cqe.flags & VHFI_CQE_IPV4 ? SL_ROCE_IPV4 : SL_ROCE_IPV6;
	return true;
}

static int vhfi_poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc)
{
	struct vhfi_context *context = to_vcontext(ibcq->context);
	struct vhfi_cq *cq = to_vcq(ibcq);
	int polled = 0;

	if (!is_worth_locking(context, cq))
		return 0;
	pthread_spin_lock(&cq->lock);
	while (polled < count && poll_one(context, cq, &wc[polled]))
		polled++;
	pthread_spin_unlock(&cq->lock);
	return polled;
}

static int vhfi_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct vhfi_cq *cq = to_vcq(ibcq);
	struct vhfi_cq_ring *armed;

	/* Pairs with grow(): the adapter has seen the request, or it is made again. */
	do {
		armed = READ_ONCE(cq->reader.ring);
		vhfi_cq_arm(&cq->reader, solicited_only);
		/* Pairs with the end of a resize, which has changed the ring. */
	} while (virt_load_acquire(&cq->resizing) || armed != READ_ONCE(cq->reader.ring));
	vhfi_ring_for_wait(ibcq, true);
	return is_alive(to_vcontext(ibcq->context)) ? 0 : EIO;
}

static u64 read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Timestamps follow CLOCK_MONOTONIC. As on hardware, the count is all in @tv_nsec. */
static int vhfi_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return EINVAL;
	values->raw_clock = (struct timespec) { .tv_nsec = read_clock(CLOCK_MONOTONIC) };
	return 0;
}

const struct verbs_context_ops vhfi_poll_ops = {
	.poll_cq = vhfi_poll_cq,
	.query_rt_values = vhfi_query_rt_values,
	.req_notify_cq = vhfi_req_notify_cq,
};

static struct vhfi_cq *from_ex(struct ibv_cq_ex *ex)
{
	return container_of(ex, struct vhfi_cq, base.cq_ex);
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct vhfi_cq *cq = from_ex(ex);

	if (cq->reader.timestamps && is_alive(to_vcontext(ex->context))) {
		if (vhfi_cq_is_empty(&cq->reader))
			return ENOENT;
		cq->current_time = *vhfi_cq_timestamp(&cq->reader, cq->reader.consumed);
	}
	if (!poll_one(to_vcontext(ex->context), cq, &cq->current))
		return ENOENT;
	ex->wr_id = cq->current.wr_id;
	ex->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	pthread_spin_unlock(&from_ex(ex)->lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr->comp_mask)
		return EINVAL;
	if (!is_worth_locking(to_vcontext(ex->context), from_ex(ex)))
		return ENOENT;
	pthread_spin_lock(&from_ex(ex)->lock);
	err = next_poll(ex);
	if (err)
		end_poll(ex);
	return err;
}

#define FIELDS(row)				\
	row(enum ibv_wc_opcode, opcode)		\
	row(uint32_t, vendor_err)		\
	row(uint32_t, byte_len)			\
	row(__be32, imm_data)			\
	row(uint32_t, qp_num)			\
	row(uint32_t, src_qp)			\
	row(unsigned int, wc_flags)		\
	row(uint32_t, slid)			\
	row(uint8_t, sl)			\
	row(uint8_t, dlid_path_bits)

#define DEFINE_READER(type, field) \
	static type read_##field(struct ibv_cq_ex *ex) { return from_ex(ex)->current.field; }
#define SET_READER(type, field) ex->read_##field = read_##field,

FIELDS(DEFINE_READER)

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return from_ex(ex)->current_time;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	return read_completion_ts(ex) - read_clock(CLOCK_MONOTONIC) + read_clock(CLOCK_REALTIME);
}

void vhfi_cq_set_ex_ops(struct ibv_cq_ex *ex)
{
	FIELDS(SET_READER)
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_completion_ts = read_completion_ts;
	ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
}
