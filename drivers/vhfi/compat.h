/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that differs between the kernels that vhfi builds for. */
#ifndef VHFI_COMPAT_H
#define VHFI_COMPAT_H

#include <linux/cgroup_rdma.h>
#include <linux/mm.h>
#include <linux/version.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#if KERNEL_VERSION(6, 3, 0) > LINUX_VERSION_CODE
#define vm_flags_mod(vma, set, clear) ({		\
	struct vm_area_struct *_vma = (vma);		\
							\
	_vma->vm_flags |= (set);			\
	_vma->vm_flags &= ~(clear);			\
})
#endif

#if KERNEL_VERSION(6, 4, 0) > LINUX_VERSION_CODE
#define iter_iov(iter)		((iter)->iov)
#endif

#if KERNEL_VERSION(6, 7, 0) > LINUX_VERSION_CODE
#define VHFI_FILL_RES_SRQ_ENTRY(function)
#else
#define VHFI_FILL_RES_SRQ_ENTRY(function)	.fill_res_srq_entry = (function),
#endif

/* The core declares these two only if it has paging. */
#ifndef CONFIG_INFINIBAND_ON_DEMAND_PAGING
struct ib_umem_odp;

static inline int ib_umem_odp_map_dma_and_lock(struct ib_umem_odp *umem, u64 start, u64 length,
					       u64 rights, bool fault)
{
	return -EOPNOTSUPP;
}

static inline void ib_umem_odp_unmap_dma_pages(struct ib_umem_odp *umem, u64 start, u64 end)
{
}
#endif

#ifdef CONFIG_CGROUP_RDMA
#define vhfi_cgroup_charge_handle(cgroup, ibdev) \
	rdmacg_try_charge(cgroup, &(ibdev)->cg_device, RDMACG_RESOURCE_HCA_HANDLE)
#define vhfi_cgroup_uncharge_handle(cgroup, ibdev) \
	rdmacg_uncharge(cgroup, &(ibdev)->cg_device, RDMACG_RESOURCE_HCA_HANDLE)
#else
#define vhfi_cgroup_charge_handle(cgroup, ibdev)	0
#define vhfi_cgroup_uncharge_handle(cgroup, ibdev)	do { } while (0)
#endif

/* How the core's own object for a process's CQ, QP or SRQ begins. No installed header has it. */
struct vhfi_uverbs_object {
	struct ib_uobject uobject;
	void *event_file;
	/* Only a CQ has @completions. */
	struct vhfi_uverbs_events {
		struct list_head unread;
		u32 nr_read;
	} async, completions;
};

/* The last argument of create_cq. */
#if KERNEL_VERSION(6, 11, 0) > LINUX_VERSION_CODE
#define vhfi_cq_input		ib_udata
#define vhfi_cq_udata(input)	(input)
#else
#define vhfi_cq_input		uverbs_attr_bundle
#define vhfi_cq_udata(input)	({			\
	struct uverbs_attr_bundle *_attrs = (input);	\
							\
	_attrs ? &_attrs->driver_udata : NULL;		\
})
#endif

/* The last argument of reg_user_mr_dmabuf changed in the same release. */
#define vhfi_dmabuf_input	vhfi_cq_input

#if KERNEL_VERSION(6, 2, 0) > LINUX_VERSION_CODE
#define dma_buf_vmap_unlocked	dma_buf_vmap
#define dma_buf_vunmap_unlocked	dma_buf_vunmap
#define IB_DEVICE_ATOMIC_WRITE	0
#define IB_DEVICE_FLUSH_GLOBAL	0
#endif

#endif
