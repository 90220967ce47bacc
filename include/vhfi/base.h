/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Types and memory ordering for code that builds both in and out of the
 * kernel. User space gets the kernel's names.
 */
#ifndef VHFI_BASE_H
#define VHFI_BASE_H

#include <asm/byteorder.h>
#include <linux/types.h>

#ifdef __KERNEL__

#include <linux/align.h>
#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/string.h>

#else

#include <assert.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define order_base_2(n)		(64 - __builtin_clzll(2 * (u64)(n) - 1) - 1)

#define be16_to_cpu		__be16_to_cpu
#define be32_to_cpu		__be32_to_cpu
#define le16_to_cpu		__le16_to_cpu
#define le32_to_cpu		__le32_to_cpu
#define cpu_to_be16		__cpu_to_be16
#define cpu_to_be32		__cpu_to_be32
#define cpu_to_le16		__cpu_to_le16
#define cpu_to_le32		__cpu_to_le32

#define barrier()		__atomic_signal_fence(__ATOMIC_SEQ_CST)
/* Only KCSAN needs to be told. */
#define data_race(expr)		(expr)
#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, v)	__atomic_store_n(&(x), v, __ATOMIC_RELAXED)
/* Later accesses stay after the load. */
#define virt_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)
/* Earlier accesses stay before the store. */
#define virt_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
/* Also keeps a store before a later load. */
#define virt_mb()		__atomic_thread_fence(__ATOMIC_SEQ_CST)
#define xchg(p, v)		__atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, new)	__sync_val_compare_and_swap(p, old, new)
#define sync_cmpxchg		cmpxchg

#endif

/* The other side may be on a CPU that a one-CPU kernel knows nothing of. */
static inline void vhfi_shared_or(u32 *word, u32 bits)
{
	u32 old, seen = READ_ONCE(*word);

	do {
		old = seen;
		seen = sync_cmpxchg(word, old, old | bits);
	} while (seen != old);
}

/* Order of indices that wrap. */
static inline bool vhfi_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

#endif
