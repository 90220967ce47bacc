// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Mapping an adapter's own memory. x86 records the memory type of such a mapping,
 * and cannot free that record in parts, so each split would leak one. The core's
 * operations allow splits. Those here do not, and hold the module that they are in.
 */
#include <linux/module.h>
#include "verbs.h"

/* Covers filling the two, which the first mapping does. */
static DEFINE_MUTEX(ops_lock);
static const struct vm_operations_struct *core_ops;
static struct vm_operations_struct own_ops;

static void open_mapping(struct vm_area_struct *vma)
{
	__module_get(THIS_MODULE);
	core_ops->open(vma);
}

static void close_mapping(struct vm_area_struct *vma)
{
	core_ops->close(vma);
	module_put(THIS_MODULE);
}

static int refuse_split(struct vm_area_struct *vma, unsigned long address)
{
	return -EINVAL;
}

int vhfi_mmap_io(struct ib_ucontext *ibucontext, struct vm_area_struct *vma, unsigned long pfn,
		 size_t size)
{
	int err;

	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	err = rdma_user_mmap_io(ibucontext, vma, pfn, size, vma->vm_page_prot, NULL);
	if (err) {
		module_put(THIS_MODULE);
		return err;
	}
	mutex_lock(&ops_lock);
	if (!core_ops) {
		core_ops = vma->vm_ops;
		own_ops = *core_ops;
		own_ops.open = open_mapping;
		own_ops.close = close_mapping;
		own_ops.may_split = refuse_split;
	}
	mutex_unlock(&ops_lock);
	vma->vm_ops = &own_ops;
	return 0;
}
