/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making each kind of object on hfi1_0, in one process that starts as root. */
#ifndef RESOURCES_RIG_H
#define RESOURCES_RIG_H

#include <infiniband/verbs.h>
#include "../psm/raw.h"

#define PAGE		4096UL
#define MIB		(1UL << 20)
#define BUFFER_SIZE	(16 * MIB)
#define ALICE		60001
#define BOB		60002
#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

/* An open device, with what other objects are made from. */
struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *rc, *ud;
	struct ibv_ah *ah;
	struct ibv_ah_attr self;
	/* Of @messages. It has no remote access, so small ones go through eager buffers. */
	struct ibv_mr *mr;
	u8 *messages;
	/* For other regions. */
	u8 *buffer;
	struct context *psm;
};

struct kind {
	const char *name;
	/* @index differs among those that exist at once. NULL and errno if it fails. */
	void *(*make)(struct rig *rig, size_t index);
	int (*destroy)(struct rig *rig, void *object);
	/* Optional: what must come first, and must not fail. */
	void (*prepare)(struct rig *rig);
};

/* Something that root does, and that has no rig. It has its @nth allocation fail. */
struct step {
	const char *name;
	int (*run)(const char *argument, int nth);
	void (*undo)(const char *argument);
};

/* rig.c */
struct ibv_context *open_verbs(void);
struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_srq *srq,
			 enum ibv_qp_type type);
struct rig *rig_open(void);
/* Messages of many sizes, full of @byte, go over RC, UD and PSM, and are checked. */
void rig_exchange(struct rig *rig, u8 byte);
void rig_post(struct rig *rig, struct ibv_qp *qp, struct ibv_send_wr *wr);
/* Root can be had back. */
void become(uid_t uid);
void succeeds(pid_t child);
long read_field(const char *path, const char *name);

/* faults.c */
void arm(int nth);

/* kinds.c and steps.c. A row with no name ends each. */
extern const struct kind kinds[];
const struct kind *find_kind(const char *name);
extern const struct step steps[];

#define pinned_kib()	read_field("/proc/self/status", "VmPin:")

#endif
