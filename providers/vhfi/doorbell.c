// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * When to ring. A stream of small posts asks the adapter to watch its send
 * context, and then rings once for a batch, or as soon as the program waits.
 * The counts here are hints that threads may race for: the watch makes up for
 * any doorbell that is missed.
 */
#include "vhfi.h"

#define STREAM_POSTS	16
#define BATCH		32
/* Beyond this, a doorbell costs little beside the copy. */
#define MAX_HELD_LENGTH	4096

void vhfi_ring_doorbell(struct vhfi_send_port *port)
{
	WRITE_ONCE(to_vport(port)->held, 0);
	lseek(to_vport(port)->doorbell_fd, port->id, SEEK_SET);
}

static bool may_hold(struct vhfi_port *port, struct vhfi_cq *cq)
{
	u32 count;

	if (READ_ONCE(port->base.status->watched)) {
		count = READ_ONCE(port->held) + 1;
		WRITE_ONCE(port->held, count);
		return count < BATCH;
	}
	count = READ_ONCE(cq->posts_since_poll) + 1;
	WRITE_ONCE(cq->posts_since_poll, count);
	if (!(count % STREAM_POSTS))
		WRITE_ONCE(port->base.pio->streaming, 1);
	return false;
}

/* After a post of @length bytes that found the adapter asleep. */
void vhfi_ring_for_post(struct vhfi_qp *qp, u32 length)
{
	struct vhfi_send_port *port = qp->sq.wq.port;

	if (length > MAX_HELD_LENGTH || !may_hold(to_vport(port), to_vcq(qp->base.qp.send_cq)))
		vhfi_ring_doorbell(port);
}

/* Work that is held or left over is done soonest on a CPU that only waits for it. */
void vhfi_ring_for_wait(struct ibv_cq *ibcq, bool to_sleep)
{
	struct vhfi_port *ports = to_vcontext(ibcq->context)->ports;
	/* Pairs with vhfi_cq_attach(). */
	u32 mask = virt_load_acquire(&to_vcq(ibcq)->port_mask);

	for (; mask; mask &= mask - 1) {
		struct vhfi_port *port = &ports[__builtin_ctz(mask)];
		const struct vhfi_send_status *status = port->base.status;

		if (to_sleep)
			WRITE_ONCE(port->base.pio->sleeps, 1);
		if (READ_ONCE(status->need_wakeup) &&
		    (READ_ONCE(status->backlog) ||
		     (READ_ONCE(status->watched) && READ_ONCE(port->held))))
			vhfi_ring_doorbell(&port->base);
	}
}
