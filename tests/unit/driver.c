// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Just enough of a driver and a provider. A test's process ends without freeing its rings. */
#include "unit.h"

#define MAX_STEPS	10000000

struct settings settings = {
	.type = VHFI_QP_RC,
	.depth = 64,
	.cq_shift = 8,
	.region_size = 256 << 10,
	.access = VHFI_ACCESS_ALL,
	.attr = {
		.av.hop_limit = 64,
		.qkey = QKEY,
		/* Close to where PSNs wrap. */
		.rq_psn = 0xfffff0,
		.sq_psn = 0xfffff0,
		.access = VHFI_ACCESS_REMOTE,
		.mtu_shift = 10,
		.timeout = 14,
		.retry_count = 7,
		.rnr_retry = 7,
		.min_rnr_timer = 12,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
	},
};

struct end a, b;

u32 command(struct node *node, struct vhfi_command *cmd)
{
	eng_command(node->adapter, cmd);
	return cmd->status;
}

u32 must(struct node *node, struct vhfi_command cmd)
{
	EQUAL(command(node, &cmd), VHFI_CMD_OK);
	return cmd.id;
}

u32 destroy(struct node *node, u16 opcode, u32 id)
{
	return command(node, &(struct vhfi_command) { .opcode = opcode, .id = id });
}

u64 read_counter(struct node *node, enum vhfi_counter which)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_QUERY_COUNTERS };

	EQUAL(command(node, &cmd), VHFI_CMD_OK);
	return cmd.counters[which];
}

bool node_create(struct node *node)
{
	node->engine = eng_create(node, NR_SDMA);
	if (!node->engine)
		return false;
	node->adapter = eng_adapter_create(node->engine, node);
	if (!node->adapter)
		eng_destroy(node->engine);
	return node->adapter;
}

void node_destroy(struct node *node)
{
	eng_adapter_destroy(node->adapter);
	eng_destroy(node->engine);
}

static void node_open(struct node *node)
{
	node->eq = dma_alloc(sizeof(*node->eq));
	memcpy(node->gid.raw + 10, (u8[]) { 0xff, 0xff, 192, 0, 2, 1 + node - nodes }, 6);
	MUST(node, OPEN, .open.eq_addr = dma_address(node->eq));
	MUST(node, ADD_GID, .gid = node->gid);
}

void nodes_open(void)
{
	struct node *node;

	for (node = nodes; node < nodes + ARRAY_SIZE(nodes); node++) {
		CHECK(node_create(node));
		node_open(node);
	}
}

/* In place of the node's adapter, a new one on the first node's engine, as on a card. */
void node_join_fabric(struct node *node)
{
	eng_adapter_destroy(node->adapter);
	node->adapter = eng_adapter_create(nodes->engine, node);
	eng_fabric_join(node->adapter, node - nodes);
	node_open(node);
}

void nodes_close(void)
{
	node_destroy(&nodes[1]);
	node_destroy(&nodes[0]);
}

union vhfi_report inspect(struct node *node, u16 kind, u32 id)
{
	struct vhfi_command cmd = { VHFI_CMD_INSPECT, .id = id, .inspect.kind = kind };

	EQUAL(command(node, &cmd), VHFI_CMD_OK);
	return cmd.inspect.report;
}

u32 take_events(struct node *node, u32 handle, u32 *count)
{
	struct vhfi_eq_ring *eq = node->eq;
	u32 types = 0;

	while (xchg(&node->interrupted, 0)) {
		for (;; eq->consumed++) {
			struct vhfi_event *event = &eq->entries[eq->consumed % VHFI_EQ_ENTRIES];

			if (event->stamp != eq->consumed + 1)
				break;
			if (handle && event->handle != handle)
				continue;
			types |= event->types;
			if (count)
				++*count;
		}
		if (eq->backlog)
			eng_doorbell(node->adapter, VHFI_DOORBELL_EVENTS);
	}
	return types;
}

/* In a region, four pages in order alternate with two pairs that are swapped. */
static size_t scatter(size_t offset)
{
	return offset ^ (offset >> 2 & VHFI_PAGE_SIZE);
}

u64 page_list(u8 *memory, size_t size, bool scattered)
{
	size_t i, count = (size + VHFI_PAGE_SIZE - 1) / VHFI_PAGE_SIZE;
	struct vhfi_page_list *lists;

	lists = dma_alloc((count / VHFI_PAGES_PER_LIST + 1) * sizeof(*lists));
	for (i = 0; i < count; i++) {
		struct vhfi_page_list *list = &lists[i / VHFI_PAGES_PER_LIST];
		size_t offset = i * VHFI_PAGE_SIZE;

		list->pages[i % VHFI_PAGES_PER_LIST] =
			dma_address(memory + (scattered ? scatter(offset) : offset));
		list->next = dma_address(list + 1);
	}
	return dma_address(lists);
}

