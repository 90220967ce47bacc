// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions. */
#include <rdma/ib_umem.h>
#include "verbs.h"

static_assert(IB_ACCESS_LOCAL_WRITE == (int)VHFI_ACCESS_LOCAL_WRITE &&
	      IB_ACCESS_REMOTE_WRITE == (int)VHFI_ACCESS_REMOTE_WRITE &&
	      IB_ACCESS_REMOTE_READ == (int)VHFI_ACCESS_REMOTE_READ &&
	      IB_ACCESS_REMOTE_ATOMIC == (int)VHFI_ACCESS_REMOTE_ATOMIC &&
	      IB_ACCESS_MW_BIND == (int)VHFI_ACCESS_BIND);

/* Flags that change nothing here. */
#define ACCESS_HINTS	(IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

static int send_region(struct vhfi_device *dev, enum vhfi_command_opcode opcode, u32 pd,
		       const struct vhfi_cmd_create_mr *info, const struct vhfi_memory *memory,
		       u32 *key)
{
	struct vhfi_command cmd = { .opcode = opcode, .id = *key, .create_mr = *info };
	struct vhfi_memory *pages = NULL;
	int err;

	if (memory && !(info->flags & VHFI_MR_FAST)) {
		pages = vhfi_memory_list_pages(dev, memory);
		if (IS_ERR(pages))
			return PTR_ERR(pages);
		cmd.create_mr.page_list = pages->dma[0];
	}
	cmd.create_mr.pd = pd;
	err = vhfi_command(dev, &cmd);
	if (!err)
		*key = cmd.id;
	vhfi_memory_free(dev, pages);
	return err;
}

int vhfi_key_create(struct vhfi_device *dev, u32 pd, const struct vhfi_cmd_create_mr *info,
		    const struct vhfi_memory *memory, u32 *key)
{
	*key = 0;
	return send_region(dev, VHFI_CMD_CREATE_MR, pd, info, memory, key);
}

static void free_mr(struct vhfi_device *dev, struct vhfi_mr *mr)
{
	vhfi_memory_free(dev, mr->memory);
	vhfi_unclaim(&dev->quota, &mr->claim);
	kfree(mr);
}

/* Takes over @memory, even if it fails. */
struct ib_mr *vhfi_mr_create(struct ib_pd *ibpd, const struct vhfi_cmd_create_mr *info,
			     struct vhfi_memory *memory)
{
	struct vhfi_device *dev = to_vdev(ibpd->device);
	struct vhfi_mr *mr;
	int err;

	if (IS_ERR(memory))
		return ERR_CAST(memory);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr) {
		vhfi_memory_free(dev, memory);
		return ERR_PTR(-ENOMEM);
	}
	mr->memory = memory;
	err = ibpd->uobject ? vhfi_claim(&dev->quota, &mr->claim, VHFI_RES_KEY, 0) : 0;
	err = err ?: vhfi_key_create(dev, to_vpd(ibpd)->number, info, memory, &mr->ibmr.lkey);
	if (err) {
		free_mr(dev, mr);
		return ERR_PTR(err);
	}
	mr->info = *info;
	mr->ibmr.rkey = mr->ibmr.lkey;
	/* For "rdma resource": the core leaves a dma-buf's at 0. */
	if (!(info->flags & VHFI_MR_FAST))
		mr->ibmr.length = info->length;
	return &mr->ibmr;
}

/* The adapter refuses remote access to it, which would open all memory to the wire. */
static struct ib_mr *vhfi_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct vhfi_cmd_create_mr info = {
		.access = access & VHFI_ACCESS_ALL,
		.flags = VHFI_MR_DMA,
	};

	return vhfi_mr_create(ibpd, &info, NULL);
}

static int set_access(struct vhfi_cmd_create_mr *info, int access)
{
	info->access = access & VHFI_ACCESS_REGION;
	return access & ~(VHFI_ACCESS_REGION | ACCESS_HINTS) ? -EOPNOTSUPP : 0;
}

static int set_range(struct vhfi_cmd_create_mr *info, u64 start, u64 length, u64 iova)
{
	info->iova = iova;
	info->length = length;
	info->flags = iova == start ? VHFI_MR_PLAIN : 0;
	if (!length || length > VHFI_MAX_MR_SIZE || (start ^ iova) % VHFI_PAGE_SIZE)
		return -EINVAL;
	return 0;
}

