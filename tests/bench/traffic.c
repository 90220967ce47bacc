// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The traffic of the sweep, in shapes that perftest lacks or is slow to set up.
 * Every request is signaled. The client prints its count of messages, and then
 * their rate in millions a second, or with -l their median latency in us.
 */
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

#define PORT		"18602"
#define MAX_SGES	32
#define MAX_DEPTH	64
#define BYTES_IN_FLIGHT	(8 << 20)
#define ROUND_TRIPS	2000
#define MAX_SECONDS	1
#define POLL_BATCH	16

struct remote {
	uint64_t addr;
	uint32_t rkey;
};

/* iWARP ends a connection that lacks a receive, so empty SENDs carry credits. */
struct connection {
	struct rdma_cm_id *id;
	int in_flight, credits, owed;
};

static enum ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE;
static bool server, both_ways, events, latency;
static int nr_sges = 1, nr_qps = 1, depth;
static size_t size;

static struct connection *connections;
static struct ibv_sge sources[MAX_SGES], target;
static struct ibv_comp_channel *channel;
static struct remote peer, self;
static struct ibv_cq *cq;
static unsigned long sent, received;

static void parse(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "Sbeg:lo:q:s:")) != -1) {
		server |= option == 'S';
		both_ways |= option == 'b';
		events |= option == 'e';
		latency |= option == 'l';
		if (option == 'g')
			nr_sges = atoi(optarg);
		else if (option == 'q')
			nr_qps = atoi(optarg);
		else if (option == 's')
			size = atol(optarg);
		else if (option == 'o' && !strcmp(optarg, "read"))
			opcode = IBV_WR_RDMA_READ;
		else if (option == 'o' && !strcmp(optarg, "send"))
			opcode = IBV_WR_SEND;
		else if (option == '?' || option == 'o')
			size = 0;
	}
	if (optind != argc - 1 || nr_qps < 1 || nr_sges < 1 || nr_sges > MAX_SGES ||
	    size < (size_t)nr_sges || (latency && opcode == IBV_WR_RDMA_WRITE))
		errx(2, "usage: traffic [-Sbel] [-o read|send] [-g SGES] [-q QPS] -s BYTES SERVER");
	depth = latency ? 1 : MAX(1, MIN(MAX_DEPTH, BYTES_IN_FLIGHT / size) / nr_qps);
}

/* A device with fewer SGEs gets fewer, which only spares it work. */
static void open_device(struct rdma_cm_id *id)
{
	char *buffer = touched_buffer(2 * size);
	struct ibv_device_attr attr;
	struct ibv_mr *mr;

	must(!ibv_query_device(id->verbs, &attr));
	nr_sges = MIN(nr_sges, opcode == IBV_WR_RDMA_READ ? attr.max_sge_rd : attr.max_sge);
	mr = ibv_reg_mr(id->pd, buffer, 2 * size,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	channel = ibv_create_comp_channel(id->verbs);
	cq = ibv_create_cq(id->verbs, nr_qps * (3 * depth + 4), NULL, channel, 0);
	must(mr && cq && !(events && ibv_req_notify_cq(cq, 0)));

	for (int i = 0; i < nr_sges; i++) {
		size_t from = size * i / nr_sges, to = size * (i + 1) / nr_sges;

		sources[nr_sges - 1 - i] = (struct ibv_sge) {
			(uintptr_t)buffer + from, to - from, mr->lkey
		};
	}
	target = (struct ibv_sge) { (uintptr_t)buffer + size, size, mr->lkey };
	self = (struct remote) { target.addr, mr->rkey };
}

static void post_receive(struct connection *connection)
{
	struct ibv_recv_wr *bad, wr = {
		.wr_id = (uintptr_t)connection, .sg_list = &target, .num_sge = 1,
	};

	must(!ibv_post_recv(connection->id->qp, &wr, &bad));
}

/* A credit has no id. */
static void post_send(struct connection *connection, bool credit)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = credit ? 0 : (uintptr_t)connection,
		.sg_list = sources,
		.num_sge = credit ? 0 : nr_sges,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { peer.addr, peer.rkey },
	};

	must(!ibv_post_send(connection->id->qp, &wr, &bad) || server);
}

