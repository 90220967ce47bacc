// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: device [TEST]
 *
 * Tests of the device file itself, as root. With no argument, list them.
 */
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include "../signals.h"
#include "raw.h"

#define PAGE	4096
#define NOBODY	65534

/* Each test starts with these two open. */
static struct context *a, *b;

static bool is_zero(const u8 *data, size_t size)
{
	return !data[0] && !memcmp(data, data + 1, size - 1);
}

static void succeeds(pid_t child)
{
	int status;

	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, 0);
}

static void become(uid_t uid, rlim_t memlock)
{
	struct rlimit limit = { memlock, memlock };

	EQUAL(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	EQUAL(setuid(uid), 0);
}

static void test_pio_wraps(void)
{
	u32 length;

	for (length = 4; length <= VHFI_PSM_MTU; length += 4 + length / 64 * 4) {
		struct vhfi_psm_header header = header_for(a, b, length);
		const struct vhfi_psm_entry *entry;

		pio_send(a, &header, length, length);
		entry = receive(b);
		CHECK(!memcmp(&entry->header, &header, sizeof(header)));
		CHECK(holds(payload_of(b, entry), length, length));
	}
}

static bool has_timer(void)
{
	return !system("grep -q pacer_tick /proc/timer_list");
}

/* The sender never looks at its queue or its credits, and still its packets go. */
static void test_idle(void)
{
	struct vhfi_psm_header header = header_for(a, b, 0);
	long turns;
	int i;

	for (i = 0; i < 3; i++) {
		pio_start(a, &header, 0);
		receive(b);
		AWAIT(!has_timer() && !usleep(20000) && !has_timer());
	}
	turns = counter(sdma_turns);
	usleep(100000);
	CHECK(!has_timer());
	EQUAL(counter(sdma_turns), turns);
}

static long count_faults(void)
{
	struct rusage usage;

	EQUAL(getrusage(RUSAGE_SELF, &usage), 0);
	return usage.ru_minflt;
}

/* With the other CPU spare, a time comes when a run of packets enters no kernel at all. */
static void test_polled(void)
{
	struct vhfi_psm_header header = header_for(a, b, 0);
	long faults;
	int i;

	do {
		faults = count_faults();
		for (i = 0; i < 200; i++) {
			pio_start(a, &header, 0);
			while (!has_packet(b) ||
			       (a->blocks_written - READ_ONCE(*a->credits)) & VHFI_CREDITS_FREED)
				;
			receive(b);
		}
	} while (count_faults() != faults);
}

static void test_forgery(void)
{
	long before = counter(psm_drops_forged);
	struct vhfi_psm_header headers[5];
	struct request request = request_for(a, b, 64);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(headers); i++)
		headers[i] = header_for(a, b, 64);
	headers[0].slid ^= 1;
	headers[1].jkey ^= 1;
	headers[2].pkey = 0xffff;
	headers[3].opcode = 0x64;
	headers[4].words = cpu_to_be16(2000);
	for (i = 0; i < ARRAY_SIZE(headers); i++)
		pio_send(a, &headers[i], 64, 0);
	request.header.slid ^= 1;
	sdma_send(a, &request, headers, 64, 0);
	ping(a, b);
	EQUAL(counter(psm_drops_forged) - before, 6);
}

static void send_as(uid_t uid, u32 tid)
{
	struct vhfi_psm_header header;

	become(uid, 8 << 20);
	a = context_open(0);
	header = header_for(a, b, 64);
	pio_send(a, &header, 64, 1);
	aim(&header, tid, 0);
	pio_send(a, &header, 64, 1);
	header.jkey = b->base.jkey;
	pio_send(a, &header, 64, 1);
	ping(a, a);
	FAILS(tid_free(b, tid), EPERM);
	_exit(0);
}

