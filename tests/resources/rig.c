// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sched.h>
#include <sys/wait.h>
#include <vhfi/abi.h>
#include "../qp_mask.h"
#include "rig.h"

#define QKEY		0x1234
#define GRH_SIZE	40
#define MAX_INLINE	200

void become(uid_t uid)
{
	EQUAL(setresuid(0, 0, 0), 0);
	EQUAL(setresuid(uid, uid, 0), 0);
}

void succeeds(pid_t child)
{
	int status;

	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, 0);
}

/* The number after the word @name. */
long read_field(const char *path, const char *name)
{
	FILE *file = fopen(path, "r");
	char word[64];
	long value;

	CHECK(file);
	do
		EQUAL(fscanf(file, "%63s", word), 1);
	while (strcmp(word, name));
	EQUAL(fscanf(file, "%ld", &value), 1);
	fclose(file);
	return value;
}

struct ibv_context *open_verbs(void)
{
	static struct ibv_device **device;

	device = device ?: ibv_get_device_list(NULL);
	CHECK(device);
	while (*device && strcmp(ibv_get_device_name(*device), "hfi1_0"))
		device++;
	CHECK(*device);
	return ibv_open_device(*device);
}

struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_srq *srq,
			 enum ibv_qp_type type)
{
	return ibv_create_qp(pd, &(struct ibv_qp_init_attr) {
		.send_cq = cq, .recv_cq = cq, .srq = srq, .cap = { 4, 4, 1, 1, MAX_INLINE },
		.qp_type = type, .sq_sig_all = 1,
	});
}

static void connect_to_itself(struct rig *rig, struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_1024, .qkey = QKEY, .dest_qp_num = qp->qp_num,
		.qp_access_flags = ACCESS, .ah_attr = rig->self, .port_num = 1,
		.min_rnr_timer = 1, .timeout = 17, .retry_cnt = 7, .rnr_retry = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		EQUAL(ibv_modify_qp(qp, &attr, qp_mask(qp == rig->ud, attr.qp_state)), 0);
}

struct rig *rig_open(void)
{
	struct ibv_srq_init_attr shared = { .attr = { 4, 1, 0 } };
	struct rig *rig = calloc(1, sizeof(*rig));
	int slot;

	CHECK(rig && getenv("GID_INDEX"));
	rig->context = open_verbs();
	CHECK(rig->context);
	rig->pd = ibv_alloc_pd(rig->context);
	rig->cq = ibv_create_cq(rig->context, 16, NULL, NULL, 0);
	CHECK(rig->pd && rig->cq);
	rig->self = (struct ibv_ah_attr) {
		.grh = { .sgid_index = atoi(getenv("GID_INDEX")), .hop_limit = 64 },
		.is_global = 1, .port_num = 1,
	};
	EQUAL(ibv_query_gid(rig->context, 1, rig->self.grh.sgid_index, &rig->self.grh.dgid), 0);
	rig->buffer = map_buffer(NULL, BUFFER_SIZE);
	rig->messages = valloc(2 * PAGE);
	rig->mr = ibv_reg_mr(rig->pd, rig->messages, 2 * PAGE, IBV_ACCESS_LOCAL_WRITE);
	rig->ah = ibv_create_ah(rig->pd, &rig->self);
	rig->srq = ibv_create_srq(rig->pd, &shared);
	rig->rc = create_qp(rig->pd, rig->cq, NULL, IBV_QPT_RC);
	rig->ud = create_qp(rig->pd, rig->cq, NULL, IBV_QPT_UD);
	CHECK(rig->mr && rig->ah && rig->srq && rig->rc && rig->ud);
	connect_to_itself(rig, rig->rc);
	connect_to_itself(rig, rig->ud);
	/* SRQs take the send contexts in turn, and those then stay. */
	for (slot = 0; slot < VHFI_SEND_SLOTS; slot++)
		EQUAL(ibv_destroy_srq(ibv_create_srq(rig->pd, &shared)), 0);
	rig->psm = context_open(0);
	return rig;
}

static void await_completion(struct rig *rig)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(rig->cq, 1, &wc))
		sched_yield();
	EQUAL(wc.status, IBV_WC_SUCCESS);
}

/* Waits for it to complete. */
void rig_post(struct rig *rig, struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	EQUAL(ibv_post_send(qp, wr, &wr), 0);
	await_completion(rig);
}

static void send_to_itself(struct rig *rig, struct ibv_qp *qp, u32 length)
{
	struct ibv_sge from = { (uintptr_t)rig->messages, length, rig->mr->lkey };
	struct ibv_sge to = { from.addr + PAGE, PAGE, from.lkey };
	struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 }, *bad;
	u8 *copy = rig->messages + PAGE + (qp == rig->ud ? GRH_SIZE : 0);

	memset(copy, 0, length);
	EQUAL(ibv_post_recv(qp, &receive, &bad), 0);
	rig_post(rig, qp, &(struct ibv_send_wr) {
		.sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND,
		.send_flags = length <= MAX_INLINE && length % 2 ? IBV_SEND_INLINE : 0,
		.wr.ud = { rig->ah, qp->qp_num, QKEY },
	});
	await_completion(rig);
	CHECK(!memcmp(copy, rig->messages, length));
}

void rig_exchange(struct rig *rig, u8 byte)
{
	struct request request;
	u32 length;

	memset(rig->messages, byte, PAGE);
	memset(rig->buffer, byte, PAGE);
	for (length = 1; length <= 1024; length += 1 + length / 2) {
		send_to_itself(rig, rig->rc, length);
		send_to_itself(rig, rig->ud, length);
		request = request_for(rig->psm, rig->psm, 4 * length);
		sdma_send(rig->psm, &request, rig->buffer, 4 * length, 0);
		CHECK(!memcmp(payload_of(rig->psm, receive(rig->psm)), rig->buffer, 4 * length));
	}
	ping(rig->psm, rig->psm);
}
