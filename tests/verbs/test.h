/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Two processes, a client and a server, run the same test function and keep in
 * step over TCP. Unless a test says otherwise, the client is the requester.
 */
#ifndef VERBS_TEST_H
#define VERBS_TEST_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define KIB		1024U
#define MIB		(1024 * KIB)
#define MAX_SGE		32
#define GRH_SIZE	40
#define QKEY		0x1234
#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
			 IBV_ACCESS_REMOTE_ATOMIC)
#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

struct test {
	const char *name;
	void (*run)(void);
	/* It needs a script's help, so the list leaves it out. */
	bool scripted;
	struct test *next;
};

void add_test(struct test *test);

#define DEFINE_TEST(id, is_scripted)							\
	static void test_##id(void);							\
	static void __attribute__((__constructor__)) add_##id(void)			\
	{										\
		static struct test test = { #id, test_##id, is_scripted, NULL };	\
											\
		add_test(&test);							\
	}										\
	static void test_##id(void)

#define TEST(id)		DEFINE_TEST(id, false)
#define SCRIPTED_TEST(id)	DEFINE_TEST(id, true)

extern struct ibv_context *context;
extern bool client;
extern int gid_index;
extern u64 seed;

/* A failure, or the time limit's SIGTERM, reports the last check and the step. */
extern const char *last_check;
extern char step[96];

#define STRING(x)	#x
#define PLACE(line)	__FILE__ ":" STRING(line) ": "
#define MARK(text)	(last_check = PLACE(__LINE__) text)
#define STEP(...)	snprintf(step, sizeof(step), __VA_ARGS__)

void check_equal(const char *what, long long got, long long wanted);

#define EQUAL(got, wanted) \
	(MARK(#got), check_equal(PLACE(__LINE__) #got, got, wanted))
#define CHECK(condition) \
	(MARK(#condition), check_equal(PLACE(__LINE__) #condition, !!(condition), true))
#define COMPLETES(ep, id, status) \
	(MARK("completion"), expect_completion(ep, id, status))

/* main.c */
void open_device(const char *name);
void exchange(const void *ours, void *theirs, size_t size);
void meet(void);
void part(void);
long long counter(const char *name);
void await_counter(const char *name, long long before);
unsigned int await_events(unsigned int types);

#define EVENT(name)	(1U << IBV_EVENT_##name)

/* A field that is left 0 has a default. */
struct config {
	size_t size;
	unsigned int depth;
	unsigned int cq_depth;
	unsigned int mr_denies;
	unsigned int qp_denies;
	u8 timeout;
	u8 rnr_retry;
	bool datagram;
	bool unreliable;
	/* With the smallest slots: one SGE, and no inline data. */
	bool narrow;
	bool extended;
	bool timestamps;
	unsigned int mr_adds;
	u64 more_send_ops;
	/* The endpoint makes its own unless it is given one. */
	struct ibv_pd *pd;
	struct ibv_srq *srq;
};

struct address {
	union ibv_gid gid;
	uintptr_t addr;
	u32 rkey;
	u32 qpn;
	u32 psn;
	u32 mtu;
	u32 max_inline;
};

/* A QP with one CQ, and a region at @data that has guard bytes on both sides. */
struct endpoint {
	struct config config;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_cq_ex *cq_ex;
	struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	u8 *data;
	struct address self, peer;
};

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

/* endpoint.c */
struct endpoint *ep_create(struct config config);
void ep_exchange(struct endpoint *ep);
void ep_move(struct endpoint *ep, enum ibv_qp_state state);
void ep_connect(struct endpoint *ep);
struct endpoint *ep_open(struct config config);
void ep_close(struct endpoint *ep);
void ep_deregister(struct endpoint *ep);
void ep_destroy_qp(struct endpoint *ep);
enum ibv_qp_state ep_state(struct endpoint *ep);

void fill(struct endpoint *ep);
bool intact_except(struct endpoint *ep, size_t offset, size_t length);
bool holds_peer_data(struct endpoint *ep, size_t offset, size_t peer_offset, size_t length);

bool is_atomic(enum ibv_wr_opcode opcode);
bool is_pull(enum ibv_wr_opcode opcode);
void aim(struct ibv_send_wr *wr, u64 addr, u32 rkey);
void prepare(struct endpoint *ep, struct request *request, u64 id,
	     enum ibv_wr_opcode opcode, size_t offset, size_t length);
int post_list(struct endpoint *ep, struct ibv_send_wr *wr);
int post(struct endpoint *ep, u64 id, enum ibv_wr_opcode opcode, size_t offset,
	 size_t length);
int post_receive(struct endpoint *ep, u64 id, size_t offset, size_t length);
bool poll_one(struct endpoint *ep, struct ibv_wc *wc);
struct ibv_wc await_completion(struct endpoint *ep);
struct ibv_wc expect_completion(struct endpoint *ep, u64 id, enum ibv_wc_status status);
bool cq_is_empty(struct endpoint *ep);
void send_one(struct endpoint *ep, u64 id);

#endif
