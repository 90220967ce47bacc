// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue depths, QP states and flushing. */
#include "test.h"

/* Fill both queues, see one more request refused, and then see all the others arrive. */
static void overfill(unsigned int depth, bool extended)
{
	struct endpoint *ep = ep_open((struct config) {
		.size = 64 * KIB, .depth = depth, .extended = extended,
	});
	u32 i, ours = client ? ep->cap.max_send_wr : ep->cap.max_recv_wr, theirs, common;

	STEP("depth %u, extended %d", depth, extended);
	CHECK(ours >= depth);
	exchange(&ours, &theirs, sizeof(ours));
	common = ours < theirs ? ours : theirs;
	for (i = 0; i < ours && client; i++)
		EQUAL(post(ep, i, i < common ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, 8 * i,
			   i < common ? 8 : 0), 0);
	if (client)
		EQUAL(post(ep, i, IBV_WR_RDMA_WRITE, 8 * i, 8), ENOMEM);
	meet();
	for (i = 0; i < ours && !client; i++)
		EQUAL(post_receive(ep, i, 8 * i, 8), 0);
	if (!client && ours == common)
		EQUAL(post_receive(ep, i, 0, 8), ENOMEM);

	for (i = 0; i < (client ? ours : common); i++)
		COMPLETES(ep, i, IBV_WC_SUCCESS);
	if (client) {
		EQUAL(post(ep, i, IBV_WR_RDMA_WRITE, 0, 0), 0);
		COMPLETES(ep, i, IBV_WC_SUCCESS);
	}
	meet();
	CHECK(cq_is_empty(ep));
	CHECK(client || holds_peer_data(ep, 0, 0, 8 * common));
	CHECK(intact_except(ep, 0, client ? 0 : 8 * common));
	ep_close(ep);
}

/* Stretches of posts with no poll, after which the program only watches its memory. */
TEST(stream_needs_no_poll)
{
	const size_t posts = 45;
	struct endpoint *ep = ep_open((struct config) { .depth = 4 * posts });
	struct request request;
	size_t i;

	for (i = 0; client && i < 4 * posts; i++) {
		prepare(ep, &request, i, IBV_WR_RDMA_READ, 8 * i, 8);
		request.wr.send_flags = 0;
		EQUAL(post_list(ep, &request.wr), 0);
		while (!((i + 1) % posts) && !holds_peer_data(ep, 0, 0, 8 * (i + 1)))
			usleep(100);
	}
	meet();
	ep_close(ep);
}

TEST(queue_depth)
{
	overfill(1, false);
	overfill(20, false);
	overfill(20, true);
	overfill(2048, false);
}

/* A list is posted up to its first bad request. */
TEST(bad_request_in_list)
{
	struct endpoint *ep = ep_open((struct config) {});
	struct ibv_sge sges[MAX_SGE + 1] = {};
	struct request good, refused;
	struct ibv_send_wr *bad;
	int i;

	for (i = 0; i < 3; i++) {
		prepare(ep, &good, i, IBV_WR_RDMA_WRITE, 0, 0);
		prepare(ep, &refused, 9, IBV_WR_RDMA_WRITE, 0, ep->cap.max_inline_data + 1);
		good.wr.next = &refused.wr;
		if (i == 0) {
			refused.wr.send_flags |= IBV_SEND_INLINE;
		} else if (i == 1) {
			refused.wr.sg_list = sges;
			refused.wr.num_sge = COUNT(sges);
		} else {
			refused.wr.opcode = IBV_WR_TSO;
		}
		STEP("kind %d", i);
		EQUAL(ibv_post_send(ep->qp, &good.wr, &bad), EINVAL);
		CHECK(bad == &refused.wr);
		COMPLETES(ep, i, IBV_WC_SUCCESS);
	}
	meet();
	CHECK(cq_is_empty(ep) && intact_except(ep, 0, 0));
	ep_close(ep);
}

static void check_limits(struct endpoint *ep)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = ep->cq, .recv_cq = ep->cq, .qp_type = IBV_QPT_RC,
	};
	struct ibv_device_attr device;

	EQUAL(ibv_query_device(context, &device), 0);
	attr.cap = (struct ibv_qp_cap) { device.max_qp_wr + 1, 1, 1, 1, 0 };
	CHECK(!ibv_create_qp(ep->pd, &attr));
	attr.cap = (struct ibv_qp_cap) { 1, 1, 1, device.max_sge + 1, 0 };
	CHECK(!ibv_create_qp(ep->pd, &attr));
	attr.cap = (struct ibv_qp_cap) { 1, 1, 1, 1, 4 * KIB };
	CHECK(!ibv_create_qp(ep->pd, &attr));
	CHECK(!ibv_create_cq(context, device.max_cqe + 1, NULL, NULL, 0));
	EQUAL(ibv_destroy_cq(ep->cq), EBUSY);
	EQUAL(ibv_dealloc_pd(ep->pd), EBUSY);
}