/* The second user has the same 16-bit job key as root. */
static void test_other_user(void)
{
	long before = counter(psm_drops_wrong_job) + counter(psm_drops_forged);
	u8 *buffer = map_buffer(NULL, PAGE);
	u32 tid = tid_add(b, buffer, PAGE);
	uid_t users[] = { NOBODY, 1 << 16 };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(users); i++) {
		pid_t child = fork();

		if (!child)
			send_as(users[i], tid);
		succeeds(child);
	}
	CHECK(!has_packet(b) && is_zero(buffer, PAGE));
	EQUAL(counter(psm_drops_wrong_job) + counter(psm_drops_forged) - before, 6);
}

static void send_expected(u32 tid, u32 offset, u32 length, u32 generation)
{
	struct vhfi_psm_header header = header_for(a, b, length);

	aim(&header, tid, offset);
	header.psn = cpu_to_be32(generation << 11);
	pio_send(a, &header, length, 7);
}

static void test_tid_bounds(void)
{
	long before = counter(psm_drops_bad_tid);
	u8 *buffer = map_buffer(NULL, 5 * PAGE);
	u32 first = tid_add(b, buffer + PAGE, PAGE);
	u32 second = tid_add(b, buffer + 2 * PAGE, 2 * PAGE);
	u32 both = first | second;

	send_expected(first, PAGE - 60, 64, 0);
	send_expected(both, 3 * PAGE - 60, 64, 0);
	send_expected(first + (1 << 22), 0, 64, 0);
	send_expected(first, 0, 64, 1);
	ping(a, b);
	CHECK(is_zero(buffer, 5 * PAGE));

	send_expected(both, PAGE - 100, 1000, 0);
	EQUAL(receive(b)->flags & (VHFI_RHF_EAGER | VHFI_RHF_IN_BUFFER), 0);
	CHECK(holds(buffer + 2 * PAGE - 100, 1000, 7));
	memset(buffer + 2 * PAGE - 100, 0, 1000);

	FAILS(tid_free(a, second), EINVAL);
	EQUAL(tid_free(b, second), 0);
	FAILS(tid_free(b, second), EINVAL);
	send_expected(second, 0, 64, 0);
	send_expected(both, 0, 64, 0);
	ping(a, b);
	CHECK(is_zero(buffer, 5 * PAGE));
	EQUAL(counter(psm_drops_bad_tid) - before, 6);
}

/* A second mapping shows the pages after the first has gone. */
static void test_tid_unmapped(void)
{
	u8 *buffer = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	u8 *view = mremap(buffer, 0, PAGE, MREMAP_MAYMOVE);
	u32 tid = tid_add(b, buffer, PAGE), stale[2];
	struct hfi1_tid_info info = { .tidlist = (uintptr_t)stale };

	EQUAL(*b->events, 0);
	EQUAL(munmap(buffer, PAGE), 0);
	EQUAL(*b->events, HFI1_EVENT_TID_MMU_NOTIFY);
	send_expected(tid, 0, 64, 0);
	ping(a, b);
	CHECK(is_zero(view, PAGE));

	EQUAL(ioctl(b->fd, HFI1_IOCTL_TID_INVAL_READ, &info), 0);
	CHECK(info.tidcnt == 1 && stale[0] == tid && !*b->events);
	CHECK(tid_add(b, view, PAGE) != tid);
	EQUAL(tid_free(b, tid), 0);
	CHECK(!tid_add(b, NULL, PAGE) && errno == EFAULT);
	CHECK(!tid_add(b, view + 1, PAGE) && errno == EINVAL);
}

static void test_tid_signals(void)
{
	u8 *buffer = map_buffer(NULL, PAGE);

	CHECK(start_signals());
	CHECK(tid_add(b, buffer, PAGE));
}

static void test_tid_exhaustion(void)
{
	struct context *sharer = context_open(8);
	u8 *buffer = map_buffer(NULL, sharer->info.rcvtids * PAGE);
	int count = 0;

	while (tid_add(sharer, buffer + count * PAGE, PAGE))
		count++;
	EQUAL(errno, ENOSPC);
	EQUAL(count, (sharer->info.rcvtids - sharer->info.egrtids) / 8);
}

