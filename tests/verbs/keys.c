// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Windows, invalidation, re-registration, dma-bufs and paging. */
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../signals.h"
#include "test.h"

/* The client writes to the start of what the server's @rkey covers. */
static void write_through(struct endpoint *ep, u32 rkey, u64 addr, u32 length,
			  enum ibv_wc_status status)
{
	struct { u64 addr, rkey; } ours = { addr, rkey }, theirs;
	struct request request;

	exchange(&ours, &theirs, sizeof(ours));
	if (client) {
		prepare(ep, &request, 1, IBV_WR_RDMA_WRITE, 0, length);
		aim(&request.wr, theirs.addr, theirs.rkey);
		EQUAL(post_list(ep, &request.wr), 0);
		COMPLETES(ep, 1, status);
	}
	meet();
}

static struct endpoint *open_for_windows(void)
{
	return ep_open((struct config) {
		.mr_denies = REMOTE_ACCESS, .mr_adds = IBV_ACCESS_MW_BIND,
	});
}

static struct ibv_mw_bind_info part_of(struct endpoint *ep)
{
	return (struct ibv_mw_bind_info) {
		ep->mr, (uintptr_t)ep->data + KIB, 8 * KIB, IBV_ACCESS_REMOTE_WRITE
	};
}

TEST(window_type_1)
{
	struct endpoint *ep = open_for_windows();
	struct ibv_mw *mw = ibv_alloc_mw(ep->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = { 2, IBV_SEND_SIGNALED, part_of(ep) };
	u32 old_key;

	CHECK(mw);
	EQUAL(ibv_bind_mw(ep->qp, mw, &bind), 0);
	EQUAL(COMPLETES(ep, 2, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	write_through(ep, mw->rkey, bind.bind_info.addr, 8 * KIB, IBV_WC_SUCCESS);
	CHECK(client || holds_peer_data(ep, KIB, 0, 8 * KIB));
	EQUAL(ibv_dereg_mr(ep->mr), EBUSY);

	old_key = mw->rkey;
	EQUAL(ibv_bind_mw(ep->qp, mw, &bind), 0);
	COMPLETES(ep, 2, IBV_WC_SUCCESS);
	write_through(ep, old_key, bind.bind_info.addr, 8, IBV_WC_REM_ACCESS_ERR);
	CHECK(intact_except(ep, KIB, 8 * KIB));
	/* The window is left bound, for closing the device to deal with. */
}

TEST(window_type_2)
{
	struct endpoint *ep = open_for_windows();
	struct ibv_mw *mw = ibv_alloc_mw(ep->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr bind = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), part_of(ep) },
	};
	u32 key = bind.bind_mw.rkey;
	struct request request;
	struct ibv_wc wc;

	bind.bind_mw.bind_info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	EQUAL(post_list(ep, &bind), 0);
	COMPLETES(ep, 0, IBV_WC_SUCCESS);
	write_through(ep, key, 0, 8 * KIB, IBV_WC_SUCCESS);
	CHECK(client || holds_peer_data(ep, KIB, 0, 8 * KIB));

	prepare(ep, &request, 3, client ? IBV_WR_SEND_WITH_INV : IBV_WR_LOCAL_INV, 0, 8);
	EQUAL(post_receive(ep, 3, 0, 8), 0);
	exchange(&key, &request.wr.invalidate_rkey, sizeof(key));
	if (client)
		EQUAL(post_list(ep, &request.wr), 0);
	wc = COMPLETES(ep, 3, IBV_WC_SUCCESS);
	CHECK(client || (wc.wc_flags == IBV_WC_WITH_INV && wc.invalidated_rkey == key));
	write_through(ep, key, 0, 8, IBV_WC_REM_ACCESS_ERR);
	EQUAL(ibv_dealloc_mw(mw), 0);
	ep_close(ep);
}

TEST(reregister)
{
	struct endpoint *ep = ep_open((struct config) { .mr_denies = ALL_ACCESS });
	u8 *half = ep->data + 8 * KIB;

	EQUAL(ibv_rereg_mr(ep->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS), 0);
	write_through(ep, ep->mr->rkey, (uintptr_t)ep->data, KIB, IBV_WC_SUCCESS);
	CHECK(client || holds_peer_data(ep, 0, 0, KIB));
	/* A failure leaves the region as it was. */
	CHECK(ibv_rereg_mr(ep->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)8, KIB, 0));
	write_through(ep, ep->mr->rkey, (uintptr_t)ep->data, KIB, IBV_WC_SUCCESS);
	if (!client)
		EQUAL(ibv_rereg_mr(ep->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, half, KIB, 0), 0);
	write_through(ep, ep->mr->rkey, (uintptr_t)half, KIB, IBV_WC_SUCCESS);
	CHECK(client || holds_peer_data(ep, 8 * KIB, 0, KIB));
	write_through(ep, ep->mr->rkey, (uintptr_t)ep->data, KIB, IBV_WC_REM_ACCESS_ERR);
	ep_close(ep);
}

/* The driver pins it in parts of 16 MiB, and again for writing. The write spans two of them. */
TEST(reregister_long)
{
	const size_t size = 17 * MIB, offset = 16 * MIB - 8 * KIB, length = 16 * KIB;
	struct endpoint *ep = ep_open((struct config) {});
	u8 *memory = calloc(1, size);
	struct ibv_mr *mr = ibv_reg_mr(ep->pd, memory, size, 0);

	CHECK(mr);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS), 0);
	write_through(ep, mr->rkey, (uintptr_t)memory + offset, length, IBV_WC_SUCCESS);
	if (!client) {
		memcpy(ep->data, memory + offset, length);
		CHECK(holds_peer_data(ep, 0, 0, length));
	}
	EQUAL(ibv_dereg_mr(mr), 0);
	free(memory);
	ep_close(ep);
}

