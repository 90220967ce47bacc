// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making pairs of QPs, and moving data between them. */
#include <netinet/in.h>

#include "../qp_mask.h"
#include "scale.h"

#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

static struct ibv_pd *pd;
static union ibv_gid gid;
static int gid_index;

/* An IPv4 one, since an IPv6 address is of no use for a while after it has been added. */
static void find_gid(struct ibv_context *context)
{
	for (int try = 0; try < 1000; try++) {
		gid_index = try % 8;
		if (!ibv_query_gid(context, 1, gid_index, &gid) &&
		    IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&gid))
			return;
		usleep(5000);
	}
	errx(1, "the adapter has no IPv4 address");
}

void open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	must(devices);
	for (struct ibv_device **device = devices; *device; device++) {
		if (!strcmp(ibv_get_device_name(*device), getenv("DEVICE") ?: "hfi1_0"))
			context = ibv_open_device(*device);
	}
	must(context);
	find_gid(context);
	pd = ibv_alloc_pd(context);
	must(pd);
	ibv_free_device_list(devices);
}

struct ibv_cq *create_cq(void)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, NULL, 0);

	must(cq);
	return cq;
}

struct ibv_mr *register_memory(void *memory, size_t size, bool remote)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, size,
				       IBV_ACCESS_LOCAL_WRITE | (remote ? REMOTE_ACCESS : 0));

	must(mr);
	return mr;
}

static struct ibv_qp *create_qp(struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = true,
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	must(qp);
	return qp;
}

static void connect_qp(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr.grh = { .dgid = gid, .sgid_index = gid_index, .hop_limit = 1 },
		.ah_attr.is_global = 1,
		.ah_attr.port_num = 1,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.port_num = 1,
		.timeout = 17,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		must(!ibv_modify_qp(qp, &attr, qp_mask(false, attr.qp_state)));
}

struct pair create_pair(struct ibv_cq *from_cq, struct ibv_cq *to_cq)
{
	struct pair pair = { create_qp(from_cq), create_qp(to_cq) };

	connect_qp(pair.from, pair.to);
	connect_qp(pair.to, pair.from);
	return pair;
}

void destroy_pair(struct pair pair)
{
	must(!ibv_destroy_qp(pair.from) && !ibv_destroy_qp(pair.to));
}

struct ibv_sge span(const struct ibv_mr *mr, size_t offset, size_t length)
{
	return (struct ibv_sge) { (uintptr_t)mr->addr + offset, length, mr->lkey };
}

void post(struct pair pair, enum ibv_wr_opcode opcode, struct ibv_sge local, struct ibv_sge remote,
	  uint64_t id)
{
	struct ibv_recv_wr *bad_recv, recv = { .wr_id = id, .sg_list = &remote, .num_sge = 1 };
	struct ibv_send_wr *bad_send, send = {
		.wr_id = id,
		.sg_list = &local,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { remote.addr, remote.lkey },
	};

	must(opcode != IBV_WR_SEND || !ibv_post_recv(pair.to, &recv, &bad_recv));
	must(!ibv_post_send(pair.from, &send, &bad_send));
}

uint64_t poll_once(struct ibv_cq *cq)
{
	struct ibv_wc wc = {};

	must(ibv_poll_cq(cq, 1, &wc) >= 0);
	if (wc.status)
		errx(1, "%s", ibv_wc_status_str(wc.status));
	return wc.wr_id;
}

uint64_t await(struct ibv_cq *cq)
{
	uint64_t id;

	do {
		id = poll_once(cq);
	} while (!id);
	return id;
}

void transfer(struct pair pair, enum ibv_wr_opcode opcode, struct ibv_sge local,
	      struct ibv_sge remote)
{
	post(pair, opcode, local, remote, 1);
	await(pair.from->send_cq);
	if (opcode == IBV_WR_SEND)
		await(pair.to->recv_cq);
}
