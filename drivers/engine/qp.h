/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queue pairs: a requester and a responder, which run independently. */
#ifndef ENG_QP_H
#define ENG_QP_H

#include "congestion.h"
#include "cq.h"
#include "packet.h"
#include "piggyback.h"

#define ENG_RNR_RETRY_FOREVER	7

/* What is needed to complete a request, out of the process's reach. */
struct eng_request {
	u32 first_psn;
	u32 length;
	u8 opcode;
	u8 flags;
};

/*
 * Under the send context's lock. Requests from @tail to @head have PSNs, and
 * @next is the one being sent. PSNs here wrap at 32 bits.
 */
struct eng_requester {
	struct eng_ring ring;
	struct eng_request *requests;
	u32 tail;
	u32 next;
	u32 head;
	/* How many requests may have PSNs: the ring's depth, or 0 while it drains. */
	u32 capacity;
	u32 unacked_psn;
	u32 next_psn;
	/* The first that has never been sent. */
	u32 fresh_psn;
	u32 head_psn;
	u8 reads_in_flight;
	u8 retries_left;
	u8 rnr_retries_left;
	/* Request @next fails with this once those before it have completed. */
	u8 fault;
	bool rnr_wait;
	bool announce_drain;
	/* Already sending again from @unacked_psn, so further gaps are no news. */
	bool resending;
	/* It has had to retry since it was connected. */
	bool has_retried;
	/* For so many more answers, the QP counts as a stream: see leaves_it_to_answer(). */
	u8 stream_answers;
	/* The lane that last sent a packet, or had an answer, and its count of flushes then. */
	u32 lane;
	u32 lane_flushes;
	struct eng_congestion congestion;
	/* When the wait ends, when to probe for a loss, and when the timer fires. */
	u64 deadline;
	u64 probe_due;
	u64 timer_due;
	struct host_timer timer;
	/* Set without the lock, by the timer and by a local peer. */
	u32 timer_fired;
	u32 credited;
};

struct eng_atomic_result {
	u64 original;
	u32 psn;
	bool valid;
};

/* A response that has yet to go on the wire. A READ's counts down as it goes. */
struct eng_answer {
	struct vhfi_sge remote;
	u64 original;
	u32 psn;
	u32 msn;
	u8 opcode;
	u8 syndrome;
	bool begun;
	bool repeated;
};

#define ENG_MAX_ANSWERS		(VHFI_MAX_RD_ATOMIC + 1)

struct eng_responder {
	/* Covers the rest. */
	struct host_lock lock;
	struct eng_ring ring;
	/* The next receive. It is consumed by a message's last packet. */
	u32 next;
	/* If set, receives come from an SRQ instead. */
	struct eng_srq_user *shared;
	u32 psn;
	u32 msn;
	/* The message that has begun: its opcode or ENG_OP_NONE, and its progress. */
	u8 opcode;
	u32 offset;
	struct vhfi_sge target;
	bool nak_sent;
	bool established;
	/* A local peer waits for a receive. Read without the lock as a hint. */
	bool starved;
	u8 next_result;
	u8 first_answer;
	/* Read without the lock as a hint. */
	u8 nr_answers;
	struct eng_atomic_result results[VHFI_MAX_RD_ATOMIC];
	struct eng_answer answers[ENG_MAX_ANSWERS];
	/* Under the send context's lock instead. */
	struct eng_piggyback piggyback;
};

struct eng_qp {
	struct eng_object object;
	struct eng_domain domain;
	struct eng_context *context;
	struct eng_eager *eager;
	struct eng_cq *send_cq;
	struct eng_cq *recv_cq;
	u64 cookie;
	bool datagram;
	bool reliable;
	/* The same two, as the flags of its packets. */
	u8 service;

	/* Either side may move it to an error state. Other moves hold both locks. */
	u32 state;
	/* Written with both locks held. */
	struct vhfi_qp_attr attr;
	struct eng_path path;
	u32 mtu_shift;

	/* Under the context's ready lock. */
	struct list_head ready_node;
	struct eng_event_source events;
	struct eng_requester sq ____cacheline_aligned;
	struct eng_responder rq ____cacheline_aligned;
};

enum {
	/* The request carries data, or its response does. */
	ENG_OP_PUSHES	= BIT(0),
	ENG_OP_PULLS	= BIT(1),
	ENG_OP_HAS_IMM	= BIT(2),
};

struct eng_op {
	/* Executes a request that is in sequence, and fills in any response. */
	void (*execute)(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet,
			struct eng_packet *reply);
	u8 flags;
	u8 remote_access;
	u8 wc_opcode;
	/* What all but a message's last packet are sent as. */
	u8 leading_opcode;
	/* For a request that neither pushes nor pulls, and so sends nothing. Returns a status. */
	u8 (*execute_locally)(struct eng_lane *lane, struct eng_qp *qp);
};

extern const struct eng_op eng_ops[VHFI_NR_OPS];

/* qp.c */
int eng_qp_create(struct eng_adapter *adapter, struct vhfi_command *cmd);
int eng_qp_modify(struct eng_adapter *adapter, struct vhfi_command *cmd);
int eng_qp_fail_connections(struct eng_adapter *adapter, struct vhfi_command *cmd);
int eng_qp_query(struct eng_adapter *adapter, struct vhfi_command *cmd);
void eng_qp_destroy(struct eng_adapter *adapter, void *object);

/* runner.c */
void eng_qp_run(struct eng_lane *lane, struct eng_qp *qp);
void eng_qp_run_answered(struct eng_lane *lane, struct eng_qp *qp);
void eng_qp_run_block(struct eng_lane *lane, struct eng_qp *qp);
void eng_qp_break(struct eng_qp *qp, enum vhfi_event_type event);
bool eng_qp_is_peer(struct eng_lane *lane, struct eng_qp *qp, const struct eng_packet *packet);