/* What may not be pinned is copied, and TID entries leave room for others. */
static void test_memlock(void)
{
	u32 size = 100 * VHFI_PSM_MTU, i;
	u8 *data = map_buffer(NULL, size);
	struct request request = request_for(a, b, size);

	become(NOBODY, 16 * PAGE);
	fill(data, size, 3);
	sdma_send(a, &request, data, size, 0);
	for (i = 0; i < size; i += VHFI_PSM_MTU)
		CHECK(!memcmp(payload_of(b, receive(b)), data + i, VHFI_PSM_MTU));
	EQUAL(tid_add(b, data, size) & VHFI_TID_PAGES, 4);
	CHECK(!tid_add(b, data, size) && errno == ENOMEM);
}

static long post(struct context *from, struct request *request, void *data, size_t length)
{
	struct iovec iov[] = { { request, sizeof(*request) }, { data, length } };

	return writev(from->fd, iov, 2);
}

static bool is_queued(struct context *context, const struct request *request)
{
	return READ_ONCE(context->completions[request->info.comp_idx].status) == QUEUED;
}

static void drain_until_sent(struct context *from, const struct request *request)
{
	while (is_queued(from, request)) {
		if (has_packet(b))
			receive(b);
	}
}

/* A request of 3 MiB is more than its receiver has room for, and so keeps its copy. */
static void test_copy_limit(void)
{
	u32 size = 3 << 20, too_much = (4 << 20) + 1;
	struct request first = request_for(a, b, size), second = request_for(a, b, size);
	struct request large = request_for(a, b, too_much);
	u8 *data = map_buffer(NULL, too_much);
	long posted;

	become(NOBODY, 16 * PAGE);
	FAILS(post(a, &large, data, too_much), ENOMEM);
	EQUAL(post(a, &first, data, size), 1);
	posted = post(a, &second, data, size);
	CHECK(!posted || !is_queued(a, &first));
	drain_until_sent(a, &first);
	EQUAL(posted ?: post(a, &second, data, size), 1);
	drain_until_sent(a, &second);
}

static void test_bad_requests(void)
{
	struct request good = request_for(a, b, 64), bad[7];
	struct iovec iov[] = { { &good, sizeof(good) }, { bad, 64 }, { NULL, 4 } };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].info.npkts = 0;
	bad[1].info.fragsize = 0;
	bad[2].info.fragsize = VHFI_PSM_MTU + 64;
	bad[3].info.comp_idx = a->info.sdma_ring_size;
	bad[4].info.ctrl += 1 << 8;
	bad[5].info.ctrl &= 0xff;
	bad[6].info.ctrl = 1 | EXPECTED << 4 | 1 << 8;
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		iov[0].iov_base = &bad[i];
		FAILS(writev(a->fd, iov, 2), EINVAL);
	}
	iov[0].iov_base = &good;
	iov[1].iov_base = NULL;
	FAILS(writev(a->fd, iov, 2), EFAULT);
	FAILS(write(a->fd, &good, 8), EINVAL);

	/* Only the adapter can tell that this has more payload than its packets hold. */
	iov[1] = (struct iovec) { map_buffer(NULL, 3 * PAGE), 3 * PAGE };
	EQUAL(writev(a->fd, iov, 2), 1);
	AWAIT(READ_ONCE(a->completions[good.info.comp_idx].status) == ERROR);
	ping(a, b);
}

