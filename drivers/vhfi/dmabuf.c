// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pinning a dma-buf, which is how a GPU's or another device's memory is registered. */
#include <linux/dma-buf.h>
#include <linux/module.h>
#include <rdma/ib_umem.h>
#include "device.h"

MODULE_IMPORT_NS(DMA_BUF);

/*
 * Without a DMA device there is nothing to attach. The buffer's kernel mapping
 * serves instead, since DMA addresses are then kernel addresses.
 */
static int map_for_cpu(struct vhfi_memory *memory, struct dma_buf *dmabuf, u64 offset, size_t size)
{
	struct iosys_map map;
	int err;

	if (offset > dmabuf->size || size > dmabuf->size - offset)
		return -EINVAL;
	err = dma_buf_vmap_unlocked(dmabuf, &map);
	if (err)
		return err;
	if (map.is_iomem || !PAGE_ALIGNED(map.vaddr)) {
		dma_buf_vunmap_unlocked(dmabuf, &map);
		return -EOPNOTSUPP;
	}
	get_dma_buf(dmabuf);
	memory->dmabuf = dmabuf;
	memory->dmabuf_base = map.vaddr;
	memory->piece_size = memory->size;
	memory->nr_pieces = 1;
	memory->dma[0] = (uintptr_t)map.vaddr + ALIGN_DOWN(offset, VHFI_PAGE_SIZE);
	return 0;
}

static int pin(struct vhfi_device *dev, struct vhfi_memory *memory, int fd, u64 offset,
	       size_t size, int access)
{
	struct ib_umem_dmabuf *umem;
	struct dma_buf *dmabuf;
	int err;

	if (!ib_uses_virt_dma(&dev->ibdev)) {
		umem = ib_umem_dmabuf_get_pinned(&dev->ibdev, offset, size, fd, access);
		if (!IS_ERR(umem))
			memory->umem = &umem->umem;
		return PTR_ERR_OR_ZERO(umem);
	}
	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	err = map_for_cpu(memory, dmabuf, offset, size);
	dma_buf_put(dmabuf);
	return err;
}

/*
 * Judges the buffer that was pinned, since the descriptor may by now be another's.
 * A region of any size keeps all of it in place.
 */
static int admit(struct vhfi_memory *memory, int access)
{
	struct dma_buf *dmabuf = memory->dmabuf ?: to_ib_umem_dmabuf(memory->umem)->attach->dmabuf;
	fmode_t needed = FMODE_READ | (ib_access_writable(access) ? FMODE_WRITE : 0);

	if (needed & ~dmabuf->file->f_mode)
		return -EACCES;
	return vhfi_charge(&memory->charge, PFN_UP(dmabuf->size));
}

struct vhfi_memory *vhfi_dmabuf_pin(struct vhfi_device *dev, int fd, u64 offset, size_t size,
				    int access)
{
	struct vhfi_memory *memory = kzalloc(struct_size(memory, dma, 1), GFP_KERNEL_ACCOUNT);
	int err;

	if (!memory)
		return ERR_PTR(-ENOMEM);
	memory->size = offset % VHFI_PAGE_SIZE + size;
	err = vhfi_claim(&dev->quota, &memory->claim, VHFI_RES_RANGE, vhfi_pinned_cost(size)) ?:
	      pin(dev, memory, fd, offset, size, access) ?: admit(memory, access);
	if (!err)
		return memory;
	vhfi_memory_free(dev, memory);
	return ERR_PTR(err);
}

void vhfi_dmabuf_release(struct vhfi_memory *memory)
{
	struct iosys_map map = IOSYS_MAP_INIT_VADDR(memory->dmabuf_base);

	dma_buf_vunmap_unlocked(memory->dmabuf, &map);
	dma_buf_put(memory->dmabuf);
}
