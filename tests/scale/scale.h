/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each command checks what it moves, and prints its figures as rows of a table. */
#ifndef SCALE_H
#define SCALE_H

#include <stdint.h>
#include <unistd.h>
#include <sys/wait.h>
#include <infiniband/verbs.h>

#include "../bench/bench.h"

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define MIB		(1UL << 20)
#define GIB		(1UL << 30)
#define DEPTH		32

/* Two QPs that are connected to each other. */
struct pair {
	struct ibv_qp *from, *to;
};

/* verbs.c: every process opens $DEVICE, or else hfi1_0, for itself. */
void open_device(void);
struct ibv_cq *create_cq(void);
struct ibv_mr *register_memory(void *memory, size_t size, bool remote);
struct pair create_pair(struct ibv_cq *from_cq, struct ibv_cq *to_cq);
void destroy_pair(struct pair pair);
struct ibv_sge span(const struct ibv_mr *mr, size_t offset, size_t length);
/* With SEND, @remote is posted as the receive. */
void post(struct pair pair, enum ibv_wr_opcode opcode, struct ibv_sge local, struct ibv_sge remote,
	  uint64_t id);
/* The id of a successful completion, or 0 if there is none yet. */
uint64_t poll_once(struct ibv_cq *cq);
uint64_t await(struct ibv_cq *cq);
void transfer(struct pair pair, enum ibv_wr_opcode opcode, struct ibv_sge local,
	      struct ibv_sge remote);

/* main.c */
void *map_memory(size_t size, bool shared);
void run_on(int cpu);
void await_child(pid_t child);
/* These sort what they are given. */
double percentile(double *values, size_t count, double percent);
void print_spread(double *microseconds, size_t count);

/* The commands */
void measure_qps(size_t count);
void measure_idle(size_t count);
void sample_alone(size_t count);
void measure_memory(size_t gib);
void measure_holdup(size_t mib);
void run_processes(size_t rounds);
void run_threads(size_t rounds);

/* watch.c: how long other tasks have to wait for a CPU between these two. */
void start_watching(void);
void stop_watching(const char *what);

#endif
