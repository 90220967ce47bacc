// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading the module and adding an adapter, each in a single system call of this process. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include "rig.h"

#define DRIVER	"/sys/bus/pci/drivers/vhfi/"

struct message {
	struct nlmsghdr header;
	union {
		struct nlmsgerr answer;
		/* The first attribute of a device. */
		struct {
			struct nlattr attribute;
			u32 index;
		};
		char room[8192];
	};
};

static void put(struct message *message, u16 type, const void *data, size_t size)
{
	struct nlattr *attribute = (void *)message + message->header.nlmsg_len;

	*attribute = (struct nlattr) { NLA_HDRLEN + size, type };
	memcpy(attribute + 1, data, size);
	message->header.nlmsg_len += NLA_ALIGN(attribute->nla_len);
}

/* @message is replaced by the first answer. */
static int call(struct message *message, u16 command, u16 flags, int nth)
{
	static char rest[sizeof(*message)];
	static int fd;

	fd = fd ?: socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_RDMA);
	/* What is left of the last answer, or the news that it was lost. */
	while (recv(fd, rest, sizeof(rest), 0) > 0 || errno == ENOBUFS)
		;
	arm(nth);
	message->header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	message->header.nlmsg_flags = NLM_F_REQUEST | flags;
	if (send(fd, message, message->header.nlmsg_len, 0) < 0 ||
	    recv(fd, message, sizeof(*message), 0) < 0)
		return -1;
	errno = message->header.nlmsg_type == NLMSG_ERROR ? -message->answer.error : 0;
	return errno ? -1 : 0;
}

/* A fault may come after the link is made, and cost only the answer. */
static int add_link(const char *netdev, int nth)
{
	struct message message = { .header.nlmsg_len = NLMSG_HDRLEN };

	put(&message, RDMA_NLDEV_ATTR_DEV_NAME, "hfi1_0", sizeof("hfi1_0"));
	put(&message, RDMA_NLDEV_ATTR_LINK_TYPE, "vhfi", sizeof("vhfi"));
	put(&message, RDMA_NLDEV_ATTR_NDEV_NAME, netdev, strlen(netdev) + 1);
	if (!call(&message, RDMA_NLDEV_CMD_NEWLINK, NLM_F_ACK, nth))
		return 0;
	return access(UNIT, F_OK);
}

/* It is the only RDMA device. */
static void delete_link(const char *netdev)
{
	struct message message = { .header.nlmsg_len = NLMSG_HDRLEN };
	u32 index;

	EQUAL(call(&message, RDMA_NLDEV_CMD_GET, NLM_F_DUMP, 0), 0);
	EQUAL(message.attribute.nla_type, RDMA_NLDEV_ATTR_DEV_INDEX);
	index = message.index;
	message.header.nlmsg_len = NLMSG_HDRLEN;
	put(&message, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
	EQUAL(call(&message, RDMA_NLDEV_CMD_DELLINK, NLM_F_ACK, 0), 0);
}

/* The parameter is in tests/kunit/unwinding.c. */
static int load_module(const char *path, int nth)
{
	static struct stat file;
	static void *image;
	char parameters[32];

	if (!image) {
		EQUAL(stat(path, &file), 0);
		image = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
	}
	sprintf(parameters, "fail_nth=%d", nth);
	return syscall(SYS_init_module, image, file.st_size, parameters);
}

static void unload_module(const char *path)
{
	EQUAL(syscall(SYS_delete_module, "vhfi", 0), 0);
}

static int bind_card(const char *address, int nth)
{
	static int fd;

	fd = fd ?: open(DRIVER "bind", O_WRONLY);
	arm(nth);
	return pwrite(fd, address, strlen(address), 0) < 0 ? -1 : 0;
}

static void unbind_card(const char *address)
{
	static int fd;

	fd = fd ?: open(DRIVER "unbind", O_WRONLY);
	CHECK(pwrite(fd, address, strlen(address), 0) > 0);
}

const struct step steps[] = {
	{ "link", add_link, delete_link },
	{ "module", load_module, unload_module },
	{ "probe", bind_card, unbind_card },
	{}
};
