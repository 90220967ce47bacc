// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions on demand. */
#include "unit.h"

#define PAGES	64
#define HOLE	(PAGES - 1)
#define LENGTH	(HOLE * VHFI_PAGE_SIZE - 100)
#define HANDLE	1000

static struct paged {
	struct end *end;
	u64 table[PAGES];
} paged[] = { { &a }, { &b } };

/* The end's region gets a key with no page behind it. */
static void set_up(struct paged *p)
{
	struct region *region = &p->end->region;

	region->key = MUST(p->end->node, CREATE_MR, .create_mr = {
		dma_address(p->table), (uintptr_t)region->memory, region->length, PD,
		VHFI_ACCESS_ALL, VHFI_MR_ON_DEMAND, HANDLE
	});
}

/* It brings in less than was asked for, and for reading only if that will do. */
static void serve(struct paged *p)
{
	struct vhfi_command cmd = { VHFI_CMD_QUERY_FAULT, .id = p->end->region.key };
	u32 page, count = 1 + below(20);

	if (command(p->end->node, &cmd))
		return;
	CHECK(cmd.fault.pages && cmd.fault.first_page + cmd.fault.pages <= PAGES);
	for (page = cmd.fault.first_page; page < HOLE && count--; page++)
		p->table[page] |= dma_address(at(&p->end->region, page * VHFI_PAGE_SIZE)) |
				  VHFI_PAGE_READABLE | (cmd.fault.write ? VHFI_PAGE_WRITABLE : 0);
	MUST(p->end->node, END_FAULT, .id = cmd.id, .fault.failed = cmd.fault.first_page == HOLE);
}

static u8 try_request(u32 opcode, struct vhfi_sge local, struct vhfi_sge remote)
{
	struct vhfi_cqe cqe;

	memset(paged[0].table, 0, sizeof(paged[0].table));
	memset(paged[1].table, 0, sizeof(paged[1].table));
	post(&a, opcode, local, remote);
	while (!poll_one(&a, false, &cqe)) {
		CHECK(step());
		serve(&paged[0]);
		serve(&paged[1]);
	}
	if (cqe.status) {
		settle();
		end_connect(&a, &b);
		end_connect(&b, &a);
	}
	return cqe.status;
}

TEST(on_demand, LOCAL | WIRE)
{
	struct vhfi_sge hole;
	u64 word;

	pair_create(&a, &b);
	set_up(&paged[0]);
	set_up(&paged[1]);
	CHECK(!try_request(VHFI_OP_WRITE, span(&a.region, 1, LENGTH), span(&b.region, 9, LENGTH)));
	CHECK(same(&a.region, 1, &b.region, 9, LENGTH));
	CHECK(take_events(b.node, HANDLE, NULL) & BIT(VHFI_EVENT_PAGE_FAULT));
	EQUAL(try_request(VHFI_OP_READ, span(&a.region, 5, LENGTH), span(&b.region, 2, LENGTH)), 0);
	CHECK(same(&a.region, 5, &b.region, 2, LENGTH));
	post_recv(&b, span(&b.region, 7, LENGTH));
	EQUAL(try_request(VHFI_OP_SEND, span(&a.region, 0, LENGTH), NOWHERE), 0);
	EQUAL(await(&b, true).length, LENGTH);
	CHECK(same(&a.region, 0, &b.region, 7, LENGTH));

	word = *(u64 *)b.region.memory;
	EQUAL(try_request(VHFI_OP_FETCH_ADD, span(&a.region, 0, 8), span(&b.region, 0, 8)), 0);
	EQUAL(*(u64 *)a.region.memory, word);
	EQUAL(*(u64 *)b.region.memory, word + 1);

	hole = span(&b.region, HOLE * VHFI_PAGE_SIZE, 8);
	EQUAL(try_request(VHFI_OP_WRITE, span(&a.region, 0, 8), hole), VHFI_WC_REM_ACCESS_ERR);
	EQUAL(try_request(VHFI_OP_READ, span(&a.region, 0, 8), hole), VHFI_WC_REM_ACCESS_ERR);
	hole = span(&a.region, HOLE * VHFI_PAGE_SIZE, 8);
	EQUAL(try_request(VHFI_OP_WRITE, hole, span(&b.region, 0, 8)), VHFI_WC_LOC_PROT_ERR);
	EQUAL(try_request(VHFI_OP_READ, hole, span(&b.region, 0, 8)), VHFI_WC_LOC_PROT_ERR);
}

/* A page that was missing a while ago, or for another access, is asked for again. */
TEST(paging_failure_is_not_kept, LOCAL)
{
	struct vhfi_sge word;

	pair_create(&a, &b);
	set_up(&paged[1]);
	for (u32 round = 0; round < 3; round++) {
		word = span(&b.region, 0, 8);
		memset(paged[1].table, 0, sizeof(paged[1].table));
		post(&a, VHFI_OP_WRITE, span(&a.region, 0, 8), word);
		end_connect(&a, &b);
		end_connect(&b, &a);
		MUST(b.node, END_FAULT, .id = word.key, .fault.failed = true);
		if (round == 0)
			pass_time(2000 * MSEC);
		else if (round == 1)
			word.addr += VHFI_PAGE_SIZE;
		EQUAL(try_request(round == 2 ? VHFI_OP_READ : VHFI_OP_WRITE, span(&a.region, 0, 8),
				  word), VHFI_WC_SUCCESS);
	}
}
