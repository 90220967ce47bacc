/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fabric: adapters of one engine that reach each other by local paths.
 *
 * A GID belongs to the first of them that adds it, until that one deletes it or
 * leaves. A path names its two adapters by ids that are never used again, so a
 * connection is with one adapter, whoever comes to hold its address.
 */
#ifndef ENG_FABRIC_H
#define ENG_FABRIC_H

#include "packet.h"

void eng_fabric_leave(struct eng_adapter *adapter);
/* Another adapter on @adapter's fabric that has @gid, or NULL. */
struct eng_adapter *eng_fabric_find(struct eng_adapter *adapter, const struct vhfi_gid *gid);
struct eng_adapter *eng_fabric_find_lid(struct eng_adapter *adapter, u16 lid);

/* Where a local path from @adapter leads; NULL if either end is gone. Inside a lane. */
static inline struct eng_adapter *eng_path_target(struct eng_adapter *adapter,
						  const struct eng_path *path)
{
	struct eng_adapter *target;

	if (!path->to)
		return adapter;
	target = adapter->engine->fabric[path->to % ENG_FABRIC_SIZE];
	if (!target || target->fabric_id != path->to)
		return NULL;
	return READ_ONCE(adapter->cut_off) || READ_ONCE(target->cut_off) ? NULL : target;
}

#endif
