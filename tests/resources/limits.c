// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: limits TEST. One user takes all that it can get, and another still works. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <vhfi/abi.h>
#include "rig.h"

/* No limit here should let it come to this. */
#define TOO_MANY	20000

#define for_each_kind(kind, ...)							\
	for (const char *const *_name = (const char *const []) { __VA_ARGS__, NULL };	\
	     *_name && ((kind) = find_kind(*_name)) && puts(*_name) >= 0; _name++)

static void *objects[TOO_MANY];

static size_t make_up_to(struct rig *rig, const struct kind *kind, size_t most)
{
	size_t count = 0;

	while (count < most && (objects[count] = kind->make(rig, count)))
		count++;
	return count;
}

static size_t make_all(struct rig *rig, const struct kind *kind, int error)
{
	size_t count = make_up_to(rig, kind, TOO_MANY);

	EQUAL(errno, error);
	CHECK(count && count < TOO_MANY);
	return count;
}

static void destroy_all(struct rig *rig, const struct kind *kind, size_t count)
{
	while (count--)
		EQUAL(kind->destroy(rig, objects[count]), 0);
}

static void set_memlock(rlim_t bytes)
{
	EQUAL(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { bytes, bytes }), 0);
}

static void test_work(void)
{
	rig_exchange(rig_open(), 1);
}

static void bob_works(void)
{
	pid_t child = fork();

	if (!child) {
		become(BOB);
		test_work();
		_exit(0);
	}
	succeeds(child);
}

/* The adapter has 2 MiB for users. */
static void test_greedy(void)
{
	const struct kind *kind;
	struct rig *rig;
	size_t count;

	set_memlock(RLIM_INFINITY);
	become(ALICE);
	rig = rig_open();
	for_each_kind(kind, "context", "send_context", "pd", "ah", "cq", "rc", "srq", "mr",
		      "window_2", "tid") {
		count = make_all(rig, kind, ENOMEM);
		bob_works();
		destroy_all(rig, kind, count);
	}
	rig_exchange(rig, 1);
}

/* A process in Alice's user namespace gets no share of its own, whatever its uid. */
static void test_subordinate_ids(void)
{
	char path[64];
	pid_t child;
	int status;

	become(ALICE);
	child = fork();
	if (!child) {
		EQUAL(unshare(CLONE_NEWUSER), 0);
		raise(SIGSTOP);
		EQUAL(setuid(0), 0);
		_exit(open_verbs() || errno != ENOMEM);
	}
	EQUAL(waitpid(child, &status, WUNTRACED), child);
	make_all(NULL, find_kind("context"), ENOMEM);
	become(0);
	sprintf(path, "/proc/%d/uid_map", child);
	CHECK(dprintf(open(path, O_WRONLY), "0 100000 1") > 0);
	EQUAL(kill(child, SIGCONT), 0);
	succeeds(child);
	bob_works();
}

static void test_attachments(void)
{
	const struct kind *kind = find_kind("attachment");
	struct ibv_device_attr device;
	struct rig *rig;

	become(ALICE);
	rig = rig_open();
	EQUAL(ibv_query_device(rig->context, &device), 0);
	EQUAL(make_all(rig, kind, ENOMEM), device.max_total_mcast_qp_attach * 3 / 4);
	become(BOB);
	rig = rig_open();
	CHECK(kind->make(rig, 0));
	rig_exchange(rig, 1);
}

static void test_memlock(void)
{
	const struct kind *kind;
	struct rig *rig;
	size_t count = 0;
	long before;

	become(ALICE);
	rig = rig_open();
	set_memlock(MIB / 2);
	before = pinned_kib();
	for_each_kind(kind, "cq", "rc", "srq", "mr", "tid", "send_context") {
		count = make_all(rig, kind, ENOMEM);
		CHECK(pinned_kib() > before && pinned_kib() <= 512);
		destroy_all(rig, kind, count);
		EQUAL(pinned_kib(), before);
	}
	/* The PIO ring counts, and not only the three pages of a QP and its CQ. */
	CHECK(count * sizeof(struct vhfi_pio) < MIB / 2);
	rig_exchange(rig, 1);
}

