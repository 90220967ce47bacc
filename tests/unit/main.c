// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs every test, or those whose names start with an argument. SEED varies them. */
#include <sys/wait.h>
#include <unistd.h>
#include "../chosen.h"
#include "unit.h"
#ifdef COVERAGE
#include <gcov.h>
#endif

#define TIME_LIMIT	120

#ifdef __SANITIZE_THREAD__
#define SANITIZER	"tsan"
#elif defined(COVERAGE)
#define SANITIZER	"gcov"
#else
#define SANITIZER	"asan"
#endif

static struct test {
	const char *name;
	void (*run)(void);
	bool on_wire;
} tests[256];
static u32 nr_tests;

bool on_wire;

void add_test(const char *name, void (*run)(void), u32 paths)
{
	CHECK(nr_tests + 2 <= ARRAY_SIZE(tests));
	if (paths & LOCAL)
		tests[nr_tests++] = (struct test) { name, run, false };
	if (paths & WIRE)
		tests[nr_tests++] = (struct test) { name, run, true };
}

static bool passes(const struct test *test)
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(TIME_LIMIT);
		on_wire = test->on_wire;
		nodes_open();
		test->run();
		nodes_close();
		EQUAL(live_allocations, 0);
#ifdef COVERAGE
		__gcov_dump();
#endif
		/* TSan makes this a failure if it has reported anything. */
		_exit(0);
	}
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

int main(int argc, char **argv)
{
	u32 i, ran = 0, failed = 0;

	random_state = strtoull(getenv("SEED") ?: "1", NULL, 0) << 32;
	for (i = 0; i < nr_tests; i++) {
		bool ok;

		if (!is_chosen(tests[i].name, argv + 1))
			continue;
		ok = passes(&tests[i]);
		printf("%s unit/%s/%s%s\n", ok ? "ok" : "not ok", SANITIZER, tests[i].name,
		       tests[i].on_wire ? "/wire" : "");
		fflush(stdout);
		failed += !ok;
		ran++;
	}
	return failed || !ran;
}