/* The server stays in RTR, where its first packet raises an event. */
TEST(states_and_limits)
{
	struct endpoint *ep = ep_create((struct config) {});

	check_limits(ep);
	ep_exchange(ep);
	EQUAL(post_receive(ep, 1, 0, 8), EINVAL);
	EQUAL(post(ep, 1, IBV_WR_SEND, 0, 8), EINVAL);
	ep_move(ep, IBV_QPS_INIT);
	EQUAL(post(ep, 1, IBV_WR_SEND, 0, 8), EINVAL);
	ep_move(ep, IBV_QPS_RTR);
	EQUAL(post(ep, 1, IBV_WR_SEND, 0, 8), EINVAL);
	if (client)
		ep_move(ep, IBV_QPS_RTS);
	meet();
	send_one(ep, 2);
	if (!client)
		EQUAL(await_events(EVENT(COMM_EST)), 0);
	ep_close(ep);
}

/* The client's sends are stuck for want of a receive. Then it goes on after a reset. */
TEST(flush_and_reset)
{
	struct endpoint *ep = ep_open((struct config) {});
	struct request request;
	int i;

	for (i = 0; i < 8 && client; i++) {
		if (i == 4)
			ep_move(ep, IBV_QPS_ERR);
		prepare(ep, &request, i, IBV_WR_SEND, 0, 64);
		request.wr.send_flags = i % 2 ? IBV_SEND_SIGNALED : 0;
		EQUAL(post_list(ep, &request.wr), 0);
	}
	meet();
	for (i = 0; i < 8 && !client; i++) {
		if (i == 4)
			ep_move(ep, IBV_QPS_ERR);
		EQUAL(post_receive(ep, i, 0, 64), 0);
	}
	for (i = 0; i < 8; i++)
		COMPLETES(ep, i, IBV_WC_WR_FLUSH_ERR);
	CHECK(cq_is_empty(ep) && intact_except(ep, 0, 0));

	ep_move(ep, IBV_QPS_RESET);
	ep->self.psn = 1000;
	ep_connect(ep);
	send_one(ep, 8);
	ep_close(ep);
}

TEST(completions_are_purged)
{
	int destroy;

	for (destroy = 0; destroy < 2; destroy++) {
		struct endpoint *ep = ep_open((struct config) { .mr_denies = REMOTE_ACCESS });

		if (client) {
			EQUAL(post(ep, 1, IBV_WR_SEND, 0, 64), 0);
			EQUAL(post(ep, 2, IBV_WR_SEND, 0, 64), 0);
			COMPLETES(ep, 1, IBV_WC_SUCCESS);
		} else {
			EQUAL(post_receive(ep, 1, 0, 64), 0);
			EQUAL(post_receive(ep, 2, 0, 64), 0);
		}
		meet();
		if (destroy)
			ep_destroy_qp(ep);
		else
			ep_move(ep, IBV_QPS_RESET);
		CHECK(cq_is_empty(ep));
		ep_close(ep);
	}
}

TEST(rnr_recovers)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM };
	struct endpoint *ep = ep_open((struct config) {});
	size_t i, length = 8 * KIB;

	for (i = 0; i < COUNT(opcodes); i++) {
		long long naks = counter("rnr_naks");

		if (client) {
			EQUAL(post(ep, i, opcodes[i], i * length, length), 0);
			await_counter("rnr_naks", naks);
			CHECK(cq_is_empty(ep));
		}
		meet();
		if (!client)
			EQUAL(post_receive(ep, i, i * length, length), 0);
		COMPLETES(ep, i, IBV_WC_SUCCESS);
	}
	CHECK(client || holds_peer_data(ep, 0, 0, COUNT(opcodes) * length));
	ep_close(ep);
}

/* More small messages than there are eager buffers, before the first is polled. */
TEST(eager_buffers_fill_up)
{
	const unsigned int count = 300, room = 128;
	struct endpoint *ep = ep_open((struct config) {
		.size = count * room, .depth = count, .mr_denies = REMOTE_ACCESS,
	});
	long long eager = counter("eager_receives");
	unsigned int i;

	for (i = 0; i < count && !client; i++)
		EQUAL(post_receive(ep, i, i * room, 1 + i % 120), 0);
	meet();
	for (i = 0; i < count && client; i++) {
		EQUAL(post(ep, i, IBV_WR_SEND, i * room, 1 + i % 120), 0);
		COMPLETES(ep, i, IBV_WC_SUCCESS);
	}
	meet();
	for (i = 0; i < count && !client; i++) {
		EQUAL(COMPLETES(ep, i, IBV_WC_SUCCESS).byte_len, 1 + i % 120);
		CHECK(holds_peer_data(ep, i * room, i * room, 1 + i % 120));
	}
	if (!client)
		await_counter("eager_receives", eager);
	ep_close(ep);
}
