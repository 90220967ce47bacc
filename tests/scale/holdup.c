// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a long WRITE does to short ones on another QP, and to other tasks. */
#include <stdatomic.h>

#include "scale.h"

#define ROUNDS		3
#define MAX_SAMPLES	(1 << 21)
#define CONTROL_SECONDS	0.5

enum { SHORT = 1, LONG };

static struct ibv_sge long_from, long_to, short_from, short_to;
static struct pair short_pair;
static double *samples;
static size_t nr_samples;

static void prepare_long(size_t size)
{
	struct ibv_mr *mr = register_memory(touched_buffer(2 * size), 2 * size, true);

	long_from = span(mr, 0, size);
	long_to = span(mr, size, size);
}

/* From the post to its completion. True if the long one's came out of the CQ meanwhile. */
static bool time_short(void)
{
	bool long_ended = false;
	double start = now();

	post(short_pair, IBV_WR_RDMA_WRITE, short_from, short_to, SHORT);
	while (await(short_pair.from->send_cq) == LONG)
		long_ended = true;
	if (nr_samples < MAX_SAMPLES)
		samples[nr_samples++] = (now() - start) * 1e6;
	return long_ended;
}

static void report(const char *what)
{
	printf("WRITE of 8 B, %s", what);
	print_spread(samples, nr_samples);
	nr_samples = 0;
}

/* Nobody polls for the long one, so an SDMA worker does its work. */
static void sleep_until_done(struct ibv_cq *cq)
{
	while (!poll_once(cq))
		usleep(1000);
}

static void open_short(void)
{
	struct ibv_mr *mr;

	open_device();
	mr = register_memory(touched_buffer(16), 16, true);
	short_from = span(mr, 0, 8);
	short_to = span(mr, 8, 8);
	short_pair = create_pair(create_cq(), create_cq());
	samples = touched_buffer(MAX_SAMPLES * sizeof(*samples));
	time_short();
	nr_samples = 0;
}

enum phase { PREPARING, MOVING, DONE };

static void time_from_other_process(const atomic_int *phase)
{
	open_short();
	while (*phase == PREPARING)
		usleep(1000);
	do {
		time_short();
	} while (*phase == MOVING);
	report("beside it in another process");
	exit(0);
}

static void time_beside(struct pair pair, const char *what)
{
	struct ibv_cq *cq = pair.from->send_cq;
	bool shared = cq == short_pair.from->send_cq;

	for (int round = 0; round < ROUNDS; round++) {
		post(pair, IBV_WR_RDMA_WRITE, long_from, long_to, LONG);
		while (!time_short() && (shared || !poll_once(cq)))
			;
	}
	report(what);
}

void measure_holdup(size_t mib)
{
	atomic_int *phase = map_memory(sizeof(*phase), true);
	pid_t other = fork();
	struct pair pair;
	double start;

	if (!other)
		time_from_other_process(phase);
	open_short();
	prepare_long(mib * MIB);
	pair = create_pair(create_cq(), create_cq());
	for (start = now(); now() - start < CONTROL_SECONDS;)
		time_short();
	report("alone");

	*phase = MOVING;
	for (int round = 0; round < ROUNDS; round++) {
		post(pair, IBV_WR_RDMA_WRITE, long_from, long_to, LONG);
		sleep_until_done(pair.from->send_cq);
	}
	*phase = DONE;
	await_child(other);
	time_beside(pair, "beside it in the same thread");
	time_beside(create_pair(short_pair.from->send_cq, short_pair.to->send_cq),
		    "beside it on the same CQ");

	start_watching();
	for (int round = 0; round < ROUNDS; round++)
		memcpy((void *)long_to.addr, (void *)long_from.addr, long_to.length);
	stop_watching("during a memcpy");
	start_watching();
	for (int round = 0; round < ROUNDS; round++)
		transfer(pair, IBV_WR_RDMA_WRITE, long_from, long_to);
	stop_watching("during the WRITE");
}
