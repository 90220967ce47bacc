/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* /dev/hfi1_0 without libpsm2, for what the library would never do. */
#ifndef PSM_RAW_H
#define PSM_RAW_H

#include <sys/ioctl.h>
#include <rdma/hfi/hfi1_user.h>
#include <vhfi/psm.h>
#include "common.h"

#define UNIT		"/sys/class/infiniband/hfi1_0/"
/* The core answers from its cache within a jiffy, whatever the lifespan is. */
#define counter(name)	(usleep(10000), read_number(UNIT "ports/1/hw_counters/" #name))

/* Whether to wait as libpsm2 does: without sleeping, and with an eye on one's own queue. */
extern bool spins;

/* The test's time limit ends the wait. */
#define AWAIT(condition) do {		\
	while (!(condition))		\
		if (!spins)		\
			usleep(200);	\
} while (0)

#define FAILS(call, error) do {		\
	EQUAL(call, -1);		\
	EQUAL(errno, error);		\
} while (0)

struct context {
	int fd;
	u16 lid;
	struct hfi1_ctxt_info info;
	struct hfi1_base_info base;
	u64 *credits, *pio_start, *pio, *events;
	struct vhfi_psm_entry *entries;
	struct vhfi_psm_registers *registers;
	struct hfi1_sdma_comp_entry *completions;
	struct hfi1_status *status;
	u8 *eager;
	u32 blocks_written, entries_read, requests;
};

struct request {
	struct sdma_req_info info;
	u64 control;
	struct vhfi_psm_header header;
};

/* The device that is opened. */
extern const char *unit;

long read_number(const char *path);
int open_device(void);
/* The file, or -1. */
int assign(u16 sharers);
struct context *context_open(u16 sharers);
struct vhfi_psm_header header_for(const struct context *from, const struct context *to, u32 length);
void aim(struct vhfi_psm_header *header, u32 tid, u32 offset);

bool has_credits(struct context *from, u32 length);
/* Writes a first block that announces @length bytes, and no more. */
void pio_start(struct context *from, const struct vhfi_psm_header *header, u32 length);
void pio_send(struct context *from, const struct vhfi_psm_header *header, u32 length, u64 seed);
struct request request_for(struct context *from, const struct context *to, u32 length);
/* Waits for it to complete. @tid is for an expected request. */
void sdma_send(struct context *from, struct request *request, void *data, u32 length, u32 tid);

bool has_packet(struct context *context);
/* Waits for one. */
const struct vhfi_psm_entry *receive(struct context *context);
const u8 *payload_of(const struct context *context, const struct vhfi_psm_entry *entry);
/* One more packet passes, and so all that @from has sent before has been dealt with. */
void ping(struct context *from, struct context *to);

u32 tid_add(struct context *context, void *buffer, u32 length);
int tid_free(struct context *context, u32 tid);

#endif
