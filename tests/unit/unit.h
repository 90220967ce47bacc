/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the engine's tests share. Each test runs in a process of its own. */
#ifndef UNIT_H
#define UNIT_H

#include <stdio.h>
#include <stdlib.h>
#include <engine/frame.h>
#include <vhfi/poll.h>
#include "../check.h"

/* main.c */
enum { LOCAL = BIT(0), WIRE = BIT(1) };

extern bool on_wire;

void add_test(const char *name, void (*run)(void), u32 paths);

#define TEST(name, paths)						\
	static void test_##name(void);					\
	static __attribute__((constructor)) void add_##name(void)	\
	{								\
		add_test(#name, test_##name, paths);			\
	}								\
	static void test_##name(void)

/* host.c */
#define NR_LANES	4
#define NR_SDMA		2
#define MSEC		1000000ULL

/* A machine: an engine with one adapter. */
struct node {
	struct eng_engine *engine;
	struct eng_adapter *adapter;
	struct vhfi_eq_ring *eq;
	struct vhfi_gid gid;
	u32 interrupted;
	u32 woken[NR_SDMA];
};

extern struct node nodes[2];
extern thread_local u32 this_lane;
extern u64 random_state;
extern long live_allocations;
/* If not 0, the allocation that brings it to 0 fails. */
extern u32 failing_allocation;
extern u32 yields;
extern bool cpu_spare;
/* Makes host_trylock() fail. */
extern bool locks_are_busy;

u32 below(u32 limit);
u64 dma_address(const void *memory);
void *dma_alloc(size_t size);
bool run_sdma(struct node *node);
void pass_time(u64 nanoseconds);
/* Run what is runnable, or else move the clock to the next timer. False if neither. */
bool step(void);
/* Run what is runnable without waiting for any timer. */
void settle(void);

/* wire.c. Each is a chance in 1,000 for each packet. */
struct wire_faults {
	u32 lose, duplicate, reorder, corrupt;
};

extern struct wire_faults wire_faults;
/* If set, it sees each frame that is sent, in a buffer of ENG_MAX_FRAME bytes. */
extern void (*wire_tamper)(struct eng_frame *frame, u8 *data);

bool wire_deliver(void);

/* driver.c */
#define PD		7
#define QKEY		0x11223344
#define IMM		0xcafe0001
/* The requests that any two ends can exchange with no more set-up. */
#define NR_DATA_OPS	(VHFI_OP_FETCH_ADD + 1)

struct region {
	u8 *memory;
	u32 length;
	u32 key;
};

struct queue {
	struct vhfi_cq_reader reader;
	u32 id;
};

/* A QP with a send context, eager buffers, CQs and a region of its own. */
struct end {
	struct node *node;
	struct vhfi_send_port port;
	struct vhfi_eager_slot *eager;
	struct queue send_cq, recv_cq;
	struct vhfi_wq sq, rq;
	struct region region;
	struct vhfi_command create;
	struct vhfi_qp_attr attr;
	u32 qpn;
	u32 handle;
};

/* What the next ends are made with. */
struct settings {
	u32 type, depth, cq_shift, region_size, access;
	struct vhfi_qp_attr attr;
	/* If not 0, the SRQ that receives come from. */
	u32 srq;
	bool privileged;
};

extern struct settings settings;
extern struct end a, b;

bool node_create(struct node *node);
void node_destroy(struct node *node);
void nodes_open(void);
void node_join_fabric(struct node *node);
void nodes_close(void);
union vhfi_report inspect(struct node *node, u16 kind, u32 id);
#define REPORT(node, what, object) inspect(node, VHFI_REPORT_##what, object).what
u32 command(struct node *node, struct vhfi_command *cmd);
u32 must(struct node *node, struct vhfi_command cmd);
#define MUST(node, name, ...) \
	must(node, (struct vhfi_command) { .opcode = VHFI_CMD_##name, __VA_ARGS__ })
u32 destroy(struct node *node, u16 opcode, u32 id);
u64 read_counter(struct node *node, enum vhfi_counter which);
#define counter(end, name) read_counter((end)->node, VHFI_COUNTER_##name)
/* The types of all events since the last call, for one handle or, with 0, all. */
u32 take_events(struct node *node, u32 handle, u32 *count);

u64 page_list(u8 *memory, size_t size, bool scattered);
void region_create(struct node *node, struct region *region, u32 length, u32 pd, u32 access);
u8 *at(const struct region *region, u32 offset);
void region_read(const struct region *region, u32 offset, void *to, u32 length);
bool same(const struct region *x, u32 x_offset, const struct region *y, u32 y_offset, u32 length);
struct vhfi_sge span(const struct region *region, u32 offset, u32 length);

struct vhfi_ring_info ring_create(struct vhfi_wq *wq);
void end_create(struct end *end, struct node *node);
u32 end_move(struct end *end, u8 state);
u32 end_state(struct end *end);
void end_connect(struct end *end, struct end *peer);
void end_create_beside(struct end *new, struct end *end, struct end *peer);
void pair_create(struct end *x, struct end *y);

void doorbell(struct end *end);
struct vhfi_wqe *stage(struct end *end, u32 opcode, u32 flags, const struct vhfi_sge *sges,
		       u32 count, struct vhfi_sge remote);
void commit(struct end *end);
void post(struct end *end, u32 opcode, struct vhfi_sge local, struct vhfi_sge remote);
void post_recv_list(struct end *end, const struct vhfi_sge *sges, u32 count);
void post_recv(struct end *end, struct vhfi_sge sge);
bool poll_one(struct end *end, bool recv, struct vhfi_cqe *cqe);
struct vhfi_cqe await(struct end *end, bool recv);
bool is_quiet(struct end *end);

#define NOWHERE			((struct vhfi_sge) {})
#define SENT(end, wanted)	EQUAL(await(end, false).status, VHFI_WC_##wanted)
#define RECEIVED(end, wanted)	EQUAL(await(end, true).status, VHFI_WC_##wanted)

#endif
