// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What the link itself can do: half of a round trip in microseconds, with both
 * sides spinning as perftest's do or else sleeping, or TCP's throughput in MiB/s.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

#define PORT		18601
#define ROUND_TRIPS	1000
#define STREAM_SECONDS	1
/* Longer messages go by TCP, which the NIC segments. */
#define MAX_DATAGRAM	1400

static struct sockaddr_in address = { .sin_family = AF_INET };
static char buffer[1 << 20];
static ssize_t length;
static bool spins;

static void await_message(int fd)
{
	for (ssize_t left = length; left;) {
		socklen_t size = sizeof(address);
		ssize_t got = recvfrom(fd, buffer, left, spins ? MSG_DONTWAIT : 0, (void *)&address,
				       &size);

		must(got);
		left -= MAX(got, 0);
	}
}

static void send_message(int fd)
{
	must(sendto(fd, buffer, length, 0, (void *)&address, sizeof(address)) == length);
}

static void ping(int fd)
{
	double times[ROUND_TRIPS];

	for (int i = 0; i < ROUND_TRIPS; i++) {
		double start = now();

		send_message(fd);
		await_message(fd);
		times[i] = now() - start;
	}
	printf("%f\n", median(times, ROUND_TRIPS) / 2 * 1000000);
}

static void stream(int fd)
{
	double start = now(), bytes = 0;

	while (now() - start < STREAM_SECONDS) {
		must(write(fd, buffer, sizeof(buffer)) == sizeof(buffer));
		bytes += sizeof(buffer);
	}
	must(!shutdown(fd, SHUT_WR) && !read(fd, buffer, 1));
	printf("%f\n", bytes / (now() - start) / (1 << 20));
}

/* The TCP connection also tells the client that the UDP socket is there. */
static void serve(int tcp, int udp, bool latency)
{
	const int on = 1;

	must(!setsockopt(tcp, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	must(!bind(udp, (void *)&address, sizeof(address)));
	must(!bind(tcp, (void *)&address, sizeof(address)) && !listen(tcp, 1));
	tcp = accept(tcp, NULL, NULL);
	for (int i = 0; latency && i < ROUND_TRIPS; i++) {
		await_message(length > MAX_DATAGRAM ? tcp : udp);
		send_message(length > MAX_DATAGRAM ? tcp : udp);
	}
	while (read(tcp, buffer, sizeof(buffer)) > 0)
		;
}

int main(int argc, char **argv)
{
	int tcp = socket(AF_INET, SOCK_STREAM, 0), udp = socket(AF_INET, SOCK_DGRAM, 0);
	const int on = 1;
	bool latency;

	if (argc < 3 || (argc > 3 && inet_pton(AF_INET, argv[3], &address.sin_addr) != 1))
		errx(2, "usage: socket spin|sleep|stream BYTES [SERVER]");
	latency = strcmp(argv[1], "stream");
	spins = !strcmp(argv[1], "spin");
	length = MIN(strtoul(argv[2], NULL, 0), sizeof(buffer));
	address.sin_port = htons(PORT);
	must(!latency || !setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	if (argc == 3) {
		serve(tcp, udp, latency);
		return 0;
	}
	must(!connect(tcp, (void *)&address, sizeof(address)));
	if (latency)
		ping(length > MAX_DATAGRAM ? tcp : udp);
	else
		stream(tcp);
	return 0;
}
