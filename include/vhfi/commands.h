/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The adapter's control path. The driver sends one command at a time, and the
 * adapter answers in the same structure. Addresses are DMA addresses.
 */
#ifndef VHFI_COMMANDS_H
#define VHFI_COMMANDS_H

#include <vhfi/counters.h>
#include <vhfi/inspect.h>
#include <vhfi/psm.h>
#include <vhfi/queues.h>

/* Covers the commands, the queues and card.h. */
#define VHFI_INTERFACE_VERSION	2

#define VHFI_MAX_QP		(1U << 20)
#define VHFI_MAX_CQ		(1U << 20)
#define VHFI_MAX_SRQ		(1U << 20)
#define VHFI_MAX_MR		(1U << 22)
#define VHFI_MAX_CONTEXTS	(1U << 14)
#define VHFI_MAX_MR_SIZE	(1ULL << 39)
#define VHFI_MAX_RD_ATOMIC	16
#define VHFI_MAX_ATTACHMENTS	1024
#define VHFI_MAX_GROUP_SIZE	64
#define VHFI_MAX_GIDS		256
#define VHFI_MIN_MTU_SHIFT	8
#define VHFI_MAX_MTU_SHIFT	12
#define VHFI_GSI_QPN		1

enum vhfi_command_opcode {
	VHFI_CMD_OPEN,
	VHFI_CMD_SET_PORT,
	VHFI_CMD_ADD_GID,
	VHFI_CMD_DELETE_GID,
	VHFI_CMD_QUERY_COUNTERS,
	VHFI_CMD_CREATE_SEND_CONTEXT,
	VHFI_CMD_DESTROY_SEND_CONTEXT,
	VHFI_CMD_CREATE_RECV_CONTEXT,
	VHFI_CMD_DESTROY_RECV_CONTEXT,
	VHFI_CMD_SET_LID,
	VHFI_CMD_CREATE_PSM_CONTEXT,
	VHFI_CMD_RESET_PSM_CONTEXT,
	VHFI_CMD_CREATE_MR,
	VHFI_CMD_DESTROY_MR,
	VHFI_CMD_CREATE_CQ,
	VHFI_CMD_DESTROY_CQ,
	VHFI_CMD_CREATE_QP,
	VHFI_CMD_MODIFY_QP,
	VHFI_CMD_QUERY_QP,
	VHFI_CMD_DESTROY_QP,
	VHFI_CMD_CREATE_SRQ,
	VHFI_CMD_ARM_SRQ,
	VHFI_CMD_QUERY_SRQ,
	VHFI_CMD_DESTROY_SRQ,
	VHFI_CMD_RESIZE_CQ,
	VHFI_CMD_MODERATE_CQ,
	/* CREATE_MR, but in one step in place of a region, whose key it keeps. */
	VHFI_CMD_REPLACE_MR,
	/* With a QP's number and a GID. */
	VHFI_CMD_ATTACH,
	VHFI_CMD_DETACH,
	/* What a region's page fault is for, and that it has been dealt with. */
	VHFI_CMD_QUERY_FAULT,
	VHFI_CMD_END_FAULT,
	VHFI_CMD_INSPECT,
	VHFI_CMD_INSPECT_NEXT,
	VHFI_CMD_START_TRACE,
	VHFI_CMD_STOP_TRACE,
	/* Every privileged RC and UC QP fails, and is flushed by the answer. Not on a card. */
	VHFI_CMD_FAIL_CONNECTIONS,
	VHFI_NR_COMMANDS,
};

enum vhfi_command_status {
	VHFI_CMD_OK,
	VHFI_CMD_INVALID,
	VHFI_CMD_NO_RESOURCES,
	VHFI_CMD_IN_USE,
};

#define VHFI_PAGES_PER_LIST	(VHFI_PAGE_SIZE / sizeof(u64) - 1)

/* Names scattered memory. It is read only during the command or the REGISTER that names it. */
struct vhfi_page_list {
	u64 pages[VHFI_PAGES_PER_LIST];
	u64 next;
};

/* A ring starts on a page boundary. */
struct vhfi_ring_info {
	u64 page_list;
	u32 depth_shift;
	u32 slot_shift;
};

struct vhfi_cmd_open {
	u64 eq_addr;
};

struct vhfi_cmd_set_port {
	u32 mtu_shift;
};

struct vhfi_cmd_create_send_context {
	u64 pio_addr;
	u64 status_addr;
};

struct vhfi_cmd_create_recv_context {
	u64 eager_addr;
};

enum {
	VHFI_ACCESS_LOCAL_WRITE		= BIT(0),
	VHFI_ACCESS_REMOTE_WRITE	= BIT(1),
	VHFI_ACCESS_REMOTE_READ		= BIT(2),
	VHFI_ACCESS_REMOTE_ATOMIC	= BIT(3),
	VHFI_ACCESS_REMOTE		= VHFI_ACCESS_REMOTE_WRITE |
					  VHFI_ACCESS_REMOTE_READ |
					  VHFI_ACCESS_REMOTE_ATOMIC,
	VHFI_ACCESS_ALL			= VHFI_ACCESS_LOCAL_WRITE | VHFI_ACCESS_REMOTE,
	/* The rest is for regions and windows, not for QPs. */
	VHFI_ACCESS_BIND		= BIT(4),
	VHFI_ACCESS_ZERO_BASED		= BIT(5),
	VHFI_ACCESS_FLUSH		= BIT(8),
	VHFI_ACCESS_REGION		= VHFI_ACCESS_ALL | VHFI_ACCESS_BIND | VHFI_ACCESS_FLUSH,
};

