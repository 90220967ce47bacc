// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Alice fills all that she can with a secret: before Bob has his contexts, while
 * he uses them, and when he has only their mappings left. Bob looks through every
 * page that he shares with the adapter, for the secret and for kernel addresses.
 */
#include <sys/wait.h>
#include "rig.h"

#define SECRET		0x5e
#define SECRET_RUN	6
#define SHARERS		2
/* At least 4 of verbs, 9 of the rig's PSM context, and all 12 of a shared one. */
#define MAPPINGS	25

struct mapping {
	u64 *start, *end;
	bool writable;
	/* The queues are there. */
	bool is_heap;
};

static int visit_mappings(void (*visit)(const struct mapping *mapping))
{
	FILE *maps = fopen("/proc/self/maps", "r");
	struct mapping mapping;
	char line[512], mode[5];
	int count = 0;

	while (fgets(line, sizeof(line), maps)) {
		CHECK(sscanf(line, "%p-%p %4s", &mapping.start, &mapping.end, mode) == 3);
		mapping.writable = mode[1] == 'w';
		mapping.is_heap = strstr(line, "[heap]");
		if (mapping.is_heap || strstr(line, "/dev/hfi1_") || strstr(line, "/uverbs")) {
			visit(&mapping);
			count += !mapping.is_heap;
		}
	}
	fclose(maps);
	return count;
}

static void map_area(struct context *context, u64 token, size_t size)
{
	CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, context->fd, token) !=
	      MAP_FAILED);
}

static struct rig *open_everything(void)
{
	struct rig *rig = rig_open();
	struct context *c = context_open(SHARERS);

	map_area(c, c->base.subctxt_uregbase, PAGE);
	map_area(c, c->base.subctxt_rcvhdrbuf,
		 SHARERS * c->info.rcvhdrq_cnt * c->info.rcvhdrq_entsize);
	map_area(c, c->base.subctxt_rcvegrbuf, SHARERS * c->info.egrtids * c->info.rcvegr_size);
	return rig;
}

static void scribble(const struct mapping *mapping)
{
	if (mapping->writable && !mapping->is_heap)
		memset(mapping->start, SECRET, (mapping->end - mapping->start) * sizeof(u64));
}

static void be_alice(void)
{
	struct request request;
	struct rig *rig;
	int i;

	become(ALICE);
	rig = open_everything();
	for (i = 0; i < 4; i++)
		rig_exchange(rig, SECRET);
	memset(rig->buffer, SECRET, VHFI_PSM_MTU);
	for (i = 0; i < 200; i++) {
		request = request_for(rig->psm, rig->psm, VHFI_PSM_MTU);
		memset(request.header.protocol, SECRET, sizeof(request.header.protocol));
		sdma_send(rig->psm, &request, rig->buffer, VHFI_PSM_MTU, 0);
		receive(rig->psm);
	}
	visit_mappings(scribble);
	_exit(0);
}

/* In a new program, which has none of Bob's mappings. */
static pid_t start_alice(char *program)
{
	pid_t child = fork();

	if (!child) {
		become(0);
		execl(program, program, "alice", NULL);
		_exit(1);
	}
	return child;
}

/* A PSM ring's free blocks are filled with one random word. */
static u64 filler(const struct mapping *mapping)
{
	bool is_ring = (mapping->end - mapping->start) * sizeof(u64) ==
		       VHFI_PSM_PIO_BLOCKS * VHFI_CACHE_LINE;

	return is_ring ? mapping->end[-1] : 0;
}

/* Only a few flags are set. */
static void check_blank(const struct mapping *mapping)
{
	u64 *word, blank = filler(mapping);

	for (word = mapping->start; !mapping->is_heap && word < mapping->end; word++) {
		if (*word != blank)
			CHECK(word < mapping->start + 2 && *word < 256);
	}
}

/* On x86-64: the direct map and what follows it, and the text. Not two ints, of which one is -1. */
static bool is_kernel_address(u64 word)
{
	return (word >= 0xffff800000000000 && word < 0xffffff0000000000) ||
	       (word >= 0xffffffff80000000 && word < 0xffffffffff000000);
}

static void check_private(const struct mapping *mapping)
{
	u64 *word, blank = filler(mapping);
	int run = 0, i;

	for (word = mapping->start; word < mapping->end; word++) {
		if (*word == blank) {
			run = 0;
			continue;
		}
		EQUAL(is_kernel_address(*word) ? *word : 0, 0);
		for (i = 0; i < 64; i += 8) {
			run = (u8)(*word >> i) == SECRET ? run + 1 : 0;
			CHECK(run < SECRET_RUN);
		}
	}
}

int main(int argc, char **argv)
{
	struct rig *rig;
	siginfo_t end;
	pid_t alice;

	if (argc > 1)
		be_alice();
	succeeds(start_alice(argv[0]));
	become(BOB);
	rig = open_everything();
	CHECK(visit_mappings(check_blank) >= MAPPINGS);

	alice = start_alice(argv[0]);
	do {
		rig_exchange(rig, 1);
		EQUAL(waitid(P_PID, alice, &end, WEXITED | WNOHANG | WNOWAIT), 0);
	} while (!end.si_pid);
	succeeds(alice);

	EQUAL(close_range(3, ~0U, 0), 0);
	succeeds(start_alice(argv[0]));
	CHECK(visit_mappings(check_private) >= MAPPINGS);
	return 0;
}
