// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Showing a process some of an adapter's own memory, and taking it away again.
 *
 * rdma_user_mmap_io() will not do: on x86 each split of its mapping leaks a
 * record of the memory type, and its fork and its revocation take mmap_lock and
 * the core's lock in opposite orders. Here pages come in by faults, through a
 * file that has an address space to itself and that holds the module.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include "device.h"

struct aperture {
	struct address_space mapping;
	unsigned long pfn;
	size_t size;
	/* Covers the rest, and is held while a page is put in. */
	struct mutex lock;
	bool closed;
	/* Stands in for every page once it is closed. */
	struct page *scratch;
};

static vm_fault_t aperture_fault(struct vm_fault *vmf)
{
	struct aperture *aperture = vmf->vma->vm_file->private_data;
	vm_fault_t result;

	if (vmf->pgoff >= PFN_UP(aperture->size))
		return VM_FAULT_SIGBUS;
	mutex_lock(&aperture->lock);
	result = vmf_insert_pfn(vmf->vma, vmf->address,
				aperture->closed ? page_to_pfn(aperture->scratch) :
						   aperture->pfn + vmf->pgoff);
	mutex_unlock(&aperture->lock);
	return result;
}

static const struct vm_operations_struct aperture_vm_ops = {
	.fault = aperture_fault,
};

static void free_aperture(struct aperture *aperture)
{
	if (aperture->scratch)
		__free_page(aperture->scratch);
	kfree(aperture);
}

static int aperture_release(struct inode *inode, struct file *file)
{
	free_aperture(file->private_data);
	return 0;
}

static const struct file_operations aperture_fops = {
	.owner = THIS_MODULE,
	.release = aperture_release,
};

struct file *vhfi_aperture_open(unsigned long pfn, size_t size)
{
	struct aperture *aperture = kzalloc(sizeof(*aperture), GFP_KERNEL_ACCOUNT);
	struct file *file = ERR_PTR(-ENOMEM);

	if (!aperture)
		return file;
	aperture->scratch = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (aperture->scratch)
		file = anon_inode_getfile("[vhfi-pio]", &aperture_fops, aperture, O_RDWR);
	if (IS_ERR(file)) {
		free_aperture(aperture);
		return file;
	}
	aperture->pfn = pfn;
	aperture->size = PAGE_ALIGN(size);
	mutex_init(&aperture->lock);
	address_space_init_once(&aperture->mapping);
	aperture->mapping.host = file_inode(file);
	aperture->mapping.a_ops = file->f_mapping->a_ops;
	file->f_mapping = &aperture->mapping;
	return file;
}

/* From another file's mmap. */
int vhfi_aperture_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct aperture *aperture = file->private_data;

	if (vma->vm_end - vma->vm_start != aperture->size || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_mod(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP, 0);
	vma_set_file(vma, file);
	vma->vm_pgoff = 0;
	vma->vm_ops = &aperture_vm_ops;
	return 0;
}

/* Mappings may outlast it, but no longer reach the adapter. */
void vhfi_aperture_close(struct file *file)
{
	struct aperture *aperture = file->private_data;

	mutex_lock(&aperture->lock);
	aperture->closed = true;
	mutex_unlock(&aperture->lock);
	unmap_mapping_range(&aperture->mapping, 0, 0, true);
	fput(file);
}
