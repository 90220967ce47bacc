// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A poster's credits: the PIO blocks of a send context that the adapter has finished with. */
#include "fake.h"

#define QPN	0x123456

/* As if @position blocks had been sent and read. */
static struct vhfi_send_port *open_port(struct kunit *test, u32 position,
					struct vhfi_send_status **status)
{
	struct vhfi_send_context *context;

	KUNIT_ASSERT_EQ(test, vhfi_kernel_contexts_create(test->priv), 0);
	context = vhfi_kernel_context_choose(test->priv);
	*status = context->status->cpu;
	(*status)->blocks_freed = position;
	context->port.blocks_taken = position;
	context->port.blocks_freed = position;
	return &context->port;
}

/* Send until one overflows, and return how many blocks were written before. */
static u32 spend_all(struct kunit *test, struct vhfi_send_port *port)
{
	union vhfi_pio_block block = {};
	u32 first = port->blocks_taken;

	port->pio->overflowed = 0;
	for (; block.wqe.index <= VHFI_PIO_BLOCKS; block.wqe.index++) {
		u32 position = first + block.wqe.index;
		struct vhfi_wqe *written = &port->pio->blocks[position % VHFI_PIO_BLOCKS].wqe;

		vhfi_port_send(port, QPN, &block);
		if (port->pio->overflowed)
			break;
		KUNIT_ASSERT_EQ(test, written->pio_tag, vhfi_pio_tag(position, QPN));
		KUNIT_ASSERT_EQ(test, written->index, block.wqe.index);
	}
	return block.wqe.index;
}

static void a_full_ring_overflows(struct kunit *test)
{
	const u32 bit = QPN % VHFI_OVERFLOW_BITS;
	struct vhfi_send_status *status;
	struct vhfi_send_port *port = open_port(test, 0, &status);

	KUNIT_EXPECT_EQ(test, spend_all(test, port), VHFI_PIO_BLOCKS);
	KUNIT_EXPECT_EQ(test, port->pio->overflow[bit / 32], BIT(bit % 32));
	KUNIT_EXPECT_EQ(test, port->pio->blocks[0].wqe.pio_tag, vhfi_pio_tag(0, QPN));
}

static void credits_return_across_the_wrap(struct kunit *test)
{
	struct vhfi_send_status *status;
	struct vhfi_send_port *port = open_port(test, -3, &status);
	u32 returned;

	KUNIT_EXPECT_EQ(test, spend_all(test, port), VHFI_PIO_BLOCKS);
	for (returned = 0; returned < 5; returned++) {
		status->blocks_freed += returned;
		KUNIT_EXPECT_EQ(test, spend_all(test, port), returned);
	}
}

static void credits_for_unsent_blocks_are_none(struct kunit *test)
{
	struct vhfi_send_status *status;
	struct vhfi_send_port *port = open_port(test, 0, &status);

	spend_all(test, port);
	status->blocks_freed = VHFI_PIO_BLOCKS + 1;
	KUNIT_EXPECT_EQ(test, spend_all(test, port), 0);
}

static void the_doorbell_does_not_depend_on_credit(struct kunit *test)
{
	struct vhfi_send_status *status;
	struct vhfi_send_port *port = open_port(test, 0, &status);
	union vhfi_pio_block block = {};
	int i;

	for (i = 0; i < 4; i++) {
		if (i == 2)
			spend_all(test, port);
		status->need_wakeup = i % 2;
		KUNIT_EXPECT_EQ(test, vhfi_port_send(port, QPN, &block), i % 2);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_full_ring_overflows),
	KUNIT_CASE(credits_return_across_the_wrap),
	KUNIT_CASE(credits_for_unsent_blocks_are_none),
	KUNIT_CASE(the_doorbell_does_not_depend_on_credit),
	{}
};

FAKE_SUITE(credits, cases);
