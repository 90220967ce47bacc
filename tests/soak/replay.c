// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Random uverbs commands. Bytes drawn from nothing would never get past the
 * core's parser, so this notes what libibverbs sends, and sends it again changed.
 */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include "ends.h"

#define MAX_ATTRS	16
#define MAX_DATA	512

struct command {
	int fd;
	u32 count;
	/* A bit for each attribute whose value is in @data. */
	u32 pointers;
	u8 data[MAX_ATTRS][MAX_DATA];
	u64 words[(sizeof(struct ib_uverbs_ioctl_hdr) +
		   MAX_ATTRS * sizeof(struct ib_uverbs_attr)) / sizeof(u64)];
};

/* No lock: a command that is read while it is replaced is just one more change. */
static struct command commands[64];
static u32 nr_commands;

static void note(int fd, const struct ib_uverbs_ioctl_hdr *header)
{
	struct command *command = &commands[nr_commands % COUNT(commands)];
	u32 i;

	if (header->num_attrs > MAX_ATTRS)
		return;
	command->fd = fd;
	command->count = header->num_attrs;
	command->pointers = 0;
	memcpy(command->words, header, header->length);
	for (i = 0; i < header->num_attrs; i++) {
		const struct ib_uverbs_attr *attr = &header->attrs[i];

		if (attr->len <= sizeof(attr->data) && !(attr->flags & UVERBS_ATTR_F_VALID_OUTPUT))
			continue;
		command->pointers |= BIT(i);
		memcpy(command->data[i], (void *)(uintptr_t)attr->data,
		       attr->len < MAX_DATA ? attr->len : MAX_DATA);
	}
	nr_commands++;
}

/* Takes the place of libc's. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	result = syscall(SYS_ioctl, fd, request, argument);
	if (!result && request == RDMA_VERBS_IOCTL)
		note(fd, argument);
	return result;
}

static struct iovec value_of(struct command *command, u32 index)
{
	struct ib_uverbs_attr *attr = &((struct ib_uverbs_ioctl_hdr *)command->words)->attrs[index];

	if (command->pointers & BIT(index))
		return (struct iovec) { command->data[index], attr->len % MAX_DATA };
	return (struct iovec) { &attr->data, attr->len && attr->len < 8 ? attr->len : 8 };
}

static struct iovec find_value(struct command *command, u16 id)
{
	struct ib_uverbs_ioctl_hdr *header = (void *)command->words;
	u32 i;

	for (i = 0; i < command->count; i++) {
		if (header->attrs[i].attr_id == id)
			return value_of(command, i);
	}
	return (struct iovec) { command->data, 0 };
}

/* The older interface, for a command that the ioctl only wraps. */
static long send_by_write(struct command *command)
{
	struct iovec in = find_value(command, UVERBS_ATTR_CORE_IN);
	struct iovec out = find_value(command, UVERBS_ATTR_CORE_OUT);
	struct iovec driver_in = find_value(command, UVERBS_ATTR_UHW_IN);
	struct iovec driver_out = find_value(command, UVERBS_ATTR_UHW_OUT);
	u64 bytes[4 * MAX_DATA / sizeof(u64)], response[4 * MAX_DATA / sizeof(u64)];
	struct ib_uverbs_cmd_hdr *header = (void *)bytes;
	struct iovec whole = { bytes };
	void *end = header + 1;

	header->command = *(u32 *)find_value(command, UVERBS_ATTR_WRITE_CMD).iov_base;
	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		struct ib_uverbs_ex_cmd_hdr extension = {
			.response = out.iov_len ? (uintptr_t)response : 0,
			.provider_in_words = driver_in.iov_len / 8,
			.provider_out_words = driver_out.iov_len / 8,
		};

		header->in_words = in.iov_len / 8;
		header->out_words = out.iov_len / 8;
		end = mempcpy(end, &extension, sizeof(extension));
	} else {
		header->in_words = (sizeof(*header) + in.iov_len + driver_in.iov_len) / 4;
		header->out_words = (out.iov_len + driver_out.iov_len) / 4;
		if (out.iov_len)
			*(u64 *)in.iov_base = (uintptr_t)response;
	}
	end = mempcpy(end, in.iov_base, in.iov_len);
	whole.iov_len = mempcpy(end, driver_in.iov_base, driver_in.iov_len) - (void *)bytes;
	if (one_in(4))
		header->command ^= draw(IB_USER_VERBS_CMD_THRESHOLD);
	if (one_in(8))
		mutate(bytes, whole.iov_len);
	return writev(command->fd, &whole, 1);
}

void replay_command(void)
{
	u32 i, known = nr_commands < COUNT(commands) ? nr_commands : COUNT(commands);
	struct command command = commands[draw(known)];
	struct ib_uverbs_ioctl_hdr *header = (void *)command.words;

	for (i = draw(4); i; i--) {
		struct iovec value = value_of(&command, draw(command.count));

		mutate(value.iov_base, value.iov_len);
	}
	if (header->object_id == UVERBS_OBJECT_DEVICE &&
	    header->method_id == UVERBS_METHOD_INVOKE_WRITE && one_in(2)) {
		tally_call(send_by_write(&command));
		return;
	}
	for (i = 0; i < command.count; i++) {
		if (command.pointers & BIT(i))
			header->attrs[i].data = (uintptr_t)command.data[i];
	}
	if (one_in(8))
		mutate(header, sizeof(*header) + command.count * sizeof(*header->attrs));
	tally_call(syscall(SYS_ioctl, command.fd, RDMA_VERBS_IOCTL, header));
}
