// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every kind of object that a process can make. A failure leaves nothing of it. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include "rig.h"

/* Taking things apart must not hide why they could not be finished. */
#define UNDO(call) ({ int _error = errno; (call); errno = _error; (void *)NULL; })

#define MAKE(name, call) \
	static void *make_##name(struct rig *rig, size_t index) { return call; }
#define DESTROY(name, call) \
	static int destroy_##name(struct rig *rig, void *object) { return call; }

/* For verbs that return an error number. */
static void *unless(int error, void *object)
{
	errno = error;
	return error ? NULL : object;
}

static u8 *page_of(struct rig *rig, size_t index)
{
	CHECK(index < BUFFER_SIZE / PAGE);
	return rig->buffer + index * PAGE;
}

MAKE(context, open_verbs())
MAKE(pd, ibv_alloc_pd(rig->context))
MAKE(ah, ibv_create_ah(rig->pd, &rig->self))
MAKE(cq, ibv_create_cq(rig->context, 4, NULL, NULL, 0))
MAKE(channel, ibv_create_comp_channel(rig->context))
MAKE(rc, create_qp(rig->pd, rig->cq, NULL, IBV_QPT_RC))
MAKE(uc, create_qp(rig->pd, rig->cq, NULL, IBV_QPT_UC))
MAKE(ud, create_qp(rig->pd, rig->cq, NULL, IBV_QPT_UD))
MAKE(srq_user, create_qp(rig->pd, rig->cq, rig->srq, IBV_QPT_RC))
MAKE(srq, ibv_create_srq(rig->pd, &(struct ibv_srq_init_attr) { .attr.max_wr = 4 }))
MAKE(mr, ibv_reg_mr(rig->pd, page_of(rig, index), PAGE, ACCESS))
/* It takes more than one page list. */
MAKE(long_mr, ibv_reg_mr(rig->pd, rig->buffer, 3 * MIB, ACCESS))
MAKE(on_demand, ibv_reg_mr(rig->pd, rig->buffer, MIB, ACCESS | IBV_ACCESS_ON_DEMAND))
MAKE(window_1, ibv_alloc_mw(rig->pd, IBV_MW_TYPE_1))
MAKE(window_2, ibv_alloc_mw(rig->pd, IBV_MW_TYPE_2))

DESTROY(context, ibv_close_device(object))
DESTROY(pd, ibv_dealloc_pd(object))
DESTROY(ah, ibv_destroy_ah(object))
DESTROY(cq, ibv_destroy_cq(object))
DESTROY(channel, ibv_destroy_comp_channel(object))
DESTROY(qp, ibv_destroy_qp(object))
DESTROY(srq, ibv_destroy_srq(object))
DESTROY(mr, ibv_dereg_mr(object))
DESTROY(window, ibv_dealloc_mw(object))

/* An open device's first QP makes one, and maps it. This QP is in a thread domain. */
static void *make_send_context(struct rig *rig, size_t index)
{
	struct ibv_parent_domain_init_attr parent = {};
	struct ibv_context *context = open_verbs();
	struct ibv_pd *pd;
	struct ibv_cq *cq;

	if (!context)
		return NULL;
	parent.td = ibv_alloc_td(context, &(struct ibv_td_init_attr) {});
	parent.pd = parent.td ? ibv_alloc_pd(context) : NULL;
	pd = parent.pd ? ibv_alloc_parent_domain(context, &parent) : NULL;
	cq = pd ? ibv_create_cq(context, 4, NULL, NULL, 0) : NULL;
	if (cq && create_qp(pd, cq, NULL, IBV_QPT_RC))
		return context;
	return UNDO(ibv_close_device(context));
}

static void *make_resized_cq(struct rig *rig, size_t index)
{
	struct ibv_cq *cq = make_cq(rig, index);

	return !cq || unless(ibv_resize_cq(cq, 1000), cq) ? cq : UNDO(ibv_destroy_cq(cq));
}

static void *reregister(struct rig *rig, int flags)
{
	struct ibv_mr *mr = ibv_reg_mr(rig->pd, rig->buffer, PAGE, 0);

	if (!mr || !ibv_rereg_mr(mr, flags, NULL, page_of(rig, 1), 2 * PAGE, ACCESS))
		return mr;
	return UNDO(ibv_dereg_mr(mr));
}

MAKE(moved_mr, reregister(rig, IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS))
MAKE(writable_mr, reregister(rig, IBV_REREG_MR_CHANGE_ACCESS))

static int dmabuf;

MAKE(dmabuf, ibv_reg_dmabuf_mr(rig->pd, 0, 4 * PAGE, 0, dmabuf, ACCESS))

