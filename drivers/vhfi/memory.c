// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory for the adapter: allocating or pinning it, naming it, and taking it back. */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <rdma/ib_umem.h>
#include "device.h"

#define GFP_SHARED	(GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)
/* The core unpins a umem without ever giving up the CPU, so none is longer than this. */
#define MAX_PART	SZ_16M

static bool may_pin(u64 pages)
{
	return pages <= rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT || capable(CAP_IPC_LOCK);
}

int vhfi_charge(struct vhfi_charge *charge, unsigned long pages)
{
	struct mm_struct *mm = current->mm;

	if (!may_pin(atomic64_add_return(pages, &mm->pinned_vm))) {
		atomic64_sub(pages, &mm->pinned_vm);
		return -ENOMEM;
	}
	mmgrab(mm);
	*charge = (struct vhfi_charge) { mm, pages };
	return 0;
}

/* From any process. A charge that was never made is all zeros. */
void vhfi_uncharge(struct vhfi_charge *charge)
{
	if (!charge->mm)
		return;
	atomic64_sub(charge->pages, &charge->mm->pinned_vm);
	mmdrop(charge->mm);
}

static void release(struct vhfi_device *dev, struct vhfi_memory *memory)
{
	u32 i;

	for (i = 0; i < memory->nr_pieces; i++)
		ib_dma_unmap_page(&dev->ibdev, memory->dma[i], memory->piece_size,
				  DMA_BIDIRECTIONAL);
	if (is_vmalloc_addr(memory->cpu))
		vfree(memory->cpu);
	else if (memory->cpu)
		free_pages_exact(memory->cpu, memory->size);
	if (memory->dmabuf)
		vhfi_dmabuf_release(memory);
	if (memory->umem && !memory->umem->is_dmabuf)
		atomic_long_sub(ib_umem_num_pages(memory->umem), &dev->pinned_pages);
	ib_umem_release(memory->umem);
	vhfi_uncharge(&memory->charge);
	vhfi_unclaim(&dev->quota, &memory->claim);
	kvfree(memory);
}

void vhfi_memory_free(struct vhfi_device *dev, struct vhfi_memory *memory)
{
	if (IS_ERR_OR_NULL(memory) || (memory->is_list && !cmpxchg(&dev->spare_list, NULL, memory)))
		return;
	while (memory->next_part) {
		struct vhfi_memory *part = memory;

		memory = part->next_part;
		release(dev, part);
		cond_resched();
	}
	release(dev, memory);
}

void vhfi_memory_free_spare(struct vhfi_device *dev)
{
	if (dev->spare_list)
		release(dev, dev->spare_list);
}

static struct vhfi_memory *alloc_pieces(struct vhfi_device *dev, size_t size, size_t piece_size)
{
	u32 count = size / piece_size;
	struct vhfi_memory *memory = kvzalloc(struct_size(memory, dma, count), GFP_KERNEL_ACCOUNT);

	if (!memory)
		return ERR_PTR(-ENOMEM);
	memory->size = size;
	memory->piece_size = piece_size;
	memory->cpu = count == 1 ? alloc_pages_exact(size, GFP_SHARED) :
				   __vmalloc(size, GFP_SHARED);

	while (memory->cpu && memory->nr_pieces < count) {
		void *piece = memory->cpu + memory->nr_pieces * piece_size;
		struct page *page = count == 1 ? virt_to_page(piece) : vmalloc_to_page(piece);
		u64 dma = ib_dma_map_page(&dev->ibdev, page, 0, piece_size, DMA_BIDIRECTIONAL);

		if (ib_dma_mapping_error(&dev->ibdev, dma))
			break;
		memory->dma[memory->nr_pieces++] = dma;
	}
	if (memory->nr_pieces == count)
		return memory;
	vhfi_memory_free(dev, memory);
	return ERR_PTR(-ENOMEM);
}

struct vhfi_memory *vhfi_memory_alloc(struct vhfi_device *dev, size_t size)
{
	return alloc_pieces(dev, PAGE_ALIGN(size), PAGE_SIZE);
}

struct vhfi_memory *vhfi_memory_alloc_contiguous(struct vhfi_device *dev, size_t size)
{
	return alloc_pieces(dev, PAGE_ALIGN(size), PAGE_ALIGN(size));
}

static struct vhfi_memory *pin_part(struct vhfi_device *dev, u64 addr, size_t size, int access)
{
	struct vhfi_memory *memory = kzalloc(sizeof(*memory), GFP_KERNEL_ACCOUNT);
	struct ib_umem *umem;
	int err;

	if (!memory)
		return ERR_PTR(-ENOMEM);
	err = vhfi_claim(&dev->quota, &memory->claim, VHFI_RES_RANGE, vhfi_pinned_cost(size));
	umem = err ? ERR_PTR(err) : ib_umem_get(&dev->ibdev, addr, size, access);
	if (IS_ERR(umem)) {
		release(dev, memory);
		return ERR_CAST(umem);
	}
	atomic_long_add(ib_umem_num_pages(umem), &dev->pinned_pages);
	memory->umem = umem;
	memory->size = addr % VHFI_PAGE_SIZE + size;
	return memory;
}

