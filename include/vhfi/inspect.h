/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What an adapter tells people about itself: reports and trace records.
 *
 * A report is a list of values, which the driver shows without knowing what
 * they mean. A row has a name, a format, and who may see it: ROOT is for keys
 * and addresses, and for what the RDMA core shows already.
 * Documentation/ABI/testing/debugfs-driver-vhfi describes each.
 */
#ifndef VHFI_INSPECT_H
#define VHFI_INSPECT_H

#include <vhfi/queues.h>

#define VHFI_QP_REPORT(row)				\
	row(qpn,		NUMBER,		ROOT)	\
	row(type,		QP_TYPE,	ROOT)	\
	row(state,		QP_STATE,	ROOT)	\
	row(pd,			OWNER_PD,	ROOT)	\
	row(context,		HEX,		ROOT)	\
	row(send_cq,		HEX,		ROOT)	\
	row(recv_cq,		HEX,		ROOT)	\
	row(srq,		HEX,		ROOT)	\
	row(peer_qpn,		NUMBER,		ROOT)	\
	row(peer_gid,		GID,		ROOT)	\
	row(peer_gid_low,	HIDDEN,		ROOT)	\
	row(path,		PATH,		ALL)	\
	row(packet_size,	NUMBER,		ALL)	\
	row(sq_depth,		NUMBER,		ALL)	\
	row(sq_oldest,		NUMBER,		ROOT)	\
	row(sq_started,		NUMBER,		ALL)	\
	row(sq_waiting,		NUMBER,		ALL)	\
	row(unacked_psn,	NUMBER,		ROOT)	\
	row(next_psn,		NUMBER,		ROOT)	\
	row(in_flight,		NUMBER,		ALL)	\
	row(reads_in_flight,	NUMBER,		ALL)	\
	row(window,		NUMBER,		ALL)	\
	row(threshold,		NUMBER,		ALL)	\
	row(round_trip_us,	NUMBER,		ALL)	\
	row(timer,		TIMER,		ALL)	\
	row(timer_us,		NUMBER,		ALL)	\
	row(probe_us,		NUMBER,		ALL)	\
	row(retries_left,	NUMBER,		ALL)	\
	row(rnr_retries_left,	NUMBER,		ALL)	\
	row(rq_depth,		NUMBER,		ALL)	\
	row(rq_posted,		NUMBER,		ALL)	\
	row(expected_psn,	NUMBER,		ROOT)	\
	row(msn,		NUMBER,		ALL)	\
	row(answers_owed,	NUMBER,		ALL)

#define VHFI_CQ_REPORT(row)				\
	row(cq,			HEX,		ROOT)	\
	row(depth,		NUMBER,		ROOT)	\
	row(produced,		NUMBER,		ALL)	\
	row(unread,		NUMBER,		ALL)	\
	row(armed,		NUMBER,		ALL)	\
	row(overrun,		NUMBER,		ALL)

#define VHFI_SRQ_REPORT(row)				\
	row(srq,		HEX,		ROOT)	\
	row(pd,			OWNER_PD,	ROOT)	\
	row(depth,		NUMBER,		ALL)	\
	row(posted,		NUMBER,		ALL)	\
	row(limit,		NUMBER,		ALL)	\
	row(qps,		NUMBER,		ALL)

#define VHFI_KEY_REPORT(row)				\
	row(key,		HEX,		ROOT)	\
	row(pd,			OWNER_PD,	ROOT)	\
	row(kind,		KEY_KIND,	ALL)	\
	row(valid,		NUMBER,		ALL)	\
	row(access,		HEX,		ALL)	\
	row(iova,		HEX,		ROOT)	\
	row(length,		NUMBER,		ROOT)	\
	row(windows,		NUMBER,		ALL)

#define VHFI_CONTEXT_REPORT(row)			\
	row(context,		OWNER_CONTEXT,	ROOT)	\
	row(sdma,		NUMBER,		ROOT)	\
	row(polled,		NUMBER,		ROOT)	\
	row(queues,		NUMBER,		ROOT)	\
	row(credits,		NUMBER,		ROOT)	\
	row(blocks,		NUMBER,		ROOT)	\
	row(blocks_read,	NUMBER,		ROOT)	\
	row(doorbells,		NUMBER,		ROOT)	\
	row(backlog,		NUMBER,		ROOT)

#define VHFI_PSM_REPORT(row)				\
	row(number,		NUMBER,		ROOT)	\
	row(context,		HEX,		ROOT)	\
	row(pd,			OWNER_PD,	ROOT)	\
	row(jkey,		HEX,		ROOT)	\
	row(sdma,		NUMBER,		ROOT)	\
	row(polled,		NUMBER,		ROOT)	\
	row(credits,		NUMBER,		ROOT)	\
	row(blocks,		NUMBER,		ROOT)	\
	row(blocks_read,	NUMBER,		ROOT)	\
	row(halted,		NUMBER,		ROOT)	\
	row(stalled,		NUMBER,		ROOT)	\
	row(headers,		NUMBER,		ROOT)	\
	row(headers_unread,	NUMBER,		ROOT)	\
	row(eager_buffers,	NUMBER,		ROOT)	\
	row(eager_head,		NUMBER,		ROOT)	\
	row(eager_tail,		NUMBER,		ROOT)

