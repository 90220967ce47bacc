// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Of whatever other users do not hold, a user leaves a quarter for those who
 * come later. That needs no cgroup, and unlike an rlimit it spans processes.
 */
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/user_namespace.h>
#include <vhfi/card.h>
#include "device.h"

struct vhfi_user {
	struct hlist_node node;
	kuid_t uid;
	struct vhfi_usage held;
};

static const struct resource_type {
	const char *name;
	u32 limit;
	/* What the core, the driver and the adapter allocate for one, rounded up. */
	u32 cost;
	/*
	 * The core charges its memory to no cgroup. Where that may be all
	 * that an object has, this much is allocated and charged in its stead.
	 */
	u32 ballast;
} types[VHFI_NR_RESOURCES] = {
	[VHFI_RES_OPEN_DEVICE]	= { "open_devices", VHFI_MAX_CONTEXTS, 24 * SZ_1K },
	[VHFI_RES_SEND_CONTEXT]	= { "send_contexts", VHFI_MAX_CONTEXTS, 26 * SZ_1K },
	[VHFI_RES_PSM_CONTEXT]	= { "psm_contexts", VHFI_PSM_MAX_CONTEXTS },
	[VHFI_RES_PD]		= { "pds", VHFI_MAX_PD, 768, 256 },
	[VHFI_RES_AH]		= { "ahs", VHFI_MAX_AH, 512, 192 },
	[VHFI_RES_KEY]		= { "keys", VHFI_MAX_MR, 896, 128 },
	[VHFI_RES_CQ]		= { "cqs", VHFI_MAX_CQ, SZ_1K },
	[VHFI_RES_QP]		= { "qps", VHFI_MAX_QP, 3 * SZ_1K },
	[VHFI_RES_SRQ]		= { "srqs", VHFI_MAX_SRQ, SZ_1K },
	[VHFI_RES_ATTACHMENT]	= { "attachments", VHFI_MAX_ATTACHMENTS },
	[VHFI_RES_RANGE]	= { "ranges", U32_MAX, 384 },
};

static unsigned int user_memory;
module_param(user_memory, uint, 0644);
MODULE_PARM_DESC(user_memory,
		 "MiB that users' objects may take on each adapter (default: 0, for 16 + RAM/16)");

/* The default is what a card has, so that one user cannot take all of that. */
static u64 memory_limit(void)
{
	return (u64)READ_ONCE(user_memory) * SZ_1M ?:
	       vhfi_card_memory((u64)totalram_pages() << PAGE_SHIFT);
}

static bool is_exempt(void)
{
	return has_capability_noaudit(current, CAP_SYS_RESOURCE);
}

/* A user with subordinate ids is still one user. Root's namespaces hold users of their own. */
static kuid_t current_holder(void)
{
	struct user_namespace *ns;
	kuid_t uid = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent) {
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	}
	return uid;
}

/* What the caller may have of @available. */
u64 vhfi_quota_share(u64 available)
{
	return is_exempt() ? available : available * 3 / 4 ?: available;
}

static bool fits(u64 limit, u64 total, u64 held, u64 more)
{
	return held + more <= vhfi_quota_share(limit - min(limit, total - held));
}

static void add(struct vhfi_usage *usage, enum vhfi_resource resource, int count, s64 bytes)
{
	usage->objects[resource] += count;
	usage->bytes += bytes;
}

/* Frees a user who is left with nothing. */
static void change(struct vhfi_quota *quota, struct vhfi_user *user, enum vhfi_resource resource,
		   int count, s64 bytes)
{
	lockdep_assert_held(&quota->lock);
	add(&quota->total, resource, count, bytes);
	add(&user->held, resource, count, bytes);
	if (!memchr_inv(user->held.objects, 0, sizeof(user->held.objects))) {
		hash_del(&user->node);
		kfree(user);
	}
}

