// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Short-lived processes, and what they have done. Standard output is a file,
 * which always holds the tallies so far and then the published numbers.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include "soak.h"

#define BREACHED	99
#define MAX_SECRETS	8
#define TICK_US		50000
/* After so many without a step, a life that may fail has lost its peer or its wits. */
#define IDLE_TICKS	60
/* More for its first step: setting up is slow on a debug kernel. */
#define START_TICKS	1200

#define TALLY_NAME(name)	#name,

static struct {
	u64 tallies[NR_TALLIES];
	u64 secrets[MAX_SECRETS];
	u32 nr_secrets;
} *shared;

static int errors = STDERR_FILENO;
static bool ending;

void add_to_tally(enum tally which, u64 amount)
{
	__sync_fetch_and_add(&shared->tallies[which], amount);
}

void tally_call(long result)
{
	add_to_tally(result < 0 ? TALLY_calls_refused : TALLY_calls_taken, 1);
}

void publish(u64 secret)
{
	shared->secrets[shared->nr_secrets++ % MAX_SECRETS] = secret;
}

void breach(const char *what)
{
	dprintf(errors, "%s, in life %llu\n", what, shared->tallies[TALLY_lives]);
	_exit(BREACHED);
}

pid_t fork_tied(void)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(0);
	return child;
}

void start_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, (void *)(uintptr_t)draw64()))
		errx(1, "cannot start a thread");
}

static void report(void)
{
	static const char * const names[] = { TALLIES(TALLY_NAME) };
	char text[1024], *end = text;
	u32 i;

	for (i = 0; i < NR_TALLIES; i++)
		end += sprintf(end, "%s %20llu\n", names[i], shared->tallies[i]);
	for (i = 0; i < MAX_SECRETS; i++)
		end += sprintf(end, "secret %20llu\n", shared->secrets[i]);
	if (pwrite(STDOUT_FILENO, text, end - text, 0) < 0)
		err(1, "standard output");
}

/* Returns how it ended. */
static int watch(pid_t child, u32 steps, bool may_fail)
{
	u64 seen = shared->tallies[TALLY_steps], last = seen + (one_in(8) ? 0 : draw(steps));
	bool stopped = false;
	int status, idle = -START_TICKS;

	do {
		usleep(draw(2 * TICK_US));
		report();
		if (waitpid(child, &status, WNOHANG) == child)
			return status;
		idle = seen == READ_ONCE(shared->tallies[TALLY_steps]) ? idle + 1 : 0;
		seen = READ_ONCE(shared->tallies[TALLY_steps]);
		if (steps && one_in(stopped ? 2 : 16)) {
			stopped = !stopped;
			kill(child, stopped ? SIGSTOP : SIGCONT);
			tally(stops, stopped);
		}
	} while (!READ_ONCE(ending) && (!steps || seen < last) && (!may_fail || idle < IDLE_TICKS));
	kill(child, SIGKILL);
	tally(kills, 1);
	waitpid(child, &status, 0);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? 0 : status;
}

static void end(int signal)
{
	WRITE_ONCE(ending, true);
}

void live(void (*life)(void), u64 seed, u32 steps, bool may_fail)
{
	shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1))
		err(1, "cannot start");
	signal(SIGTERM, end);
	while (!READ_ONCE(ending)) {
		pid_t child;
		int status;

		start_drawing(seed << 20 | shared->tallies[TALLY_lives]++);
		child = fork_tied();
		if (!child) {
			errors = dup(STDERR_FILENO);
			if (may_fail && !freopen("/dev/null", "w", stderr))
				_exit(BREACHED);
			life();
			_exit(1);
		}
		status = watch(child, steps, may_fail);
		/* Its own children hold the device too. */
		while (wait(NULL) > 0)
			;
		if (may_fail ? WIFEXITED(status) && WEXITSTATUS(status) == BREACHED : status)
			errx(1, "a life of seed %llu ended with status %#x", seed, status);
	}
	report();
	exit(0);
}
