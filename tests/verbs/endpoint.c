// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting up a QP, posting to it, and looking at its memory. */
#include <sched.h>

#include "../qp_mask.h"
#include "test.h"

/* So that the region starts and ends in the middle of a page. */
#define GUARD		(4 * KIB + 72)
#define MAX_INLINE	960
#define PEER_INLINE	256

/* The two sides differ in every byte. */
static u8 pattern(bool of_client, size_t index)
{
	return ((index * 7 + index / 127) & 0x7f) | of_client << 7;
}

void fill(struct endpoint *ep)
{
	size_t i, size = ep->config.size + 2 * GUARD;
	u8 *memory = ep->data - GUARD;

	for (i = 0; i < size; i++)
		memory[i] = pattern(client, i);
}

/* Whether the guards, and the region outside this range, are as fill() left them. */
bool intact_except(struct endpoint *ep, size_t offset, size_t length)
{
	const u8 *memory = ep->data - GUARD;
	size_t i;

	for (i = 0; i < ep->config.size + 2 * GUARD; i++)
		if (i - GUARD - offset >= length && memory[i] != pattern(client, i))
			return false;
	return true;
}

bool holds_peer_data(struct endpoint *ep, size_t offset, size_t peer_offset, size_t length)
{
	size_t i;

	for (i = 0; i < length; i++)
		if (ep->data[offset + i] != pattern(!client, GUARD + peer_offset + i))
			return false;
	return true;
}

static void create_cq(struct endpoint *ep)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = ep->config.cq_depth,
		.channel = ibv_create_comp_channel(context),
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM | IBV_WC_EX_WITH_QP_NUM,
	};

	if (ep->config.timestamps)
		attr.wc_flags |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
	ep->channel = attr.channel;
	CHECK(ep->channel);
	if (ep->config.extended) {
		ep->cq_ex = ibv_create_cq_ex(context, &attr);
		ep->cq = ibv_cq_ex_to_cq(ep->cq_ex);
	} else {
		ep->cq = ibv_create_cq(context, attr.cqe, NULL, ep->channel, 0);
	}
	CHECK(ep->cq);
}

static void create_qp(struct endpoint *ep)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ep->cq,
		.recv_cq = ep->cq,
		.srq = ep->config.srq,
		.cap = { ep->config.depth, ep->config.depth, MAX_SGE, MAX_SGE, MAX_INLINE },
		.qp_type = ep->config.datagram ? IBV_QPT_UD :
			   ep->config.unreliable ? IBV_QPT_UC : IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = ep->pd,
	};

	if (ep->config.narrow)
		attr.cap = (struct ibv_qp_cap) { ep->config.depth, ep->config.depth, 1, 1, 0 };
	else if (counter("pio_blocks") < 0)
		attr.cap.max_inline_data = PEER_INLINE;
	if (ep->config.extended) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
				      ep->config.more_send_ops;
	}
	if (ep->config.extended && !ep->config.datagram)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
				       IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
				       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	ep->qp = ibv_create_qp_ex(context, &attr);
	CHECK(ep->qp);
	ep->cap = attr.cap;
}

/* The QP is left in RESET. */
struct endpoint *ep_create(struct config config)
{
	struct endpoint *ep = calloc(1, sizeof(*ep));
	struct ibv_port_attr port;

	config.size = config.size ?: 16 * KIB;
	config.depth = config.depth ?: 16;
	config.cq_depth = config.cq_depth ?: 4 * config.depth;
	config.timeout = config.timeout ?: 17;
	config.rnr_retry = config.rnr_retry ?: 7;
	CHECK(ep);
	ep->config = config;
	ep->data = valloc(config.size + 2 * GUARD);
	CHECK(ep->data);
	ep->data += GUARD;
	fill(ep);

	ep->pd = config.pd ?: ibv_alloc_pd(context);
	CHECK(ep->pd);
	ep->mr = ibv_reg_mr(ep->pd, ep->data, config.size,
			    (ALL_ACCESS & ~config.mr_denies) | config.mr_adds);
	CHECK(ep->mr);
	create_cq(ep);
	create_qp(ep);