/* shortcut.c */
bool eng_shortcut(struct eng_lane *lane, struct eng_qp *qp);

/* sq.c */
void eng_sq_start(struct eng_qp *qp, const struct vhfi_wqe *wqe);
bool eng_sq_is_posted(struct eng_qp *qp, u32 index);
bool eng_sq_read_rest(struct eng_lane *lane, struct eng_qp *qp);
bool eng_sq_read(struct eng_lane *lane, struct eng_qp *qp, u32 index);
bool eng_sq_cursor(struct eng_lane *lane, struct eng_qp *qp, const struct eng_request *request,
		   u32 offset, struct eng_cursor *cursor);
void eng_sq_complete(struct eng_qp *qp, u8 status);
bool eng_sq_execute_locally(struct eng_lane *lane, struct eng_qp *qp);
void eng_sq_fail(struct eng_qp *qp, u8 status);
bool eng_sq_flush(struct eng_lane *lane, struct eng_qp *qp);
void eng_sq_discard(struct eng_qp *qp);

/* rq.c */
enum eng_placement {
	ENG_PLACED,
	ENG_NO_RECEIVE,
	ENG_RECEIVE_TOO_SHORT,
	ENG_RECEIVE_FAULT,
	ENG_RECEIVE_ABSENT,
	/* The sender's memory went away. Nothing has been consumed. */
	ENG_SOURCE_FAULT,
};

bool eng_ring_has_receive(const struct eng_ring *ring, u32 index, bool await);
u32 eng_ring_read_sges(const struct eng_ring *ring, u32 index, struct vhfi_sge *copy);
bool eng_rq_is_posted(struct eng_qp *qp, bool await);
bool eng_rq_claim(struct eng_lane *lane, struct eng_qp *qp, bool await);
enum eng_placement eng_rq_place(struct eng_lane *lane, struct eng_qp *qp,
				struct eng_packet *packet, void *grh);
void eng_rq_complete_message(struct eng_qp *qp, const struct eng_packet *packet, u8 opcode,
			     u32 length);
void eng_rq_fail(struct eng_qp *qp, u8 status);
bool eng_rq_flush(struct eng_lane *lane, struct eng_qp *qp);
void eng_rq_discard(struct eng_qp *qp);

/* key.c: each executes the request in the lane */
u8 eng_key_register(struct eng_lane *lane, struct eng_qp *qp);
u8 eng_key_bind(struct eng_lane *lane, struct eng_qp *qp);
u8 eng_key_invalidate_local(struct eng_lane *lane, struct eng_qp *qp);

/* requester.c */
void eng_requester_run(struct eng_lane *lane, struct eng_qp *qp, bool announced);

/* completer.c */
void eng_completer_receive(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet);
void eng_completer_check_waits(struct eng_lane *lane, struct eng_qp *qp);
void eng_completer_wait_for_page(struct eng_qp *qp);
void eng_completer_set_timer(struct eng_qp *qp);
bool eng_completer_extend_timer(struct eng_qp *qp);

/* answer.c */
void eng_answer(struct eng_lane *lane, struct eng_qp *qp, const struct eng_packet *reply);
void eng_answers_resume(struct eng_lane *lane, struct eng_qp *qp);
void eng_answers_follow_request(struct eng_lane *lane, struct eng_qp *qp);
void eng_answers_end_batch(struct eng_lane *lane);
void eng_answers_cancel(struct eng_lane *lane, struct eng_qp *qp);

/* responder.c. True if @reply is to be handed back to a local peer. */
bool eng_responder_receive(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet,
			   struct eng_packet *reply);
void eng_responder_check_credit(struct eng_qp *qp);

/* datagram.c */
u8 eng_datagram_send(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet);
void eng_datagram_receive(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet);

static inline u32 eng_qp_state(const struct eng_qp *qp)
{
	return READ_ONCE(qp->state);
}

/* As verbs sees it: inside the engine, SQD is RTS. With either side's lock held. */
static inline u32 eng_qp_verbs_state(const struct eng_qp *qp)
{
	u32 state = eng_qp_state(qp);

	return state == VHFI_QPS_RTS ? qp->attr.state : state;
}

/* For a connected QP, given the sender's @path and number. With either side's lock held. */
static inline bool eng_qp_is_connected_to(const struct eng_qp *qp, const struct eng_path *path,
					  u32 qpn)
{
	return path->local == qp->path.local && eng_gid_equal(&path->sgid, &qp->path.av.dgid) &&
	       (!path->local || (qpn == qp->attr.dest_qpn && path->from == qp->path.to));
}

/* The last packet of a message, which took @psns, has been executed. */
static inline void eng_rq_end_message(struct eng_responder *rq, u32 psns)
{
	rq->psn += psns;
	rq->nak_sent = false;
	rq->opcode = ENG_OP_NONE;
	rq->offset = 0;
	rq->msn++;
}

static inline struct eng_request *eng_sq_request(struct eng_qp *qp, u32 index)
{
	return &qp->sq.requests[index & (qp->sq.ring.depth - 1)];
}

static inline bool eng_op_is_local(u32 opcode)
{
	return !(eng_ops[opcode].flags & (ENG_OP_PUSHES | ENG_OP_PULLS));
}

static inline u32 eng_request_end_psn(const struct eng_qp *qp,
				      const struct eng_request *request)
{
	return request->first_psn + eng_packets_for(request->length, qp->mtu_shift);
}

#endif