static void connect_one(struct connection *connection, struct rdma_cm_id *listener,
			struct rdma_addrinfo *address)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC };
	struct rdma_conn_param param = {
		.private_data = &self, .private_data_len = sizeof(self),
		.responder_resources = 16, .initiator_depth = 16,
		.retry_count = 7, .rnr_retry_count = 7,
	};
	struct rdma_cm_id *id;

	if (server)
		must(!rdma_get_request(listener, &id));
	else
		must(!rdma_create_ep(&id, address, NULL, NULL));
	if (!cq)
		open_device(id);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	attr.cap = (struct ibv_qp_cap) { depth + 4, 2 * depth + 2, nr_sges, 1, 0 };
	must(!rdma_create_qp(id, NULL, &attr));
	*connection = (struct connection) { .id = id, .credits = 2 * depth };
	for (int i = 0; opcode == IBV_WR_SEND && i < 2 * depth + 2; i++)
		post_receive(connection);

	must(server || !rdma_connect(id, &param));
	memcpy(&peer, id->event->param.conn.private_data, sizeof(peer));
	must(!server || !rdma_accept(id, &param));
}

static void connect_all(const char *host)
{
	struct rdma_addrinfo *address, hints = {
		.ai_flags = server ? RAI_PASSIVE : 0, .ai_port_space = RDMA_PS_TCP,
	};
	struct rdma_cm_id *listener = NULL;

	connections = calloc(nr_qps, sizeof(*connections));
	must(connections && !rdma_getaddrinfo(host, PORT, &hints, &address));
	if (server) {
		must(!rdma_create_ep(&listener, address, NULL, NULL) && !rdma_listen(listener, 1));
		must(puts("listening") > 0 && !fflush(stdout));
	}
	for (int i = 0; i < nr_qps; i++)
		connect_one(&connections[i], listener, address);
}

static void fill(struct connection *connection)
{
	while (connection->in_flight < depth && connection->credits && (!server || both_ways)) {
		connection->in_flight++;
		connection->credits -= opcode == IBV_WR_SEND;
		post_send(connection, false);
	}
}

static void complete(const struct ibv_wc *wc)
{
	struct connection *connection = (void *)(uintptr_t)wc->wr_id;

	if (wc->status)
		errx(!server, "%s", ibv_wc_status_str(wc->status));
	if (!connection)
		return;
	if (wc->opcode != IBV_WC_RECV) {
		connection->in_flight--;
		sent++;
	} else {
		post_receive(connection);
		received += !!wc->byte_len;
		if (latency && server)
			post_send(connection, false);
		else if (!wc->byte_len)
			connection->credits += depth;
		else if (!latency && !(++connection->owed % depth))
			post_send(connection, true);
	}
	if (!latency)
		fill(connection);
}

static void progress(void)
{
	struct ibv_wc wcs[POLL_BATCH];
	int count = ibv_poll_cq(cq, POLL_BATCH, wcs);
	void *context;

	for (int i = 0; i < count; i++)
		complete(&wcs[i]);
	if (!count && events) {
		must(!ibv_get_cq_event(channel, &cq, &context) && !ibv_req_notify_cq(cq, 0));
		ibv_ack_cq_events(cq, 1);
	}
}

static void *await_disconnection(void *)
{
	struct rdma_cm_event *event;

	rdma_get_cm_event(connections[0].id->channel, &event);
	_exit(0);
}

static void serve(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, await_disconnection, NULL));
	for (int i = 0; i < nr_qps; i++)
		fill(&connections[i]);
	while (opcode == IBV_WR_SEND || both_ways)
		progress();
	pause();
}

/* Of a SEND one way, and of a READ there and back. */
static double time_round_trips(void)
{
	static double times[ROUND_TRIPS];
	double start = now(), last = start;
	unsigned long count;

	for (count = 0; count < ROUND_TRIPS && last - start < MAX_SECONDS; count++) {
		post_send(&connections[count % nr_qps], false);
		while (sent <= count || (opcode == IBV_WR_SEND && received <= count))
			progress();
		times[count] = now() - last;
		last += times[count];
	}
	return median(times, count) * 1e6 / (opcode == IBV_WR_SEND ? 2 : 1);
}

/* Of this side's requests, from mid-stream to mid-stream. */
static double time_stream(void)
{
	unsigned long first, batch;
	double start;

	for (int i = 0; i < nr_qps; i++)
		fill(&connections[i]);
	while (sent < (unsigned long)nr_qps * depth)
		progress();
	first = sent;
	start = now();
	for (batch = nr_qps * depth; now() - start < 2 * MEASURE_SECONDS; batch += batch / 4) {
		for (unsigned long end = sent + batch; sent < end;)
			progress();
	}
	return (sent - first) / (now() - start) / 1e6;
}

int main(int argc, char **argv)
{
	double figure;

	parse(argc, argv);
	connect_all(argv[optind]);
	if (server)
		serve();
	figure = latency ? time_round_trips() : time_stream();
	printf("%lu %.12f\n", sent, figure);
	return rdma_disconnect(connections[0].id);
}
