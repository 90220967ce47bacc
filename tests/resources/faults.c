// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: faults [KIND | STEP ARGUMENT [MOST]]
 *
 * Make an object, or take a step, again and again: the first time its first
 * allocation or user copy fails, then its second, until none is left to fail.
 * With no argument, list the kinds.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include "rig.h"

/* In a row, since caches make the number of allocations vary. */
#define CLEAN_RUNS	3

static int nth_file;
static const struct kind *kind;
static const struct step *step;
static const char *argument;
static struct rig *rig;

void arm(int nth)
{
	char text[16];

	CHECK(write(nth_file, text, sprintf(text, "%d", nth)) > 0);
}

/* Says if the fault came. One that is still to come may hit these calls. */
static bool disarm(void)
{
	char left[16] = "";
	bool came = pread(nth_file, left, sizeof(left) - 1, 0) > 0 && !atoi(left);

	while (write(nth_file, "0", 1) != 1)
		;
	return came;
}

/* Kernel and library may do without what failed, but may not fail for no reason. */
static bool attempt(int nth, int *errors)
{
	void *made;
	bool came;

	printf("fault %d\n", nth);
	if (kind) {
		arm(nth);
		made = kind->make(rig, 0);
	} else {
		made = step->run(argument, nth) ? NULL : (void *)step;
	}
	came = disarm();
	CHECK(made || came);
	if (!made)
		++*errors;
	else if (kind)
		EQUAL(kind->destroy(rig, made), 0);
	else
		step->undo(argument);
	return came;
}

static void fail_each(int most)
{
	int nth, clean = 0, errors = 0;

	for (nth = 1; clean < CLEAN_RUNS && nth <= most; nth++)
		clean = attempt(nth, &errors) ? 0 : clean + 1;
	printf("%d faults, %d errors\n", nth - 1 - clean, errors);
	CHECK(errors || most < INT_MAX);
}

static int count_files(void)
{
	struct dirent **names;

	return scandir("/proc/self/fd", &names, NULL, NULL);
}

/* What the engine and the quota count. */
static char *read_counts(int users, int adapter)
{
	char *text = calloc(2, PAGE);
	ssize_t length = pread(users, text, PAGE, 0);

	CHECK(length > 0 && pread(adapter, text + length, PAGE - 1, 0) > 0);
	return text;
}

/* An SDMA request's pages are let go a moment after they have changed. */
static void fail_object(void)
{
	int adapter = open("/sys/kernel/debug/vhfi/hfi1_0/adapter", O_RDONLY);
	int users = open("/sys/kernel/debug/vhfi/hfi1_0/users", O_RDONLY);
	char *counts;
	long pinned;
	int files;

	/* It reads the LID from sysfs once. */
	header_for(rig->psm, rig->psm, 0);
	if (kind->prepare)
		kind->prepare(rig);
	files = count_files();
	counts = read_counts(users, adapter);
	pinned = pinned_kib();
	fail_each(INT_MAX);
	EQUAL(count_files(), files);
	EQUAL(madvise(rig->buffer, PAGE, MADV_DONTNEED), 0);
	AWAIT(pinned_kib() == pinned && !strcmp(read_counts(users, adapter), counts));
	rig_exchange(rig, 1);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		for (kind = kinds; kind->name; kind++)
			puts(kind->name);
		return 0;
	}
	setlinebuf(stdout);
	nth_file = open("/proc/thread-self/fail-nth", O_RDWR);
	if (argc == 2) {
		kind = find_kind(argv[1]);
		rig = rig_open();
		fail_object();
		return 0;
	}
	for (step = steps; strcmp(step->name, argv[1]); step++)
		CHECK(step[1].name);
	argument = argv[2];
	fail_each(argc > 3 ? atoi(argv[3]) : INT_MAX);
	return 0;
}
