// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A verbs process that keeps no rule. One thread posts requests that are mostly
 * right, and mends what breaks; another scribbles over all that the adapter
 * reads. It reaches the rings through the provider's own structures.
 */
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include "../../providers/vhfi/vhfi.h"
#include "ends.h"

#define NR_PAIRS	3
#define SIZE_BITS	18
#define LIFE_STEPS	6000

struct side {
	struct ibv_pd *pd;
	struct ibv_srq *srq;
	struct ibv_mw *window;
	/* Over rings or the device's own pages. */
	struct ibv_mr *odd_region;
};

static struct side sides[2];
static struct endpoint *pairs[NR_PAIRS][2];
/* Keeps the scribbler from rings that are going back to malloc(). */
static pthread_mutex_t pairs_lock = PTHREAD_MUTEX_INITIALIZER;
/* One request in so many is damaged. */
static u32 calm;

/* The pair that the posting thread is working on, and which end of it. */
static struct endpoint **pair;
static int end;

static void ring(struct endpoint *ep)
{
	struct vhfi_send_port *port = to_vqp(ep->qp)->sq.wq.port;

	lseek(to_vport(port)->doorbell_fd, port->id, SEEK_SET);
}

static struct vhfi_wq *receive_queue(struct endpoint *ep)
{
	struct vhfi_wq *rq = &to_vqp(ep->qp)->rq.wq;

	return rq->shared ? &rq->shared->wq : rq;
}

static void scribble_queue(struct vhfi_wq *wq)
{
	if (one_in(4))
		scribble(wq->ring, vhfi_wq_size(wq));
	else
		scribble(vhfi_wq_slot(wq, wq->posted - draw(4)),
			 one_in(2) ? 2 * sizeof(struct vhfi_sge) : BIT(wq->slot_shift));
}

/* A block with a good stamp, for any QP. */
static void forge_block(struct vhfi_wq *sq)
{
	union vhfi_pio_block block = *(union vhfi_pio_block *)vhfi_wq_slot(sq, sq->posted - 1);

	block.wqe.index += draw(2);
	scribble(&block, sizeof(block));
	vhfi_port_send(sq->port, one_in(4) ? foreign() & VHFI_QPN_MASK : sq->qpn, &block);
}

static void scribble_somewhere(struct endpoint *ep)
{
	struct vhfi_eager_slot *eager = to_vcontext(ep->qp->context)->eager;
	struct vhfi_cq_reader *cq = &to_vcq(ep->cq)->reader;
	struct vhfi_wq *sq = &to_vqp(ep->qp)->sq.wq;
	struct vhfi_pio *pio = sq->port->pio;

	switch (draw(9)) {
	case 0:
		scribble_queue(sq);
		break;
	case 1:
		scribble_queue(receive_queue(ep));
		break;
	case 2:
		scribble(cq->ring, vhfi_cq_ring_size(cq->depth_shift));
		break;
	case 3:
		scribble(one_in(2) ? &cq->ring->consumed : &cq->ring->arm, sizeof(u32));
		break;
	case 4:
		scribble(pio, sizeof(*pio));
		break;
	case 5:
		scribble(pio->overflow, sizeof(pio->overflow));
		scribble(&pio->overflowed, sizeof(*pio) - offsetof(struct vhfi_pio, overflowed));
		break;
	case 6:
		scribble(eager, VHFI_EAGER_SLOTS * sizeof(*eager));
		break;
	case 7:
		forge_block(sq);
		break;
	default:
		ring(ep);
	}
}

static void *scribbler(void *start)
{
	start_drawing((uintptr_t)start);
	for (;;) {
		u32 burst = 1 + draw(1024 / calm);

		pthread_mutex_lock(&pairs_lock);
		while (burst--)
			scribble_somewhere(PICK(pairs)[draw(2)]);
		pthread_mutex_unlock(&pairs_lock);
		if (one_in(calm))
			replay_command();
		usleep(draw(8 * calm));
	}
	return NULL;
}

static void check_no_foreign_data(struct endpoint *ep)
{
	const u8 *at = ep->data, *last = at + ep->config.size - sizeof(u64);
	const u32 mark = TRANSFER_MARK;

	for (; (at = memmem(at, last - at, &mark, sizeof(mark))); at++) {
		if (!memcmp(at + sizeof(u64), &mark, sizeof(mark)))
			breach("another user's data has arrived");
	}
}

/* A replayed command may have destroyed any of it. */
static void discard(struct endpoint *ep)
{
	check_no_foreign_data(ep);
	if (one_in(2))
		ibv_dereg_mr(ep->mr);
	ibv_destroy_qp(ep->qp);
	ibv_destroy_cq(ep->cq);
}

