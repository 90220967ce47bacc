// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Things that go away in mid-traffic: a region, a QP, a process, the device. */
#include <limits.h>
#include <sched.h>
#include <signal.h>

#include "test.h"

static const struct config streaming = { .size = MIB, .timeout = 14 };

static void fill_queue(struct endpoint *ep, enum ibv_wr_opcode opcode)
{
	unsigned int i;

	for (i = 0; i < ep->config.depth; i++)
		EQUAL(post(ep, 0, opcode, 0, ep->config.size), 0);
}

/* Keep a filled queue full for @count requests, or until one fails and the rest flush. */
static enum ibv_wc_status stream(struct endpoint *ep, enum ibv_wr_opcode opcode, long count)
{
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	unsigned int i;

	while (count--) {
		status = await_completion(ep).status;
		if (status)
			break;
		EQUAL(post(ep, 0, opcode, 0, ep->config.size), 0);
	}
	for (i = 1; status && i < ep->config.depth; i++)
		COMPLETES(ep, 0, IBV_WC_WR_FLUSH_ERR);
	return status;
}

/* Refill the memory, and see that it stays so until the traffic has ended. */
static void check_left_alone(struct endpoint *ep)
{
	fill(ep);
	meet();
	CHECK(intact_except(ep, 0, 0));
}

static void revoke_target(void (*revoke)(struct endpoint *), enum ibv_wc_status status)
{
	struct endpoint *ep = ep_open(streaming);

	if (client) {
		fill_queue(ep, IBV_WR_RDMA_WRITE);
		EQUAL(stream(ep, IBV_WR_RDMA_WRITE, LONG_MAX), status);
		meet();
	} else {
		while (!holds_peer_data(ep, 0, 0, 1))
			sched_yield();
		revoke(ep);
		check_left_alone(ep);
	}
	ep_close(ep);
}

static void revoke_reader(void (*revoke)(struct endpoint *))
{
	struct endpoint *ep = ep_open(streaming);

	if (client) {
		fill_queue(ep, IBV_WR_RDMA_READ);
		EQUAL(stream(ep, IBV_WR_RDMA_READ, 4), IBV_WC_SUCCESS);
		revoke(ep);
	}
	check_left_alone(ep);
	ep_close(ep);
}

/* A small message has arrived, perhaps in an eager buffer, and is polled only afterwards. */
static void revoke_receive(void (*revoke)(struct endpoint *))
{
	struct endpoint *ep = ep_open((struct config) { .mr_denies = REMOTE_ACCESS });

	if (client) {
		EQUAL(post(ep, 1, IBV_WR_SEND, 0, 64), 0);
		COMPLETES(ep, 1, IBV_WC_SUCCESS);
	} else {
		EQUAL(post_receive(ep, 1, 0, 64), 0);
	}
	meet();
	if (!client) {
		revoke(ep);
		CHECK(!ep->qp || holds_peer_data(ep, 0, 0, 64));
		fill(ep);
		if (ep->qp)
			COMPLETES(ep, 1, IBV_WC_SUCCESS);
		if (ep->mr)
			ep_deregister(ep);
		CHECK(cq_is_empty(ep) && intact_except(ep, 0, 0));
	}
	ep_close(ep);
}

TEST(dereg_stops_access)
{
	revoke_target(ep_deregister, IBV_WC_REM_ACCESS_ERR);
	revoke_reader(ep_deregister);
	revoke_receive(ep_deregister);
}

TEST(destroy_stops_access)
{
	revoke_target(ep_destroy_qp, IBV_WC_RETRY_EXC_ERR);
	revoke_reader(ep_destroy_qp);
	revoke_receive(ep_destroy_qp);
}

/* Traffic in both directions. Returns with a full queue. */
static struct endpoint *start_traffic(void)
{
	struct endpoint *ep = ep_open(streaming);

	fill_queue(ep, IBV_WR_RDMA_WRITE);
	EQUAL(stream(ep, IBV_WR_RDMA_WRITE, 8), IBV_WC_SUCCESS);
	meet();
	return ep;
}

/* The client dies of SIGKILL. Its QP or its region may be the first to go. */
SCRIPTED_TEST(killed)
{
	struct endpoint *ep = start_traffic();
	enum ibv_wc_status status;

	if (client) {
		stream(ep, IBV_WR_RDMA_WRITE, ep->config.depth);
		raise(SIGKILL);
	}
	status = stream(ep, IBV_WR_RDMA_WRITE, LONG_MAX);
	CHECK(status == IBV_WC_RETRY_EXC_ERR || status == IBV_WC_REM_ACCESS_ERR);
	exit(0);
}

/* The script removes the client's device on this line, and then answers with one. */
static void ask_for_removal(void)
{
	part();
	if (client)
		dprintf(STDOUT_FILENO, "ready\n");
}

static void finish_removed(struct endpoint *ep)
{
	if (client) {
		EQUAL(getchar(), '\n');
		MARK("the fatal event");
		await_events(EVENT(DEVICE_FATAL));
		EQUAL(post(ep, 1, IBV_WR_RDMA_WRITE, 0, 8), 0);
		COMPLETES(ep, 1, IBV_WC_WR_FLUSH_ERR);
		CHECK(!ibv_alloc_pd(context));
		EQUAL(errno, EIO);
	}
	/* The RDMA core refuses every command but those that destroy. */
	ep_close(ep);
}

SCRIPTED_TEST(removed_busy)
{
	struct endpoint *ep = start_traffic();

	ask_for_removal();
	CHECK(stream(ep, IBV_WR_RDMA_WRITE, LONG_MAX) != IBV_WC_SUCCESS);
	finish_removed(ep);
}

SCRIPTED_TEST(removed_idle)
{
	struct endpoint *ep = ep_open((struct config) {});

	EQUAL(post_receive(ep, 7, 0, 8), 0);
	ask_for_removal();
	if (client) {
		ungetc(getchar(), stdin);
		COMPLETES(ep, 7, IBV_WC_WR_FLUSH_ERR);
	}
	finish_removed(ep);
}

/* The server's machine dies or is reset. */
SCRIPTED_TEST(peer_lost)
{
	struct endpoint *ep = start_traffic();

	ask_for_removal();
	EQUAL(stream(ep, IBV_WR_RDMA_WRITE, LONG_MAX), IBV_WC_RETRY_EXC_ERR);
	ep_close(ep);
}

/* Both adapters fail, and stay registered. The server sleeps until its own does. */
SCRIPTED_TEST(adapter_lost)
{
	struct endpoint *ep = ep_open(streaming);
	struct ibv_port_attr port;
	struct ibv_cq *cq;
	void *cq_context;

	if (client) {
		fill_queue(ep, IBV_WR_RDMA_WRITE);
	} else {
		EQUAL(post_receive(ep, 7, 0, 8), 0);
		EQUAL(ibv_req_notify_cq(ep->cq, 0), 0);
	}
	meet();
	ask_for_removal();
	if (client) {
		EQUAL(stream(ep, IBV_WR_RDMA_WRITE, LONG_MAX), IBV_WC_WR_FLUSH_ERR);
	} else {
		EQUAL(ibv_get_cq_event(ep->channel, &cq, &cq_context), 0);
		ibv_ack_cq_events(cq, 1);
		COMPLETES(ep, 7, IBV_WC_WR_FLUSH_ERR);
	}
	await_events(EVENT(DEVICE_FATAL));
	EQUAL(ibv_query_port(context, 1, &port), 0);
	EQUAL(port.state, IBV_PORT_DOWN);
	CHECK(!ibv_reg_mr(ep->pd, ep->data, 8, 0));
	ep_close(ep);
}
