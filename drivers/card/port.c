// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A port: the connection to one QEMU, and the BAR and interrupts that it is given. */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "card.h"

/* The words of ivshmem's protocol. Each guest has the card as its only peer. */
enum { IVSHMEM_VERSION = 0, IVSHMEM_MEMORY = -1, CARD_PEER = 0, GUEST_PEER = 1 };

static_assert(VHFI_CARD_GONE == FUTEX_OWNER_DIED);

struct port ports[MAX_PORTS];
u64 connected_ports, interrupted_ports;

/*
 * However the card ends, the kernel marks each BAR's owner word, as it does a
 * robust futex. It finds that word from a list node, which lies in a private
 * page just before the BAR.
 */
static struct robust_list_head owned_bars = {
	.list.next = &owned_bars.list,
	.futex_offset = VHFI_PAGE_SIZE + offsetof(struct vhfi_card_registers, owner),
};

static struct robust_list *node_of(struct port *port)
{
	return (void *)port->bar - VHFI_PAGE_SIZE;
}

void ports_start(void)
{
	if (syscall(SYS_set_robust_list, &owned_bars, sizeof(owned_bars)))
		err(1, "set_robust_list");
}

static void own_bar(struct port *port)
{
	struct vhfi_card_registers *registers = &port->bar->registers;

	registers->magic = VHFI_CARD_MAGIC;
	registers->version = VHFI_INTERFACE_VERSION;
	registers->owner = getpid();
	memcpy(registers->mac, port->guest->mac, sizeof(registers->mac));
	node_of(port)->next = owned_bars.list.next;
	/* The card may be killed at any instruction. */
	virt_store_release(&owned_bars.list.next, node_of(port));
}

static void disown_bar(struct port *port)
{
	struct robust_list *node = &owned_bars.list;

	WRITE_ONCE(port->bar->registers.owner, VHFI_CARD_GONE);
	while (node->next != node_of(port))
		node = node->next;
	WRITE_ONCE(node->next, node_of(port)->next);
	release_addresses(node_of(port), VHFI_PAGE_SIZE + VHFI_CARD_BAR_SIZE);
}

static bool map_bar(struct port *port, int fd)
{
	void *node = reserve_addresses(VHFI_PAGE_SIZE + VHFI_CARD_BAR_SIZE);

	if (!node || ftruncate(fd, VHFI_CARD_BAR_SIZE) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    mprotect(node, VHFI_PAGE_SIZE, PROT_READ | PROT_WRITE) ||
	    mmap(node + VHFI_PAGE_SIZE, VHFI_CARD_BAR_SIZE, PROT_READ | PROT_WRITE,
		 MAP_FIXED | MAP_SHARED, fd, 0) == MAP_FAILED) {
		release_addresses(node, VHFI_PAGE_SIZE + VHFI_CARD_BAR_SIZE);
		return false;
	}
	port->bar = node + VHFI_PAGE_SIZE;
	own_bar(port);
	return true;
}

static bool send_word(struct port *port, s64 word, int fd)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	u64 data = htole64(word);
	struct msghdr message = {
		.msg_iov = &(struct iovec) { &data, sizeof(data) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd < 0 ? 0 : sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(port->connection.fd, &message, MSG_NOSIGNAL) == sizeof(data);
}

static bool hand_over(struct port *port)
{
	int fd = memfd_create("vhfi-bar", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	bool done = fd >= 0 && map_bar(port, fd) && send_word(port, IVSHMEM_VERSION, -1) &&
		    send_word(port, GUEST_PEER, -1) && send_word(port, IVSHMEM_MEMORY, fd) &&
		    send_word(port, CARD_PEER, wake_fd);

	close(fd);
	for (int i = 0; done && i < VHFI_CARD_NR_VECTORS; i++) {
		port->vectors[i] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		done = port->vectors[i] >= 0 && send_word(port, GUEST_PEER, port->vectors[i]);
	}
	return done;
}

static bool open_ram(struct port *port)
{
	struct stat status;

	port->ram_fd = open(file_name(port->guest->name, RAM_SUFFIX).text,
			    O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	if (port->ram_fd < 0 || fstat(port->ram_fd, &status))
		return false;
	port->ram_size = status.st_size;
	return true;
}

/* QEMU sends nothing, so this is the connection's end. */
static void connection_ready(struct watch *watch)
{
	port_disconnect(container_of(watch, struct port, connection));
}

/* Takes over @connection. A QEMU that is refused fails to start. */
void port_connect(struct guest *guest, int connection)
{
	const char *problem = NULL;
	struct port *port;

	if (guest->port || !~connected_ports) {
		warnx("%s: refused: %s", guest->name,
		      guest->port ? "that name is in use" : "all ports are in use");
		close(connection);
		return;
	}
	fence_hold();
	port = &ports[__builtin_ctzll(~connected_ports)];
	*port = (struct port) { .guest = guest, .monitor.fd = -1, .ram_fd = -1 };
	memset(port->vectors, -1, sizeof(port->vectors));
	guest->port = port;

	if (!loop_watch(&port->connection, connection, connection_ready) || !open_ram(port))
		problem = "cannot open its RAM";
	else if (!fence_open_monitor(&port->monitor, guest->name))
		problem = "cannot reach its monitor";
	else if (!hand_over(port))
		problem = "cannot set its device up";
	else
		connected_ports |= port_bit(port);
	if (problem)
		warn("%s: refused: %s", guest->name, problem);
	fence_release();
	if (problem)
		port_disconnect(port);
}

void port_disconnect(struct port *port)
{
	adapter_detach(port);
	fence_hold();
	connected_ports &= ~port_bit(port);
	fence_release();
	interrupted_ports &= ~port_bit(port);

	if (port->bar)
		disown_bar(port);
	for (int i = 0; i < VHFI_CARD_NR_VECTORS; i++)
		close(port->vectors[i]);
	close(port->ram_fd);
	close(port->monitor.fd);
	loop_unwatch(&port->connection);
	port->guest->port = NULL;
	port->guest = NULL;
}

void ports_send_interrupts(void)
{
	struct port *port;

	for_each_port(port, interrupted_ports) {
		for (; port->pending_vectors; port->pending_vectors &= port->pending_vectors - 1)
			eventfd_write(port->vectors[__builtin_ctz(port->pending_vectors)], 1);
	}
	interrupted_ports = 0;
}
