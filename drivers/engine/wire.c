// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packets that leave or enter the engine. */
#include "context.h"
#include "link.h"
#include "multicast.h"
#include "qp.h"
#include "roce.h"

#define SOURCE_PORT_BASE	0xc000
#define TURNS_PER_BATCH		4

/* Keeps a connection on one route through the network, and on one CPU. */
static u16 source_port(const struct eng_packet *packet)
{
	u32 flow = packet->path->av.flow_label ?: packet->src_qpn ^ packet->dest_qpn;

	return SOURCE_PORT_BASE | (flow ^ flow >> 14);
}

/*
 * The payload is copied, and the copy is checksummed while it is in the cache.
 * So no frame holds a region's pages, or changes after its ICRC is known.
 */
bool eng_wire_send(struct eng_lane *lane, struct eng_adapter *adapter, struct eng_packet *packet)
{
	struct eng_frame frame __eng_unset;
	__le32 icrc;
	u8 *data;

	frame.length = eng_roce_size(packet);
	frame.ip_id = packet->psn;
	frame.bundle = SOURCE_PORT_BASE | packet->path->bundle;
	frame.reliable = !(packet->flags & ENG_PACKET_UNRELIABLE);
	frame.repeated = packet->flags & ENG_PACKET_REPEATED;
	eng_ip_format(&frame, packet->path, source_port(packet));
	data = host_frame_reserve(adapter->host, &frame);
	if (!data) {
		eng_count(lane, adapter, drops_no_route);
		return false;
	}
	lane->has_frames = true;
	if (!eng_roce_format(data, packet))
		return false;
	icrc = eng_icrc(&frame, data);
	memcpy(data + frame.length - ENG_ICRC_SIZE, &icrc, ENG_ICRC_SIZE);
	host_frame_commit(adapter->host, &frame);
	eng_count_sent(lane, adapter, packet);
	eng_count_by(lane, adapter, VHFI_COUNTER_fast_frames_sent, frame.fast);
	return true;
}

/* What it sends waits for the end of the batch. See waits_for_answer(). */
static void receive_response(struct eng_lane *lane, struct eng_qp *qp,
			     struct eng_packet *packet)
{
	struct eng_context *context = qp->context;

	host_lock(&context->lock);
	if (eng_qp_is_peer(lane, qp, packet)) {
		lane->budget -= packet->length;
		eng_completer_receive(lane, qp, packet);
		eng_qp_run_answered(lane, qp);
	}
	host_unlock(&context->lock);
	if (READ_ONCE(context->has_ready))
		eng_sdma_schedule(context);
}

struct eng_lane *eng_receive_begin(struct eng_engine *engine)
	__acquires(host_lane) __acquires(lane)
{
	struct eng_lane *lane = eng_enter(engine);

	lane->budget = TURNS_PER_BATCH * ENG_TURN_BUDGET;
	return lane;
}

bool eng_receive(struct eng_lane *lane, struct eng_adapter *adapter,
		 const struct eng_frame *frame, const u8 *data)
{
	struct eng_packet packet __eng_unset, reply __eng_unset;
	enum vhfi_counter fault = eng_roce_parse(frame, data, &packet);
	struct eng_path path __eng_unset;
	struct eng_qp *qp;

	lane->budget -= ENG_STEP_COST;
	if (fault != VHFI_NR_COUNTERS) {
		lane->budget -= frame->length;
		eng_count_by(lane, adapter, fault, 1);
		return lane->budget > 0;
	}
	eng_ip_parse(frame, &path);
	packet.path = &path;
	if (eng_packet_is_multicast(&packet)) {
		eng_multicast_receive(lane, adapter, &packet);
		return lane->budget > 0;
	}
	qp = eng_link_find_target(lane, adapter, &packet);
	if (qp && eng_packet_is_response(&packet)) {
		receive_response(lane, qp, &packet);
	} else {
		lane->budget -= packet.length;
		if (qp)
			eng_responder_receive(lane, qp, &packet, &reply);
	}
	return lane->budget > 0;
}

void eng_receive_end(struct eng_lane *lane)
	__releases(lane) __releases(host_lane)
{
	eng_answers_end_batch(lane);
	eng_leave(lane);
}

void eng_count_host_drop(struct eng_adapter *adapter, enum vhfi_counter reason)
{
	struct eng_lane *lane = eng_enter(adapter->engine);

	eng_count_by(lane, adapter, reason, 1);
	eng_leave(lane);
}