static int take(struct vhfi_quota *quota, struct vhfi_user *user, enum vhfi_resource resource,
		u64 bytes)
{
	const struct vhfi_usage *total = &quota->total, *held = &user->held;
	bool allowed = fits(quota->limits[resource], total->objects[resource],
			    held->objects[resource], 1) &&
		       (!bytes || fits(memory_limit(), total->bytes, held->bytes, bytes));

	change(quota, user, resource, allowed, allowed ? bytes : 0);
	return allowed ? 0 : -ENOMEM;
}

static void give_back(struct vhfi_quota *quota, struct vhfi_user *user,
		      enum vhfi_resource resource, u64 bytes)
{
	if (!user)
		return;
	mutex_lock(&quota->lock);
	change(quota, user, resource, -1, -bytes);
	mutex_unlock(&quota->lock);
}

static struct vhfi_user *find_or_add(struct vhfi_quota *quota, kuid_t uid)
{
	struct vhfi_user *user;

	hash_for_each_possible(quota->users, user, node, __kuid_val(uid)) {
		if (uid_eq(user->uid, uid))
			return user;
	}
	/* Not charged: one cgroup's reclaim would hold up everyone who waits for the lock. */
	user = kzalloc(sizeof(*user), GFP_KERNEL);
	if (user) {
		user->uid = uid;
		hash_add(quota->users, &user->node, __kuid_val(uid));
	}
	return user;
}

/* The memory of those who are exempt is not counted, so that it takes nothing from the others. */
int vhfi_claim(struct vhfi_quota *quota, struct vhfi_claim *claim, enum vhfi_resource resource,
	       u64 extra)
{
	const struct resource_type *type = &types[resource];
	u64 bytes = is_exempt() ? 0 : type->cost + extra;
	void *ballast = kmalloc(type->ballast, GFP_KERNEL_ACCOUNT);
	struct vhfi_user *user;
	int err;

	if (!ballast)
		return -ENOMEM;
	mutex_lock(&quota->lock);
	user = find_or_add(quota, current_holder());
	err = user ? take(quota, user, resource, bytes) : -ENOMEM;
	mutex_unlock(&quota->lock);
	if (err)
		kfree(ballast);
	else
		*claim = (struct vhfi_claim) { user, ballast, bytes, resource };
	return err;
}

/* From any process. It sleeps only if the claim was made. */
void vhfi_unclaim(struct vhfi_quota *quota, struct vhfi_claim *claim)
{
	give_back(quota, claim->user, claim->resource, claim->bytes);
	kfree(claim->ballast);
	*claim = (struct vhfi_claim) {};
}

int vhfi_claim_beside(struct vhfi_quota *quota, const struct vhfi_claim *claim,
		      enum vhfi_resource resource)
{
	int err;

	if (!claim->user)
		return 0;
	mutex_lock(&quota->lock);
	err = take(quota, claim->user, resource, 0);
	mutex_unlock(&quota->lock);
	return err;
}

void vhfi_unclaim_beside(struct vhfi_quota *quota, const struct vhfi_claim *claim,
			 enum vhfi_resource resource)
{
	give_back(quota, claim->user, resource, 0);
}

void vhfi_quota_show(struct vhfi_quota *quota, struct seq_file *file)
{
	struct vhfi_user *user;
	u32 bucket, i;

	mutex_lock(&quota->lock);
	hash_for_each(quota->users, bucket, user, node) {
		seq_printf(file, "uid=%u bytes=%llu", from_kuid(&init_user_ns, user->uid),
			   user->held.bytes);
		for (i = 0; i < VHFI_NR_RESOURCES; i++)
			seq_printf(file, " %s=%u", types[i].name, user->held.objects[i]);
		seq_putc(file, '\n');
	}
	mutex_unlock(&quota->lock);
}

void vhfi_quota_init(struct vhfi_quota *quota)
{
	u32 i;

	mutex_init(&quota->lock);
	hash_init(quota->users);
	for (i = 0; i < VHFI_NR_RESOURCES; i++)
		quota->limits[i] = types[i].limit;
}