static void make_pair(void)
{
	struct config config = {
		.size = one_in(4) ? 1U << SIZE_BITS : 16 * KIB,
		.depth = 1U << draw(7),
		.timeout = 8 + draw(8),
		.rnr_retry = 1 + draw(7),
		.datagram = one_in(4),
		.unreliable = one_in(4),
		.narrow = one_in(2),
	};
	struct endpoint *fresh[2], *old[2] = { pair[0], pair[1] };
	struct ibv_device_attr_ex device;
	int i;

	for (i = 0; i < 2; i++) {
		use_end(i);
		EQUAL(ibv_query_device_ex(context, NULL, &device), 0);
		config.pd = sides[i].pd;
		config.srq = one_in(3) ? sides[i].srq : NULL;
		config.extended = one_in(4) && !config.unreliable;
		config.timestamps = config.extended;
		/* Only such a region has eager receives. */
		config.mr_denies = one_in(6) ? REMOTE_ACCESS : 0;
		config.mr_adds = config.mr_denies ? 0 : IBV_ACCESS_MW_BIND;
		if (one_in(6) && device.odp_caps.general_caps)
			config.mr_adds = IBV_ACCESS_ON_DEMAND;
		fresh[i] = ep_create(config);
		hint(fresh[i]->self.addr);
		hint(fresh[i]->self.rkey);
		hint(fresh[i]->self.qpn);
		hint((uintptr_t)to_vqp(fresh[i]->qp)->sq.wq.ring);
	}
	connect_pair(fresh);
	pthread_mutex_lock(&pairs_lock);
	memcpy(pair, fresh, sizeof(fresh));
	pthread_mutex_unlock(&pairs_lock);
	for (i = 0; i < 2 && old[i]; i++)
		discard(old[i]);
}

static void mend_pair(void)
{
	if (one_in(4)) {
		make_pair();
		return;
	}
	check_no_foreign_data(pair[end]);
	ep_move(pair[0], IBV_QPS_RESET);
	ep_move(pair[1], IBV_QPS_RESET);
	connect_pair(pair);
}

static struct ibv_sge draw_range(int of, u32 length)
{
	const struct ibv_mr *odd = sides[of].odd_region;
	struct endpoint *ep = pair[of];
	struct ibv_sge range = {
		ep->self.addr + (draw(ep->config.size - length + 1) & -8), length, ep->self.rkey,
	};

	if (!one_in(2 * calm))
		return range;
	if (one_in(3))
		return (struct ibv_sge) { foreign(), length, foreign() };
	if (one_in(2) && odd)
		return (struct ibv_sge) { (uintptr_t)odd->addr, length % PAGE, odd->lkey };
	range.lkey = sides[of].window->rkey;
	return range;
}

static u32 draw_opcode(const struct vhfi_wq *sq)
{
	if (one_in(calm))
		return draw(VHFI_NR_OPS + 1);
	if (sq->datagram || pair[!end]->config.mr_denies)
		return VHFI_OP_SEND + draw(2);
	return draw(sq->unreliable ? VHFI_OP_READ : VHFI_OP_LOCAL_INV);
}

static void aim_request(const struct vhfi_wq *sq, struct vhfi_wqe *wqe, u32 length)
{
	struct ibv_sge remote = draw_range(!end, length), local = draw_range(end, length);
	struct vhfi_binding binding = {
		.length = length, .region_key = local.lkey, .access = REMOTE_ACCESS,
	};

	if (sq->datagram)
		vhfi_wqe_set_address(wqe, &to_vah(pair[end]->ah)->av,
				     one_in(calm) ? foreign() : pair[end]->peer.qpn, QKEY);
	else if (wqe->opcode == VHFI_OP_BIND || wqe->opcode == VHFI_OP_REGISTER)
		vhfi_wqe_set_binding(wqe, local.addr, sides[end].window->rkey, &binding);
	else if (wqe->opcode == VHFI_OP_LOCAL_INV || wqe->opcode == VHFI_OP_SEND_INV)
		wqe->rkey = sides[end ^ (wqe->opcode == VHFI_OP_SEND_INV)].window->rkey;
	else
		vhfi_wqe_set_atomic(wqe, remote.addr, remote.lkey, length, VHFI_FLUSH_VISIBLE);
}

