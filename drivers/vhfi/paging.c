// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Regions on demand. The adapter reads the core's table of their pages, which
 * only an adapter that shares the kernel's addresses can do.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <rdma/ib_umem_odp.h>
#include "verbs.h"

static_assert(VHFI_PAGE_READABLE == ODP_READ_ALLOWED_BIT);
static_assert(VHFI_PAGE_WRITABLE == ODP_WRITE_ALLOWED_BIT);

struct vhfi_paging {
	struct vhfi_device *dev;
	struct vhfi_pd *pd;
	struct ib_umem_odp *umem;
	struct vhfi_charge charge;
	struct vhfi_claim claim;
	/* Pays for the page tables and the page cache that a worker's faults add. */
	struct mem_cgroup *memcg;
	u64 iova;
	u32 key;
	struct vhfi_event_target events;
	struct work_struct fault;
};

static bool can_page(const struct vhfi_device *dev)
{
	return IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) && dev->bus->quiesce &&
	       sizeof(dma_addr_t) == sizeof(u64) && PAGE_SIZE == VHFI_PAGE_SIZE;
}

/* A datagram cannot wait for a page to be received into. */
void vhfi_paging_describe(struct vhfi_device *dev, struct ib_device_attr *attr)
{
	if (!can_page(dev))
		return;
	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	attr->odp_caps.general_caps = IB_ODP_SUPPORT;
	attr->odp_caps.per_transport_caps.rc_odp_caps =
		IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV |
		IB_ODP_SUPPORT_WRITE | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC;
	attr->odp_caps.per_transport_caps.ud_odp_caps = IB_ODP_SUPPORT_SEND;
}

/* Reclaim calls this, so it sends no command: commands allocate under their lock. */
static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct ib_umem_odp *umem = container_of(notifier, struct ib_umem_odp, notifier);
	struct vhfi_device *dev = to_vdev(umem->umem.ibdev);
	int before;

	if (!mmu_notifier_range_blockable(range))
		return false;
	mutex_lock(&umem->umem_mutex);
	mmu_interval_set_seq(notifier, sequence);
	before = umem->npages;
	ib_umem_odp_unmap_dma_pages(umem, range->start, range->end);
	if (umem->npages != before)
		dev->bus->quiesce(dev);
	mutex_unlock(&umem->umem_mutex);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

/* @offset counts from the start of the region's first page. */
static int bring_in(struct vhfi_paging *paging, u64 offset, u64 length, bool write)
{
	struct ib_umem_odp *umem = paging->umem;
	u64 rights = ODP_READ_ALLOWED_BIT | (write ? ODP_WRITE_ALLOWED_BIT : 0);
	int pages;

	pages = ib_umem_odp_map_dma_and_lock(umem, ib_umem_start(umem) + offset, length, rights,
					     true);
	if (pages < 0)
		return pages;
	mutex_unlock(&umem->umem_mutex);
	return 0;
}

static void handle_fault(struct work_struct *work)
{
	struct vhfi_paging *paging = container_of(work, struct vhfi_paging, fault);
	struct vhfi_command cmd = { .opcode = VHFI_CMD_QUERY_FAULT, .id = READ_ONCE(paging->key) };
	struct vhfi_page_fault *fault = &cmd.fault;
	struct mem_cgroup *own;
	u64 offset;

	if (vhfi_command(paging->dev, &cmd))
		return;
	offset = (u64)fault->first_page * PAGE_SIZE;
	own = set_active_memcg(paging->memcg);
	fault->failed = bring_in(paging, offset, fault->pages * PAGE_SIZE, fault->write) &&
			bring_in(paging, offset, PAGE_SIZE, fault->write);
	set_active_memcg(own);
	cmd.opcode = VHFI_CMD_END_FAULT;
	vhfi_command(paging->dev, &cmd);
}

static void dispatch(struct vhfi_event_target *target, enum vhfi_event_type type)
{
	struct vhfi_paging *paging = container_of(target, struct vhfi_paging, events);

	if (type == VHFI_EVENT_PAGE_FAULT)
		queue_work(system_unbound_wq, &paging->fault);
}

static void free_paging(struct vhfi_paging *paging)
{
	if (!IS_ERR(paging->umem))
		ib_umem_odp_release(paging->umem);
	mem_cgroup_put(paging->memcg);
	vhfi_uncharge(&paging->charge);
	vhfi_unclaim(&paging->dev->quota, &paging->claim);
	kfree(paging);
}

