// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Trace records, which go to the host's tracepoints or else to the driver's ring. */
#include "psm.h"
#include "qp.h"
#include "trace.h"

struct eng_tracer {
	struct eng_ring ring;
	/* Under the event queue's lock. */
	u32 produced;
};

int eng_trace_start(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_tracer *tracer;
	int status;

	if (adapter->tracer)
		return VHFI_CMD_IN_USE;
	tracer = host_alloc(adapter->host, sizeof(*tracer));
	if (!tracer)
		return VHFI_CMD_NO_RESOURCES;
	status = eng_ring_load(adapter, &tracer->ring, &cmd->trace_ring,
			       sizeof(struct vhfi_trace_record));
	if (status)
		host_free(adapter->host, tracer);
	else
		/* Pairs with write_to_ring(). */
		virt_store_release(&adapter->tracer, tracer);
	return status;
}

int eng_trace_stop(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_tracer *tracer = adapter->tracer;

	if (!tracer)
		return VHFI_CMD_INVALID;
	WRITE_ONCE(adapter->tracer, NULL);
	eng_quiesce(adapter->engine);
	eng_pages_free(adapter, &tracer->ring.pages);
	host_free(adapter->host, tracer);
	return VHFI_CMD_OK;
}

static void write_to_ring(struct eng_adapter *adapter, const struct vhfi_trace_record *record)
{
	const size_t body = offsetof(struct vhfi_trace_record, opcode);
	/* Pairs with eng_trace_start(). */
	struct eng_tracer *tracer = virt_load_acquire(&adapter->tracer);
	struct vhfi_trace_record *slot;

	if (!tracer)
		return;
	host_lock(&adapter->eq.lock);
	slot = eng_ring_slot(&tracer->ring, tracer->produced);
	/* The driver has finished with a slot that it has freed. */
	if (virt_load_acquire(&slot->point) == VHFI_TRACE_FREE) {
		memcpy((void *)slot + body, (const void *)record + body, sizeof(*slot) - body);
		/* The driver reads the stamp first. */
		virt_store_release(&slot->point, record->point);
		tracer->produced++;
	} else {
		WRITE_ONCE(adapter->trace_records_lost, adapter->trace_records_lost + 1);
	}
	host_unlock(&adapter->eq.lock);
	host_interrupt(adapter->host);
}

static void emit(struct eng_adapter *adapter, struct vhfi_trace_record record)
{
	record.clock = host_now();
	if (!host_trace(adapter->host, &record))
		write_to_ring(adapter, &record);
}

eng_apart void eng_trace_request(struct eng_adapter *adapter, struct eng_qp *qp,
				 const struct vhfi_wqe *wqe)
{
	emit(adapter, (struct vhfi_trace_record) {
		.point = VHFI_TRACE_REQUEST,
		.opcode = wqe->opcode,
		.flags = wqe->flags,
		.qpn = qp->object.id,
		.index = qp->sq.head,
		.psn = qp->sq.head_psn & VHFI_PSN_MASK,
		.length = wqe->length,
	});
}

static void emit_packet(struct eng_adapter *adapter, u8 point, const struct eng_packet *packet)
{
	emit(adapter, (struct vhfi_trace_record) {
		.point = point,
		.opcode = packet->opcode,
		.flags = packet->flags & (ENG_PACKET_ONLY | ENG_PACKET_ACK_REQ),
		.detail = packet->opcode == ENG_OP_ACK ? packet->syndrome : 0,
		.qpn = packet->dest_qpn,
		.psn = packet->psn & VHFI_PSN_MASK,
		.length = packet->length,
	});
}

eng_apart void eng_trace_send(struct eng_adapter *adapter, const struct eng_packet *packet)
{
	emit_packet(adapter, VHFI_TRACE_SEND, packet);
}

eng_apart void eng_trace_receive(struct eng_adapter *adapter, const struct eng_packet *packet)
{
	emit_packet(adapter, VHFI_TRACE_RECEIVE, packet);
}

eng_apart void eng_trace_retry(struct eng_adapter *adapter, struct eng_qp *qp,
			       enum vhfi_counter reason)
{
	emit(adapter, (struct vhfi_trace_record) {
		.point = VHFI_TRACE_RETRY,
		.detail = reason,
		.qpn = qp->object.id,
		.index = qp->sq.tail,
		.psn = qp->sq.unacked_psn & VHFI_PSN_MASK,
	});
}

eng_apart void eng_trace_complete(struct eng_adapter *adapter, struct eng_qp *qp,
				  const struct vhfi_cqe *cqe)
{
	emit(adapter, (struct vhfi_trace_record) {
		.point = VHFI_TRACE_COMPLETE,
		.opcode = cqe->opcode,
		.detail = cqe->status,
		.qpn = qp->object.id,
		.index = cqe->index,
		.length = cqe->length,
	});
}

static void emit_psm(struct eng_adapter *adapter, u8 point, const struct eng_psm_packet *packet)
{
	emit(adapter, (struct vhfi_trace_record) {
		.point = point,
		.opcode = packet->header.opcode,
		.qpn = packet->header.context,
		.index = be16_to_cpu(packet->header.dlid),
		.psn = be32_to_cpu(packet->header.psn) & ~VHFI_PSN_ACK,
		.length = packet->length,
	});
}

eng_apart void eng_trace_psm_send(struct eng_adapter *adapter, const struct eng_psm_packet *packet)
{
	emit_psm(adapter, VHFI_TRACE_PSM_SEND, packet);
}

eng_apart void eng_trace_psm_receive(struct eng_adapter *adapter,
				     const struct eng_psm_packet *packet)
{
	emit_psm(adapter, VHFI_TRACE_PSM_RECEIVE, packet);
}
