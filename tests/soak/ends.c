// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netinet/in.h>
#include "ends.h"

#define MAX_GIDS	16

static struct {
	struct ibv_context *context;
	int gid_index;
} ends[2];

/* Its index changes as addresses come and go. */
static int find_ipv4_gid(void)
{
	struct in6_addr gid;
	int index;

	for (index = 0; index < MAX_GIDS; index++) {
		if (!ibv_query_gid(context, 1, index, (void *)&gid) && IN6_IS_ADDR_V4MAPPED(&gid))
			break;
	}
	CHECK(index < MAX_GIDS);
	return index;
}

void open_ends(void)
{
	const char *near = strdup(ibv_get_device_name(context->device));
	int end;

	for (end = 0; end < 2; end++) {
		open_device(end ? getenv("FAR_DEVICE") ?: near : near);
		ends[end].context = context;
		ends[end].gid_index = find_ipv4_gid();
	}
}

void use_end(int end)
{
	context = ends[end].context;
	gid_index = ends[end].gid_index;
}

void connect_pair(struct endpoint **pair)
{
	int end;

	for (end = 0; end < 2; end++) {
		use_end(end);
		pair[end]->peer = pair[!end]->self;
		ep_move(pair[end], IBV_QPS_INIT);
		ep_move(pair[end], IBV_QPS_RTR);
		ep_move(pair[end], IBV_QPS_RTS);
	}
}
