// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: cycles server|client ADDRESS COUNT
 *
 * Connect through rdma_cm, send the cycle's number, and disconnect.
 */
#include <rdma/rdma_verbs.h>
#include "../bench/bench.h"

static struct rdma_cm_id *endpoint(const char *address, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, sizeof(int) }, .sq_sig_all = 1 };
	struct rdma_cm_id *id;

	must(!rdma_getaddrinfo(address, "7471", &hints, &info));
	must(!rdma_create_ep(&id, info, NULL, &attr));
	rdma_freeaddrinfo(info);
	return id;
}

static void accept_one(struct rdma_cm_id *listener, int cycle)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;
	int got = -1;

	must(!rdma_get_request(listener, &id));
	mr = rdma_reg_msgs(id, &got, sizeof(got));
	must(mr);
	must(!rdma_post_recv(id, NULL, &got, sizeof(got), mr));
	must(!rdma_accept(id, NULL));
	must(rdma_get_recv_comp(id, &wc) == 1 && !wc.status && got == cycle);
	/* The CM may handle the client's last two messages in either order. */
	if (id->event->event != RDMA_CM_EVENT_DISCONNECTED) {
		must(!rdma_get_cm_event(id->channel, &event));
		must(event->event == RDMA_CM_EVENT_DISCONNECTED);
		rdma_ack_cm_event(event);
	}
	must(!rdma_dereg_mr(mr));
	rdma_destroy_ep(id);
}

static void connect_one(const char *address, int cycle)
{
	struct rdma_cm_id *id = endpoint(address, 0);
	struct ibv_wc wc;

	must(!rdma_connect(id, NULL));
	must(!rdma_post_send(id, NULL, &cycle, sizeof(cycle), NULL, IBV_SEND_INLINE));
	must(rdma_get_send_comp(id, &wc) == 1 && !wc.status);
	must(!rdma_disconnect(id));
	rdma_destroy_ep(id);
}

int main(int argc, char **argv)
{
	struct rdma_cm_id *listener;
	bool serves;
	int cycle;

	if (argc != 4)
		errx(2, "usage: cycles server|client ADDRESS COUNT");
	serves = !strcmp(argv[1], "server");
	/* The client's only keeps the device open. */
	listener = endpoint(argv[2], serves ? RAI_PASSIVE : 0);
	must(!serves || !rdma_listen(listener, 8));
	for (cycle = 0; cycle < atoi(argv[3]); cycle++) {
		if (serves)
			accept_one(listener, cycle);
		else
			connect_one(argv[2], cycle);
	}
	return 0;
}