/* False if the queue is full, which one that has been damaged stays. */
static bool post_request(struct endpoint *ep)
{
	u32 length = draw_size(SIZE_BITS) % ep->config.size, count, i;
	struct vhfi_wq *sq = &to_vqp(ep->qp)->sq.wq;
	struct ibv_sge sges[MAX_SGE];
	struct vhfi_wqe *wqe;

	if (vhfi_sq_stage(sq, 0, VHFI_OP_SEND, draw(8) | (one_in(8) ? 0 : VHFI_WQE_SIGNALED), &wqe))
		return false;
	wqe->opcode = draw_opcode(sq);
	count = one_in(2) ? 1 : 1 + draw(sq->max_sge);
	if (sq->datagram)
		length %= 128U << ep->self.mtu;
	if (vhfi_op_is_atomic(wqe->opcode) || wqe->opcode == VHFI_OP_ATOMIC_WRITE) {
		length = sizeof(u64);
		count = 1;
	}
	aim_request(sq, wqe, length);
	for (i = 0; i < count; i++)
		sges[i] = draw_range(end, length / count);
	if (length <= sq->max_inline && one_in(2))
		vhfi_wqe_add_inline(sq, wqe, ep->data, length);
	if (!wqe->length && vhfi_op_has_data(wqe->opcode))
		vhfi_wqe_set_sges(sq, wqe, sges, count);
	if (one_in(calm))
		scribble(wqe, one_in(4) ? BIT(sq->slot_shift) : sizeof(union vhfi_pio_block));
	if (!one_in(4) && vhfi_sq_commit(sq))
		ring(ep);
	return true;
}

static void post_any_receive(struct endpoint *ep)
{
	struct ibv_sge sge = draw_range(!end, ep->config.size);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	if (ep->config.srq)
		ibv_post_srq_recv(ep->config.srq, &wr, &bad);
	else
		ibv_post_recv(ep->qp, &wr, &bad);
	if (one_in(calm))
		scribble_queue(receive_queue(ep));
}

/* The provider would trust a completion's pointer to its QP. False after an error. */
static bool drain(struct endpoint *ep)
{
	struct vhfi_eager_slot *eager = to_vcontext(ep->qp->context)->eager;
	struct vhfi_qp *qp = to_vqp(ep->qp);
	struct vhfi_cqe cqe;
	bool good = true;

	while (vhfi_cq_next(&to_vcq(ep->cq)->reader, &cqe)) {
		if (cqe.eager)
			eager[(cqe.eager - 1) % VHFI_EAGER_SLOTS].state = VHFI_EAGER_FREE;
		vhfi_cqe_retire(&cqe, &qp->sq.wq, &qp->rq.wq);
		add_to_tally(cqe.status ? TALLY_bad_completions : TALLY_good_completions, 1);
		good &= !cqe.status;
	}
	return good;
}

static void register_oddly(void *memory, size_t size)
{
	struct side *side = &sides[end];

	if (side->odd_region)
		ibv_dereg_mr(side->odd_region);
	side->odd_region = ibv_reg_mr(side->pd, memory, size,
				      (one_in(4) ? IBV_ACCESS_REMOTE_READ : ALL_ACCESS) |
				      (one_in(4) ? IBV_ACCESS_ON_DEMAND : 0));
}

static void map_something(int fd)
{
	static const size_t sizes[] = {
		[VHFI_MMAP_INFO] = sizeof(struct vhfi_info_page),
		[VHFI_MMAP_EAGER] = VHFI_EAGER_SLOTS * sizeof(struct vhfi_eager_slot),
		[VHFI_MMAP_PIO] = sizeof(struct vhfi_pio),
		[VHFI_MMAP_SEND_STATUS] = sizeof(struct vhfi_send_status),
	};
	enum vhfi_mmap_area area = draw(COUNT(sizes));

	abuse_mapping(fd, VHFI_MMAP_OFFSET(area, draw_size(4)), sizes[area],
		      area == VHFI_MMAP_EAGER || area == VHFI_MMAP_PIO, register_oddly);
}

static void abuse_doorbell(struct vhfi_send_port *port)
{
	int fd = ioctl(to_vport(port)->doorbell_fd, VHFI_DOORBELL_CLONE);
	u64 id = port->id;

	mutate(&id, sizeof(id));
	tally_call(lseek(fd, one_in(2) ? id : draw_size(16), one_in(8) ? draw(5) : SEEK_SET));
	tally_call(write(fd, &id, sizeof(id)));
	tally_call(ioctl(fd, VHFI_DOORBELL_CLONE ^ (1 + draw(255)), &id));
	map_something(fd);
	close(fd);
}

