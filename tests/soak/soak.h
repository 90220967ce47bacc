/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the soak's programs share, whether they use verbs or /dev/hfi1_N. */
#ifndef SOAK_H
#define SOAK_H

#include <sys/types.h>
#include <vhfi/base.h>

#define PAGE		4096UL

/* chance.c. Each thread has a sequence of its own. */
void start_drawing(u64 seed);
u64 draw64(void);
u32 draw(u32 limit);
bool one_in(u32 count);
/* Below 1 << @bits, and small as often as large. */
u32 draw_size(u32 bits);

#define PICK(array)	((array)[draw(sizeof(array) / sizeof(*(array)))])

/* A value that means something to the adapter, for mutations to use. */
void hint(u64 value);
/* One of the numbers in $FOREIGN, which belong to another user. */
u64 foreign(void);
/* Change one field. */
void mutate(void *memory, size_t size);
/* The same, or write a foreign number, or random bytes over any part. */
void scribble(void *memory, size_t size);

/* lives.c */
#define TALLIES(row)		\
	row(steps)		\
	row(verified_bytes)	\
	row(lives)		\
	row(stops)		\
	row(kills)		\
	row(forks)		\
	row(unmaps)		\
	row(scribbles)		\
	row(good_completions)	\
	row(bad_completions)	\
	row(calls_taken)	\
	row(calls_refused)	\
	row(mappings)

#define TALLY_ENUM(name)	TALLY_##name,

enum tally { TALLIES(TALLY_ENUM) NR_TALLIES };

void add_to_tally(enum tally which, u64 amount);
#define tally(name, amount)	add_to_tally(TALLY_##name, amount)
void tally_call(long result);

/* Tell the script a number that other users must gain nothing from. */
void publish(u64 secret);
/* The adapter has done what it never may. Fails the test, whatever else is forgiven. */
[[noreturn]] void breach(const char *what);
/* The child dies with its parent. */
pid_t fork_tied(void);
void start_thread(void *(*run)(void *));

/*
 * Run @life in one process after another, until SIGTERM. Each is stopped now and
 * then, and killed within about @steps steps; with 0 there is one, left in peace.
 * Unless @may_fail, one that ends by itself fails the test.
 */
[[noreturn]] void live(void (*life)(void), u64 seed, u32 steps, bool may_fail);

/* mapping.c. @use is given the mapping, for the adapter to pin. */
void abuse_mapping(int fd, u64 offset, size_t size, bool writable,
		   void (*use)(void *memory, size_t size));

#endif
