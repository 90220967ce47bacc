// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion events and asynchronous events. */
#include <poll.h>

#include "test.h"

#define MAX_UNREAD	64

static void take_notification(struct endpoint *ep)
{
	struct ibv_cq *cq;
	void *cookie;

	EQUAL(ibv_get_cq_event(ep->channel, &cq, &cookie), 0);
	CHECK(cq == ep->cq);
	ibv_ack_cq_events(cq, 1);
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, 20);
}

static bool is_notified(struct endpoint *ep)
{
	return is_readable(ep->channel->fd);
}

TEST(completion_channel)
{
	struct endpoint *ep = ep_open((struct config) {});
	struct request request;

	EQUAL(ibv_req_notify_cq(ep->cq, 0), 0);
	send_one(ep, 1);
	take_notification(ep);
	send_one(ep, 2);
	CHECK(!is_notified(ep));

	EQUAL(ibv_req_notify_cq(ep->cq, 1), 0);
	send_one(ep, 3);
	CHECK(!is_notified(ep));
	if (client) {
		prepare(ep, &request, 4, IBV_WR_SEND, 0, 64);
		request.wr.send_flags |= IBV_SEND_SOLICITED;
		EQUAL(post_list(ep, &request.wr), 0);
	} else {
		EQUAL(post_receive(ep, 4, 0, 64), 0);
		take_notification(ep);
	}
	COMPLETES(ep, 4, IBV_WC_SUCCESS);
	meet();

	/* An error counts as solicited. */
	EQUAL(ibv_req_notify_cq(ep->cq, 1), 0);
	EQUAL(post_receive(ep, 5, 0, 64), 0);
	ep_move(ep, IBV_QPS_ERR);
	take_notification(ep);
	COMPLETES(ep, 5, IBV_WC_WR_FLUSH_ERR);
	ep_close(ep);
}

TEST(cq_overrun)
{
	struct endpoint *ep = ep_open((struct config) { .cq_depth = 4 });
	int i;

	if (client) {
		for (i = 0; i <= ep->cq->cqe; i++)
			EQUAL(post(ep, i, IBV_WR_RDMA_WRITE, 0, 8), 0);
		EQUAL(await_events(EVENT(CQ_ERR) | EVENT(QP_FATAL)), 0);
		EQUAL(ep_state(ep), IBV_QPS_ERR);
	}
	ep_close(ep);
}

/* A completion event, and with an SRQ an asynchronous one too. */
static void raise_events(struct endpoint *ep)
{
	ep_move(ep, IBV_QPS_ERR);
	EQUAL(ibv_req_notify_cq(ep->cq, 0), 0);
	EQUAL(post(ep, 1, IBV_WR_SEND, 0, 8), 0);
	COMPLETES(ep, 1, IBV_WC_WR_FLUSH_ERR);
	ep_move(ep, IBV_QPS_RESET);
	ep_move(ep, IBV_QPS_INIT);
}

TEST(unread_events)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_srq *srq = ibv_create_srq(pd, &attr);
	struct endpoint *ep = ep_open((struct config) { .pd = pd, .srq = srq });
	struct endpoint *marker = ep_open((struct config) {});
	int round, count;

	send_one(marker, 1);
	for (round = 0; round < 2; round++) {
		for (count = 0; count < MAX_UNREAD + 16; count++)
			raise_events(ep);
		/* An adapter's events are delivered in order. */
		raise_events(marker);
		take_notification(marker);
		for (count = 0; is_notified(ep); count++)
			take_notification(ep);
		EQUAL(count, MAX_UNREAD);
		for (count = 0; is_readable(context->async_fd); count++)
			await_events(EVENT(QP_LAST_WQE_REACHED));
		EQUAL(count, MAX_UNREAD);
	}
	ep_close(marker);
	ep_close(ep);
	EQUAL(ibv_destroy_srq(srq), 0);
	EQUAL(ibv_dealloc_pd(pd), 0);
}
