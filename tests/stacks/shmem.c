// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* OpenSHMEM: put, get, atomics, barriers and a reduction. */
#include <shmem.h>
#include "data.h"

static long tickets, word, value, sum;
static long work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], sync_words[SHMEM_REDUCE_SYNC_SIZE];
static u8 local[MAX_SIZE];

int main(void)
{
	int self, count, next;
	u8 *shared;
	size_t i;

	for (i = 0; i < COUNT(sync_words); i++)
		sync_words[i] = SHMEM_SYNC_VALUE;
	shmem_init();
	self = shmem_my_pe();
	count = shmem_n_pes();
	next = (self + 1) % count;
	shared = shmem_malloc(MAX_SIZE);

	for (i = 0; i < COUNT(sizes); i++) {
		fill(local, sizes[i], next + i);
		shmem_putmem(shared, local, sizes[i], next);
		shmem_barrier_all();
		CHECK(holds(shared, sizes[i], self + i));
		memset(local, 0, sizes[i]);
		shmem_getmem(local, shared, sizes[i], next);
		CHECK(holds(local, sizes[i], next + i));
		shmem_barrier_all();
	}

	EQUAL(shmem_long_atomic_swap(&word, 7, next), 0);
	EQUAL(shmem_long_atomic_compare_swap(&word, 7, 9, next), 7);
	value = shmem_long_atomic_fetch_add(&tickets, 1, 0);
	shmem_barrier_all();
	EQUAL(word, 9);
	shmem_long_sum_to_all(&sum, &value, 1, 0, 0, count, work, sync_words);
	EQUAL(sum, count * (count - 1) / 2);
	shmem_finalize();
	return 0;
}
