// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Placing a packet: its payload in an eager buffer or TID entry, then its header. */
#include "psm.h"

/*
 * How long a full receiver holds its senders up, in nanoseconds. A drop costs
 * the library 160 ms or more, but a stopped receiver must not block for ever
 * what a sender has for others.
 */
#define PATIENCE	1500000000ULL

static bool has_free_entry(struct eng_psm *psm)
{
	/* The library has finished with the entries before its head. */
	u64 head = virt_load_acquire(&psm->registers->header_head);

	return (psm->receiver.entry + 1) % VHFI_PSM_HEADERS != head / VHFI_PSM_ENTRY_WORDS;
}

static void write_entry(struct eng_psm *psm, const struct eng_psm_packet *packet, u64 flags)
{
	struct eng_psm_receiver *receiver = &psm->receiver;
	struct vhfi_psm_entry *entry = eng_psm_at(psm, entries, receiver->entry);

	receiver->sequence = receiver->sequence % VHFI_RHF_SEQUENCES + 1;
	receiver->entry = (receiver->entry + 1) % VHFI_PSM_HEADERS;
	flags |= eng_psm_words(packet->length);
	flags |= (u64)receiver->sequence << VHFI_RHF_SEQUENCE_SHIFT;
	flags |= (u64)(offsetof(struct vhfi_psm_entry, header) / 4) << VHFI_RHF_HEADER_SHIFT;
	entry->header = packet->header;
	/* The library spins on these. */
	virt_store_release(&entry->flags, flags);
	WRITE_ONCE(psm->registers->header_tail, receiver->entry * VHFI_PSM_ENTRY_WORDS);
}

static bool take_bytes(struct eng_cursor *to, struct eng_psm_packet *packet, u32 length)
{
	struct eng_cursor *from = &packet->payload;

	while (packet->more && length > from->contiguous) {
		length -= from->contiguous;
		if (!eng_copy(to, from, from->contiguous))
			return false;
		from->data = (u8 *)packet->more->data;
		from->contiguous = packet->more++->length;
	}
	return eng_copy(to, from, length);
}

/* The flags that say where the payload went, or 0 if there is no room. */
static u64 place_eager(struct eng_psm *psm, struct eng_psm_packet *packet)
{
	struct eng_psm_receiver *receiver = &psm->receiver;
	struct eng_cursor to;
	u32 offset;

	if (!packet->length)
		return VHFI_RHF_EAGER;
	if (receiver->buffer_used + packet->length > VHFI_PSM_EAGER_SIZE) {
		u32 next = (receiver->buffer + 1) % psm->nr_eager;

		/* The library has finished with the buffers before its head. */
		if (next == virt_load_acquire(&psm->registers->eager_head))
			return 0;
		receiver->buffer = next;
		receiver->buffer_used = 0;
		WRITE_ONCE(psm->registers->eager_tail, next);
	}
	offset = receiver->buffer_used;
	receiver->buffer_used += (packet->length + VHFI_CACHE_LINE - 1) & -VHFI_CACHE_LINE;
	eng_cursor_on_pages(&to, &psm->pages, vhfi_psm_memory_size(receiver->buffer) + offset,
			    packet->length);
	take_bytes(&to, packet, packet->length);
	return VHFI_RHF_EAGER | VHFI_RHF_IN_BUFFER |
	       (u64)receiver->buffer << VHFI_RHF_BUFFER_SHIFT |
	       (u64)(offset / VHFI_CACHE_LINE) << VHFI_RHF_OFFSET_SHIFT;
}

/* The library checks this too, but only once a late packet has done its damage. */
static bool is_current(struct eng_psm *psm, const struct vhfi_psm_header *header)
{
	u64 flow = READ_ONCE(psm->registers->flows[header->flow >> VHFI_PSM_FLOW_SHIFT]);

	return !((flow ^ be32_to_cpu(header->psn)) & VHFI_PSN_GENERATION);
}

static bool place_expected(struct eng_psm *psm, struct eng_psm_packet *packet, u32 kdeth)
{
	u32 pair = kdeth >> VHFI_KDETH_PAIR_SHIFT & VHFI_TID_PAIRS;
	u32 offset = eng_psm_tid_offset(kdeth), count = 0, half;
	struct vhfi_sge sges[2];
	struct eng_cursor to;

	for (half = 0; half < ARRAY_SIZE(sges); half++) {
		union vhfi_psm_tid *entry = eng_psm_at(psm, tids, 2 * pair + half), tid;

		if (!(kdeth & BIT(VHFI_KDETH_HALVES_SHIFT + half)))
			continue;
		tid.word = READ_ONCE(entry->word);
		if (!tid.length)
			return false;
		sges[count++] = (struct vhfi_sge) { .length = tid.length, .key = tid.key };
	}
	if (offset + packet->length > eng_sges_length(sges, count))
		return false;
	if (!packet->length)
		return true;
	if (!eng_cursor_on_sges(&to, &psm->domain, sges, count, VHFI_ACCESS_LOCAL_WRITE, offset))
		return false;
	return eng_cursor_check_rest(&to) && take_bytes(&to, packet, packet->length);
}

