/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The card's native tests. Each runs in a process of its own, which starts the
 * real vhfi-card, built with sanitizers, and plays QEMU and the driver to it.
 */
#ifndef CARD_RIG_H
#define CARD_RIG_H

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <vhfi/card.h>
#include <vhfi/poll.h>
#include "../check.h"

#define MIB		(1ULL << 20)
#define GIB		(1ULL << 30)
#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

/* main.c */
extern pid_t card;

void add_test(const char *name, void (*run)(void));
void card_start(void);
/* Run vhfi-card, and return its status. "." is the card's directory. */
int run_card(const char *arguments);
/* Whether its status has a line that matches. */
bool status_shows(const char *pattern);
/* One step of a wait. It fails if the card has ended; the time limit ends the rest. */
void nap(void);

#define TEST(name)							\
	static void test_##name(void);					\
	static __attribute__((constructor)) void add_##name(void)	\
	{								\
		add_test(#name, test_##name);				\
	}								\
	static void test_##name(void)

/* qemu.c */
struct guest {
	char name[16];
	int connection, monitor, wake, ram_fd;
	int vectors[VHFI_CARD_NR_VECTORS];
	struct vhfi_card_bar *bar;
	u8 *ram;
	u64 ram_size;

	/* The driver's. RAM is handed out from the top, and PIO from the bottom. */
	u64 free_ram, used_pio;
	struct vhfi_gid gid;
	struct vhfi_command history[64];
	u32 nr_commands;
};

/* False if the card refuses. */
bool guest_plug(struct guest *guest, u32 number, u64 ram_size);
void guest_unplug(struct guest *guest);
void guest_reset(struct guest *guest);
u64 guest_dma(const struct guest *guest, const void *memory);

/* driver.c */
struct end {
	struct guest *guest;
	struct vhfi_send_port port;
	struct vhfi_cq_reader cq;
	struct vhfi_wq sq, rq;
	u8 *data;
	u32 size, key, qpn;
};

void ring(struct guest *guest);
void *allocate(struct guest *guest, size_t size);
u32 set_generation(struct guest *guest, u64 generation, u64 proof);
/* Open an adapter that has no GID. */
void guest_attach(struct guest *guest);
void guest_start(struct guest *guest, u32 number, u64 ram_size);
/* Returns its status, or -1 if the card has dropped the guest. */
int command(struct guest *guest, struct vhfi_command *cmd);

#define COMMAND(guest, name, ...) \
	command(guest, &(struct vhfi_command) { .opcode = VHFI_CMD_##name, __VA_ARGS__ })

/* It must succeed. Returns the id. */
u32 must(struct guest *guest, struct vhfi_command *cmd);

#define MUST(guest, name, ...) \
	must(guest, &(struct vhfi_command) { .opcode = VHFI_CMD_##name, __VA_ARGS__ })

u64 list_pages(struct guest *guest, void *memory, size_t size);
/* Returns the DMA address too. */
void *allocate_pio(struct guest *guest, u64 *dma);
void end_create(struct end *end, struct guest *guest, u32 size, u32 type);
void end_connect(struct end *end, const struct end *peer);
void pair_create(struct end *x, struct guest *a, struct end *y, struct guest *b, u32 size);
/* A request for all of both regions, or NULL if the queue is full. */
struct vhfi_wqe *stage(struct end *end, u32 opcode, const struct end *peer);
void commit(struct end *end);
void post_receive(struct end *end);
bool poll_one(struct end *end, struct vhfi_cqe *cqe);
u32 await_status(struct end *end);
u32 transfer(struct end *end, u32 opcode, const struct end *peer);
void send_frame(struct guest *guest, const u8 *to, const u8 *from, u32 length);
bool is_filled(const u8 *memory, u8 byte, size_t size);

#endif