	EQUAL(ibv_query_port(context, 1, &port), 0);
	ep->self = (struct address) {
		.addr = (uintptr_t)ep->data,
		.rkey = ep->mr->rkey,
		.qpn = ep->qp->qp_num,
		/* Sequence numbers wrap early in every test. */
		.psn = 0xfffffe - client,
		.mtu = port.active_mtu,
		.max_inline = ep->cap.max_inline_data,
	};
	EQUAL(ibv_query_gid(context, 1, gid_index, &ep->self.gid), 0);
	return ep;
}

void ep_exchange(struct endpoint *ep)
{
	exchange(&ep->self, &ep->peer, sizeof(ep->peer));
}

void ep_move(struct endpoint *ep, enum ibv_qp_state state)
{
	int mask = qp_mask(ep->config.datagram, state);
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.path_mtu = ep->self.mtu < ep->peer.mtu ? ep->self.mtu : ep->peer.mtu,
		.qkey = QKEY,
		.rq_psn = ep->peer.psn,
		.sq_psn = ep->self.psn,
		.dest_qp_num = ep->peer.qpn,
		.qp_access_flags = ALL_ACCESS & ~ep->config.qp_denies,
		.ah_attr = {
			.grh = { .dgid = ep->peer.gid, .sgid_index = gid_index, .hop_limit = 64 },
			.is_global = 1,
			.port_num = 1,
		},
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.port_num = 1,
		.timeout = ep->config.timeout,
		.retry_cnt = 7,
		.rnr_retry = ep->config.rnr_retry,
	};

	if (ep->config.unreliable)
		mask &= ~(IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER | IBV_QP_TIMEOUT |
			  IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
	EQUAL(ibv_modify_qp(ep->qp, &attr, mask), 0);
	if (ep->config.datagram && state == IBV_QPS_RTS) {
		ep->ah = ibv_create_ah(ep->pd, &attr.ah_attr);
		CHECK(ep->ah);
	}
}

void ep_connect(struct endpoint *ep)
{
	ep_exchange(ep);
	ep_move(ep, IBV_QPS_INIT);
	ep_move(ep, IBV_QPS_RTR);
	ep_move(ep, IBV_QPS_RTS);
	meet();
}

struct endpoint *ep_open(struct config config)
{
	struct endpoint *ep = ep_create(config);

	ep_connect(ep);
	return ep;
}

void ep_deregister(struct endpoint *ep)
{
	EQUAL(ibv_dereg_mr(ep->mr), 0);
	ep->mr = NULL;
}

void ep_destroy_qp(struct endpoint *ep)
{
	EQUAL(ibv_destroy_qp(ep->qp), 0);
	ep->qp = NULL;
}

/* Waits for the peer, and then checks the guards. */
void ep_close(struct endpoint *ep)
{
	meet();
	if (ep->qp)
		ep_destroy_qp(ep);
	if (ep->mr)
		ep_deregister(ep);
	if (ep->ah)
		EQUAL(ibv_destroy_ah(ep->ah), 0);
	EQUAL(ibv_destroy_cq(ep->cq), 0);
	EQUAL(ibv_destroy_comp_channel(ep->channel), 0);
	if (!ep->config.pd)
		EQUAL(ibv_dealloc_pd(ep->pd), 0);
	CHECK(intact_except(ep, 0, ep->config.size));
	free(ep->data - GUARD);
	free(ep);
}

enum ibv_qp_state ep_state(struct endpoint *ep)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	EQUAL(ibv_query_qp(ep->qp, &attr, IBV_QP_STATE, &init), 0);
	return attr.qp_state;
}

bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* Whether the operation writes the requester's memory. */
bool is_pull(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

void aim(struct ibv_send_wr *wr, u64 addr, u32 rkey)
{
	if (is_atomic(wr->opcode)) {
		wr->wr.atomic.remote_addr = addr;
		wr->wr.atomic.rkey = rkey;
	} else {
		wr->wr.rdma.remote_addr = addr;
		wr->wr.rdma.rkey = rkey;
	}
}

/* A signalled request, with the same offset in both regions. */
void prepare(struct endpoint *ep, struct request *request, u64 id,
	     enum ibv_wr_opcode opcode, size_t offset, size_t length)
{
	struct ibv_send_wr *wr = &request->wr;

	request->sge = (struct ibv_sge) { (uintptr_t)ep->data + offset, length, ep->mr->lkey };
	*wr = (struct ibv_send_wr) {
		.wr_id = id,
		.sg_list = &request->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = id,
	};
	if (ep->config.datagram) {
		wr->wr.ud.ah = ep->ah;
		wr->wr.ud.remote_qpn = ep->peer.qpn;
		wr->wr.ud.remote_qkey = QKEY;
		return;
	}
	aim(wr, ep->peer.addr + offset, ep->peer.rkey);
	if (is_atomic(opcode))
		wr->wr.atomic.compare_add = 1;
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	default:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
	}
}

