// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command line, the TCP connection, and what belongs to the whole device. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/socket.h>

#include "test.h"

struct ibv_context *context;
bool client;
int gid_index;
u64 seed = 1;
const char *last_check = "the start";
char step[96];

static struct test *tests, **last_test = &tests;
static int peer_socket = -1;

void add_test(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

static void report_place(int signal)
{
	dprintf(STDERR_FILENO, "%s: %s at %s [%s]\n", client ? "client" : "server",
		signal ? "stopped" : "failed", last_check, step);
	_exit(1);
}

void check_equal(const char *what, long long got, long long wanted)
{
	if (got == wanted)
		return;
	fprintf(stderr, "%s is %lld, not %lld (errno %d)\n", what, got, wanted, errno);
	report_place(0);
}

void exchange(const void *ours, void *theirs, size_t size)
{
	check_equal("sent to the peer", send(peer_socket, ours, size, MSG_NOSIGNAL), size);
	check_equal("read from the peer", recv(peer_socket, theirs, size, MSG_WAITALL), size);
}

/* Return once the peer has come this far too. */
void meet(void)
{
	char token = 0;

	if (peer_socket >= 0)
		exchange(&token, &token, 1);
}

/* Meet no more: the network may be about to go. */
void part(void)
{
	close(peer_socket);
	peer_socket = -1;
}

static long long read_counter(const char *name)
{
	char path[2 * IBV_SYSFS_PATH_MAX];
	long long value;
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s", context->device->ibdev_path,
		 name);
	file = fopen(path, "r");
	if (!file)
		return -1;
	EQUAL(fscanf(file, "%lld", &value), 1);
	fclose(file);
	return value;
}

/* -1 if the device is not vhfi. */
long long counter(const char *name)
{
	long long value = read_counter(name);

	CHECK(value >= 0 || read_counter("pio_blocks") < 0);
	return value;
}

/* Without counters, give the thing that would be counted some time to happen. */
void await_counter(const char *name, long long before)
{
	STEP("waiting for %s to move", name);
	if (before < 0)
		usleep(100000);
	while (before >= 0 && counter(name) == before)
		usleep(1000);
	STEP("after %s moved", name);
}

/* Wait for all of these asynchronous events. Returns any others that came first. */
unsigned int await_events(unsigned int types)
{
	struct ibv_async_event event;
	unsigned int seen = 0;

	while (types & ~seen) {
		check_equal("ibv_get_async_event", ibv_get_async_event(context, &event), 0);
		seen |= 1U << event.event_type;
		ibv_ack_async_event(&event);
	}
	return seen & ~types;
}

static void join_peer(const char *host, const char *port)
{
	struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM }, *info;
	const int on = 1;
	int fd;

	/* An IPv6 socket accepts IPv4 too. */
	hints.ai_family = client ? AF_UNSPEC : AF_INET6;
	EQUAL(getaddrinfo(host, port, &hints, &info), 0);
	fd = socket(info->ai_family, SOCK_STREAM, 0);
	if (client) {
		while (connect(fd, info->ai_addr, info->ai_addrlen)) {
			EQUAL(errno, ECONNREFUSED);
			usleep(5000);
		}
		peer_socket = fd;
	} else {
		EQUAL(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), 0);
		EQUAL(bind(fd, info->ai_addr, info->ai_addrlen), 0);
		EQUAL(listen(fd, 1), 0);
		peer_socket = accept(fd, NULL, NULL);
		close(fd);
	}
	EQUAL(setsockopt(peer_socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), 0);
	freeaddrinfo(info);
}

void open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL), **device;

	CHECK(devices);
	context = NULL;
	for (device = devices; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			context = ibv_open_device(*device);
	CHECK(context);
	ibv_free_device_list(devices);
}

static long pinned_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	long kib = -1;

	CHECK(status);
	while (fgets(line, sizeof(line), status))
		if (sscanf(line, "VmPin: %ld", &kib) == 1)
			break;
	fclose(status);
	return kib;
}

static int usage(void)
{
	fputs("Usage: verbs-test [-d DEVICE] [-g GID_INDEX] [-p PORT] [-s SEED] TEST [SERVER]\n"
	      "       verbs-test [-d DEVICE] [-s SEED] -p none TEST_WITHOUT_PEER\n"
	      "       verbs-test -l\n", stderr);
	return 2;
}

int main(int argc, char **argv)
{
	const char *device = "hfi1_0", *port = "18515";
	struct test *test;
	int option;

	while ((option = getopt(argc, argv, "d:g:lp:s:")) != -1) {
		switch (option) {
		case 'd':
			device = optarg;
			break;
		case 'g':
			gid_index = atoi(optarg);
			break;
		case 'l':
			for (test = tests; test; test = test->next)
				if (!test->scripted)
					puts(test->name);
			return 0;
		case 'p':
			port = optarg;
			break;
		case 's':
			seed = strtoull(optarg, NULL, 0);
			break;
		default:
			return usage();
		}
	}
	if (optind == argc)
		return usage();
	for (test = tests; test && strcmp(test->name, argv[optind]); test = test->next)
		;
	if (!test)
		return usage();

	client = argv[optind + 1];
	signal(SIGTERM, report_place);
	open_device(device);
	if (strcmp(port, "none"))
		join_peer(argv[optind + 1], port);
	test->run();
	ibv_close_device(context);
	EQUAL(pinned_kib(), 0);
	return 0;
}