/* There is room for each QP's rings, but never for another send context. */
static void test_shared_send_context(void)
{
	struct rig *rig;
	int i;

	set_memlock(RLIM_INFINITY);
	become(ALICE);
	rig = rig_open();
	for (i = 0; i < VHFI_SEND_SLOTS; i++) {
		struct rlimit limit = { pinned_kib() * 1024 + 4 * PAGE, RLIM_INFINITY };
		struct ibv_cq *cq;

		EQUAL(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
		cq = ibv_create_cq(rig->context, 16, NULL, NULL, 0);
		CHECK(cq && create_qp(rig->pd, cq, NULL, IBV_QPT_RC));
	}
	rig_exchange(rig, 1);
}

/* Not even the part that would fit is faulted in. */
static void test_region_too_large(void)
{
	u8 *memory = map_buffer(NULL, 64 * MIB), resident;
	struct rig *rig;

	set_memlock(48 * MIB);
	become(ALICE);
	rig = rig_open();
	CHECK(!ibv_reg_mr(rig->pd, memory, 64 * MIB, ACCESS) && errno == ENOMEM);
	EQUAL(mincore(memory, PAGE, &resident), 0);
	EQUAL(resident, 0);
	rig_exchange(rig, 1);
}

/* The cgroup allows 3 handles, of which the rig has 2, and 40 objects. */
static void test_rdma_cgroup(void)
{
	struct rig *rig = rig_open();
	const struct kind *kind;
	size_t count;

	for_each_kind(kind, "pd", "ah", "cq", "rc", "srq", "mr", "window_1") {
		count = make_all(rig, kind, EAGAIN);
		CHECK(count > 30 && count < 40);
		destroy_all(rig, kind, count);
	}
	EQUAL(make_all(rig, find_kind("context"), EAGAIN), 1);
	FAILS(assign(0), EBUSY);
	rig_exchange(rig, 1);
}

static long cgroup_field(const char *file, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("CGROUP"), file);
	return read_field(path, name);
}

/* The kernel adds its statistics up lazily, so each count is chosen to make over 1 MiB. */
static void test_memory_charged(void)
{
	static const struct {
		const char *kind;
		size_t count;
	} rows[] = {
		{ "context", 64 }, { "psm_context", 1 }, { "pd", 4200 }, { "ah", 5600 },
		{ "window_2", 8400 },
	};
	struct rig *rig = rig_open();
	long before;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		puts(rows[i].kind);
		before = cgroup_field("memory.stat", "kernel");
		EQUAL(make_up_to(rig, find_kind(rows[i].kind), rows[i].count), rows[i].count);
		AWAIT(cgroup_field("memory.stat", "kernel") - before > (long)MIB * 3 / 4);
	}
}

/* Past the cgroup's 24 MiB a process is refused or killed, and its contexts are free again. */
static void test_memory_limited(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(dprintf(open("/proc/self/oom_score_adj", O_WRONLY), "1000") > 0);
		_exit(make_all(NULL, find_kind("psm_context"), ENOMEM) > 10);
	}
	EQUAL(waitpid(child, &status, 0), child);
	CHECK(!status || status == SIGKILL);
	CHECK(cgroup_field("memory.events", "max"));
	bob_works();
}

/* A worker faults a page in for each write, and each of those needs a page table. */
static void test_faults_charged(void)
{
	const size_t tables = 300, span = 2 * MIB;
	u8 *memory = map_buffer(NULL, tables * span);
	struct rig *rig = rig_open();
	struct ibv_sge sge = { (uintptr_t)rig->messages, 8, rig->mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE };
	struct ibv_mr *mr = ibv_reg_mr(rig->pd, memory, tables * span,
				       ACCESS | IBV_ACCESS_ON_DEMAND);
	long before = cgroup_field("memory.stat", "kernel");
	size_t i;

	CHECK(mr);
	EQUAL(madvise(memory, tables * span, MADV_NOHUGEPAGE), 0);
	wr.wr.rdma.rkey = mr->rkey;
	for (i = 0; i < tables; i++) {
		wr.wr.rdma.remote_addr = (uintptr_t)memory + i * span;
		rig_post(rig, rig->rc, &wr);
	}
	AWAIT(cgroup_field("memory.stat", "kernel") - before > (long)(tables * PAGE / 2));
}

#define TEST(name) { #name, test_##name }

static const struct {
	const char *name;
	void (*run)(void);
} tests[] = {
	TEST(work), TEST(greedy), TEST(subordinate_ids), TEST(attachments), TEST(memlock),
	TEST(rdma_cgroup), TEST(memory_charged), TEST(memory_limited), TEST(faults_charged),
	TEST(shared_send_context), TEST(region_too_large),
};

int main(int argc, char **argv)
{
	size_t i;

	setlinebuf(stdout);
	for (i = 0; argc == 2 && i < ARRAY_SIZE(tests); i++) {
		if (!strcmp(argv[1], tests[i].name)) {
			tests[i].run();
			return 0;
		}
	}
	return 2;
}
