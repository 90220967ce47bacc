// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Commands, doorbells, PIO blocks and interrupts. */
#include "pci.h"

/* Most answers come sooner than an interrupt could. */
#define ANSWER_SPIN_US	50

static bool is_answered(struct vhfi_card *card)
{
	/* The card writes its answer first. */
	return virt_load_acquire(&card->bar->registers.answers) == card->commands;
}

/* The watchdog ends the wait for a card that has died or stalled. */
static void sleep_until_answered(struct vhfi_card *card)
{
	u32 *wants_interrupt = &card->bar->registers.wants_interrupt;

	/* See "Wake-ups" in queues.h. */
	virt_store_mb(*wants_interrupt, 1);
	wait_event(card->answer_wait, is_answered(card) || READ_ONCE(card->lost));
	WRITE_ONCE(*wants_interrupt, 0);
}

static int card_command(struct vhfi_device *dev, struct vhfi_command *cmd)
{
	struct vhfi_card *card = to_card(dev);
	struct vhfi_card_registers *registers = &card->bar->registers;
	u64 spin_end;

	registers->command = *cmd;
	/* The card then reads the command. */
	virt_store_release(&registers->commands, ++card->commands);
	vhfi_card_ring(card);

	spin_end = ktime_get_ns() + ANSWER_SPIN_US * NSEC_PER_USEC;
	while (!is_answered(card) && ktime_get_ns() < spin_end)
		cpu_relax();
	if (!is_answered(card))
		sleep_until_answered(card);
	if (!is_answered(card))
		return -EIO;
	*cmd = registers->command;
	return 0;
}

/* One bell serves every context, and the card has a CPU of its own. */
static void card_kick(struct vhfi_device *dev, u32 id)
{
	vhfi_card_ring(to_card(dev));
}

static bool card_doorbell(struct vhfi_device *dev, u32 id)
{
	card_kick(dev, id);
	return false;
}

static int card_alloc_pio(struct vhfi_device *dev, struct vhfi_pio_area *area)
{
	struct vhfi_card *card = to_card(dev);
	int index = ida_alloc_max(&card->pio_areas, VHFI_PIO_AREAS - 1, GFP_KERNEL);
	size_t offset;

	if (index < 0)
		return -ENOMEM;
	offset = sizeof(*card->bar) + index * VHFI_PIO_SIZE;
	area->cpu = memset((void *)card->bar + offset, 0, VHFI_PIO_SIZE);
	area->dma = VHFI_CARD_BAR_DMA + offset;
	area->pfn = PHYS_PFN(pci_resource_start(card->pdev, VHFI_CARD_MEMORY_BAR) + offset);
	return 0;
}

static void card_free_pio(struct vhfi_device *dev, struct vhfi_pio_area *area)
{
	struct vhfi_card *card = to_card(dev);

	ida_free(&card->pio_areas, ((u8 *)area->cpu - card->bar->pio) / VHFI_PIO_SIZE);
}

static irqreturn_t events_interrupt(int irq, void *card)
{
	vhfi_interrupt(&((struct vhfi_card *)card)->dev);
	return IRQ_HANDLED;
}

static irqreturn_t answer_interrupt(int irq, void *card)
{
	wake_up_all(&((struct vhfi_card *)card)->answer_wait);
	return IRQ_HANDLED;
}

/* Stopping the device frees them, even after a failure here. */
int vhfi_card_request_irqs(struct vhfi_card *card)
{
	static const struct {
		irq_handler_t handler;
		const char *name;
	} vectors[] = {
		[VHFI_CARD_VECTOR_EVENTS] = { events_interrupt, "events" },
		[VHFI_CARD_VECTOR_ANSWER] = { answer_interrupt, "answer" },
	};

	for (; card->nr_irqs < ARRAY_SIZE(vectors); card->nr_irqs++) {
		int err = pci_request_irq(card->pdev, card->nr_irqs, vectors[card->nr_irqs].handler,
					  NULL, card, "vhfi-%s@%s", vectors[card->nr_irqs].name,
					  pci_name(card->pdev));

		if (err)
			return err;
	}
	return 0;
}

static void card_stop(struct vhfi_device *dev)
{
	struct vhfi_card *card = to_card(dev);

	vhfi_card_detach(card);
	while (card->nr_irqs)
		pci_free_irq(card->pdev, --card->nr_irqs, card);
}

const struct vhfi_bus vhfi_card_bus = {
	.command = card_command,
	.doorbell = card_doorbell,
	.kick = card_kick,
	.alloc_pio = card_alloc_pio,
	.free_pio = card_free_pio,
	.stop = card_stop,
};
