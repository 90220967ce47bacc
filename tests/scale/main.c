// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line, and what has nothing to do with verbs. */
#include <ctype.h>
#include <sched.h>
#include <sys/mman.h>

#include "scale.h"

void *map_memory(size_t size, bool shared)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_ANONYMOUS | (shared ? MAP_SHARED : MAP_PRIVATE), -1, 0);

	must(memory != MAP_FAILED);
	return memory;
}

void run_on(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set));
}

void await_child(pid_t child)
{
	int status;

	must(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static int compare(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

double percentile(double *values, size_t count, double percent)
{
	must(count);
	qsort(values, count, sizeof(*values), compare);
	return values[(size_t)((count - 1) * percent / 100)];
}

void print_spread(double *microseconds, size_t count)
{
	double median = percentile(microseconds, count, 50);

	printf(": median %.1f us, 99%% %.0f us, longest %.0f us (of %zu)\n", median,
	       microseconds[(count - 1) * 99 / 100], microseconds[count - 1], count);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(size_t amount);
	} commands[] = {
		{ "qps", measure_qps },
		{ "idle", measure_idle },
		{ "alone", sample_alone },
		{ "memory", measure_memory },
		{ "holdup", measure_holdup },
		{ "processes", run_processes },
		{ "threads", run_threads },
	};

	setlinebuf(stdout);
	for (size_t i = 0; argc == 3 && isdigit(*argv[2]) && i < COUNT(commands); i++) {
		if (!strcmp(argv[1], commands[i].name)) {
			commands[i].run(atol(argv[2]));
			return 0;
		}
	}
	errx(2, "usage: scale qps|idle|alone QPS, memory GIB, holdup MIB, processes|threads N");
}
