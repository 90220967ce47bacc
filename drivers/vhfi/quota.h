/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each user's share of an adapter's objects, and of the memory that they take. */
#ifndef VHFI_QUOTA_H
#define VHFI_QUOTA_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>

#define VHFI_MAX_PD	BIT(24)
#define VHFI_MAX_AH	BIT(24)

struct seq_file;
struct vhfi_user;

enum vhfi_resource {
	VHFI_RES_OPEN_DEVICE,
	VHFI_RES_SEND_CONTEXT,
	VHFI_RES_PSM_CONTEXT,
	VHFI_RES_PD,
	VHFI_RES_AH,
	VHFI_RES_KEY,
	VHFI_RES_CQ,
	VHFI_RES_QP,
	VHFI_RES_SRQ,
	VHFI_RES_ATTACHMENT,
	/* The tables that name a range of a process's memory. */
	VHFI_RES_RANGE,
	VHFI_NR_RESOURCES,
};

struct vhfi_usage {
	u32 objects[VHFI_NR_RESOURCES];
	u64 bytes;
};

struct vhfi_quota {
	/* A back end may lower these before the device is registered. */
	u32 limits[VHFI_NR_RESOURCES];
	/* Covers the rest, and each user. Nothing nests inside it. */
	struct mutex lock;
	struct vhfi_usage total;
	DECLARE_HASHTABLE(users, 4);
};

/* Part of a process's object. All zeros in a kernel client's, which has no quota. */
struct vhfi_claim {
	struct vhfi_user *user;
	void *ballast;
	u64 bytes;
	enum vhfi_resource resource;
};

/* An upper bound on the tables that the core and the adapter keep for @size bytes. */
static inline u64 vhfi_range_cost(u64 size)
{
	return (size / SZ_4K + 2) * 2 * sizeof(u64);
}

/* The same where each page may have a scatterlist entry too. */
static inline u64 vhfi_pinned_cost(u64 size)
{
	return (size / SZ_4K + 2) * (sizeof(struct scatterlist) + sizeof(u64));
}

void vhfi_quota_init(struct vhfi_quota *quota);
u64 vhfi_quota_share(u64 available);
void vhfi_quota_show(struct vhfi_quota *quota, struct seq_file *file);

/* For the calling process. @extra is what this object takes beyond any of its kind. */
int vhfi_claim(struct vhfi_quota *quota, struct vhfi_claim *claim, enum vhfi_resource resource,
	       u64 extra);
void vhfi_unclaim(struct vhfi_quota *quota, struct vhfi_claim *claim);

/* For what has no structure of its own, and goes before the object that has @claim. */
int vhfi_claim_beside(struct vhfi_quota *quota, const struct vhfi_claim *claim,
		      enum vhfi_resource resource);
void vhfi_unclaim_beside(struct vhfi_quota *quota, const struct vhfi_claim *claim,
			 enum vhfi_resource resource);

#endif
