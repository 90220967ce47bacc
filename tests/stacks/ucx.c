// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: ucx [SERVER]. Tagged messages, put, get, flush and every atomic, through UCP. */
#include <ucp/api/ucp.h>
#include "peer.h"

static const ucp_request_param_t plain;
static ucp_worker_h worker;
static ucp_rkey_h rkey;
static ucp_ep_h ep;
static u8 local[MAX_SIZE];
alignas(8) static u8 shared[MAX_SIZE];

static struct {
	u8 worker[1024];
	u8 rkey[256];
	u64 shared;
} self, peer;

static void progress(void)
{
	ucp_worker_progress(worker);
}

static ucs_status_t finish(ucs_status_ptr_t request)
{
	ucs_status_t status;

	if (!UCS_PTR_IS_PTR(request))
		return UCS_PTR_STATUS(request);
	while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
		progress();
	ucp_request_free(request);
	return status;
}

static void connect_to_peer(ucp_context_h context, ucp_mem_h memory)
{
	ucp_ep_params_t params = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
		.address = (ucp_address_t *)peer.worker,
	};
	ucp_address_t *address;
	void *packed;
	size_t size;

	OK(ucp_worker_get_address(worker, &address, &size));
	CHECK(size <= sizeof(self.worker));
	memcpy(self.worker, address, size);
	OK(ucp_rkey_pack(context, memory, &packed, &size));
	CHECK(size <= sizeof(self.rkey));
	memcpy(self.rkey, packed, size);
	self.shared = (uintptr_t)shared;
	exchange(&self, &peer, sizeof(peer));
	OK(ucp_ep_create(worker, &params, &ep));
	OK(ucp_ep_rkey_unpack(ep, peer.rkey, &rkey));
}

static void check_transfers(size_t size)
{
	ucs_status_ptr_t receive = ucp_tag_recv_nbx(worker, shared, size, size, ~0ULL, &plain);

	fill(local, size, client);
	OK(finish(ucp_tag_send_nbx(ep, local, size, size, &plain)));
	OK(finish(receive));
	CHECK(holds(shared, size, !client));
	meet();

	fill(local, size, 2 + client);
	OK(finish(ucp_put_nbx(ep, local, size, peer.shared, rkey, &plain)));
	OK(finish(ucp_ep_flush_nbx(ep, &plain)));
	meet();
	CHECK(holds(shared, size, 2 + !client));

	memset(local, 0, size);
	OK(finish(ucp_get_nbx(ep, local, size, peer.shared, rkey, &plain)));
	CHECK(holds(local, size, 2 + client));
	meet();
}

/* Returns the old value. A compare-swap takes its new one from there too. */
static u64 atomic(ucp_atomic_op_t op, size_t width, u64 operand, u64 swap)
{
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
		.datatype = ucp_dt_make_contig(width),
		.reply_buffer = &swap,
	};

	OK(finish(ucp_atomic_op_nbx(ep, op, &operand, 1, peer.shared, rkey, &param)));
	return swap;
}

static void check_atomics(size_t width)
{
	u64 high = 1ULL << (8 * width - 2);

	memset(shared, 0, 8);
	meet();
	EQUAL(atomic(UCP_ATOMIC_OP_ADD, width, high + 5, 0), 0);
	EQUAL(atomic(UCP_ATOMIC_OP_SWAP, width, high + 0xf0, 0), high + 5);
	EQUAL(atomic(UCP_ATOMIC_OP_CSWAP, width, 0xf0, 1), high + 0xf0);
	EQUAL(atomic(UCP_ATOMIC_OP_CSWAP, width, high + 0xf0, high + 0xff), high + 0xf0);
	EQUAL(atomic(UCP_ATOMIC_OP_AND, width, high + 0x3c, 0), high + 0xff);
	EQUAL(atomic(UCP_ATOMIC_OP_OR, width, 0x101, 0), high + 0x3c);
	EQUAL(atomic(UCP_ATOMIC_OP_XOR, width, 0x0f, 0), high + 0x13d);
	meet();
	EQUAL(*(u64 *)shared, high + 0x132);
}

int main(int argc, char **argv)
{
	ucp_params_t params = {
		.field_mask = UCP_PARAM_FIELD_FEATURES,
		.features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
			    UCP_FEATURE_AMO64,
	};
	ucp_mem_map_params_t region = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
		.address = shared,
		.length = sizeof(shared),
	};
	ucp_context_h context;
	ucp_mem_h memory;
	size_t i;

	OK(ucp_init(&params, NULL, &context));
	OK(ucp_worker_create(context, &(ucp_worker_params_t) {}, &worker));
	OK(ucp_mem_map(context, &region, &memory));
	join_peer(argv[1]);
	connect_to_peer(context, memory);
	for (i = 0; i < COUNT(sizes); i++)
		check_transfers(sizes[i]);
	check_atomics(4);
	check_atomics(8);

	ucp_rkey_destroy(rkey);
	OK(finish(ucp_ep_close_nbx(ep, &plain)));
	meet();
	ucp_worker_destroy(worker);
	OK(ucp_mem_unmap(context, memory));
	ucp_cleanup(context);
	return 0;
}
