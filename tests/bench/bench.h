/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the benchmark's own programs share. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MEASURE_SECONDS 0.25

#define must(condition)					\
	do {						\
		if (!(condition))			\
			err(1, "%s", #condition);	\
	} while (0)

static inline double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

/* Page-aligned, and already faulted in, as a registered buffer is. */
static inline void *touched_buffer(size_t size)
{
	void *buffer = valloc(size);

	must(buffer);
	return memset(buffer, 1, size);
}

static inline int compare_times(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static inline double median(double *times, size_t count)
{
	qsort(times, count, sizeof(*times), compare_times);
	return times[count / 2];
}

/* The batch doubles, so that reading the clock does not count. */
static inline double seconds_per_call(void (*call)(void))
{
	unsigned long calls = 0, batch;
	double start, elapsed = 0;

	call();
	start = now();
	for (batch = 1; elapsed < MEASURE_SECONDS; batch *= 2) {
		for (unsigned long i = 0; i < batch; i++)
			call();
		calls += batch;
		elapsed = now() - start;
	}
	return elapsed / calls;
}

#endif
