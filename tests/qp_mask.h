/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef TESTS_QP_MASK_H
#define TESTS_QP_MASK_H

#include <infiniband/verbs.h>

/* The attributes that an RC or a UD QP needs, to move on to @state. */
static inline int qp_mask(bool datagram, enum ibv_qp_state state)
{
	static const int masks[2][IBV_QPS_ERR + 1] = {
		[false][IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[false][IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[false][IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
		[true][IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
		[true][IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};

	return IBV_QP_STATE | masks[datagram][state];
}

#endif
