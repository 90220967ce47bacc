// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"
#include "srq.h"

static void free_srq(struct eng_adapter *adapter, struct eng_srq *srq)
{
	eng_pages_free(adapter, &srq->ring.pages);
	host_free(adapter->host, srq);
}

int eng_srq_create(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	const struct vhfi_cmd_create_srq *info = &cmd->create_srq;
	struct eng_context *context = eng_context_find(adapter, info->send_context);
	struct eng_srq *srq;
	int status;

	if (!context)
		return VHFI_CMD_INVALID;
	srq = host_alloc(adapter->host, sizeof(*srq));
	if (!srq)
		return VHFI_CMD_NO_RESOURCES;
	srq->domain.adapter = adapter;
	srq->domain.pd = info->pd;
	srq->domain.privileged = info->privileged;
	srq->context = context;
	srq->next = VHFI_SRQ_FIRST_INDEX;
	host_lock_init(&srq->lock);
	eng_event_source_init(&srq->events, info->event_handle);

	status = eng_ring_load(adapter, &srq->ring, &info->ring, sizeof(struct vhfi_rwqe));
	if (!status && !eng_table_insert(adapter, &adapter->srqs, &srq->object))
		status = VHFI_CMD_NO_RESOURCES;
	if (status) {
		free_srq(adapter, srq);
		return status;
	}
	context->object.users++;
	cmd->id = srq->object.id;
	return VHFI_CMD_OK;
}

int eng_srq_arm(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_srq *srq = eng_table_find(&adapter->srqs, cmd->id);
	struct eng_lane *lane;

	if (!srq || cmd->srq_limit > srq->ring.depth)
		return VHFI_CMD_INVALID;
	lane = eng_enter(adapter->engine);
	host_lock(&srq->lock);
	WRITE_ONCE(srq->limit, cmd->srq_limit);
	host_unlock(&srq->lock);
	eng_leave(lane);
	return VHFI_CMD_OK;
}

int eng_srq_query(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	struct eng_srq *srq = eng_table_find(&adapter->srqs, cmd->id);

	if (!srq)
		return VHFI_CMD_INVALID;
	cmd->srq_limit = READ_ONCE(srq->limit);
	return VHFI_CMD_OK;
}

void eng_srq_destroy(struct eng_adapter *adapter, void *object)
{
	struct eng_srq *srq = object;

	eng_table_remove(adapter, &adapter->srqs, object);
	eng_event_source_remove(adapter, &srq->events);
	srq->context->object.users--;
	free_srq(adapter, srq);
}

int eng_srq_join(struct eng_adapter *adapter, struct eng_qp *qp, u32 id)
{
	struct eng_srq *srq = eng_table_find(&adapter->srqs, id);
	struct eng_srq_user *user;

	if (!srq)
		return VHFI_CMD_INVALID;
	user = host_alloc(adapter->host,
			  sizeof(*user) + BIT(srq->ring.slot_shift) - sizeof(struct vhfi_rwqe));
	if (!user)
		return VHFI_CMD_NO_RESOURCES;
	user->srq = srq;
	user->qp = qp;
	INIT_LIST_HEAD(&user->starved_node);
	qp->rq.shared = user;
	return VHFI_CMD_OK;
}

/* Under the SRQ's lock. The QP joins the list first, so that the notice finds it there. */
static bool has_next(struct eng_srq_user *user, bool await)
{
	struct eng_srq *srq = user->srq;
	struct eng_context *context = srq->context;

	if (eng_ring_has_receive(&srq->ring, srq->next, false))
		return true;
	if (!await)
		return false;
	host_lock(&context->ready_lock);
	if (list_empty(&user->starved_node)) {
		list_add_tail(&user->starved_node, &context->starved);
		WRITE_ONCE(context->nr_starved, context->nr_starved + 1);
	}
	host_unlock(&context->ready_lock);
	return eng_ring_has_receive(&srq->ring, srq->next, true);
}

bool eng_srq_is_posted(struct eng_srq_user *user, bool await)
{
	bool posted;

	host_lock(&user->srq->lock);
	posted = user->claimed || has_next(user, await);
	host_unlock(&user->srq->lock);
	return posted;
}

bool eng_srq_claim(struct eng_lane *lane, struct eng_srq_user *user, bool await)
{
	struct eng_srq *srq = user->srq;
	struct vhfi_rwqe *slot;

	if (user->claimed)
		return true;
	host_lock(&srq->lock);
	user->claimed = has_next(user, await);
	if (user->claimed) {
		slot = eng_ring_slot(&srq->ring, srq->next);
		user->tag = READ_ONCE(slot->tag);
		user->num_sge = eng_ring_read_sges(&srq->ring, srq->next++, user->sges);
		if (srq->limit &&
		    !eng_ring_has_receive(&srq->ring, srq->next + srq->limit - 1, false)) {
			WRITE_ONCE(srq->limit, 0);
			eng_event_raise(srq->domain.adapter, &srq->events, VHFI_EVENT_SRQ_LIMIT);
		}
		eng_count(lane, srq->domain.adapter, shared_receives);
	}
	host_unlock(&srq->lock);
	return user->claimed;
}

static void unlink_starved(struct eng_context *context, struct eng_srq_user *user)
{
	list_del_init(&user->starved_node);
	WRITE_ONCE(context->nr_starved, context->nr_starved - 1);
}

/* A wake-up may still reach the QP until the lanes have been passed. */
void eng_srq_stop_waiting(struct eng_srq_user *user)
{
	struct eng_context *context = user->srq->context;

	host_lock(&context->ready_lock);
	if (!list_empty(&user->starved_node))
		unlink_starved(context, user);
	host_unlock(&context->ready_lock);
}

static struct eng_qp *take_starved(struct eng_context *context)
{
	struct eng_srq_user *user = NULL;

	host_lock(&context->ready_lock);
	if (context->nr_starved) {
		user = list_first_entry(&context->starved, struct eng_srq_user, starved_node);
		unlink_starved(context, user);
	}
	host_unlock(&context->ready_lock);
	return user ? user->qp : NULL;
}

/* Those that find nothing come back, so only as many are taken as were waiting. */
void eng_srq_wake(struct eng_lane *lane, struct eng_context *context)
{
	struct eng_qp *qp;

	for (; context->left_to_wake && lane->budget > 0; context->left_to_wake--) {
		qp = take_starved(context);
		if (qp)
			eng_qp_schedule(qp);
		lane->budget -= ENG_STEP_COST;
	}
}
