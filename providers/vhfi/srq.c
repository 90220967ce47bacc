// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "vhfi.h"

static void free_srq(struct vhfi_srq *srq)
{
	vhfi_ring_free(&srq->ring);
	free(srq->shared.wq.wr_ids);
	free(srq);
}

static int create(struct ibv_pd *pd, struct vhfi_srq *srq, struct ibv_srq_init_attr *attr)
{
	struct vhfi_context *context = to_vcontext(pd->context);
	struct vhfi_wq *wq = &srq->shared.wq;
	struct {
		struct ibv_create_srq core;
		struct vhfi_abi_create_srq driver;
	} cmd = { .driver.send_slot = vhfi_choose_slot(context, pd, NULL) };
	struct {
		struct ib_uverbs_create_srq_resp core;
		struct vhfi_abi_create_srq_resp driver;
	} resp = {};
	int err;

	if (vhfi_rq_shape(wq, attr->attr.max_wr, attr->attr.max_sge))
		return EINVAL;
	wq->ring = vhfi_ring_alloc(&srq->ring, pd, VHFI_RING_SRQ, vhfi_wq_size(wq));
	wq->wr_ids = vhfi_alloc_lines(vhfi_wq_depth(wq) * sizeof(*wq->wr_ids));
	if (!wq->ring || !wq->wr_ids)
		return ENOMEM;
	cmd.driver.ring_addr = (uintptr_t)wq->ring;
	do {
		err = ibv_cmd_create_srq(pd, &srq->base, attr, &cmd.core, sizeof(cmd), &resp.core,
					 sizeof(resp));
	} while (err == ENOMEM && vhfi_share_slot(context, &cmd.driver.send_slot));
	if (err)
		return err;
	err = vhfi_map_port(context, cmd.driver.send_slot, resp.driver.send_context);
	if (err) {
		ibv_cmd_destroy_srq(&srq->base);
		return err;
	}
	pthread_spin_init(&srq->lock, PTHREAD_PROCESS_PRIVATE);
	vhfi_srq_start(&srq->shared, &context->ports[cmd.driver.send_slot].base);
	return 0;
}

static struct ibv_srq *vhfi_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct vhfi_srq *srq = vhfi_alloc_lines(sizeof(*srq));
	int err;

	if (!srq)
		return NULL;
	err = create(pd, srq, attr);
	if (!err)
		return &srq->base;
	free_srq(srq);
	return vhfi_fail(NULL, err);
}

static int vhfi_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct ibv_modify_srq cmd;

	return ibv_cmd_modify_srq(srq, attr, mask, &cmd, sizeof(cmd));
}

static int vhfi_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd;

	return ibv_cmd_query_srq(srq, attr, &cmd, sizeof(cmd));
}

static int vhfi_destroy_srq(struct ibv_srq *srq)
{
	int err = ibv_cmd_destroy_srq(srq);

	if (!err)
		free_srq(to_vsrq(srq));
	return err;
}

static int vhfi_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad_wr)
{
	struct vhfi_srq *srq = to_vsrq(ibsrq);
	bool doorbell = false;
	int err = 0;

	pthread_spin_lock(&srq->lock);
	while (wr && !err) {
		err = vhfi_srq_post(&srq->shared, wr->wr_id, wr->sg_list, wr->num_sge, &doorbell);
		if (!err)
			wr = wr->next;
	}
	pthread_spin_unlock(&srq->lock);
	if (doorbell)
		vhfi_ring_doorbell(srq->shared.wq.port);
	if (err)
		*bad_wr = wr;
	return -err;
}

const struct verbs_context_ops vhfi_srq_ops = {
	.create_srq = vhfi_create_srq,
	.destroy_srq = vhfi_destroy_srq,
	.modify_srq = vhfi_modify_srq,
	.post_srq_recv = vhfi_post_srq_recv,
	.query_srq = vhfi_query_srq,
};
