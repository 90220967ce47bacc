// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A PSM context's life and turns, and the checks on what it sends. */
#include "fabric.h"
#include "psm.h"

/* An adapter that is refused a LID is left with none. */
int eng_psm_set_lid(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	bool taken = eng_fabric_find_lid(adapter, cmd->id);

	if (!cmd->id || cmd->id != (u16)cmd->id)
		return VHFI_CMD_INVALID;
	WRITE_ONCE(adapter->lid, taken ? 0 : cmd->id);
	return taken ? VHFI_CMD_IN_USE : VHFI_CMD_OK;
}

static void free_psm(struct eng_adapter *adapter, struct eng_psm *psm)
{
	eng_pages_free(adapter, &psm->pages);
	host_free(adapter->host, psm);
}

static void set_up(struct eng_adapter *adapter, struct eng_psm *psm,
		   const struct vhfi_cmd_create_psm_context *info)
{
	psm->context.psm = psm;
	psm->domain.adapter = adapter;
	psm->domain.pd = info->pd;
	psm->status = eng_pages_at(&psm->pages, offsetof(struct vhfi_psm_memory, status));
	psm->registers = eng_pages_at(&psm->pages, offsetof(struct vhfi_psm_memory, registers));
	psm->control = eng_pages_at(&psm->pages, offsetof(struct vhfi_psm_memory, control));
	psm->owner = info->owner;
	psm->nr_eager = info->nr_eager;
	psm->jkey = info->jkey;
	psm->number = info->number;
	eng_event_source_init(&psm->events, info->event_handle);
	host_lock_init(&psm->receiver.lock);
	eng_psm_pio_reset(psm);
}

int eng_psm_create(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	const struct vhfi_cmd_create_psm_context *info = &cmd->create_psm_context;
	u64 *words = eng_map_aligned(adapter, info->pio_addr,
				     VHFI_PSM_PIO_BLOCKS * VHFI_CACHE_LINE);
	struct eng_psm *psm;
	int status;

	if (!words || info->number >= VHFI_PSM_MAX_CONTEXTS || info->nr_eager < 2 ||
	    info->nr_eager > VHFI_PSM_MAX_EAGER)
		return VHFI_CMD_INVALID;
	if (adapter->psm_contexts[info->number])
		return VHFI_CMD_IN_USE;
	psm = host_alloc(adapter->host, sizeof(*psm));
	if (!psm)
		return VHFI_CMD_NO_RESOURCES;
	psm->pio.words = words;
	status = eng_pages_load(adapter, &psm->pages, info->page_list,
				vhfi_psm_memory_size(info->nr_eager));
	if (!status) {
		set_up(adapter, psm, info);
		status = eng_context_add(adapter, &psm->context, &psm->status->send);
	}
	if (status) {
		free_psm(adapter, psm);
		return status;
	}
	/* Pairs with eng_psm_deliver(). */
	virt_store_release(&adapter->psm_contexts[psm->number], psm);
	cmd->id = psm->context.object.id;
	return VHFI_CMD_OK;
}

/* Once it has left its SDMA engine. */
void eng_psm_destroy(struct eng_psm *psm)
{
	struct eng_adapter *adapter = psm->domain.adapter;

	WRITE_ONCE(adapter->psm_contexts[psm->number], NULL);
	eng_table_remove(adapter, &adapter->send_contexts, &psm->context.object);
	eng_event_source_remove(adapter, &psm->events);
	free_psm(adapter, psm);
}

int eng_psm_reset(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_context *context = eng_table_find(&adapter->send_contexts, cmd->id);
	struct eng_lane *lane;

	if (!context || !context->psm)
		return VHFI_CMD_INVALID;
	lane = eng_enter(adapter->engine);
	host_lock(&context->lock);
	eng_psm_pio_reset(context->psm);
	host_unlock(&context->lock);
	eng_leave(lane);
	return VHFI_CMD_OK;
}

void eng_psm_notify(struct eng_psm *psm)
{
	eng_event_raise(psm->domain.adapter, &psm->events, VHFI_EVENT_COMPLETION);
}

static bool may_send(struct eng_psm *psm, const struct eng_psm_packet *packet, u16 lid)
{
	return lid && be16_to_cpu(packet->header.slid) == lid &&
	       le16_to_cpu(packet->header.jkey) == psm->jkey && eng_psm_is_well_formed(packet);
}

static bool route(struct eng_lane *lane, struct eng_psm *psm, struct eng_psm_packet *packet)
{
	struct eng_adapter *adapter = psm->domain.adapter;
	struct eng_adapter *target = packet->header.dlid == packet->header.slid ? adapter :
				     eng_fabric_find_lid(adapter, be16_to_cpu(packet->header.dlid));
	int err;

	if (target)
		return eng_psm_deliver(lane, target, packet, true);
	psm->used_wire = true;
	packet->source = psm->number;
	packet->doorbell = psm->context.object.id;
	err = host_psm_transmit(adapter->host, packet);
	if (!err && packet->fast)
		eng_count(lane, adapter, fast_frames_sent);
	if (err && err != -EAGAIN)
		eng_count(lane, adapter, drops_no_route);
	return err != -EAGAIN;
}

bool eng_psm_send(struct eng_lane *lane, struct eng_psm *psm, struct eng_psm_packet *packet)
{
	struct eng_adapter *adapter = psm->domain.adapter;

	lane->budget -= ENG_STEP_COST + packet->length;
	if (!may_send(psm, packet, READ_ONCE(adapter->lid))) {
		eng_count(lane, adapter, psm_drops_forged);
		return true;
	}
	packet->owner = psm->owner;
	packet->more = NULL;
	if (!route(lane, psm, packet))
		return false;
	eng_count(lane, adapter, packets_sent);
	eng_count_by(lane, adapter, VHFI_COUNTER_bytes_sent, packet->length);
	eng_trace(psm_send, adapter, packet);
	return true;
}

/* Needs no lock. */
bool eng_psm_has_work(struct eng_psm *psm)
{
	return eng_psm_pio_has_work(psm) || eng_psm_sdma_has_work(psm);
}

/* PIO and SDMA each have a budget, so that neither starves the other. */
void eng_psm_run(struct eng_lane *lane, struct eng_psm *psm)
{
	bool stalled;

	lane->budget = ENG_TURN_BUDGET;
	eng_psm_pio_run(lane, psm);
	lane->budget = ENG_TURN_BUDGET;
	eng_psm_sdma_run(lane, psm);
	if (psm->used_wire)
		host_psm_flush();
	psm->used_wire = false;

	stalled = psm->pio.retry_at || psm->sdma.retry_at;
	if (stalled == psm->stalled)
		return;
	psm->stalled = stalled;
	WRITE_ONCE(psm->status->stalled, stalled);
	/* A poller tries again by itself, and notifies when it stops. */
	virt_mb();
	if (stalled && READ_ONCE(psm->status->send.need_wakeup))
		eng_psm_notify(psm);
}
