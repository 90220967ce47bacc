// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One huge region: registered, filled by WRITEs, checked, read back and deregistered. */
#include <sys/mman.h>

#include "scale.h"

#define MESSAGE		(256 * MIB)
/* Each message starts this much further into the source, so that no two are alike. */
#define SHIFT		8
/* The region starts and ends in the middle of a page. */
#define SKEW		1000

static uint64_t pattern(size_t offset)
{
	return (offset + 1) * 0x9e3779b97f4a7c15;
}

static void check(const void *memory, size_t message)
{
	for (size_t offset = 0; offset < MESSAGE; offset += sizeof(uint64_t)) {
		if (*(uint64_t *)(memory + offset) != pattern(message * SHIFT + offset))
			errx(1, "message %zu is wrong at byte %zu", message, offset);
	}
}

void measure_memory(size_t gib)
{
	size_t size = gib * GIB, count = size / MESSAGE, source_size = MESSAGE + count * SHIFT;
	void *pages = map_memory(size + SKEW, false), *huge = pages + SKEW;
	void *source = map_memory(source_size, false);
	struct ibv_mr *huge_mr, *source_mr;
	double start, took[3];
	struct pair pair;

	open_device();
	pair = create_pair(create_cq(), create_cq());
	for (size_t offset = 0; offset < source_size; offset += sizeof(uint64_t))
		*(uint64_t *)(source + offset) = pattern(offset);
	source_mr = register_memory(source, source_size, false);
	/* Small pages are the most work to pin and to release. */
	must(!madvise(pages, size + SKEW, MADV_NOHUGEPAGE));
	must(!madvise(pages, size + SKEW, MADV_POPULATE_WRITE));
	/* A guest's first touch of the memory for its page tables would stop it on the host. */
	must(!ibv_dereg_mr(register_memory(huge, size, true)));

	start_watching();
	start = now();
	huge_mr = register_memory(huge, size, true);
	took[0] = now() - start;
	stop_watching("registering");

	start = now();
	for (size_t i = 0; i < count; i++)
		transfer(pair, IBV_WR_RDMA_WRITE, span(source_mr, i * SHIFT, MESSAGE),
			 span(huge_mr, i * MESSAGE, MESSAGE));
	took[1] = now() - start;
	for (size_t i = 0; i < count; i++)
		check(huge + i * MESSAGE, i);
	transfer(pair, IBV_WR_RDMA_READ, span(source_mr, 0, MESSAGE),
		 span(huge_mr, size - MESSAGE, MESSAGE));
	check(source, count - 1);

	start_watching();
	start = now();
	must(!ibv_dereg_mr(huge_mr));
	took[2] = now() - start;
	stop_watching("deregistering");
	printf("%zu GiB: register %.2f s, write %.2f s, deregister %.2f s\n", gib, took[0], took[1],
	       took[2]);
}