/* Not every kernel has udmabuf. */
SCRIPTED_TEST(dmabuf)
{
	const u32 size = 64 * KIB, offset = 5000, length = 12 * KIB, iova = MIB + offset;
	int memfd = memfd_create("dmabuf", MFD_ALLOW_SEALING), device, fd;
	struct endpoint *ep = ep_open((struct config) {});
	struct ibv_mr *mr;

	device = open("/dev/udmabuf", O_RDWR);
	EQUAL(ftruncate(memfd, size), 0);
	EQUAL(fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	fd = ioctl(device, UDMABUF_CREATE,
		   &(struct udmabuf_create) { .memfd = memfd, .size = size });
	CHECK(fd >= 0);
	CHECK(!ibv_reg_dmabuf_mr(ep->pd, offset, size, iova, fd, ALL_ACCESS));
	CHECK(!ibv_reg_dmabuf_mr(ep->pd, offset, length, iova, memfd, ALL_ACCESS));
	mr = ibv_reg_dmabuf_mr(ep->pd, offset, length, iova, fd, ALL_ACCESS);
	CHECK(mr);
	close(fd);

	write_through(ep, mr->rkey, iova, length, IBV_WC_SUCCESS);
	EQUAL(pread(memfd, ep->data, length, offset), length);
	CHECK(client || holds_peer_data(ep, 0, 0, length));
	write_through(ep, mr->rkey, iova + 1, length, IBV_WC_REM_ACCESS_ERR);
	EQUAL(ibv_dereg_mr(mr), 0);
	ep_close(ep);
}

static int allocate_dmabuf(size_t size, int mode)
{
	struct dma_heap_allocation_data buffer = { .len = size, .fd_flags = mode };
	int heap = open("/dev/dma_heap/system", O_RDONLY);

	EQUAL(ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &buffer), 0);
	close(heap);
	return buffer.fd;
}

static int try_dmabuf(struct ibv_pd *pd, int fd, int access)
{
	struct ibv_mr *mr = ibv_reg_dmabuf_mr(pd, 0, KIB, 0, fd, access);

	return mr ? ibv_dereg_mr(mr) : errno;
}

/* A region gets no right that the descriptor lacks, and is charged for all that it pins. */
SCRIPTED_TEST(dmabuf_refusals)
{
	int read_only = allocate_dmabuf(KIB, O_RDONLY), write_only = allocate_dmabuf(KIB, O_WRONLY);
	struct endpoint *ep = ep_open((struct config) {});
	int large = allocate_dmabuf(4 * MIB, O_RDWR);
	struct ibv_mr *mr;

	EQUAL(try_dmabuf(ep->pd, read_only, IBV_ACCESS_REMOTE_READ), 0);
	EQUAL(try_dmabuf(ep->pd, read_only, IBV_ACCESS_LOCAL_WRITE), EACCES);
	EQUAL(try_dmabuf(ep->pd, write_only, ALL_ACCESS), EACCES);

	EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { 7 * MIB, 7 * MIB }), 0);
	EQUAL(seteuid(65534), 0);
	mr = ibv_reg_dmabuf_mr(ep->pd, 0, KIB, 0, large, ALL_ACCESS);
	CHECK(mr);
	EQUAL(try_dmabuf(ep->pd, large, ALL_ACCESS), ENOMEM);
	write_through(ep, mr->rkey, 0, KIB, IBV_WC_SUCCESS);
	EQUAL(ibv_dereg_mr(mr), 0);
	EQUAL(try_dmabuf(ep->pd, large, ALL_ACCESS), 0);
	ep_close(ep);
}

/* The region follows the process's mappings: pages that are dropped, and then a hole. */
SCRIPTED_TEST(on_demand)
{
	const u32 size = 256 * KIB;
	struct endpoint *ep = ep_open((struct config) { .size = size });
	u8 *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(ep->pd, memory, size, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	long long faults;
	u32 round;

	CHECK(mr);
	for (round = 0; round < 3; round++) {
		struct ibv_sge all = { (uintptr_t)memory, size, mr->lkey };

		EQUAL(madvise(memory, size, MADV_DONTNEED), 0);
		if (round == 2)
			EQUAL(ibv_advise_mr(ep->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
					    IBV_ADVISE_MR_FLAG_FLUSH, &all, 1), 0);
		faults = counter("page_faults");
		write_through(ep, mr->rkey, all.addr, size, IBV_WC_SUCCESS);
		if (client)
			continue;
		memcpy(ep->data, memory, size);
		CHECK(holds_peer_data(ep, 0, 0, size));
		if (round < 2)
			await_counter("page_faults", faults);
	}
	EQUAL(mprotect(memory + size / 2, size / 2, PROT_NONE), 0);
	write_through(ep, mr->rkey, (uintptr_t)memory, size, IBV_WC_REM_ACCESS_ERR);
	EQUAL(ibv_dereg_mr(mr), 0);
	ep_close(ep);
}

SCRIPTED_TEST(on_demand_signals)
{
	struct endpoint *ep = ep_open((struct config) {});
	struct ibv_mr *mr;

	CHECK(start_signals());
	mr = ibv_reg_mr(ep->pd, ep->data, KIB, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	ualarm(0, 0);
	CHECK(mr);
	write_through(ep, mr->rkey, (uintptr_t)ep->data, KIB, IBV_WC_SUCCESS);
	EQUAL(ibv_dereg_mr(mr), 0);
	ep_close(ep);
}
