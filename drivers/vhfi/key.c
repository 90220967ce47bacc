// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keys that requests fill in: fast regions for kernel clients, and windows. */
#include "verbs.h"

static struct ib_mr *vhfi_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	struct vhfi_cmd_create_mr info = { .length = max_pages * PAGE_SIZE, .flags = VHFI_MR_FAST };

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > VHFI_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	return vhfi_mr_create(ibpd, &info,
			      vhfi_memory_alloc_contiguous(to_vdev(ibpd->device),
							   sizeof(struct vhfi_page_list)));
}

/* The client's pages may be larger than the adapter's. */
static int add_page(struct ib_mr *ibmr, u64 addr)
{
	struct vhfi_mr *mr = to_vmr(ibmr);
	struct vhfi_page_list *list = mr->memory->cpu;
	u32 offset = 0;

	if (!mr->nr_pages)
		offset = ALIGN_DOWN(ibmr->iova & (ibmr->page_size - 1), VHFI_PAGE_SIZE);
	if (mr->nr_pages + (ibmr->page_size - offset) / VHFI_PAGE_SIZE >
	    mr->info.length / VHFI_PAGE_SIZE)
		return -ENOMEM;
	for (; offset < ibmr->page_size; offset += VHFI_PAGE_SIZE)
		list->pages[mr->nr_pages++] = addr + offset;
	return 0;
}

static int vhfi_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
			  unsigned int *sg_offset)
{
	if (to_vmr(ibmr)->info.flags != VHFI_MR_FAST || ibmr->page_size < VHFI_PAGE_SIZE)
		return -EINVAL;
	to_vmr(ibmr)->nr_pages = 0;
	return ib_sg_to_pages(ibmr, sg, count, sg_offset, add_page);
}

/* The adapter reads the list when it comes to the request. */
int vhfi_stage_registration(struct vhfi_wq *sq, const struct ib_reg_wr *wr)
{
	struct vhfi_mr *mr = to_vmr(wr->mr);
	struct vhfi_binding binding = {
		.length = wr->mr->length,
		.access = wr->access & VHFI_ACCESS_ALL,
	};
	struct vhfi_wqe *wqe;
	int err;

	if (mr->info.flags != VHFI_MR_FAST ||
	    wr->mr->iova % VHFI_PAGE_SIZE + binding.length > (u64)mr->nr_pages * VHFI_PAGE_SIZE)
		return -EINVAL;
	binding.page_list = mr->memory->dma[0];
	err = vhfi_sq_stage(sq, wr->wr.wr_id, VHFI_OP_REGISTER, wr->wr.send_flags, &wqe);
	if (!err)
		vhfi_wqe_set_binding(wqe, wr->mr->iova, wr->key, &binding);
	return err;
}

struct vhfi_mw {
	struct ib_mw ibmw;
	struct vhfi_claim claim;
};

#define to_vmw(object)	container_of(object, struct vhfi_mw, ibmw)

static int vhfi_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibmw->device);
	struct vhfi_command cmd = {
		.opcode = VHFI_CMD_CREATE_MR,
		.create_mr.pd = to_vpd(ibmw->pd)->number,
		.create_mr.flags = ibmw->type == IB_MW_TYPE_1 ? VHFI_MR_WINDOW_1 : VHFI_MR_WINDOW_2,
	};
	int err = vhfi_claim(&dev->quota, &to_vmw(ibmw)->claim, VHFI_RES_KEY, 0) ?:
		  vhfi_command(dev, &cmd);

	if (err)
		vhfi_unclaim(&dev->quota, &to_vmw(ibmw)->claim);
	ibmw->rkey = cmd.id;
	return err;
}

static int vhfi_dealloc_mw(struct ib_mw *ibmw)
{
	struct vhfi_device *dev = to_vdev(ibmw->device);

	vhfi_command_destroy(dev, VHFI_CMD_DESTROY_MR, ibmw->rkey);
	vhfi_unclaim(&dev->quota, &to_vmw(ibmw)->claim);
	return 0;
}

const struct ib_device_ops vhfi_key_ops = {
	.alloc_mr = vhfi_alloc_mr,
	.alloc_mw = vhfi_alloc_mw,
	.dealloc_mw = vhfi_dealloc_mw,
	.map_mr_sg = vhfi_map_mr_sg,

	INIT_RDMA_OBJ_SIZE(ib_mw, vhfi_mw, ibmw),
};