/* Once the adapter has let go of the key. */
void vhfi_paging_destroy(struct vhfi_paging *paging)
{
	down_write(&paging->pd->paged_lock);
	xa_cmpxchg(&paging->pd->paged, paging->key, paging, NULL, 0);
	up_write(&paging->pd->paged_lock);
	vhfi_event_target_remove(paging->dev, &paging->events);
	cancel_work_sync(&paging->fault);
	free_paging(paging);
}

static struct vhfi_paging *create(struct ib_pd *ibpd, const struct vhfi_cmd_create_mr *info,
				  u64 start)
{
	struct vhfi_paging *paging = kzalloc(sizeof(*paging), GFP_KERNEL_ACCOUNT);
	u64 tables = vhfi_range_cost(info->length);
	int err;

	if (!paging)
		return ERR_PTR(-ENOMEM);
	paging->dev = to_vdev(ibpd->device);
	paging->pd = to_vpd(ibpd);
	paging->iova = info->iova;
	paging->events.dispatch = dispatch;
	INIT_WORK(&paging->fault, handle_fault);
	paging->memcg = get_mem_cgroup_from_mm(current->mm);
	/* The core's two tables are in no cgroup, so they count as pinned pages. */
	err = vhfi_claim(&paging->dev->quota, &paging->claim, VHFI_RES_RANGE, tables) ?:
	      vhfi_charge(&paging->charge, PFN_UP(tables));
	paging->umem = err ? ERR_PTR(err) :
			     ib_umem_odp_get(ibpd->device, start, info->length,
					     info->access | IB_ACCESS_ON_DEMAND, &notifier_ops);
	err = PTR_ERR_OR_ZERO(paging->umem) ?: vhfi_event_target_add(paging->dev, &paging->events);
	if (!err)
		return paging;
	free_paging(paging);
	/* Any signal interrupts a process's first notifier, and programs do not try again. */
	return ERR_PTR(err == -EINTR ? restart_syscall() : err);
}

struct ib_mr *vhfi_paging_create_mr(struct ib_pd *ibpd, struct vhfi_cmd_create_mr *info, u64 start)
{
	struct vhfi_paging *paging = create(ibpd, info, start);
	struct ib_mr *ibmr;

	if (IS_ERR(paging))
		return ERR_CAST(paging);
	info->flags = VHFI_MR_ON_DEMAND;
	info->page_list = (uintptr_t)paging->umem->dma_list;
	info->event_handle = paging->events.handle;
	ibmr = vhfi_mr_create(ibpd, info, NULL);
	if (IS_ERR(ibmr)) {
		vhfi_paging_destroy(paging);
		return ibmr;
	}
	to_vmr(ibmr)->paging = paging;
	WRITE_ONCE(paging->key, ibmr->lkey);
	/* Without its entry the region can still be used, only not prefetched. */
	xa_store(&paging->pd->paged, paging->key, paging, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return ibmr;
}

static int advise(struct vhfi_pd *pd, const struct ib_sge *sge,
		  enum ib_uverbs_advise_mr_advice advice)
{
	bool write = advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct vhfi_paging *paging = xa_load(&pd->paged, sge->lkey);
	struct ib_umem *umem;

	if (!paging)
		return -ENOENT;
	umem = &paging->umem->umem;
	if (write && !umem->writable)
		return -EPERM;
	if (sge->addr < paging->iova || sge->length > umem->length ||
	    sge->addr - paging->iova > umem->length - sge->length)
		return -EFAULT;
	/* Pages that the process has cost little to find when they are needed. */
	if (!sge->length || advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return 0;
	return bring_in(paging, sge->addr - ALIGN_DOWN(paging->iova, PAGE_SIZE), sge->length,
			write);
}

/* Always done before it returns, whether or not the caller asks for that. */
static int vhfi_advise_mr(struct ib_pd *ibpd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			  struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs)
{
	struct vhfi_pd *pd = to_vpd(ibpd);
	int err = 0;

	if (!can_page(to_vdev(ibpd->device)) ||
	    advice > IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return -EOPNOTSUPP;
	down_read(&pd->paged_lock);
	while (count-- && !err)
		err = advise(pd, sges++, advice);
	up_read(&pd->paged_lock);
	return err;
}

const struct ib_device_ops vhfi_paging_ops = { .advise_mr = vhfi_advise_mr };