struct vhfi_memory *vhfi_memory_pin(struct vhfi_device *dev, u64 addr, size_t size, int access)
{
	struct vhfi_memory *first = NULL, **link = &first;
	size_t done = 0;

	/* Or the parts that fit would be faulted in first. */
	if (size > MAX_PART && !may_pin(atomic64_read(&current->mm->pinned_vm) + PFN_DOWN(size)))
		return ERR_PTR(-ENOMEM);
	do {
		size_t length = min_t(size_t, size - done, MAX_PART - offset_in_page(addr + done));
		struct vhfi_memory *part = pin_part(dev, addr + done, length, access);

		if (IS_ERR(part)) {
			vhfi_memory_free(dev, first);
			return part;
		}
		*link = part;
		link = &part->next_part;
		done += length;
	} while (done < size);
	first->size = addr % VHFI_PAGE_SIZE + size;
	return first;
}

/* A process brings its own rings; a kernel client's are allocated. */
struct vhfi_memory *vhfi_memory_get_ring(struct vhfi_device *dev, bool user, u64 addr,
					 size_t size)
{
	if (!user)
		return vhfi_memory_alloc(dev, size);
	if (addr % VHFI_PAGE_SIZE)
		return ERR_PTR(-EINVAL);
	return vhfi_memory_pin(dev, addr, size, IB_ACCESS_LOCAL_WRITE);
}

static u64 dma_at(const struct vhfi_memory *memory, size_t offset)
{
	return memory->dma[offset / memory->piece_size] + offset % memory->piece_size;
}

struct list_writer {
	struct vhfi_memory *lists;
	struct vhfi_page_list *list;
	u32 used;
	size_t pages_left;
};

static __always_inline void list_range(struct list_writer *writer, u64 start, u64 end)
{
	for (; start < end && writer->pages_left; start += VHFI_PAGE_SIZE, writer->pages_left--) {
		if (writer->used == VHFI_PAGES_PER_LIST) {
			size_t next = (void *)(writer->list + 1) - writer->lists->cpu;

			writer->list->next = dma_at(writer->lists, next);
			writer->list++;
			writer->used = 0;
			cond_resched();
		}
		writer->list->pages[writer->used++] = start;
	}
}

/* Most commands need one list, and making that is a tenth of a small registration. */
static struct vhfi_memory *get_lists(struct vhfi_device *dev, size_t count)
{
	struct vhfi_memory *lists = count == 1 ? xchg(&dev->spare_list, NULL) : NULL;

	if (!lists)
		lists = vhfi_memory_alloc(dev, count * sizeof(struct vhfi_page_list));
	if (!IS_ERR(lists))
		lists->is_list = count == 1;
	return lists;
}

/* The chain of page lists that names @memory. It starts at the result's dma[0]. */
struct vhfi_memory *vhfi_memory_list_pages(struct vhfi_device *dev,
					   const struct vhfi_memory *memory)
{
	struct list_writer writer = { .pages_left = DIV_ROUND_UP(memory->size, VHFI_PAGE_SIZE) };
	struct scatterlist *sg;
	size_t skip;
	u32 i;

	writer.lists = get_lists(dev, DIV_ROUND_UP(writer.pages_left, VHFI_PAGES_PER_LIST));
	if (IS_ERR(writer.lists))
		return writer.lists;
	writer.list = writer.lists->cpu;

	for (i = 0; i < memory->nr_pieces; i++)
		list_range(&writer, memory->dma[i], memory->dma[i] + memory->piece_size);
	for (; memory && memory->umem; memory = memory->next_part) {
		/* The CPU's pages may be larger than the adapter's. */
		skip = ALIGN_DOWN(ib_umem_offset(memory->umem), VHFI_PAGE_SIZE);
		for_each_sgtable_dma_sg(&memory->umem->sgt_append.sgt, sg, i) {
			list_range(&writer, sg_dma_address(sg) + skip,
				   sg_dma_address(sg) + sg_dma_len(sg));
			skip = 0;
		}
	}
	return writer.lists;
}

/* The mapping holds the pages, so it stays readable after the adapter is gone. */
int vhfi_memory_mmap(const struct vhfi_memory *memory, struct vm_area_struct *vma, bool writable)
{
	size_t offset;
	int err = 0;

	if (vma->vm_end - vma->vm_start != memory->size || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!writable && (vma->vm_flags & VM_WRITE))
		return -EPERM;
	vm_flags_mod(vma, VM_DONTEXPAND, writable ? 0 : VM_MAYWRITE);
	for (offset = 0; offset < memory->size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     virt_to_page(memory->cpu + offset));
	return err;
}
