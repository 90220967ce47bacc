/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Signals for a process's first MMU notifier, which the kernel gives up on if one is pending. */
#ifndef TESTS_SIGNALS_H
#define TESTS_SIGNALS_H

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define NR_SIGNALS	50
#define NR_MAPPINGS	5000

static inline void count_signal(int number)
{
	static int count;

	if (++count == NR_SIGNALS)
		ualarm(0, 0);
}

/* One each millisecond, without SA_RESTART. The mappings make the kernel's walk take longer. */
static inline bool start_signals(void)
{
	struct sigaction action = { .sa_handler = count_signal };
	long page = getpagesize(), i;
	char *area = mmap(NULL, NR_MAPPINGS * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (i = 0; i < NR_MAPPINGS; i += 2) {
		if (mprotect(area + i * page, page, PROT_READ))
			return false;
	}
	return !sigaction(SIGALRM, &action, NULL) && ualarm(1000, 1000) != (useconds_t)-1;
}

#endif
