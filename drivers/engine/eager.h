/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive contexts: eager buffers that a process copies small messages out of. */
#ifndef ENG_EAGER_H
#define ENG_EAGER_H

#include "memory.h"

struct eng_eager {
	struct eng_object object;
	struct vhfi_eager_slot *slots;
};

int eng_eager_create(struct eng_adapter *adapter, struct vhfi_command *cmd);
void eng_eager_destroy(struct eng_adapter *adapter, void *object);

void eng_eager_share(struct eng_lane *lane);
/* A slot in place of @sge of @mr, or NULL if the message must go there directly. */
struct vhfi_eager_slot *eng_eager_take(struct eng_lane *lane, struct eng_eager *eager,
				       const struct eng_mr *mr, const struct vhfi_sge *sge,
				       u32 length);

#endif