/* Full of random bytes. Past four pages, @length must be an even number of them. */
void region_create(struct node *node, struct region *region, u32 length, u32 pd, u32 access)
{
	u64 word = host_random();
	u32 i;

	region->memory = dma_alloc(length);
	region->length = length;
	for (i = 0; i < length / sizeof(word); i++) {
		word = word * 6364136223846793005 + 1;
		((u64 *)region->memory)[i] = word ^ word >> 32;
	}
	region->key = MUST(node, CREATE_MR, .create_mr = {
		.page_list = page_list(region->memory, length, true),
		.iova = (uintptr_t)region->memory,
		.length = length,
		.pd = pd,
		.access = access,
		.flags = length <= 4 * VHFI_PAGE_SIZE ? VHFI_MR_PLAIN : 0,
	});
}

u8 *at(const struct region *region, u32 offset)
{
	return region->memory + scatter(offset);
}

void region_read(const struct region *region, u32 offset, void *to, u32 length)
{
	while (length) {
		u32 part = min_t(u32, length, VHFI_PAGE_SIZE - offset % VHFI_PAGE_SIZE);

		memcpy(to, at(region, offset), part);
		to += part;
		offset += part;
		length -= part;
	}
}

bool same(const struct region *x, u32 x_offset, const struct region *y, u32 y_offset, u32 length)
{
	u8 *both = malloc(2 * length);
	bool equal;

	region_read(x, x_offset, both, length);
	region_read(y, y_offset, both + length, length);
	equal = !memcmp(both, both + length, length);
	free(both);
	return equal;
}

struct vhfi_sge span(const struct region *region, u32 offset, u32 length)
{
	return (struct vhfi_sge) { (uintptr_t)region->memory + offset, length, region->key };
}

static void cq_create(struct end *end, struct queue *cq)
{
	size_t size = vhfi_cq_ring_size(settings.cq_shift);

	cq->reader = (struct vhfi_cq_reader) { dma_alloc(size), settings.cq_shift };
	cq->id = MUST(end->node, CREATE_CQ, .create_cq = {
		page_list((u8 *)cq->reader.ring, size, false), settings.cq_shift, end->handle
	});
}

struct vhfi_ring_info ring_create(struct vhfi_wq *wq)
{
	wq->ring = dma_alloc(vhfi_wq_size(wq));
	wq->wr_ids = calloc(vhfi_wq_depth(wq), sizeof(*wq->wr_ids));
	return (struct vhfi_ring_info) {
		page_list(wq->ring, vhfi_wq_size(wq), false), wq->depth_shift, wq->slot_shift
	};
}

/* Its QP and CQs share one event handle. */
void end_create(struct end *end, struct node *node)
{
	static u32 handles;
	struct vhfi_command cmd = { .opcode = VHFI_CMD_CREATE_QP };
	struct vhfi_cmd_create_qp *qp = &cmd.create_qp;

	*end = (struct end) { .node = node, .attr = settings.attr, .handle = ++handles };
	end->port.pio = dma_alloc(sizeof(*end->port.pio));
	end->port.status = dma_alloc(sizeof(*end->port.status));
	end->port.id = MUST(node, CREATE_SEND_CONTEXT, .create_send_context = {
		dma_address(end->port.pio), dma_address(end->port.status)
	});
	end->eager = dma_alloc(VHFI_EAGER_SLOTS * sizeof(*end->eager));
	cq_create(end, &end->send_cq);
	cq_create(end, &end->recv_cq);
	region_create(node, &end->region, settings.region_size, PD, settings.access);
	EQUAL(vhfi_sq_shape(&end->sq, settings.type >= VHFI_QP_UD, settings.depth, VHFI_MAX_SGE,
			    VHFI_MAX_INLINE), 0);
	EQUAL(vhfi_rq_shape(&end->rq, settings.depth, VHFI_MAX_SGE), 0);

	*qp = (struct vhfi_cmd_create_qp) {
		.sq = ring_create(&end->sq),
		.rq = ring_create(&end->rq),
		.cookie = (uintptr_t)end,
		.event_handle = end->handle,
		.pd = PD,
		.send_cq = end->send_cq.id,
		.recv_cq = end->recv_cq.id,
		.send_context = end->port.id,
		.type = settings.type,
		.privileged = settings.privileged || settings.type == VHFI_QP_GSI,
		.srq = settings.srq,
	};
	qp->recv_context = MUST(node, CREATE_RECV_CONTEXT,
				.create_recv_context.eager_addr = dma_address(end->eager));
	end->create = cmd;
	EQUAL(command(node, &cmd), VHFI_CMD_OK);
	end->qpn = cmd.id;
	vhfi_wq_start(&end->sq, &end->port, end->qpn, qp->first_index);
	vhfi_wq_start(&end->rq, &end->port, end->qpn, qp->first_index);
}

u32 end_move(struct end *end, u8 state)
{
	struct vhfi_command cmd = { VHFI_CMD_MODIFY_QP, .id = end->qpn, .qp_attr = end->attr };

	cmd.qp_attr.state = state;
	return command(end->node, &cmd);
}