/* Linux warns if the exporter fails to map the buffer, so a first region keeps it mapped. */
static void export_dmabuf(struct rig *rig)
{
	struct udmabuf_create request = {
		.memfd = memfd_create("dmabuf", MFD_ALLOW_SEALING), .size = 4 * PAGE,
	};

	EQUAL(ftruncate(request.memfd, request.size), 0);
	EQUAL(fcntl(request.memfd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	dmabuf = ioctl(open("/dev/udmabuf", O_RDWR), UDMABUF_CREATE, &request);
	CHECK(make_dmabuf(rig, 0));
}

static void *make_attachment(struct rig *rig, size_t index)
{
	union ibv_gid *group = calloc(1, sizeof(*group));

	*group = (union ibv_gid) { .raw = { [10] = 0xff, 0xff, 239, 1, index >> 8, index } };
	return unless(ibv_attach_mcast(rig->ud, group, 0), group);
}

DESTROY(attachment, ibv_detach_mcast(rig->ud, object, 0))

struct mapped_file {
	int fd;
	void *pio;
};

/* The file is opened, given a context and mapped, and a page is faulted in. */
static void *open_psm(u16 sharers)
{
	struct mapped_file *file = malloc(sizeof(*file));
	struct hfi1_user_info request = {
		.userversion = HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT, .subctxt_cnt = sharers,
	};
	struct hfi1_base_info base;

	file->fd = open("/dev/hfi1_0", O_RDWR);
	if (file->fd < 0)
		return NULL;
	if (ioctl(file->fd, HFI1_IOCTL_ASSIGN_CTXT, &request) ||
	    ioctl(file->fd, HFI1_IOCTL_USER_INFO, &base))
		return UNDO(close(file->fd));
	file->pio = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file->fd, base.pio_bufbase);
	if (file->pio == MAP_FAILED)
		return UNDO(close(file->fd));
	READ_ONCE(*(u64 *)file->pio);
	return file;
}

MAKE(psm_context, open_psm(0))
MAKE(shared_psm_context, open_psm(2))

static int destroy_psm_context(struct rig *rig, void *object)
{
	struct mapped_file *file = object;

	return munmap(file->pio, PAGE) || close(file->fd);
}

static void *make_tid(struct rig *rig, size_t index)
{
	u32 *tid = calloc(1, sizeof(*tid));
	struct hfi1_tid_info info = {
		.vaddr = (uintptr_t)page_of(rig, index), .length = PAGE, .tidlist = (uintptr_t)tid,
	};

	if (!ioctl(rig->psm->fd, HFI1_IOCTL_TID_UPDATE, &info))
		return tid;
	/* The name is written before the rest of the answer. */
	return *tid ? UNDO(tid_free(rig->psm, *tid)) : NULL;
}

DESTROY(tid, tid_free(rig->psm, *(u32 *)object))

/* A request from pages that are not in the cache. Its TID entry is none, so it is dropped. */
static void *make_sdma(struct rig *rig, size_t index)
{
	struct request request = request_for(rig->psm, rig->psm, PAGE);
	u32 tid = 1 << VHFI_TID_HALVES_SHIFT | 1;
	struct iovec iov[] = {
		{ &request, sizeof(request) }, { rig->buffer, PAGE }, { &tid, sizeof(tid) },
	};

	request.info.ctrl = 1 | EXPECTED << 4 | 3 << 8;
	aim(&request.header, tid, 0);
	if (writev(rig->psm->fd, iov, ARRAY_SIZE(iov)) != 1)
		return NULL;
	AWAIT(READ_ONCE(rig->psm->completions[request.info.comp_idx].status) != QUEUED);
	EQUAL(rig->psm->completions[request.info.comp_idx].status, COMPLETE);
	return rig;
}

DESTROY(sdma, madvise(rig->buffer, PAGE, MADV_DONTNEED))

static void forbid_pinning(struct rig *rig)
{
	EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) {}), 0);
	become(ALICE);
}

#define KIND(name, destroyer)	{ #name, make_##name, destroy_##destroyer, NULL }

const struct kind kinds[] = {
	KIND(context, context), KIND(send_context, context), KIND(pd, pd), KIND(ah, ah),
	KIND(cq, cq), KIND(resized_cq, cq), KIND(channel, channel), KIND(rc, qp), KIND(uc, qp),
	KIND(ud, qp), KIND(srq_user, qp), KIND(srq, srq), KIND(mr, mr), KIND(long_mr, mr),
	KIND(on_demand, mr), KIND(moved_mr, mr), KIND(writable_mr, mr), KIND(window_1, window),
	KIND(window_2, window), KIND(attachment, attachment), KIND(psm_context, psm_context),
	KIND(shared_psm_context, psm_context), KIND(tid, tid), KIND(sdma, sdma),
	{ "sdma_copy", make_sdma, destroy_sdma, forbid_pinning },
	{ "dmabuf", make_dmabuf, destroy_mr, export_dmabuf },
	{}
};

const struct kind *find_kind(const char *name)
{
	const struct kind *kind = kinds;

	while (kind->name && strcmp(kind->name, name))
		kind++;
	CHECK(kind->name);
	return kind;
}