static void build_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sges = wr->sg_list;
	struct ibv_data_buf buffers[MAX_SGE];
	int i;

	if (!(wr->send_flags & IBV_SEND_INLINE)) {
		if (wr->num_sge == 1)
			ibv_wr_set_sge(qp, sges->lkey, sges->addr, sges->length);
		else
			ibv_wr_set_sge_list(qp, wr->num_sge, sges);
		return;
	}
	for (i = 0; i < wr->num_sge; i++)
		buffers[i] = (struct ibv_data_buf) { (void *)sges[i].addr, sges[i].length };
	if (wr->num_sge == 1)
		ibv_wr_set_inline_data(qp, buffers->addr, buffers->length);
	else
		ibv_wr_set_inline_data_list(qp, wr->num_sge, buffers);
}

/* Through ibv_post_send(), or the ibv_wr_*() calls on an extended endpoint. */
int post_list(struct endpoint *ep, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;
	struct ibv_qp_ex *qp;

	if (!ep->config.extended)
		return ibv_post_send(ep->qp, wr, &bad);
	qp = ibv_qp_to_qp_ex(ep->qp);
	ibv_wr_start(qp);
	for (; wr; wr = wr->next) {
		build_operation(qp, wr);
		if (ep->config.datagram)
			ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
		build_data(qp, wr);
	}
	return ibv_wr_complete(qp);
}

int post(struct endpoint *ep, u64 id, enum ibv_wr_opcode opcode, size_t offset,
	 size_t length)
{
	struct request request;

	prepare(ep, &request, id, opcode, offset, length);
	return post_list(ep, &request.wr);
}

int post_receive(struct endpoint *ep, u64 id, size_t offset, size_t length)
{
	struct ibv_sge sge = { (uintptr_t)ep->data + offset, length, ep->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (ep->config.srq)
		return ibv_post_srq_recv(ep->config.srq, &wr, &bad);
	return ibv_post_recv(ep->qp, &wr, &bad);
}

bool poll_one(struct endpoint *ep, struct ibv_wc *wc)
{
	struct ibv_poll_cq_attr attr = {};
	struct ibv_cq_ex *cq = ep->cq_ex;
	int result;

	if (!cq) {
		result = ibv_poll_cq(ep->cq, 1, wc);
		check_equal("ibv_poll_cq failing", result < 0, false);
		return result;
	}
	result = ibv_start_poll(cq, &attr);
	if (result == ENOENT)
		return false;
	check_equal("ibv_start_poll", result, 0);
	*wc = (struct ibv_wc) {
		.wr_id = cq->wr_id,
		.status = cq->status,
		.opcode = ibv_wc_read_opcode(cq),
		.byte_len = ibv_wc_read_byte_len(cq),
		.imm_data = ibv_wc_read_imm_data(cq),
		.qp_num = ibv_wc_read_qp_num(cq),
		.wc_flags = ibv_wc_read_wc_flags(cq),
	};
	ibv_end_poll(cq);
	return true;
}

struct ibv_wc await_completion(struct endpoint *ep)
{
	struct ibv_wc wc;

	while (!poll_one(ep, &wc))
		sched_yield();
	check_equal("qp_num", wc.qp_num, ep->self.qpn);
	return wc;
}

struct ibv_wc expect_completion(struct endpoint *ep, u64 id, enum ibv_wc_status status)
{
	struct ibv_wc wc = await_completion(ep);

	check_equal("status", wc.status, status);
	check_equal("wr_id", wc.wr_id, id);
	return wc;
}

bool cq_is_empty(struct endpoint *ep)
{
	struct ibv_wc wc;

	return !poll_one(ep, &wc);
}

/* From the client to the server. */
void send_one(struct endpoint *ep, u64 id)
{
	if (client)
		EQUAL(post(ep, id, IBV_WR_SEND, 0, 64), 0);
	else
		EQUAL(post_receive(ep, id, 0, 64), 0);
	COMPLETES(ep, id, IBV_WC_SUCCESS);
	CHECK(client || holds_peer_data(ep, 0, 0, 64));
	meet();
}
