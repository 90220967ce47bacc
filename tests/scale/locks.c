// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Two independent pairs on two CPUs, and what /proc/lock_stat counts for each message. */
#include <pthread.h>
#include <stdatomic.h>

#include "scale.h"

#define LOCK_STAT	"/proc/lock_stat"
#define WORKERS		2
#define SIZE		4096
#define WARM_UP_ROUNDS	500

static const struct {
	enum ibv_wr_opcode opcode;
	size_t length;
} messages[] = {
	{ IBV_WR_SEND, 8 }, { IBV_WR_SEND, SIZE }, { IBV_WR_RDMA_WRITE, 8 },
	{ IBV_WR_RDMA_READ, SIZE },
};

struct worker {
	int cpu;
	struct pair pair;
	/* The first is for receives, which may then be eager. */
	struct ibv_mr *private, *exposed;
};

static atomic_int *arrivals;
static size_t nr_rounds;

static void prepare(struct worker *worker, int cpu)
{
	struct ibv_cq *from_cq = create_cq();

	worker->cpu = cpu;
	worker->pair = create_pair(from_cq, create_cq());
	worker->private = register_memory(touched_buffer(2 * SIZE), 2 * SIZE, false);
	worker->exposed = register_memory(touched_buffer(SIZE), SIZE, true);
}

static void run_rounds(struct worker *worker, size_t rounds)
{
	for (size_t i = 0; i < rounds * COUNT(messages); i++) {
		enum ibv_wr_opcode opcode = messages[i % COUNT(messages)].opcode;
		size_t length = messages[i % COUNT(messages)].length;

		transfer(worker->pair, opcode, span(worker->private, 0, length),
			 opcode == IBV_WR_SEND ? span(worker->private, SIZE, length) :
						 span(worker->exposed, 0, length));
	}
}

/* The engine's locks, the driver's, and any other that a quarter of the messages take. */
static void report(void)
{
	double count = WORKERS * nr_rounds * COUNT(messages), contentions, bounces, taken;
	FILE *file = fopen(LOCK_STAT, "r");
	char line[512], name[128];

	must(file);
	printf("%-44s %12s %12s %12s\n", "For each message", "acquisitions", "contentions",
	       "acq-bounces");
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " %127[^:]: %*f %lf %*f %*f %*f %*f %lf %lf", name, &contentions,
			   &bounces, &taken) != 4 || !taken || strstr(name, "rcu_read_lock"))
			continue;
		if (taken >= count / 4 || strstr(name, ")->spin") || strstr(name, "dispatch_lock"))
			printf("%-44s %12.5f %12.5f %12.5f\n", name, taken / count,
			       contentions / count, bounces / count);
	}
	fclose(file);
}

/* It spins, since on an idle CPU an SDMA worker would start to poll for the other. */
static void meet(void)
{
	int everyone = ((*arrivals)++ / WORKERS + 1) * WORKERS;

	while (*arrivals < everyone)
		;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	run_on(worker->cpu);
	run_rounds(worker, WARM_UP_ROUNDS);
	meet();
	if (!worker->cpu) {
		FILE *file = fopen(LOCK_STAT, "w");

		must(file && fputs("0", file) >= 0 && !fclose(file));
	}
	meet();
	run_rounds(worker, nr_rounds);
	meet();
	if (!worker->cpu)
		report();
	meet();
	return NULL;
}

static void set_up(size_t rounds)
{
	nr_rounds = rounds;
	arrivals = map_memory(sizeof(*arrivals), true);
}

void run_processes(size_t rounds)
{
	struct worker worker;
	pid_t child;

	set_up(rounds);
	child = fork();
	open_device();
	prepare(&worker, !child);
	work(&worker);
	if (child)
		await_child(child);
}

/* One thread makes everything, as many programs do, so the provider has only the CQs to go by. */
void run_threads(size_t rounds)
{
	struct worker workers[WORKERS];
	pthread_t thread;

	set_up(rounds);
	open_device();
	for (int cpu = 0; cpu < WORKERS; cpu++)
		prepare(&workers[cpu], cpu);
	must(!pthread_create(&thread, NULL, work, &workers[1]));
	work(&workers[0]);
	pthread_join(thread, NULL);
}
