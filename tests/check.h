/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Assertions. The first that fails ends the process. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define EQUAL(got, wanted)	check_equal(got, wanted, #got, __FILE__, __LINE__)
#define CHECK(condition)	check_equal(!!(condition), true, #condition, __FILE__, __LINE__)

static inline void check_equal(long long got, long long wanted, const char *what,
			       const char *file, int line)
{
	if (got == wanted)
		return;
	fprintf(stderr, "# %s:%d: %s is %lld, not %lld (errno %d)\n", file, line, what, got, wanted,
		errno);
	_exit(1);
}

#endif
