/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The card, as its driver sees it: QEMU's ivshmem-doorbell, with this layout in
 * BAR 2. That BAR is memory which the card's process maps too, so a store to it
 * tells the card nothing until the driver rings the bell.
 *
 * The card's DMA runs under a lease. The driver attaches by writing a new
 * generation, and the card may use guest memory only while that word stays the
 * same. It looks at least every VHFI_CARD_LEASE_MS, and before anything else
 * after a longer stall. So that long after the driver has changed the word, all
 * memory is safe to use again, whether or not the card has answered.
 */
#ifndef VHFI_CARD_H
#define VHFI_CARD_H

#include <vhfi/commands.h>

#define VHFI_CARD_MAGIC		0x6472616369666876ULL	/* "vhficard" */
#define VHFI_CARD_LEASE_MS	50

#define VHFI_CARD_REGISTER_BAR	0
#define VHFI_CARD_MEMORY_BAR	2
#define VHFI_CARD_BAR_SIZE	(32U << 20)
/* The DMA address of the BAR's first byte. */
#define VHFI_CARD_BAR_DMA	BIT_ULL(62)
#define VHFI_CARD_DMA_BITS	52

/* In BAR 0. Writing the card's peer id and vector, both 0, wakes it. */
#define VHFI_CARD_WAKE		12

enum vhfi_card_vector {
	VHFI_CARD_VECTOR_EVENTS,
	VHFI_CARD_VECTOR_ANSWER,
	VHFI_CARD_VECTOR_ETHERNET,
	VHFI_CARD_NR_VECTORS,
};

/*
 * The driver swaps in RUNG, and writes VHFI_CARD_WAKE if it finds ASLEEP. The
 * card swaps in AWAKE, and then looks at the registers and at every ring.
 */
enum vhfi_card_bell {
	VHFI_CARD_ASLEEP,
	VHFI_CARD_AWAKE,
	VHFI_CARD_RUNG,
};

enum vhfi_card_state {
	VHFI_CARD_DETACHED,
	VHFI_CARD_ATTACHED,
	/* The proofs were not where their DMA addresses lead. */
	VHFI_CARD_WRONG_MEMORY,
	VHFI_CARD_NO_RESOURCES,
};

/* Set in @owner by the host's kernel when the card's process ends. */
#define VHFI_CARD_GONE		BIT(30)
#define VHFI_CARD_PROOFS	2

#define __vhfi_line		__attribute__((aligned(VHFI_CACHE_LINE)))

struct vhfi_card_registers {
	/* The card's. @state is the outcome for generation @acknowledged. */
	u64 magic;
	u32 version;
	u32 owner;
	u64 acknowledged;
	u32 state;
	u8 mac[6];

	/* The driver's. Each proof is the DMA address of a copy of @generation. */
	u64 generation __vhfi_line;
	u64 proofs[VHFI_CARD_PROOFS];

	u32 bell __vhfi_line;
	/* How often the card has taken the bell. */
	u32 beats;

	/*
	 * @command is the card's while the counts differ. It interrupts after an
	 * answer if @wants_interrupt is set: see "Wake-ups" in queues.h.
	 */
	u32 commands __vhfi_line;
	u32 answers;
	u32 wants_interrupt;

	struct vhfi_command command __vhfi_line;
};

#define VHFI_CARD_FRAMES	256
#define VHFI_CARD_MTU		9000
#define VHFI_CARD_MAX_FRAME	(9216 - sizeof(u32))

struct vhfi_card_frame {
	u32 length;
	u8 data[VHFI_CARD_MAX_FRAME];
};

/*
 * Ethernet frames, without a checksum. Each index is stored with release order,
 * and both are 0 when the driver has attached. The card interrupts after it has
 * produced, and after it has consumed if the driver @wants_room.
 */
struct vhfi_card_frames {
	u32 produced __vhfi_line;
	u32 wants_room;

	u32 consumed __vhfi_line;

	struct vhfi_card_frame frames[VHFI_CARD_FRAMES] __vhfi_line;
};

struct vhfi_card_bar {
	struct vhfi_card_registers registers;
	struct vhfi_card_frames transmit;
	struct vhfi_card_frames receive;
	/* The rest of the BAR, which the driver divides among send contexts. */
	u8 pio[] __attribute__((aligned(VHFI_PAGE_SIZE)));
};

/* What the card allocates for a guest at most: enough to register all its RAM thirty times. */
static inline u64 vhfi_card_memory(u64 ram)
{
	return (16 << 20) + ram / 16;
}

static_assert(offsetof(struct vhfi_card_registers, version) == 8);
static_assert(sizeof(struct vhfi_card_registers) == 640);
static_assert(sizeof(struct vhfi_card_bar) == 1153 * VHFI_PAGE_SIZE);

#endif
