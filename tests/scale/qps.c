// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What many QPs cost, and what they do to the speed of one. */
#include "scale.h"

#define SAMPLES		51
#define REQUEST_FD	3
#define SAMPLE_SECONDS	0.02
#define BULK		(64 << 10)

static const struct {
	const char *name;
	size_t length;
	int depth;
} loads[] = {
	{ "8 B, one at a time", 8, 1 },
	{ "8 B, streamed", 8, DEPTH },
	{ "64 KiB, streamed", BULK, DEPTH },
};

/* All in one process and on one CQ, which is as close as QPs can be. */
struct crowd {
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct pair *pairs;
	size_t nr_pairs;
};

static struct crowd open_crowd(size_t count)
{
	struct crowd crowd = { .nr_pairs = (count + 1) / 2 };

	open_device();
	crowd.cq = create_cq();
	crowd.mr = register_memory(touched_buffer(16), 16, true);
	crowd.pairs = touched_buffer((crowd.nr_pairs + 1) * sizeof(*crowd.pairs));
	return crowd;
}

static void create_all(struct crowd *crowd)
{
	for (size_t i = 0; i < crowd->nr_pairs; i++)
		crowd->pairs[i] = create_pair(crowd->cq, crowd->cq);
}

static void use_all(struct crowd *crowd)
{
	struct ibv_sge from = span(crowd->mr, 0, 8), to = span(crowd->mr, 8, 8);
	uint64_t *words = crowd->mr->addr;

	for (size_t i = 0; i < crowd->nr_pairs; i++) {
		words[0] = i;
		transfer(crowd->pairs[i], IBV_WR_SEND, from, to);
		must(words[1] == i);
	}
}

static double read_kib(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	char line[256];
	double kib = -1;

	must(file);
	while (fgets(line, sizeof(line), file) && sscanf(line, format, &kib) != 1)
		;
	fclose(file);
	must(kib >= 0);
	return kib;
}

static double process_kib(void)
{
	return read_kib("/proc/self/status", "RssAnon: %lf");
}

static double kernel_kib(void)
{
	return read_kib("/proc/meminfo", "Slab: %lf") +
	       read_kib("/proc/meminfo", "VmallocUsed: %lf");
}

static double time_writes(struct pair pair, const struct ibv_mr *mr, size_t length, int depth)
{
	struct ibv_sge from = span(mr, 0, length), to = span(mr, BULK, length);
	double start = now();
	size_t done = 0;

	do {
		for (int i = 0; i < 4 * DEPTH + depth; i++) {
			if (i >= depth)
				await(pair.from->send_cq);
			if (i < 4 * DEPTH)
				post(pair, IBV_WR_RDMA_WRITE, from, to, 1);
		}
		done += 4 * DEPTH;
	} while (now() - start < SAMPLE_SECONDS);
	return (now() - start) / done * 1e6;
}

/* Microseconds for each WRITE, on a new pair and pages, so that no one layout decides. */
static double sample(struct crowd *crowd, size_t load)
{
	struct ibv_mr *mr = register_memory(touched_buffer(2 * BULK), 2 * BULK, true);
	struct pair pair = create_pair(crowd->cq, crowd->cq);
	double took = time_writes(pair, mr, loads[load].length, loads[load].depth);

	destroy_pair(pair);
	must(!ibv_dereg_mr(mr));
	return took;
}

/* The other half of take_turns(), on an adapter that has only @count other QPs. */
void sample_alone(size_t count)
{
	struct crowd crowd = open_crowd(count);
	size_t load;

	create_all(&crowd);
	while (scanf("%zu", &load) == 1 && load < COUNT(loads))
		printf("%f\n", sample(&crowd, load));
}

static void take_turns(struct crowd *crowd)
{
	for (size_t load = 0; load < COUNT(loads); load++) {
		double alone[SAMPLES], among[SAMPLES], without, with;

		for (int i = 0; i < SAMPLES; i++) {
			must(dprintf(REQUEST_FD, "%zu\n", load) > 0);
			must(scanf("%lf", &alone[i]) == 1);
			among[i] = sample(crowd, load);
		}
		without = percentile(alone, SAMPLES, 50);
		with = percentile(among, SAMPLES, 50);
		printf("WRITE of %s: alone %.2f us, among %zu QPs %.2f us (%+.0f%%)\n",
		       loads[load].name, without, 2 * crowd->nr_pairs, with,
		       100 * (with / without - 1));
	}
}

/* Destroys every second pair, and leaves the others. */
static void grow_and_shrink(size_t count, void (*meanwhile)(struct crowd *crowd))
{
	struct crowd crowd = open_crowd(count);
	double process = process_kib(), kernel = kernel_kib(), took = now();

	create_all(&crowd);
	took = now() - took;
	process = process_kib() - process;
	kernel = kernel_kib() - kernel;
	use_all(&crowd);
	if (meanwhile)
		meanwhile(&crowd);
	printf("%6zu QPs, each: create and connect %.0f us, process %.1f KiB, kernel %.1f KiB",
	       count, took / count * 1e6, process / count, kernel / count);

	took = now();
	for (size_t i = 0; i < crowd.nr_pairs; i += 2)
		destroy_pair(crowd.pairs[i]);
	printf(", destroy %.0f us", (now() - took) / crowd.nr_pairs * 1e6);
	fflush(stdout);
}

static void run_to_exit(size_t count, void (*meanwhile)(struct crowd *crowd))
{
	double *exit_time = map_memory(sizeof(*exit_time), true);
	pid_t child = fork();

	if (!child) {
		grow_and_shrink(count, meanwhile);
		*exit_time = now();
		_exit(0);
	}
	await_child(child);
	printf(", exit %.0f us\n", (now() - *exit_time) / (count / 2.0) * 1e6);
}

void measure_qps(size_t count)
{
	run_to_exit(count, NULL);
}

/* Asks "scale alone" for its samples on REQUEST_FD, and reads them from standard input. */
void measure_idle(size_t count)
{
	run_to_exit(count, take_turns);
}
