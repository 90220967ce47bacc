// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Run a command on another guest of a cluster: see Documentation/guests.md.
 *
 * The client sends its working directory, environment and arguments, and then
 * its input. The server answers with the output and, last, the exit status.
 * Nobody is authenticated: the control network joins only these guests.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONTROL_NAMESPACE	"/run/guest/control"
#define CONTROL_NETWORK		0xc6336400	/* 198.51.100.0 */
#define PORT			514
#define MAX_GUESTS		64
#define MAX_FRAME		(128 * 1024)	/* as the kernel's limit on one argument */
#define FAILED			255

/* The first three are file descriptors. An empty INPUT ends the input. */
enum kind { INPUT, OUTPUT, ERRORS, DIRECTORY, VARIABLE, ARGUMENT, START, STATUS };

struct frame {
	unsigned int kind;
	unsigned int length;
	char data[MAX_FRAME + 1];
};

#define HEADER_SIZE	offsetof(struct frame, data)

static int connection;

static bool write_all(int fd, const void *data, size_t length)
{
	while (length) {
		ssize_t done = write(fd, data, length);

		if (done < 0)
			return false;
		data += done;
		length -= done;
	}
	return true;
}

static void send_frame(enum kind kind, const void *data, size_t length)
{
	unsigned int header[] = { kind, length };

	send(connection, header, sizeof(header), MSG_NOSIGNAL | (length ? MSG_MORE : 0));
	while (length) {
		ssize_t done = send(connection, data, length, MSG_NOSIGNAL);

		if (done < 0)
			return;
		data += done;
		length -= done;
	}
}

static void send_string(enum kind kind, const char *string)
{
	send_frame(kind, string, strlen(string));
}

static bool receive_all(void *data, size_t length)
{
	return !length || recv(connection, data, length, MSG_WAITALL) == (ssize_t)length;
}

static bool receive_frame(struct frame *frame)
{
	if (!receive_all(frame, HEADER_SIZE) || frame->length > MAX_FRAME)
		return false;
	frame->data[frame->length] = '\0';
	return receive_all(frame->data, frame->length);
}

/* Send what one read of @fd gives. False at its end. */
static bool forward(int fd, enum kind kind)
{
	char data[16384];
	ssize_t length = read(fd, data, sizeof(data));

	if (length > 0)
		send_frame(kind, data, length);
	return length > 0;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

/* The control network has a namespace of its own, so that no other program finds it. */
static int control_socket(void)
{
	int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	int control = open(CONTROL_NAMESPACE, O_RDONLY | O_CLOEXEC);
	int fd;

	if (setns(control, CLONE_NEWNET))
		err(FAILED, "only root in a cluster can reach the control network");
	fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setns(home, CLONE_NEWNET))
		err(FAILED, "socket");
	close(home);
	close(control);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return fd;
}

static void *receive_input(void *fd)
{
	static struct frame frame;

	while (receive_frame(&frame) && frame.length)
		write_all((long)fd, frame.data, frame.length);
	close((long)fd);
	return NULL;
}

/* Take on the client's directory and environment, and return its arguments. */
static char **receive_command(void)
{
	static struct frame frame;
	char **argv = NULL;
	size_t argc = 0;

	clearenv();
	while (receive_frame(&frame)) {
		if (frame.kind == START && argv)
			return argv;
		/* A directory that was made in the other guest does not exist here. */
		if (frame.kind == DIRECTORY && chdir(frame.data))
			continue;
		if (frame.kind == VARIABLE)
			putenv(strdup(frame.data));
		if (frame.kind == ARGUMENT) {
			argv = reallocarray(argv, argc + 2, sizeof(*argv));
			argv[argc++] = strdup(frame.data);
			argv[argc] = NULL;
		}
	}
	exit(FAILED);
}

/* Start @argv in a session of its own, on three pipes whose other ends are @ends. */
static pid_t spawn(char **argv, int ends[3])
{
	int pipes[3][2], fd;
	pid_t pid;

	for (fd = 0; fd < 3; fd++)
		if (pipe2(pipes[fd], O_CLOEXEC))
			err(FAILED, "pipe");
	pid = fork();
	if (pid < 0)
		err(FAILED, "fork");
	if (!pid) {
		setsid();
		for (fd = 0; fd < 3; fd++)
			dup2(pipes[fd][fd != INPUT], fd);
		execvp(argv[0], argv);
		err(errno == ENOENT ? 127 : 126, "%s", argv[0]);
	}
	for (fd = 0; fd < 3; fd++) {
		close(pipes[fd][fd != INPUT]);
		ends[fd] = pipes[fd][fd == INPUT];
	}
	return pid;
}

