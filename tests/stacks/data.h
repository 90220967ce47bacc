/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Data that shows where it came from. */
#ifndef STACKS_DATA_H
#define STACKS_DATA_H

#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "../check.h"

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define MAX_SIZE	(1 << 20)

#define OK(call)		check_equal(call, 0, #call, __FILE__, __LINE__)

/* Inline, eager and rendezvous protocols each get one. */
static const size_t sizes[] = { 1, 200, 5000, 70000, MAX_SIZE };

static inline u8 pattern(u32 seed, size_t index)
{
	return seed * 37 + index + index / 251;
}

static inline void fill(u8 *data, size_t size, u32 seed)
{
	while (size--)
		data[size] = pattern(seed, size);
}

static inline bool holds(const u8 *data, size_t size, u32 seed)
{
	while (size--) {
		if (data[size] != pattern(seed, size))
			return false;
	}
	return true;
}

#endif