static struct ib_mr *vhfi_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
				      int access, struct ib_udata *udata)
{
	struct vhfi_cmd_create_mr info = {};
	int err = set_access(&info, access & ~IB_ACCESS_ON_DEMAND) ?:
		  set_range(&info, start, length, iova);

	if (err)
		return ERR_PTR(err);
	if (access & IB_ACCESS_ON_DEMAND)
		return vhfi_paging_create_mr(ibpd, &info, start);
	return vhfi_mr_create(ibpd, &info,
			      vhfi_memory_pin(to_vdev(ibpd->device), start, length, access));
}

static struct ib_mr *vhfi_reg_user_mr_dmabuf(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova,
					     int fd, int access, struct vhfi_dmabuf_input *input)
{
	struct vhfi_cmd_create_mr info = {};
	int err = set_access(&info, access) ?: set_range(&info, offset, length, iova);

	if (err)
		return ERR_PTR(err);
	info.flags = 0;
	return vhfi_mr_create(ibpd, &info,
			      vhfi_dmabuf_pin(to_vdev(ibpd->device), fd, offset, length, access));
}

/* Pages that were pinned for reading may be shared, and so must be pinned again. */
static struct vhfi_memory *memory_for_access(struct vhfi_mr *mr, int access)
{
	struct ib_umem *umem = mr->memory->umem;

	if (umem->writable || !ib_access_writable(access))
		return mr->memory;
	if (umem->owning_mm != current->mm)
		return ERR_PTR(-EPERM);
	return vhfi_memory_pin(to_vdev(mr->ibmr.device), umem->address,
			       mr->memory->size - umem->address % VHFI_PAGE_SIZE, access);
}

/* The region keeps its key. After an error it is as it was. */
static struct ib_mr *vhfi_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
					u64 iova, int access, struct ib_pd *ibpd,
					struct ib_udata *udata)
{
	struct vhfi_device *dev = to_vdev(ibmr->device);
	struct vhfi_mr *mr = to_vmr(ibmr);
	struct vhfi_cmd_create_mr info = mr->info;
	struct vhfi_memory *memory;
	int err = 0;

	if (!mr->memory || !mr->memory->umem || mr->memory->umem->is_dmabuf)
		return ERR_PTR(-EOPNOTSUPP);
	if (flags & IB_MR_REREG_ACCESS)
		err = set_access(&info, access);
	if (!err && (flags & IB_MR_REREG_TRANS))
		err = set_range(&info, start, length, iova);
	if (err)
		return ERR_PTR(err);
	memory = flags & IB_MR_REREG_TRANS ? vhfi_memory_pin(dev, start, length, info.access) :
					     memory_for_access(mr, info.access);
	if (IS_ERR(memory))
		return ERR_CAST(memory);

	err = send_region(dev, VHFI_CMD_REPLACE_MR, to_vpd(ibpd)->number, &info, memory,
			  &ibmr->lkey);
	if (!err) {
		swap(memory, mr->memory);
		mr->info = info;
	}
	if (memory != mr->memory)
		vhfi_memory_free(dev, memory);
	return err ? ERR_PTR(err) : NULL;
}

static int vhfi_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct vhfi_command cmd = { .opcode = VHFI_CMD_DESTROY_MR, .id = ibmr->lkey };
	struct vhfi_device *dev = to_vdev(ibmr->device);
	struct vhfi_mr *mr = to_vmr(ibmr);

	/* A window is bound to it. After any other error the adapter is gone, and the key too. */
	if (vhfi_command(dev, &cmd) == -EBUSY)
		return -EBUSY;
	if (mr->paging)
		vhfi_paging_destroy(mr->paging);
	free_mr(dev, mr);
	return 0;
}

const struct ib_device_ops vhfi_mr_ops = {
	.dereg_mr = vhfi_dereg_mr,
	.get_dma_mr = vhfi_get_dma_mr,
	.reg_user_mr = vhfi_reg_user_mr,
	.reg_user_mr_dmabuf = vhfi_reg_user_mr_dmabuf,
	.rereg_user_mr = vhfi_rereg_user_mr,
};