/* These are right, or nearly, and give replay_command() more to work from. */
static void call_verb(struct endpoint *ep)
{
	static const enum ibv_qp_state states[] = { IBV_QPS_SQD, IBV_QPS_RTS, IBV_QPS_ERR };
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { draw(9), draw(999) } };
	union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 0, 0, draw(4) } };
	struct ibv_sge range = { ep->self.addr, ep->config.size, ep->self.rkey };
	struct ibv_qp_attr attr = { .qp_state = PICK(states), .en_sqd_async_notify = 1 };
	struct ibv_srq_attr limit = { .srq_limit = draw(16) };
	struct ibv_qp_init_attr init;

	switch (draw(10)) {
	case 0:
		ibv_modify_qp(ep->qp, &attr, IBV_QP_STATE |
			      (attr.qp_state == IBV_QPS_SQD ? IBV_QP_EN_SQD_ASYNC_NOTIFY : 0));
		break;
	case 1:
		ibv_query_qp(ep->qp, &attr, ~0, &init);
		break;
	case 2:
		pthread_mutex_lock(&pairs_lock);
		ibv_resize_cq(ep->cq, draw_size(12));
		pthread_mutex_unlock(&pairs_lock);
		break;
	case 3:
		ibv_modify_cq(ep->cq, &moderation);
		ibv_req_notify_cq(ep->cq, draw(2));
		break;
	case 4:
		ibv_modify_srq(sides[end].srq, &limit, IBV_SRQ_LIMIT);
		ibv_query_srq(sides[end].srq, &limit);
		break;
	case 5:
		if (!ibv_attach_mcast(ep->qp, &group, 0) && one_in(2))
			ibv_detach_mcast(ep->qp, &group, 0);
		break;
	case 6:
		ibv_rereg_mr(ep->mr, 1 + draw(7), ep->pd, ep->data, ep->config.size, ALL_ACCESS);
		ep->self.rkey = ep->mr->rkey;
		break;
	case 7:
		ibv_advise_mr(ep->pd, draw(3), draw(2), &range, 1);
		break;
	case 8:
		register_oddly(one_in(2) ? to_vqp(ep->qp)->sq.wq.ring :
					   to_vcq(ep->cq)->reader.ring, PAGE);
		break;
	default:
		vhfi_wq_retire_all(&to_vqp(ep->qp)->sq.wq);
	}
}

static void take_step(struct endpoint *ep)
{
	switch (draw(128)) {
	case 0:
		call_verb(ep);
		break;
	case 1:
		map_something(ep->qp->context->cmd_fd);
		break;
	case 2:
		abuse_doorbell(to_vqp(ep->qp)->sq.wq.port);
		break;
	case 3 ... 5:
		replay_command();
		break;
	default:
		post_any_receive(pair[!end]);
		if (!post_request(ep) && one_in(16)) {
			mend_pair();
			return;
		}
	}
	if (one_in(512) || (one_in(2) && !drain(ep) && one_in(2)))
		mend_pair();
}

static void life(void)
{
	struct ibv_srq_init_attr srq = { .attr = { 1U << draw(8), 1 + draw_size(5) } };

	calm = 8U << draw(6);
	open_ends();
	for (end = 0; end < 2; end++) {
		use_end(end);
		sides[end].pd = ibv_alloc_pd(context);
		CHECK(sides[end].pd);
		sides[end].srq = ibv_create_srq(sides[end].pd, &srq);
		sides[end].window = ibv_alloc_mw(sides[end].pd, IBV_MW_TYPE_1 + draw(2));
		CHECK(sides[end].srq && sides[end].window);
	}
	for (end = 0; end < NR_PAIRS; end++) {
		pair = pairs[end];
		make_pair();
	}
	start_thread(scribbler);
	for (;;) {
		pair = PICK(pairs);
		end = draw(2);
		take_step(pair[end]);
		tally(steps, 1);
	}
}

/* The script looks in the kernel's log for what this has left. */
SCRIPTED_TEST(cut_mapping)
{
	struct endpoint *ep = ep_create((struct config) {});

	munmap(to_vqp(ep->qp)->sq.wq.port->pio, PAGE);
	exit(0);
}

/* Keeps its mappings and nothing else, while the script tries to unload the module. */
SCRIPTED_TEST(only_mapped)
{
	ep_create((struct config) {});
	closefrom(STDERR_FILENO + 1);
	puts("ready");
	fflush(stdout);
	getchar();
	exit(0);
}

SCRIPTED_TEST(scribble)
{
	live(life, seed, LIFE_STEPS, true);
}