enum {
	/* Addresses are DMA addresses. Local access by privileged QPs only. */
	VHFI_MR_DMA	= BIT(0),
	/* Addresses are the process's own, so it can copy eager data there. */
	VHFI_MR_PLAIN	= BIT(1),
	/* Empty until a REGISTER gives it up to VHFI_PAGES_PER_LIST pages; @length is its room. */
	VHFI_MR_FAST	= BIT(2),
	/* Empty until a BIND aims it at a region. Type 2 then serves that QP only. */
	VHFI_MR_WINDOW_1 = BIT(3),
	VHFI_MR_WINDOW_2 = BIT(4),
	VHFI_MR_WINDOW	= VHFI_MR_WINDOW_1 | VHFI_MR_WINDOW_2,
	/*
	 * @page_list is a table that stays the driver's, with a u64 for each page:
	 * its address and the bits below. The adapter reads it at each access.
	 */
	VHFI_MR_ON_DEMAND = BIT(5),
};

enum {
	VHFI_PAGE_READABLE	= BIT(0),
	VHFI_PAGE_WRITABLE	= BIT(1),
};

/* A region has one fault at a time. Only its first page must be brought in. */
struct vhfi_page_fault {
	u32 first_page;
	u32 pages;
	u8 write;
	/* From the driver: the process has no such page. */
	u8 failed;
};

/* The region starts at offset (@iova % VHFI_PAGE_SIZE) of its first page. */
struct vhfi_cmd_create_mr {
	u64 page_list;
	u64 iova;
	u64 length;
	u32 pd;
	u16 access;
	u16 flags;
	u32 event_handle;
};

struct vhfi_cmd_create_cq {
	u64 page_list;
	u32 depth_shift;
	u32 event_handle;
	/* The driver's clock, for timestamps to follow; 0 if it is the adapter's too. */
	u64 now;
	u32 timestamps;
	u32 reserved;
};

/*
 * Completions go to the new ring from now on, with the stamps that they would
 * have had. The consumer has copied its count there, and moves unread entries.
 */
struct vhfi_cmd_resize_cq {
	u64 page_list;
	u32 depth_shift;
};

/* An event waits for @count completions, but at most for @microseconds. */
struct vhfi_cmd_moderate_cq {
	u16 count;
	u16 microseconds;
};

struct vhfi_cmd_create_srq {
	struct vhfi_ring_info ring;
	u32 event_handle;
	u32 pd;
	/* Where its notices come. */
	u32 send_context;
	u32 privileged;
};

enum vhfi_qp_type {
	VHFI_QP_RC,
	VHFI_QP_UC,
	VHFI_QP_UD,
	VHFI_QP_GSI,
	VHFI_NR_QP_TYPES,
};

struct vhfi_cmd_create_qp {
	struct vhfi_ring_info sq;
	struct vhfi_ring_info rq;
	u64 cookie;
	u32 event_handle;
	u32 pd;
	u32 send_cq;
	u32 recv_cq;
	u32 send_context;
	/* 0 for none. */
	u32 recv_context;
	u16 type;
	u16 privileged;
	/* Answer: the index of the first request on either queue. */
	u32 first_index;
	/* If not 0, receives come from there, and @rq is not used. */
	u32 srq;
};

/* As verbs numbers them. */
enum vhfi_qp_state {
	VHFI_QPS_RESET	= 0,
	VHFI_QPS_INIT	= 1,
	VHFI_QPS_RTR	= 2,
	VHFI_QPS_RTS	= 3,
	VHFI_QPS_SQD	= 4,
	VHFI_QPS_SQE	= 5,
	VHFI_QPS_ERR	= 6,
};

/*
 * MODIFY_QP passes every attribute. The path and @rq_psn count on the way into
 * RTR, and @sq_psn on the way from RTR to RTS. QUERY_QP answers with the state
 * and both PSNs.
 */
struct vhfi_qp_attr {
	struct vhfi_av av;
	u32 dest_qpn;
	u32 qkey;
	u32 rq_psn;
	u32 sq_psn;
	u8 state;
	u8 access;
	u8 mtu_shift;
	u8 timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	/* Into SQD: raise an event once drained. In an answer: not drained yet. */
	u8 draining;
	u8 reserved[6];
};

struct vhfi_command {
	u16 opcode;
	u16 status;
	/* The object, GID index or LID: given, or the answer to a CREATE. */
	u32 id;
	union {
		struct vhfi_cmd_open open;
		struct vhfi_cmd_set_port set_port;
		struct vhfi_gid gid;
		struct vhfi_cmd_create_send_context create_send_context;
		struct vhfi_cmd_create_recv_context create_recv_context;
		struct vhfi_cmd_create_psm_context create_psm_context;
		struct vhfi_cmd_create_mr create_mr;
		struct vhfi_cmd_create_cq create_cq;
		struct vhfi_cmd_create_qp create_qp;
		struct vhfi_qp_attr qp_attr;
		struct vhfi_page_fault fault;
		struct vhfi_cmd_resize_cq resize_cq;
		struct vhfi_cmd_moderate_cq moderate_cq;
		struct vhfi_cmd_create_srq create_srq;
		/* One event is raised when fewer receives than this are left; 0 for none. */
		u32 srq_limit;
		struct vhfi_cmd_inspect inspect;
		struct vhfi_ring_info trace_ring;
		u64 counters[47];
	};
};

static_assert(sizeof(struct vhfi_page_list) == VHFI_PAGE_SIZE);
static_assert(sizeof(struct vhfi_command) == 384);
static_assert(VHFI_NR_COUNTERS <= 47);

#endif
