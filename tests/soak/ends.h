/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One process with both ends of its connections: on -d DEVICE, and on $FAR_DEVICE or that again. */
#ifndef SOAK_ENDS_H
#define SOAK_ENDS_H

#include "../verbs/test.h"
#include "soak.h"

/* The upper half of each word that a transfer carries. */
#define TRANSFER_MARK	0x6b616f73U

/* ends.c */
void open_ends(void);
/* Sets the context and the GID that endpoint.c uses. */
void use_end(int end);
void connect_pair(struct endpoint **pair);

/* replay.c */
void replay_command(void);

#endif
