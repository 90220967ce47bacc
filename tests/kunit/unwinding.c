// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Kernel clients' objects, when each command or each allocation on the way fails in turn. */
#include "fake.h"

/* Rings of many pages, which come from vmalloc. */
#define DEPTH	128

static int with_srq(struct ib_pd *pd, struct ib_cq *cq, struct ib_srq *srq)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_GSI };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		struct ib_qp_init_attr attr = {
			.send_cq = cq, .recv_cq = cq, .srq = types[i] == IB_QPT_UD ? srq : NULL,
			.cap = { i ? 1 : DEPTH, 1, 1, 1 }, .qp_type = types[i],
			.port_num = VHFI_PORT,
		};
		struct ib_qp *qp = ib_create_qp(pd, &attr);

		if (IS_ERR(qp))
			return PTR_ERR(qp);
		ib_destroy_qp(qp);
	}
	return 0;
}

/* A domain comes with the region for DMA addresses. */
static int make_everything(struct ib_device *ibdev)
{
	struct ib_srq_init_attr shared = { .attr = { 1, 1 } };
	struct ib_pd *pd = ib_alloc_pd(ibdev, 0);
	struct ib_srq *srq;
	struct ib_cq *cq;
	struct ib_mr *mr;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 8);
	cq = ib_alloc_cq(ibdev, NULL, 1, 0, IB_POLL_WORKQUEUE);
	srq = ib_create_srq(pd, &shared);
	err = PTR_ERR_OR_ZERO(mr) ?: PTR_ERR_OR_ZERO(cq) ?: PTR_ERR_OR_ZERO(srq) ?:
	      with_srq(pd, cq, srq);
	if (!IS_ERR(srq))
		ib_destroy_srq(srq);
	if (!IS_ERR(cq))
		ib_free_cq(cq);
	if (!IS_ERR(mr))
		ib_dereg_mr(mr);
	ib_dealloc_pd(pd);
	return err;
}

/* Whatever takes @countdown to 0 fails. Returns how many attempts ended in an error. */
static int fail_each(struct kunit *test, int *countdown)
{
	struct vhfi_device *dev = test->priv;
	int nth = 0, errors = 0, left, err;

	KUNIT_ASSERT_EQ(test, vhfi_kernel_contexts_create(dev), 0);
	do {
		WRITE_ONCE(*countdown, ++nth);
		err = make_everything(&dev->ibdev);
		left = xchg(countdown, 0);
		KUNIT_ASSERT_TRUE(test, !err || (err == -ENOMEM && !left));
		KUNIT_ASSERT_EQ(test, to_fake(dev)->objects, dev->nr_kernel_contexts);
		errors += !!err;
	} while (!left);
	kunit_info(test, "%d faults, %d errors\n", nth - 1, errors);
	return errors;
}

static void each_command_is_refused(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, fail_each(test, &to_fake(test->priv)->refuse_in), 8);
}

#ifdef CONFIG_FAULT_INJECTION
/* By default failslab spares what may sleep. A functional test changes that, and runs this. */
static void each_allocation_fails(struct kunit *test)
{
	fail_each(test, (int *)&current->fail_nth);
}

/*
 * Arms fail-nth while the module is loaded. By then it has its trace events,
 * whose own allocations Linux cannot fail without a warning.
 */
static int set_fail_nth(const char *text, const struct kernel_param *param)
{
	return kstrtouint(text, 0, &current->fail_nth);
}

module_param_call(fail_nth, set_fail_nth, NULL, NULL, 0);
#endif

static struct kunit_case cases[] = {
	KUNIT_CASE(each_command_is_refused),
#ifdef CONFIG_FAULT_INJECTION
	KUNIT_CASE(each_allocation_fails),
#endif
	{}
};

FAKE_SUITE(unwinding, cases);
