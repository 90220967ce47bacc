// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What the link itself can do: half of a UDP round trip in microseconds, with
 * both sides spinning as perftest's do, or TCP's throughput in MiB/s.
 */
#include <arpa/inet.h>
#include <stdbool.h>
#include <unistd.h>

#include "bench.h"

#define PORT		18601
#define ROUND_TRIPS	1000
#define STREAM_SECONDS	1

static struct sockaddr_in address = { .sin_family = AF_INET };
static char buffer[1 << 20];

static void spin_for_datagram(int fd)
{
	socklen_t size = sizeof(address);

	while (recvfrom(fd, buffer, 8, MSG_DONTWAIT, (void *)&address, &size) < 0)
		;
}

static void send_datagram(int fd)
{
	must(sendto(fd, buffer, 8, 0, (void *)&address, sizeof(address)) == 8);
}

static void ping(int fd)
{
	double times[ROUND_TRIPS];

	for (int i = 0; i < ROUND_TRIPS; i++) {
		double start = now();

		send_datagram(fd);
		spin_for_datagram(fd);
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
		spin_for_datagram(udp);
		send_datagram(udp);
	}
	while (read(tcp, buffer, sizeof(buffer)) > 0)
		;
}

int main(int argc, char **argv)
{
	int tcp = socket(AF_INET, SOCK_STREAM, 0), udp = socket(AF_INET, SOCK_DGRAM, 0);
	bool latency = argc > 1 && !strcmp(argv[1], "latency");

	if (argc < 2 || (argc > 2 && inet_pton(AF_INET, argv[2], &address.sin_addr) != 1))
		errx(2, "usage: socket latency|bandwidth [SERVER]");
	address.sin_port = htons(PORT);
	if (argc == 2) {
		serve(tcp, udp, latency);
		return 0;
	}
	must(!connect(tcp, (void *)&address, sizeof(address)));
	if (latency)
		ping(udp);
	else
		stream(tcp);
	return 0;
}
