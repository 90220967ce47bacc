// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Commands: the dispatch table, and those that concern the whole adapter. */
#include "context.h"
#include "cq.h"
#include "eager.h"
#include "inspect.h"
#include "link.h"
#include "multicast.h"
#include "psm.h"
#include "qp.h"
#include "srq.h"

static int set_port(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	if (!eng_mtu_is_valid(cmd->set_port.mtu_shift))
		return VHFI_CMD_INVALID;
	WRITE_ONCE(adapter->mtu_shift, cmd->set_port.mtu_shift);
	return VHFI_CMD_OK;
}

static int query_counters(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	u32 lane, i;

	memset(cmd->counters, 0, sizeof(cmd->counters));
	for (lane = 0; lane < host_nr_lanes(); lane++) {
		for (i = 0; i < VHFI_NR_COUNTERS; i++)
			cmd->counters[i] += READ_ONCE(adapter->counters[lane].values[i]);
	}
	return VHFI_CMD_OK;
}

/* A command either has a function of its own, or destroys an object of a table. */
static const struct command {
	int (*run)(struct eng_adapter *adapter, struct vhfi_command *cmd);
	void (*destroy)(struct eng_adapter *adapter, void *object);
	size_t table;
} commands[VHFI_NR_COMMANDS] = {
#define DESTROY(function, member) \
	{ .destroy = (function), .table = offsetof(struct eng_adapter, member) }
	[VHFI_CMD_OPEN]			= { .run = eng_eq_open },
	[VHFI_CMD_SET_PORT]		= { .run = set_port },
	[VHFI_CMD_ADD_GID]		= { .run = eng_gid_add },
	[VHFI_CMD_DELETE_GID]		= { .run = eng_gid_delete },
	[VHFI_CMD_QUERY_COUNTERS]	= { .run = query_counters },
	[VHFI_CMD_CREATE_SEND_CONTEXT]	= { .run = eng_context_create },
	[VHFI_CMD_DESTROY_SEND_CONTEXT]	= DESTROY(eng_context_destroy, send_contexts),
	[VHFI_CMD_CREATE_RECV_CONTEXT]	= { .run = eng_eager_create },
	[VHFI_CMD_DESTROY_RECV_CONTEXT]	= DESTROY(eng_eager_destroy, recv_contexts),
	[VHFI_CMD_SET_LID]		= { .run = eng_psm_set_lid },
	[VHFI_CMD_CREATE_PSM_CONTEXT]	= { .run = eng_psm_create },
	[VHFI_CMD_RESET_PSM_CONTEXT]	= { .run = eng_psm_reset },
	[VHFI_CMD_CREATE_MR]		= { .run = eng_mr_create },
	[VHFI_CMD_DESTROY_MR]		= { .run = eng_mr_deregister },
	[VHFI_CMD_REPLACE_MR]		= { .run = eng_mr_replace },
	[VHFI_CMD_CREATE_CQ]		= { .run = eng_cq_create },
	[VHFI_CMD_DESTROY_CQ]		= DESTROY(eng_cq_destroy, cqs),
	[VHFI_CMD_CREATE_QP]		= { .run = eng_qp_create },
	[VHFI_CMD_MODIFY_QP]		= { .run = eng_qp_modify },
	[VHFI_CMD_QUERY_QP]		= { .run = eng_qp_query },
	[VHFI_CMD_DESTROY_QP]		= DESTROY(eng_qp_destroy, qps),
	[VHFI_CMD_ATTACH]		= { .run = eng_multicast_attach },
	[VHFI_CMD_DETACH]		= { .run = eng_multicast_detach },
	[VHFI_CMD_QUERY_FAULT]		= { .run = eng_paging_query_fault },
	[VHFI_CMD_END_FAULT]		= { .run = eng_paging_end_fault },
	[VHFI_CMD_CREATE_SRQ]		= { .run = eng_srq_create },
	[VHFI_CMD_ARM_SRQ]		= { .run = eng_srq_arm },
	[VHFI_CMD_QUERY_SRQ]		= { .run = eng_srq_query },
	[VHFI_CMD_DESTROY_SRQ]		= DESTROY(eng_srq_destroy, srqs),
	[VHFI_CMD_RESIZE_CQ]		= { .run = eng_cq_resize },
	[VHFI_CMD_MODERATE_CQ]		= { .run = eng_cq_moderate },
	[VHFI_CMD_INSPECT]		= { .run = eng_inspect },
	[VHFI_CMD_INSPECT_NEXT]		= { .run = eng_inspect_next },
	[VHFI_CMD_START_TRACE]		= { .run = eng_trace_start },
	[VHFI_CMD_STOP_TRACE]		= { .run = eng_trace_stop },
	[VHFI_CMD_FAIL_CONNECTIONS]	= { .run = eng_qp_fail_connections },
};

static int dispatch(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	const struct command *command;
	struct eng_object *object;
	bool is_open = adapter->eq.ring;

	/* OPEN comes first, and once. */
	if (cmd->opcode >= VHFI_NR_COMMANDS || is_open == (cmd->opcode == VHFI_CMD_OPEN))
		return VHFI_CMD_INVALID;
	command = &commands[cmd->opcode];
	if (command->run)
		return command->run(adapter, cmd);

	object = eng_table_find((void *)adapter + command->table, cmd->id);
	if (!object)
		return VHFI_CMD_INVALID;
	if (object->users)
		return VHFI_CMD_IN_USE;
	command->destroy(adapter, object);
	return VHFI_CMD_OK;
}

void eng_command(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	cmd->status = dispatch(adapter, cmd);
}
