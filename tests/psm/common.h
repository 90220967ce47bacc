/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Messages whose every byte can be verified. */
#ifndef PSM_COMMON_H
#define PSM_COMMON_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vhfi/base.h>
#include "../check.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define GUARD			64
#define GUARD_BYTE		0xa5

/* Around each size at which libpsm2 or the adapter changes its ways. */
static const size_t sizes[] = {
	0, 1, 3, 8, 9, 63, 64, 65, 1000, 4096, 4099, 10176, 10177, 10240, 10243, 16384, 16387,
	33999, 34001, 63999, 64001, 131071, 131072, 131073, 300001, 1 << 20, (4 << 20) + 5,
	64 << 20,
};

/* Every pair of alignments for most sizes, but fewer where that would take long. */
static inline unsigned int nr_alignments(size_t size)
{
	return size < 1 << 20 ? 64 : size < 64 << 20 ? 8 : 1;
}

static inline size_t send_offset(unsigned int alignment)
{
	return GUARD + (alignment + alignment / 8) % 8;
}

static inline size_t receive_offset(unsigned int alignment)
{
	return GUARD + (alignment * 3 + 1) % 8;
}

static inline size_t size_limit(void)
{
	return getenv("MAX_SIZE") ? strtoul(getenv("MAX_SIZE"), NULL, 0) : 64 << 20;
}

/* With @address, fresh pages take the place of those that are there. */
static inline u8 *map_buffer(void *address, size_t size)
{
	void *buffer = mmap(address, size + 3 * GUARD, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

	CHECK(buffer != MAP_FAILED);
	return buffer;
}

static inline u64 word_at(u64 seed, size_t offset)
{
	return (seed * 0x100000001 + offset + 1) * 0x9e3779b97f4a7c15;
}

static inline void fill(u8 *data, size_t size, u64 seed)
{
	u64 word;
	size_t i;

	for (i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		word = word_at(seed, i);
		memcpy(data + i, &word, sizeof(word));
	}
	word = word_at(seed, i);
	memcpy(data + i, &word, size - i);
}

static inline bool holds(const u8 *data, size_t size, u64 seed)
{
	u64 word;
	size_t i;

	for (i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		memcpy(&word, data + i, sizeof(word));
		if (word != word_at(seed, i))
			return false;
	}
	word = word_at(seed, i);
	return !memcmp(data + i, &word, size - i);
}

static inline void set_guards(u8 *data, size_t size)
{
	memset(data - GUARD, GUARD_BYTE, GUARD);
	memset(data + size, GUARD_BYTE, GUARD);
}

static inline void verify(const u8 *data, size_t size, u64 seed)
{
	bool intact = holds(data, size, seed);
	int i;

	for (i = 0; i < GUARD; i++)
		intact &= data[-1 - i] == GUARD_BYTE && data[size + i] == GUARD_BYTE;
	if (intact)
		return;
	fprintf(stderr, "message %llu, of %zu bytes at %p, is damaged\n", seed, size, data);
	_exit(1);
}

#endif
