// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How long a CPU is held: a real-time thread on each sleeps, and notes how late it wakes. */
#include <pthread.h>
#include <stdatomic.h>

#include "scale.h"

#define PERIOD_US	1000
#define MAX_WAKES	(1 << 16)
#define MAX_CPUS	64

static pthread_t watchers[MAX_CPUS];
static long nr_watchers;
static atomic_bool stopping;
static double delays[MAX_WAKES];
static atomic_size_t nr_delays;

static void *watch(void *cpu)
{
	struct sched_param priority = { .sched_priority = 1 };

	run_on((long)cpu);
	must(!sched_setscheduler(0, SCHED_FIFO, &priority));
	do {
		double start = now();

		usleep(PERIOD_US);
		delays[nr_delays++ % MAX_WAKES] = (now() - start) * 1e6 - PERIOD_US;
	} while (!stopping);
	return NULL;
}

void start_watching(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);

	memset(delays, 0, sizeof(delays));
	nr_delays = 0;
	stopping = false;
	for (; nr_watchers < cpus && nr_watchers < MAX_CPUS; nr_watchers++)
		must(!pthread_create(&watchers[nr_watchers], NULL, watch, (void *)nr_watchers));
	usleep(10 * PERIOD_US);
}

void stop_watching(const char *what)
{
	stopping = true;
	while (nr_watchers)
		pthread_join(watchers[--nr_watchers], NULL);
	printf("Wait for a CPU, %s", what);
	print_spread(delays, nr_delays < MAX_WAKES ? nr_delays : MAX_WAKES);
}
