// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: mpi [latency|bandwidth|allreduce]
 *
 * Checks point-to-point, one-sided and collective calls, or measures one figure.
 */
#include <mpi.h>
#include "data.h"

#define WORLD		MPI_COMM_WORLD
#define ELEMENTS	5000
#define WINDOW		8

static u8 out[MAX_SIZE], in[MAX_SIZE];
static int rank, ranks, next, previous;

static void check_messages(size_t size)
{
	fill(out, size, rank);
	MPI_Sendrecv(out, size, MPI_BYTE, next, 1, in, size, MPI_BYTE, MPI_ANY_SOURCE, 1, WORLD,
		     MPI_STATUS_IGNORE);
	CHECK(holds(in, size, previous));
	MPI_Bcast(out, size, MPI_BYTE, ranks - 1, WORLD);
	CHECK(holds(out, size, ranks - 1));
}

static void check_collectives(bool blocking)
{
	static long values[ELEMENTS], sums[ELEMENTS], swapped[ELEMENTS];
	int i, share = ELEMENTS / ranks;
	MPI_Request requests[3];

	for (i = 0; i < ELEMENTS; i++)
		values[i] = i * (rank + 1) + blocking;
	if (blocking) {
		MPI_Allreduce(values, sums, ELEMENTS, MPI_LONG, MPI_SUM, WORLD);
		MPI_Alltoall(values, share, MPI_LONG, swapped, share, MPI_LONG, WORLD);
	} else {
		MPI_Iallreduce(values, sums, ELEMENTS, MPI_LONG, MPI_SUM, WORLD, requests);
		MPI_Ialltoall(values, share, MPI_LONG, swapped, share, MPI_LONG, WORLD,
			      requests + 1);
		MPI_Ibarrier(WORLD, requests + 2);
		for (i = 0; i < 3; i++)
			MPI_Wait(requests + i, MPI_STATUS_IGNORE);
	}
	for (i = 0; i < ELEMENTS; i++)
		EQUAL(sums[i], i * ranks * (ranks + 1) / 2 + ranks * blocking);
	for (i = 0; i < share * ranks; i++)
		EQUAL(swapped[i], (rank * share + i % share) * (i / share + 1) + blocking);
}

static void check_one_sided(void)
{
	alignas(8) static u8 exposed[MAX_SIZE];
	long one = 1, old, total;
	MPI_Win window;
	size_t i;

	MPI_Win_create(exposed, MAX_SIZE, 1, MPI_INFO_NULL, WORLD, &window);
	MPI_Win_lock_all(0, window);
	MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, 0, MPI_SUM, window);
	MPI_Win_unlock_all(window);
	MPI_Allreduce(&old, &total, 1, MPI_LONG, MPI_SUM, WORLD);
	EQUAL(total, ranks * (ranks - 1) / 2);

	MPI_Win_fence(0, window);
	for (i = 0; i < COUNT(sizes); i++) {
		fill(out, sizes[i], rank + i);
		MPI_Put(out, sizes[i], MPI_BYTE, next, 0, sizes[i], MPI_BYTE, window);
		MPI_Win_fence(0, window);
		CHECK(holds(exposed, sizes[i], previous + i));
		MPI_Get(in, sizes[i], MPI_BYTE, next, 0, sizes[i], MPI_BYTE, window);
		MPI_Win_fence(0, window);
		CHECK(holds(in, sizes[i], rank + i));
	}
	MPI_Win_free(&window);
}

static void ping_pong(void)
{
	if (rank)
		MPI_Recv(in, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Send(out, 8, MPI_BYTE, !rank, 0, WORLD);
	if (!rank)
		MPI_Recv(in, 8, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void stream(void)
{
	MPI_Request requests[WINDOW];
	MPI_Status statuses[WINDOW];
	int i;

	for (i = 0; i < WINDOW; i++) {
		if (rank)
			MPI_Irecv(in, MAX_SIZE, MPI_BYTE, 0, 0, WORLD, requests + i);
		else
			MPI_Isend(out, MAX_SIZE, MPI_BYTE, 1, 0, WORLD, requests + i);
	}
	MPI_Waitall(WINDOW, requests, statuses);
}

static void allreduce(void)
{
	MPI_Allreduce(out, in, 1, MPI_LONG, MPI_SUM, WORLD);
}

/* The quickest of several batches, in microseconds for each call. */
static double time_calls(void (*call)(void), int count)
{
	double best = 1e9, start;
	int batch, i;

	for (batch = 0; batch < 10; batch++) {
		MPI_Barrier(WORLD);
		start = MPI_Wtime();
		for (i = 0; i < count; i++)
			call();
		MPI_Barrier(WORLD);
		if (MPI_Wtime() - start < best)
			best = MPI_Wtime() - start;
	}
	return best * 1e6 / count;
}

static void measure(const char *what)
{
	double figure;

	EQUAL(ranks, 2);
	fill(out, MAX_SIZE, 0);
	if (!strcmp(what, "latency"))
		figure = time_calls(ping_pong, 200) / 2;
	else if (!strcmp(what, "allreduce"))
		figure = time_calls(allreduce, 200);
	else
		figure = WINDOW * 1e6 / time_calls(stream, 2);
	if (!rank)
		printf("%s %.2f\n", what, figure);
}

int main(int argc, char **argv)
{
	size_t i;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	if (argc > 1) {
		for (i = 1; argv[i]; i++)
			measure(argv[i]);
	} else {
		for (i = 0; i < COUNT(sizes); i++)
			check_messages(sizes[i]);
		check_collectives(true);
		check_collectives(false);
		check_one_sided();
	}
	MPI_Finalize();
	return 0;
}