#define VHFI_RING_REPORT(row)				\
	row(number,		NUMBER,		ROOT)	\
	row(pd,			OWNER_PD,	ROOT)	\
	row(sdma,		NUMBER,		ROOT)	\
	row(slots,		NUMBER,		ROOT)	\
	row(posted,		NUMBER,		ROOT)	\
	row(done,		NUMBER,		ROOT)	\
	row(request_bytes,	NUMBER,		ROOT)	\
	row(bytes_sent,		NUMBER,		ROOT)

#define VHFI_SDMA_REPORT(row)				\
	row(sdma,		NUMBER,		ROOT)	\
	row(queued_contexts,	NUMBER,		ROOT)	\
	row(backoff_us,		NUMBER,		ROOT)

#define VHFI_ADAPTER_REPORT(row)			\
	row(polling,		POLLING,	ROOT)	\
	row(sdma_engines,	NUMBER,		ROOT)	\
	row(send_contexts,	NUMBER,		ROOT)	\
	row(max_send_contexts,	NUMBER,		ROOT)	\
	row(recv_contexts,	NUMBER,		ROOT)	\
	row(qps,		NUMBER,		ROOT)	\
	row(cqs,		NUMBER,		ROOT)	\
	row(srqs,		NUMBER,		ROOT)	\
	row(keys,		NUMBER,		ROOT)	\
	row(trace_records_lost,	NUMBER,		ROOT)

/* Each kind of report, and its rows. */
#define VHFI_REPORTS(report)			\
	report(qp, VHFI_QP_REPORT)		\
	report(cq, VHFI_CQ_REPORT)		\
	report(srq, VHFI_SRQ_REPORT)		\
	report(key, VHFI_KEY_REPORT)		\
	report(context, VHFI_CONTEXT_REPORT)	\
	report(psm, VHFI_PSM_REPORT)		\
	report(ring, VHFI_RING_REPORT)		\
	report(sdma, VHFI_SDMA_REPORT)		\
	report(adapter, VHFI_ADAPTER_REPORT)

enum vhfi_path_kind { VHFI_PATH_NONE, VHFI_PATH_LOCAL, VHFI_PATH_FABRIC, VHFI_PATH_WIRE };
enum vhfi_timer_kind { VHFI_TIMER_NONE, VHFI_TIMER_ACK, VHFI_TIMER_RNR };
enum vhfi_polling { VHFI_POLL_AUTO, VHFI_POLL_ALWAYS, VHFI_POLL_NEVER };
enum vhfi_key_kind {
	VHFI_KEY_PINNED, VHFI_KEY_ON_DEMAND, VHFI_KEY_DMA, VHFI_KEY_FAST, VHFI_KEY_WINDOW,
};

#define VHFI_REPORT_ENUM(kind, rows)		VHFI_REPORT_##kind,
#define VHFI_REPORT_VALUE(name, format, reader)	u64 name;
#define VHFI_REPORT_MEMBER(kind, rows) \
	struct vhfi_##kind##_report { rows(VHFI_REPORT_VALUE) } kind;

enum vhfi_report_kind {
	VHFI_REPORTS(VHFI_REPORT_ENUM)
	VHFI_NR_REPORTS
};

union vhfi_report {
	VHFI_REPORTS(VHFI_REPORT_MEMBER)
	u64 values[46];
};

/*
 * INSPECT reports the object whose id, or key, is the command's.
 *
 * INSPECT_NEXT takes one bounded step of a walk, which starts with @position 0
 * and ends when that is 0 again. A walk finds every object that exists
 * throughout it exactly once.
 */
struct vhfi_cmd_inspect {
	u16 kind;
	/* Answer: this step has filled in @report. */
	u16 found;
	u32 position;
	union vhfi_report report;
};

enum vhfi_trace_point {
	VHFI_TRACE_FREE,
	VHFI_TRACE_REQUEST,
	VHFI_TRACE_SEND,
	VHFI_TRACE_RECEIVE,
	VHFI_TRACE_RETRY,
	VHFI_TRACE_COMPLETE,
	VHFI_TRACE_PSM_SEND,
	VHFI_TRACE_PSM_RECEIVE,
};

/* A packet that is no request has one of these for its opcode. */
enum { VHFI_PACKET_ACK = VHFI_NR_OPS, VHFI_PACKET_READ_RESPONSE, VHFI_PACKET_ATOMIC_ACK };

enum { VHFI_PACKET_FIRST = BIT(0), VHFI_PACKET_LAST = BIT(1), VHFI_PACKET_ACK_REQ = BIT(2) };

#define VHFI_TRACE_SLOT_SHIFT	5

/*
 * An adapter that cannot call the kernel's tracepoints fills a ring of these,
 * and interrupts. @point is the stamp: the adapter sets it last, and only if it
 * is VHFI_TRACE_FREE, which the driver puts back. Otherwise the record is lost.
 */
struct vhfi_trace_record {
	u8 point;
	u8 opcode;
	u8 flags;
	/* A completion's status, an ACK's syndrome, or the counter that counts a retry. */
	u8 detail;
	/* A packet names its destination. For PSM these are its context and its LID. */
	u32 qpn;
	u32 index;
	u32 psn;
	u32 length;
	u32 reserved;
	/* The adapter's clock, in nanoseconds. */
	u64 clock;
};

static_assert(sizeof(struct vhfi_trace_record) == 1U << VHFI_TRACE_SLOT_SHIFT);

#endif
