// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: card-test VHFI_CARD [PREFIX...]. SEED varies the tests. */
#include <sys/prctl.h>
#include <sys/wait.h>
#include "../chosen.h"
#include "rig.h"

#define TIME_LIMIT	120

static struct test {
	const char *name;
	void (*run)(void);
} tests[32];
static u32 nr_tests;
static char *program;

pid_t card;

void add_test(const char *name, void (*run)(void))
{
	CHECK(nr_tests < COUNT(tests));
	tests[nr_tests++] = (struct test) { name, run };
}

static int shell(const char *format, const char *first, const char *second)
{
	char *line;
	int status;

	CHECK(asprintf(&line, format, first, second) > 0);
	status = system(line);
	free(line);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int run_card(const char *arguments)
{
	return shell("ASAN_OPTIONS=detect_leaks=0 '%s' %s >/dev/null 2>&1", program, arguments);
}

bool status_shows(const char *pattern)
{
	return !shell("'%s' status . | grep -E '%s' >/dev/null", program, pattern);
}

void nap(void)
{
	EQUAL(waitpid(card, NULL, WNOHANG), 0);
	usleep(10);
}

void card_start(void)
{
	card = fork();
	if (!card) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execl(program, program, "serve", ".", NULL);
		_exit(127);
	}
	while (run_card("status ."))
		nap();
}

/* The card ends cleanly, which includes its check for leaks. */
static void run(const struct test *test, const char *directory)
{
	int status;

	alarm(TIME_LIMIT + atoi(getenv("FUZZ_SECONDS") ?: "0"));
	EQUAL(chdir(directory), 0);
	card_start();
	test->run();
	kill(card, SIGTERM);
	EQUAL(waitpid(card, &status, 0), card);
	EQUAL(status, 0);
	_exit(0);
}

static bool passes(const struct test *test)
{
	char directory[] = "/dev/shm/vhfi-test.XXXXXX";
	pid_t child;
	int status;

	CHECK(mkdtemp(directory));
	child = fork();
	if (!child)
		run(test, directory);
	EQUAL(waitpid(child, &status, 0), child);
	shell("rm -rf '%s'%s", directory, "");
	return !status;
}

int main(int argc, char **argv)
{
	u32 failed = 0;

	program = argc > 1 ? realpath(argv[1], NULL) : NULL;
	CHECK(program);
	srandom(atoi(getenv("SEED") ?: "1"));
	for (struct test *test = tests; test < tests + nr_tests; test++) {
		bool ok;

		if (!is_chosen(test->name, argv + 2))
			continue;
		ok = passes(test);
		printf("%s card/native/%s\n", ok ? "ok" : "not ok", test->name);
		fflush(stdout);
		failed += !ok;
	}
	return !!failed;
}