u32 end_state(struct end *end)
{
	struct vhfi_command cmd = { VHFI_CMD_QUERY_QP, .id = end->qpn };

	EQUAL(command(end->node, &cmd), VHFI_CMD_OK);
	return cmd.qp_attr.state;
}

void end_connect(struct end *end, struct end *peer)
{
	u8 state;

	end->attr.av.dgid = peer->node->gid;
	end->attr.dest_qpn = peer->qpn;
	for (state = VHFI_QPS_RESET; state <= VHFI_QPS_RTS; state++)
		EQUAL(end_move(end, state), VHFI_CMD_OK);
	vhfi_wq_start(&end->sq, &end->port, end->qpn, end->sq.posted);
	vhfi_wq_start(&end->rq, &end->port, end->qpn, end->rq.posted);
}

/* Another QP on the send context of @end, connected to @peer, which may be itself. */
void end_create_beside(struct end *new, struct end *end, struct end *peer)
{
	struct vhfi_command cmd;

	end_create(new, end->node);
	cmd = new->create;
	cmd.create_qp.send_context = end->port.id;
	EQUAL(command(end->node, &cmd), VHFI_CMD_OK);
	new->qpn = cmd.id;
	end_connect(new, peer);
	vhfi_wq_start(&new->sq, &end->port, new->qpn, cmd.create_qp.first_index);
}

void pair_create(struct end *x, struct end *y)
{
	end_create(x, &nodes[0]);
	end_create(y, &nodes[on_wire]);
	end_connect(x, y);
	end_connect(y, x);
}

void doorbell(struct end *end)
{
	u32 id = end->sq.port->id;

	if (eng_doorbell(end->node->adapter, id))
		eng_doorbell_defer(end->node->adapter, id);
}

/* A datagram goes to the peer that the end was connected to. */
struct vhfi_wqe *stage(struct end *end, u32 opcode, u32 flags, const struct vhfi_sge *sges,
		       u32 count, struct vhfi_sge remote)
{
	struct vhfi_wqe *wqe = NULL;

	EQUAL(vhfi_sq_stage(&end->sq, end->sq.staged, opcode, flags, &wqe), 0);
	wqe->imm = IMM;
	if (end->sq.datagram)
		vhfi_wqe_set_address(wqe, &end->attr.av, end->attr.dest_qpn, end->attr.qkey);
	else if (vhfi_op_is_atomic(opcode))
		vhfi_wqe_set_atomic(wqe, remote.addr, remote.key, 1, 0);
	else
		vhfi_wqe_set_remote(wqe, remote.addr, remote.key);
	EQUAL(vhfi_wqe_set_sges(&end->sq, wqe, sges, count), 0);
	return wqe;
}

void commit(struct end *end)
{
	if (vhfi_sq_commit(&end->sq))
		doorbell(end);
}

void post(struct end *end, u32 opcode, struct vhfi_sge local, struct vhfi_sge remote)
{
	stage(end, opcode, VHFI_WQE_SIGNALED, &local, 1, remote);
	commit(end);
}

void post_recv_list(struct end *end, const struct vhfi_sge *sges, u32 count)
{
	bool ring = false;

	EQUAL(vhfi_rq_post(&end->rq, end->rq.staged, sges, count, &ring), 0);
	if (ring)
		doorbell(end);
}

void post_recv(struct end *end, struct vhfi_sge sge)
{
	post_recv_list(end, &sge, 1);
}

/* Checks that completions come in order, and copies eager data out. */
bool poll_one(struct end *end, bool recv, struct vhfi_cqe *cqe)
{
	struct vhfi_wq *wq = recv ? &end->rq : &end->sq;

	if (!vhfi_cq_next(recv ? &end->recv_cq.reader : &end->send_cq.reader, cqe))
		return false;
	EQUAL(cqe->qp_cookie, (uintptr_t)end);
	EQUAL(vhfi_cqe_is_recv(cqe), recv);
	CHECK(cqe->index - wq->retired < (recv ? 1 : wq->posted - wq->retired));
	EQUAL(vhfi_wq_retire(wq, cqe->index), cqe->index);
	if (cqe->eager) {
		struct vhfi_eager_slot *slot = &end->eager[cqe->eager - 1];

		EQUAL(READ_ONCE(slot->state), cqe->length);
		memcpy((void *)(uintptr_t)slot->addr, slot->data, cqe->length);
		/* Pairs with eng_eager_take(). */
		virt_store_release(&slot->state, VHFI_EAGER_FREE);
	}
	return true;
}

/* If nothing comes, the status is one that no completion has. */
struct vhfi_cqe await(struct end *end, bool recv)
{
	struct vhfi_cqe cqe = { .status = 0xff };
	u32 steps = 0;

	while (!poll_one(end, recv, &cqe) && steps++ < MAX_STEPS && step())
		;
	return cqe;
}

bool is_quiet(struct end *end)
{
	settle();
	return vhfi_cq_is_empty(&end->send_cq.reader) && vhfi_cq_is_empty(&end->recv_cq.reader);
}
