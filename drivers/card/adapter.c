// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A port's adapter: attaching it, its commands, and the memory that it may use. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include "card.h"

/* What the C library keeps beside an aligned block, at most. */
#define ALLOCATION_OVERHEAD	(2 * VHFI_CACHE_LINE)

void *host_alloc(void *host, size_t size)
{
	struct port *port = host;
	void *memory;

	if (port && (size > vhfi_card_memory(port->ram_size) ||
		     port->allocated + size > vhfi_card_memory(port->ram_size)))
		return NULL;
	if (posix_memalign(&memory, VHFI_CACHE_LINE, size))
		return NULL;
	if (port)
		port->allocated += malloc_usable_size(memory) + ALLOCATION_OVERHEAD;
	for (size_t done = 0; done < size; done += MIB) {
		if (done)
			host_yield();
		memset(memory + done, 0, min_t(size_t, size - done, MIB));
	}
	return memory;
}

void host_free(void *host, void *memory)
{
	struct port *port = host;

	if (port && memory)
		port->allocated -= malloc_usable_size(memory) + ALLOCATION_OVERHEAD;
	free(memory);
}

static bool lies_within(u64 addr, size_t size, u64 start, u64 length)
{
	return addr >= start && addr - start < length && size <= length - (addr - start);
}

void *host_dma_map(void *host, u64 addr, size_t size)
{
	struct port *port = host;
	u64 low = min_t(u64, port->ram_size, LOW_RAM_LIMIT);

	if (lies_within(addr, size, 0, low))
		return port->ram + addr;
	if (lies_within(addr, size, HIGH_RAM_START, port->ram_size - low))
		return port->ram + low + (addr - HIGH_RAM_START);
	if (lies_within(addr, size, VHFI_CARD_BAR_DMA, VHFI_CARD_BAR_SIZE))
		return (void *)port->bar + (addr - VHFI_CARD_BAR_DMA);
	return NULL;
}

void host_interrupt(void *host)
{
	port_raise(host, VHFI_CARD_VECTOR_EVENTS);
}

/* The card has no wire, so no frame ever has a route. */
u8 *host_frame_reserve(void *host, struct eng_frame *frame)
{
	return NULL;
}

void host_frame_commit(void *host, const struct eng_frame *frame)
{
}

void host_frames_flush(void)
{
}

u32 host_crc32(u32 crc, const void *data, size_t length)
{
	return crc;
}

void adapter_detach(struct port *port)
{
	struct eng_adapter *adapter = port->adapter;

	/* Nothing that is left to do may touch the guest, and so nothing needs fencing. */
	fence_hold();
	fence_port(port);
	port->adapter = NULL;
	port->fenced = false;
	fence_release();
	if (!adapter)
		return;
	eng_adapter_destroy(adapter);
	release_addresses(port->ram, port->ram_size);
	malloc_trim(0);
	WRITE_ONCE(port->bar->registers.state, VHFI_CARD_DETACHED);
}

/* With the wrong file, another memory map or an IOMMU, DMA would land anywhere. */
static bool sees_guest_memory(struct port *port)
{
	for (int i = 0; i < VHFI_CARD_PROOFS; i++) {
		u64 addr = READ_ONCE(port->bar->registers.proofs[i]);
		u64 *proof = host_dma_map(port, addr, sizeof(*proof));

		if (!proof || addr % sizeof(*proof) || READ_ONCE(*proof) != port->generation)
			return false;
	}
	return true;
}

static enum vhfi_card_state attach(struct port *port)
{
	struct vhfi_card_registers *registers = &port->bar->registers;
	struct eng_adapter *adapter = NULL;

	port->ram = reserve_addresses(port->ram_size);
	if (port->ram && mmap(port->ram, port->ram_size, PROT_READ | PROT_WRITE,
			      MAP_FIXED | MAP_SHARED, port->ram_fd, 0) != MAP_FAILED)
		adapter = eng_adapter_create(card_engine, port);
	if (!adapter) {
		release_addresses(port->ram, port->ram_size);
		return VHFI_CARD_NO_RESOURCES;
	}
	madvise(port->ram, port->ram_size, MADV_DONTDUMP);
	eng_fabric_join(adapter, port - ports);
	fence_hold();
	port->adapter = adapter;
	fence_release();

	if (!sees_guest_memory(port)) {
		adapter_detach(port);
		return VHFI_CARD_WRONG_MEMORY;
	}
	port->answers = READ_ONCE(registers->commands);
	WRITE_ONCE(registers->answers, port->answers);
	ethernet_reset(port);
	return VHFI_CARD_ATTACHED;
}

/* Follow the driver's generation. After a reset the old one is still there, and stays dead. */
void adapter_serve(struct port *port)
{
	struct vhfi_card_registers *registers = &port->bar->registers;
	/* The driver writes its proofs first. */
	u64 generation = virt_load_acquire(&registers->generation);

	if (READ_ONCE(port->fenced))
		adapter_detach(port);
	if (generation == port->generation || !READ_ONCE(port->monitor.ready))
		return;
	adapter_detach(port);
	WRITE_ONCE(port->generation, generation);
	WRITE_ONCE(registers->state, generation ? attach(port) : VHFI_CARD_DETACHED);
	/* The driver then reads the state. */
	virt_store_release(&registers->acknowledged, generation);
	port_raise(port, VHFI_CARD_VECTOR_ANSWER);
}

/* Run the driver's command, if there is one. */
bool adapter_answer(struct port *port)
{
	struct vhfi_card_registers *registers = &port->bar->registers;
	/* The driver writes the command first. */
	u32 count = virt_load_acquire(&registers->commands);
	struct vhfi_command command;

	if (!port->adapter || count == port->answers)
		return false;
	copy_from_guest(&command, &registers->command, sizeof(command));
	eng_command(port->adapter, &command);
	if (READ_ONCE(port->fenced))
		return true;

	registers->command = command;
	port->answers = count;
	/* The driver then reads the command. */
	virt_store_release(&registers->answers, count);
	/* See "Wake-ups" in queues.h. */
	virt_mb();
	if (READ_ONCE(registers->wants_interrupt))
		port_raise(port, VHFI_CARD_VECTOR_ANSWER);
	return true;
}
