// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and freeing the engine and its adapters. */
#include "context.h"
#include "cq.h"
#include "eager.h"
#include "fabric.h"
#include "qp.h"
#include "srq.h"
#include "trace.h"

struct eng_engine *eng_create(void *host, u32 nr_sdma)
{
	struct eng_engine *engine = host_alloc(NULL, sizeof(*engine));
	u32 i;

	if (!engine)
		return NULL;
	engine->host = host;
	engine->nr_sdma = nr_sdma;
	host_lock_init(&engine->defer_lock);
	engine->lanes = host_alloc(NULL, host_nr_lanes() * sizeof(*engine->lanes));
	engine->sdma = host_alloc(NULL, nr_sdma * sizeof(*engine->sdma));
	if (!engine->lanes || !engine->sdma) {
		eng_destroy(engine);
		return NULL;
	}
	for (i = 0; i < host_nr_lanes(); i++) {
		host_lock_init(&engine->lanes[i].lock);
		engine->lanes[i].index = i;
		eng_eager_share(&engine->lanes[i]);
	}
	for (i = 0; i < nr_sdma; i++) {
		host_lock_init(&engine->sdma[i].lock);
		INIT_LIST_HEAD(&engine->sdma[i].contexts);
		engine->sdma[i].index = i;
	}
	return engine;
}

void eng_destroy(struct eng_engine *engine)
{
	host_free(NULL, engine->sdma);
	host_free(NULL, engine->lanes);
	host_free(NULL, engine);
}

void eng_quiesce(struct eng_engine *engine)
{
	u32 i;

	for (i = 0; i < host_nr_lanes(); i++) {
		host_lane_enter();
		host_lock(&engine->lanes[i].lock);
		host_unlock(&engine->lanes[i].lock);
		host_lane_leave();
	}
	host_lock_irq(&engine->defer_lock);
	host_unlock_irq(&engine->defer_lock);
}

struct eng_adapter *eng_adapter_create(struct eng_engine *engine, void *host)
{
	struct eng_adapter *adapter = host_alloc(host, sizeof(*adapter));

	if (!adapter)
		return NULL;
	adapter->engine = engine;
	adapter->host = host;
	adapter->sdma_step = 1;
	adapter->mtu_shift = VHFI_MAX_MTU_SHIFT;
	host_lock_init(&adapter->eq.lock);
	INIT_LIST_HEAD(&adapter->eq.waiting);

	adapter->counters = host_alloc(host, host_nr_lanes() * sizeof(*adapter->counters));
	if (adapter->counters &&
	    eng_table_init(adapter, &adapter->qps, VHFI_MAX_QP, VHFI_QPN_MASK) &&
	    eng_table_init(adapter, &adapter->mrs, VHFI_MAX_MR, ~0U >> VHFI_KEY_SHIFT) &&
	    eng_table_init(adapter, &adapter->srqs, VHFI_MAX_SRQ, ~0U) &&
	    eng_table_init(adapter, &adapter->cqs, VHFI_MAX_CQ, ~0U) &&
	    eng_table_init(adapter, &adapter->send_contexts, VHFI_MAX_CONTEXTS, ~0U) &&
	    eng_table_init(adapter, &adapter->recv_contexts, VHFI_MAX_CONTEXTS, ~0U))
		return adapter;

	eng_adapter_destroy(adapter);
	return NULL;
}

void eng_adapter_destroy(struct eng_adapter *adapter)
{
	void *host = adapter->host;

	eng_fabric_leave(adapter);
	eng_trace_stop(adapter, NULL);
	eng_table_drain(adapter, &adapter->qps, eng_qp_destroy);
	eng_table_drain(adapter, &adapter->srqs, eng_srq_destroy);
	eng_table_drain(adapter, &adapter->mrs, eng_mr_destroy);
	eng_table_drain(adapter, &adapter->cqs, eng_cq_destroy);
	eng_table_drain(adapter, &adapter->send_contexts, eng_context_destroy);
	eng_table_drain(adapter, &adapter->recv_contexts, eng_eager_destroy);

	host_free(host, adapter->qps.slots);
	host_free(host, adapter->srqs.slots);
	host_free(host, adapter->mrs.slots);
	host_free(host, adapter->cqs.slots);
	host_free(host, adapter->send_contexts.slots);
	host_free(host, adapter->recv_contexts.slots);
	host_free(host, adapter->attachments);
	host_free(host, adapter->counters);
	host_free(host, adapter);
}