static void test_bad_mappings(void)
{
	int unassigned = open_device();

#define MAP(fd, token, size, protection, flags) (long)mmap(NULL, size, protection, flags, fd, token)
	FAILS(MAP(a->fd, a->base.rcvhdr_bufbase, PAGE, PROT_WRITE, MAP_SHARED), EPERM);
	FAILS(MAP(a->fd, a->base.status_bufbase, PAGE, PROT_WRITE, MAP_SHARED), EPERM);
	FAILS(MAP(a->fd, a->base.user_regbase, 2 * PAGE, PROT_READ, MAP_SHARED), EINVAL);
	FAILS(MAP(a->fd, a->base.user_regbase + PAGE, PAGE, PROT_READ, MAP_SHARED), EINVAL);
	FAILS(MAP(a->fd, a->base.user_regbase, PAGE, PROT_READ, MAP_PRIVATE), EINVAL);
	FAILS(MAP(a->fd, a->base.subctxt_uregbase, PAGE, PROT_READ, MAP_SHARED), EINVAL);
	FAILS(MAP(a->fd, b->base.rcvhdr_bufbase, PAGE, PROT_READ, MAP_SHARED), EINVAL);
	FAILS(MAP(unassigned, a->base.rcvhdr_bufbase, PAGE, PROT_READ, MAP_SHARED), EINVAL);
	FAILS(mprotect(a->entries, PAGE, PROT_WRITE), EACCES);
	FAILS((long)mremap(a->registers, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT);
	FAILS(ioctl(unassigned, HFI1_IOCTL_CTXT_INFO, &a->info), EINVAL);
}

static void recover(struct context *context)
{
	AWAIT(READ_ONCE(*context->credits) & VHFI_CREDITS_HALTED);
	EQUAL(ioctl(context->fd, HFI1_IOCTL_CTXT_RESET), 0);
	EQUAL(*context->credits, 0);
	context->blocks_written = 0;
	ping(context, b);
}

static void test_halt(void)
{
	struct vhfi_psm_header header = header_for(a, b, 0);
	long before = counter(psm_halts);

	ping(a, b);
	pio_start(a, &header, VHFI_PSM_MTU + 4);
	recover(a);
	EQUAL(counter(psm_halts) - before, 1);
}

static void test_sharer_killed(void)
{
	struct context *survivor = context_open(2);
	pid_t child = fork();
	int status;

	if (!child) {
		struct context *sharer = context_open(2);
		struct vhfi_psm_header header = header_for(sharer, b, 1000);

		CHECK(sharer->info.ctxt == survivor->info.ctxt && sharer->info.subctxt == 1);
		FAILS(assign(2), EBUSY);
		pio_start(sharer, &header, 1000);
		raise(SIGKILL);
	}
	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, SIGKILL);
	ping(a, b);
	ping(a, survivor);
	recover(survivor);
}

/* The dead sharer's request waits behind one that its receiver has no room for. */
static void test_sharer_replaced(void)
{
	struct context *survivor = context_open(2), *heir;
	u32 size = 3 << 20;
	struct request request = request_for(survivor, b, size);
	u8 *data = map_buffer(NULL, size);
	pid_t child;

	EQUAL(post(survivor, &request, data, size), 1);
	child = fork();
	if (!child) {
		struct context *sharer = context_open(2);

		request = request_for(sharer, a, 64);
		_exit(post(sharer, &request, data, 64) != 1);
	}
	succeeds(child);
	heir = context_open(2);
	EQUAL(heir->info.subctxt, 1);
	drain_until_sent(survivor, &request);
	request = request_for(survivor, a, 64);
	sdma_send(survivor, &request, data, 64, 0);
	CHECK(is_zero((u8 *)heir->completions, PAGE));
	request = request_for(heir, a, 64);
	sdma_send(heir, &request, data, 64, 0);
}

/* A receiver that has stopped holds its sender up only for a while. */
static void test_full_receiver(void)
{
	struct vhfi_psm_header header = header_for(a, b, VHFI_PSM_MTU);
	u32 room = b->info.egrtids * (b->info.rcvegr_size / VHFI_PSM_MTU), i;
	long before = counter(psm_drops_full);

	for (i = 0; i < room + 10; i++)
		pio_send(a, &header, VHFI_PSM_MTU, i);
	ping(a, a);
	EQUAL(counter(psm_drops_full) - before, 10);
	for (i = 0; i < room; i++)
		CHECK(holds(payload_of(b, receive(b)), VHFI_PSM_MTU, i));
	for (i = 0; i < 10; i++)
		CHECK(receive(b)->flags & VHFI_RHF_NO_BUFFER);

	header = header_for(a, b, 0);
	for (i = 0; i < b->info.rcvhdrq_cnt; i++)
		pio_send(a, &header, 0, 0);
	ping(a, a);
	EQUAL(counter(psm_drops_full) - before, 12);
	while (has_packet(b))
		receive(b);
	ping(a, b);
}

