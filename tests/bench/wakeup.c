// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What waking a process costs: half of a round trip through two pipes, in microseconds. */
#include <unistd.h>

#include "bench.h"

#define ROUND_TRIPS	1000

int main(void)
{
	double times[ROUND_TRIPS];
	int there[2], back[2];
	char byte = 0;
	pid_t child;

	must(!pipe(there) && !pipe(back));
	child = fork();
	for (int i = 0; i < ROUND_TRIPS; i++) {
		double start = now();

		if (child)
			must(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
		else
			must(read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1);
		times[i] = now() - start;
	}
	if (child)
		printf("%f\n", median(times, ROUND_TRIPS) / 2 * 1e6);
	return 0;
}
