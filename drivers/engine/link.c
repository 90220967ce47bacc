// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"
#include "fabric.h"
#include "link.h"
#include "qp.h"

int eng_gid_add(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	if (cmd->id >= VHFI_MAX_GIDS || adapter->gids[cmd->id].valid)
		return VHFI_CMD_INVALID;
	if (eng_fabric_find(adapter, &cmd->gid))
		return VHFI_CMD_IN_USE;
	adapter->gids[cmd->id].gid = cmd->gid;
	/* Pairs with gid_at(). */
	virt_store_release(&adapter->gids[cmd->id].valid, true);
	if (cmd->id >= adapter->gids_used)
		WRITE_ONCE(adapter->gids_used, cmd->id + 1);
	return VHFI_CMD_OK;
}

int eng_gid_delete(struct eng_adapter *adapter, struct vhfi_command *cmd)
{
	if (cmd->id >= VHFI_MAX_GIDS)
		return VHFI_CMD_INVALID;
	WRITE_ONCE(adapter->gids[cmd->id].valid, false);
	eng_quiesce(adapter->engine);
	return VHFI_CMD_OK;
}

static const struct vhfi_gid *gid_at(struct eng_adapter *adapter, u32 index)
{
	/* Pairs with eng_gid_add(). */
	return virt_load_acquire(&adapter->gids[index].valid) ? &adapter->gids[index].gid : NULL;
}

static bool find_gid(struct eng_adapter *adapter, const struct vhfi_gid *wanted, u8 *found)
{
	u32 index = READ_ONCE(adapter->gids_used);

	while (index--) {
		const struct vhfi_gid *gid = gid_at(adapter, index);

		if (gid && eng_gid_equal(gid, wanted)) {
			*found = index;
			return true;
		}
	}
	return false;
}

bool eng_gid_is_owned(struct eng_adapter *adapter, const struct vhfi_gid *wanted)
{
	u8 index;

	return find_gid(adapter, wanted, &index);
}

bool eng_path_resolve(struct eng_adapter *adapter, struct eng_path *path,
		      const struct vhfi_av *av)
{
	const struct vhfi_gid *sgid = gid_at(adapter, av->sgid_index);
	struct eng_adapter *other;

	if (!sgid)
		return false;
	path->av = *av;
	path->sgid = *sgid;
	path->dgid_index = av->sgid_index;
	path->bundle = 0;
	path->local = eng_gid_equal(sgid, &av->dgid) ||
		      find_gid(adapter, &av->dgid, &path->dgid_index);
	other = path->local ? NULL : eng_fabric_find(adapter, &av->dgid);
	path->local |= other && find_gid(other, &av->dgid, &path->dgid_index);
	path->from = other ? adapter->fabric_id : 0;
	path->to = other ? other->fabric_id : 0;
	return true;
}

struct eng_qp *eng_link_find_target(struct eng_lane *lane, struct eng_adapter *adapter,
				    const struct eng_packet *packet)
{
	struct eng_qp *qp = eng_table_find(&adapter->qps, packet->dest_qpn);

	eng_count_received(lane, adapter, packet);
	if (qp && qp->service == (packet->flags & ENG_PACKET_SERVICE))
		return qp;
	eng_count(lane, adapter, drops_no_qp);
	return NULL;
}

void eng_link_request(struct eng_lane *lane, struct eng_qp *qp, struct eng_packet *packet)
{
	struct eng_adapter *adapter = qp->domain.adapter;
	struct eng_adapter *far_end;
	struct eng_packet reply __eng_unset;
	struct eng_qp *target;

	if (!packet->path->local) {
		eng_wire_send(lane, adapter, packet);
		return;
	}
	far_end = eng_path_target(adapter, packet->path);
	if (!far_end) {
		eng_count(lane, adapter, drops_no_route);
		return;
	}
	eng_count_sent(lane, adapter, packet);
	target = eng_link_find_target(lane, far_end, packet);
	if (!target || !eng_responder_receive(lane, target, packet, &reply) ||
	    READ_ONCE(far_end->cut_off))
		return;
	eng_count_sent(lane, target->domain.adapter, &reply);
	eng_count_received(lane, adapter, &reply);
	eng_completer_receive(lane, qp, &reply);
}

void eng_link_give_credit(struct eng_qp *qp)
{
	struct eng_adapter *far_end = eng_path_target(qp->domain.adapter, &qp->path);
	struct eng_qp *peer = far_end ? eng_table_find(&far_end->qps, qp->attr.dest_qpn) : NULL;

	if (peer && (!qp->path.to || peer->path.to == qp->path.from)) {
		WRITE_ONCE(peer->sq.credited, 1);
		eng_qp_schedule(peer);
	}
}