static void test_poll(void)
{
	struct vhfi_psm_header header = header_for(a, b, 0);
	struct pollfd waiter = { .fd = b->fd, .events = POLLIN };
	int urgent = HFI1_POLL_TYPE_URGENT;

	EQUAL(poll(&waiter, 1, 0), 0);
	pio_start(a, &header, 0);
	CHECK(poll(&waiter, 1, -1) == 1 && waiter.revents == POLLIN);
	receive(b);

	EQUAL(ioctl(b->fd, HFI1_IOCTL_POLL_TYPE, &urgent), 0);
	ping(a, b);
	EQUAL(poll(&waiter, 1, 0), 0);
	header.kdeth = VHFI_KDETH_URGENT;
	pio_start(a, &header, 0);
	CHECK(poll(&waiter, 1, -1) == 1 && waiter.revents == POLLIN);
	EQUAL(poll(&waiter, 1, 0), 0);
}

static void test_out_of_contexts(void)
{
	int fd, last = -1, count = 2;

	for (; (fd = assign(0)) >= 0; last = fd)
		count++;
	EQUAL(errno, EBUSY);
	EQUAL(count, read_number(UNIT "nctxts"));
	EQUAL(read_number(UNIT "nfreectxts"), 0);
	close(last);
	CHECK(assign(0) >= 0);
	ping(a, b);
}

/* They stay open. */
static int take_all_contexts(void)
{
	int count = 0;

	while (assign(0) >= 0)
		count++;
	EQUAL(errno, EBUSY);
	return count;
}

static void test_greedy_users(void)
{
	long all = read_number(UNIT "nctxts"), left = all - 2;
	uid_t uid;

	for (uid = NOBODY; uid > NOBODY - 3; uid--) {
		EQUAL(setresuid(uid, uid, 0), 0);
		EQUAL(read_number(UNIT "nctxts"), all * 3 / 4);
		EQUAL(take_all_contexts(), left * 3 / 4);
		left -= left * 3 / 4;
		EQUAL(setresuid(0, 0, 0), 0);
	}
	EQUAL(take_all_contexts(), left);
}

/* Its cgroup allows three. */
static void test_cgroup(void)
{
	int last = assign(0);

	CHECK(last >= 0);
	FAILS(assign(0), EBUSY);
	close(last);
	CHECK(assign(2) >= 0 && assign(2) >= 0);
	FAILS(assign(0), EBUSY);
}

static void test_other_namespace(void)
{
	EQUAL(unshare(CLONE_NEWNET), 0);
	FAILS(assign(0), EXDEV);
}

/* The script takes the link down, and then sends a line. */
static void test_link_flap(void)
{
	puts("ready");
	fflush(stdout);
	CHECK(getchar() == '\n');
	ping(a, b);
	EQUAL(READ_ONCE(a->status->port), HFI1_STATUS_IB_READY | HFI1_STATUS_IB_CONF);
}

/* Says when it is ready, and waits for the adapter to go. */
static void test_removed(void)
{
	struct vhfi_psm_header header = header_for(a, b, 0);
	struct pollfd waiter = { .fd = a->fd, .events = POLLIN };
	u8 *buffer = map_buffer(NULL, 2 * PAGE);
	struct request request = request_for(a, b, PAGE);
	u32 tid = tid_add(b, buffer, PAGE);

	ping(a, b);
	sdma_send(a, &request, buffer + PAGE, PAGE, tid);
	pio_start(a, &header, 1000);
	puts("ready");
	fflush(stdout);
	CHECK(poll(&waiter, 1, -1) == 1 && waiter.revents == POLLERR);
	AWAIT(READ_ONCE(a->status->dev) & HFI1_STATUS_HWERROR);
	AWAIT(!b->entries[0].flags);
	pio_start(a, &header, 0);
	b->registers->header_head = 1;
	FAILS(tid_free(b, tid), EIO);
	FAILS(write(a->fd, &request, sizeof(request)), EIO);
}

enum stall { HEAD, PINNED, COPIED, TID_LIST, TID_PAGES, TID_NAME, TID_FREE, TID_STALE, NR_STALLS };