static void serve_client(void)
{
	int ends[3], waiting = 3, status, i;
	pid_t pid = spawn(receive_command(), ends);
	struct pollfd fds[] = {
		{ pidfd_open(pid, 0), POLLIN },
		[OUTPUT] = { ends[OUTPUT], POLLIN },
		[ERRORS] = { ends[ERRORS], POLLIN },
		{ connection, POLLRDHUP },
	};
	pthread_t thread;

	signal(SIGPIPE, SIG_IGN);
	pthread_create(&thread, NULL, receive_input, (void *)(long)ends[INPUT]);
	while (waiting) {
		poll(fds, 4, -1);
		if (fds[3].revents) {
			kill(-pid, SIGKILL);
			kill(pid, SIGKILL);
			return;
		}
		for (i = 0; i < 3; i++) {
			if (fds[i].revents && !(i && forward(fds[i].fd, i))) {
				fds[i].fd = -1;
				waiting--;
			}
		}
	}
	waitpid(pid, &status, 0);
	status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame(STATUS, &status, sizeof(status));
	/* Closing with input unread would discard what is still to be sent. */
	poll(&fds[3], 1, -1);
}

static int serve(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int listener = control_socket();

	if (bind(listener, &address, sizeof(address)) || listen(listener, SOMAXCONN))
		err(FAILED, "cannot listen");
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (connection >= 0 && !fork()) {
			signal(SIGCHLD, SIG_DFL);
			close(listener);
			serve_client();
			return 0;
		}
		close(connection);
	}
}

static void connect_to(const char *name)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	struct linger reset = { .l_onoff = 1 };
	char *end;
	long guest;

	guest = strtol(strncmp(name, "guest", 5) ? name : name + 5, &end, 10);
	if (*end || guest < 1 || guest > MAX_GUESTS)
		errx(FAILED, "no guest '%s'", name);
	address.sin_addr.s_addr = htonl(CONTROL_NETWORK + guest);

	connection = control_socket();
	/* The server learns of our death at once, and we of its guest's in time. */
	setsockopt(connection, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	set_option(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(connection, IPPROTO_TCP, TCP_KEEPIDLE, 10);
	set_option(connection, IPPROTO_TCP, TCP_KEEPINTVL, 2);
	if (connect(connection, &address, sizeof(address)))
		err(FAILED, "guest %ld", guest);
}

static void *send_input(void *)
{
	while (forward(STDIN_FILENO, INPUT))
		;
	send_frame(INPUT, NULL, 0);
	return NULL;
}

static void send_command(char **words, bool shell)
{
	char *directory = getcwd(NULL, 0), **word;

	send_string(DIRECTORY, directory ?: "/");
	for (word = environ; *word; word++)
		send_string(VARIABLE, *word);
	if (shell) {
		send_string(ARGUMENT, "bash");
		send_string(ARGUMENT, "-c");
		send_string(ARGUMENT, "eval \"$@\"");
		send_string(ARGUMENT, "bash");
	}
	for (word = words; *word; word++)
		send_string(ARGUMENT, *word);
	send_frame(START, NULL, 0);
}

int main(int argc, char **argv)
{
	bool shell = argc > 1 && !strcmp(argv[1], "-s");
	static struct frame frame;
	pthread_t thread;

	if (argc == 2 && !strcmp(argv[1], "--serve"))
		return serve();
	if (argc < 3 + shell)
		errx(FAILED, "usage: on [-s] GUEST COMMAND [ARG...]");

	connect_to(argv[1 + shell]);
	send_command(argv + 2 + shell, shell);
	pthread_create(&thread, NULL, send_input, NULL);
	while (receive_frame(&frame)) {
		if (frame.kind == STATUS)
			return (unsigned char)frame.data[0];
		write_all(frame.kind, frame.data, frame.length);
	}
	errx(FAILED, "lost the connection to %s", argv[1 + shell]);
}