/* False if there is no room. */
static bool place(struct eng_lane *lane, struct eng_psm *psm, struct eng_psm_packet *packet)
{
	struct eng_adapter *adapter = psm->domain.adapter;
	u32 kdeth = le32_to_cpu(packet->header.kdeth);
	u64 flags = 0;

	if (!has_free_entry(psm))
		return false;
	if (!(kdeth >> VHFI_KDETH_HALVES_SHIFT & VHFI_TID_HALVES)) {
		flags = place_eager(psm, packet);
		if (!flags)
			return false;
		eng_count(lane, adapter, psm_eager_packets);
	} else if (is_current(psm, &packet->header) && place_expected(psm, packet, kdeth)) {
		eng_count(lane, adapter, psm_expected_packets);
	} else {
		eng_count(lane, adapter, psm_drops_bad_tid);
		return true;
	}
	if (eng_cursor_is_cut_off(&packet->payload))
		return true;
	write_entry(psm, packet, flags);
	eng_count(lane, adapter, packets_received);
	eng_count_by(lane, adapter, VHFI_COUNTER_bytes_received, packet->length);
	eng_trace(psm_receive, adapter, packet);
	return true;
}

static bool is_worth_waiting(struct eng_psm_receiver *receiver)
{
	u64 now = host_now();

	if (!receiver->full_since)
		receiver->full_since = now;
	return now - receiver->full_since < PATIENCE;
}

static bool receive(struct eng_lane *lane, struct eng_psm *psm, struct eng_psm_packet *packet,
		    bool can_wait)
{
	struct eng_psm_receiver *receiver = &psm->receiver;

	if (place(lane, psm, packet)) {
		receiver->full_since = 0;
		return true;
	}
	if (can_wait && is_worth_waiting(receiver))
		return false;
	eng_count(lane, psm->domain.adapter, psm_drops_full);
	/* The header alone makes the library ask for the packet again at once. */
	if (has_free_entry(psm))
		write_entry(psm, packet, VHFI_RHF_EAGER | VHFI_RHF_NO_BUFFER);
	return true;
}

bool eng_psm_deliver(struct eng_lane *lane, struct eng_adapter *adapter,
		     struct eng_psm_packet *packet, bool can_wait)
{
	/* Pairs with eng_psm_create(). */
	struct eng_psm *psm = virt_load_acquire(&adapter->psm_contexts[packet->header.context]);
	bool urgent = le32_to_cpu(packet->header.kdeth) & VHFI_KDETH_URGENT;
	bool taken;

	if (!psm || READ_ONCE(psm->control->receive_disabled)) {
		eng_count(lane, adapter, psm_drops_no_context);
		return true;
	}
	if (packet->owner != psm->owner || le16_to_cpu(packet->header.jkey) != psm->jkey) {
		eng_count(lane, adapter, psm_drops_wrong_job);
		return true;
	}
	host_lock(&psm->receiver.lock);
	taken = receive(lane, psm, packet, can_wait);
	if (taken && urgent)
		WRITE_ONCE(psm->status->urgent_packets, ++psm->receiver.urgent_packets);
	host_unlock(&psm->receiver.lock);

	/* See "Wake-ups" in queues.h. */
	virt_mb();
	if (taken && (urgent || (READ_ONCE(psm->control->armed) && xchg(&psm->control->armed, 0))))
		eng_psm_notify(psm);
	return taken;
}

static bool parse(struct eng_psm_packet *packet, const struct eng_span *spans, u32 size)
{
	struct eng_cursor header;

	if (size < sizeof(packet->header) || size > sizeof(packet->header) + VHFI_PSM_MTU)
		return false;
	eng_cursor_on_buffer(&header, &packet->header, sizeof(packet->header));
	eng_cursor_on_buffer(&packet->payload, (void *)spans->data, spans->length);
	packet->more = spans + 1;
	take_bytes(&header, packet, sizeof(packet->header));
	packet->length = size - sizeof(packet->header);
	return eng_psm_is_well_formed(packet);
}

void eng_psm_receive(struct eng_adapter *adapter, const struct eng_span *spans, u32 size, u16 lid,
		     u32 owner)
{
	struct eng_lane *lane = eng_enter(adapter->engine);
	struct eng_psm_packet packet;

	packet.owner = owner;
	if (!parse(&packet, spans, size))
		eng_count(lane, adapter, drops_malformed);
	else if (be16_to_cpu(packet.header.slid) != lid ||
		 be16_to_cpu(packet.header.dlid) != READ_ONCE(adapter->lid))
		eng_count(lane, adapter, drops_wrong_peer);
	else
		eng_psm_deliver(lane, adapter, &packet, false);
	eng_leave(lane);
}