/* Each of these calls touches @page in another place. */
static long touch(enum stall how, u8 *page)
{
	struct context *context = context_open(0);
	struct request request = request_for(context, b, 64);
	u8 *buffer = map_buffer(NULL, PAGE);
	struct iovec iov[] = { { &request, sizeof(request) }, { buffer, 64 }, { page, 4 } };
	struct hfi1_tid_info info = {
		.vaddr = (uintptr_t)buffer, .length = PAGE, .tidlist = (uintptr_t)page, .tidcnt = 1,
	};

	switch (how) {
	case HEAD:
		return post(context, (void *)page, buffer, 64);
	case COPIED:
		become(NOBODY, 0);
		return post(context, &request, page, 64);
	case PINNED:
		return post(context, &request, page, 64);
	case TID_LIST:
		request.info.ctrl = 1 | EXPECTED << 4 | 3 << 8;
		return writev(context->fd, iov, 3);
	case TID_PAGES:
		return tid_add(context, page, PAGE) ? 0 : -1;
	case TID_NAME:
		return ioctl(context->fd, HFI1_IOCTL_TID_UPDATE, &info);
	case TID_FREE:
		return ioctl(context->fd, HFI1_IOCTL_TID_FREE, &info);
	default:
		CHECK(tid_add(context, buffer, PAGE));
		map_buffer(buffer, PAGE);
		return ioctl(context->fd, HFI1_IOCTL_TID_INVAL_READ, &info);
	}
}

/* Says when its call waits for a page, and supplies that once the adapter has gone. */
static void *withhold(void *faults)
{
	struct uffd_msg message;

	EQUAL(read((long)faults, &message, sizeof(message)), sizeof(message));
	EQUAL(write(STDOUT_FILENO, "ready\n", 6), 6);
	CHECK(read(STDIN_FILENO, &message, 1) == 1);
	close((long)faults);
	return NULL;
}

static void stall(enum stall how)
{
	long faults = syscall(SYS_userfaultfd, 0), result;
	u8 *page = map_buffer(NULL, PAGE);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = {
		.range = { (uintptr_t)page, PAGE }, .mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	pthread_t thread;

	EQUAL(ioctl(faults, UFFDIO_API, &api), 0);
	EQUAL(ioctl(faults, UFFDIO_REGISTER, &range), 0);
	EQUAL(pthread_create(&thread, NULL, withhold, (void *)faults), 0);
	result = touch(how, page);
	/* Linux 6.1 pins no such page. Two calls had done their work before they came to it. */
	if (how == TID_PAGES && errno == EFAULT)
		WRITE_ONCE(*page, 1);
	else if (how != TID_NAME && how != TID_STALE)
		FAILS(result, EIO);
	_exit(0);
}

static void test_stalled(void)
{
	pid_t children[NR_STALLS];
	int how;

	for (how = 0; how < NR_STALLS; how++) {
		children[how] = fork();
		if (!children[how])
			stall(how);
	}
	for (how = 0; how < NR_STALLS; how++)
		succeeds(children[how]);
}

#define TEST(name) { #name, test_##name }

static const struct {
	const char *name;
	void (*run)(void);
} tests[] = {
	TEST(pio_wraps), TEST(idle), TEST(forgery), TEST(other_user), TEST(tid_bounds),
	TEST(tid_unmapped), TEST(tid_exhaustion), TEST(memlock), TEST(bad_requests),
	TEST(bad_mappings), TEST(halt), TEST(sharer_killed), TEST(full_receiver), TEST(poll),
	TEST(out_of_contexts), TEST(other_namespace), TEST(removed), TEST(copy_limit),
	TEST(sharer_replaced), TEST(greedy_users), TEST(cgroup), TEST(stalled), TEST(polled),
	TEST(tid_signals), TEST(link_flap),
};

int main(int argc, char **argv)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(tests); i++) {
		if (argc < 2) {
			puts(tests[i].name);
		} else if (!strcmp(argv[1], tests[i].name)) {
			a = context_open(0);
			b = context_open(0);
			tests[i].run();
			return 0;
		}
	}
	return argc >= 2;
}
