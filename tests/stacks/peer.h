/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A client and a server that run the same code, and keep in step over TCP. */
#ifndef STACKS_PEER_H
#define STACKS_PEER_H

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>
#include "data.h"

#define PORT	18515

static bool client;
static int peer_socket;

/* The program's own. Its library may have work to do for the peer at any time. */
static void progress(void);

/* @server is the server's IPv4 address, or NULL in the server itself. */
static void join_peer(const char *server)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	client = server;
	if (client) {
		EQUAL(inet_pton(AF_INET, server, &address.sin_addr), 1);
		while (connect(fd, (struct sockaddr *)&address, sizeof(address)))
			usleep(50000);
		peer_socket = fd;
	} else {
		OK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
		OK(bind(fd, (struct sockaddr *)&address, sizeof(address)) ?: listen(fd, 1));
		peer_socket = accept(fd, NULL, NULL);
		close(fd);
	}
	OK(setsockopt(peer_socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
}

static void exchange(const void *ours, void *theirs, size_t size)
{
	struct pollfd readable = { peer_socket, POLLIN, 0 };

	EQUAL(send(peer_socket, ours, size, 0), size);
	while (!poll(&readable, 1, 0))
		progress();
	EQUAL(recv(peer_socket, theirs, size, MSG_WAITALL), size);
}

static void meet(void)
{
	char token = 0;

	exchange(&token, &token, 1);
}

#endif
