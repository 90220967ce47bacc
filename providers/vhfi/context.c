// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding and opening a device. */
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "vhfi.h"

#define EAGER_BYTES	(VHFI_EAGER_SLOTS * sizeof(struct vhfi_eager_slot))

static void *map(struct vhfi_context *context, enum vhfi_mmap_area area, u32 slot, size_t size,
		 int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, context->base.context.cmd_fd,
			    VHFI_MMAP_OFFSET(area, slot));

	return memory == MAP_FAILED ? NULL : memory;
}

static void unmap(const void *memory, size_t size)
{
	if (memory)
		munmap((void *)memory, size);
}

/* Map the send context that the driver has put in @slot, unless that is done. */
int vhfi_map_port(struct vhfi_context *context, u32 slot, u32 id)
{
	int *doorbell_fd = &context->ports[slot].doorbell_fd;
	struct vhfi_send_port *port = &context->ports[slot].base;
	int err;

	pthread_mutex_lock(&context->lock);
	if (*doorbell_fd < 0)
		*doorbell_fd = ioctl(context->ports[0].doorbell_fd, VHFI_DOORBELL_CLONE);
	if (*doorbell_fd >= 0 && !port->pio) {
		port->id = id;
		port->pio = map(context, VHFI_MMAP_PIO, slot, sizeof(*port->pio),
				PROT_READ | PROT_WRITE);
	}
	if (port->pio && !port->status)
		port->status = map(context, VHFI_MMAP_SEND_STATUS, slot, sizeof(*port->status),
				   PROT_READ);
	err = port->status ? 0 : errno;
	pthread_mutex_unlock(&context->lock);
	return err;
}

static int vhfi_query_device(struct ibv_context *ibcontext,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp resp;
	size_t resp_size = sizeof(resp);
	int err;

	err = ibv_cmd_query_device_any(ibcontext, input, attr, attr_size, &resp, &resp_size);
	if (!err)
		snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.0.0",
			 (u32)(resp.base.fw_ver >> 32));
	return err;
}

static int vhfi_query_port(struct ibv_context *ibcontext, uint8_t port,
			   struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd;

	return ibv_cmd_query_port(ibcontext, port, attr, &cmd, sizeof(cmd));
}

static void vhfi_free_context(struct ibv_context *ibcontext)
{
	struct vhfi_context *context = to_vcontext(ibcontext);

	while (context->nr_ports--) {
		struct vhfi_port *port = &context->ports[context->nr_ports];

		unmap(port->base.pio, sizeof(*port->base.pio));
		unmap(port->base.status, sizeof(*port->base.status));
		if (port->doorbell_fd >= 0)
			close(port->doorbell_fd);
	}
	free(context->ports);
	unmap(context->eager, EAGER_BYTES);
	unmap(context->info, sizeof(*context->info));
	verbs_uninit_context(&context->base);
	free(context);
}

static const struct verbs_context_ops vhfi_context_ops = {
	.free_context = vhfi_free_context,
	.query_device_ex = vhfi_query_device,
	.query_port = vhfi_query_port,
};

static u32 clamp_ports(long count)
{
	return count > VHFI_SEND_SLOTS ? VHFI_SEND_SLOTS : count > 0 ? count : 1;
}

/* Enough for both ends of a connection on each CPU. A CQ gets one for each worker. */
static int alloc_ports(struct vhfi_context *context, long cpus)
{
	u32 count = clamp_ports(2 * cpus);

	context->ports_per_cq = clamp_ports(cpus / 2);
	context->ports = vhfi_alloc_lines(count * sizeof(*context->ports));
	if (!context->ports)
		return ENOMEM;
	while (context->nr_ports < count)
		context->ports[context->nr_ports++].doorbell_fd = -1;
	return 0;
}

static int open_context(struct vhfi_context *context)
{
	struct ibv_get_context cmd;
	struct {
		struct ib_uverbs_get_context_resp core;
		struct vhfi_abi_context_resp driver;
	} resp;
	int err;

	err = ibv_cmd_get_context(&context->base, &cmd, sizeof(cmd), &resp.core, sizeof(resp));
	if (err)
		return err;
	context->ports[0].doorbell_fd = resp.driver.doorbell_fd;
	context->info = map(context, VHFI_MMAP_INFO, 0, sizeof(*context->info), PROT_READ);
	context->eager = map(context, VHFI_MMAP_EAGER, 0, EAGER_BYTES, PROT_READ | PROT_WRITE);
	return context->info && context->eager ? 0 : errno;
}

static struct verbs_context *vhfi_alloc_context(struct ibv_device *device, int cmd_fd,
						void *private_data)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct vhfi_context *context;
	int err;

	context = verbs_init_and_alloc_context(device, cmd_fd, context, base, VHFI_DRIVER_ID);
	if (!context)
		return NULL;
	context->single_cpu = cpus == 1;
	pthread_mutex_init(&context->lock, NULL);

	err = alloc_ports(context, cpus) ?: open_context(context);
	if (err) {
		vhfi_free_context(&context->base.context);
		return vhfi_fail(NULL, err);
	}
	verbs_set_ops(&context->base, &vhfi_context_ops);
	verbs_set_ops(&context->base, &vhfi_cq_ops);
	verbs_set_ops(&context->base, &vhfi_memory_ops);
	verbs_set_ops(&context->base, &vhfi_poll_ops);
	verbs_set_ops(&context->base, &vhfi_post_ops);
	verbs_set_ops(&context->base, &vhfi_qp_ops);
	verbs_set_ops(&context->base, &vhfi_domain_ops);
	verbs_set_ops(&context->base, &vhfi_srq_ops);
	return &context->base;
}

static struct verbs_device *vhfi_alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void vhfi_free_device(struct verbs_device *device)
{
	free(device);
}

/* By id alone: the name hfi1_N could be Intel's hardware. */
static const struct verbs_match_ent matches[] = { VERBS_DRIVER_ID(VHFI_DRIVER_ID), {} };

static const struct verbs_device_ops vhfi_device_ops = {
	.name = "vhfi",
	.match_min_abi_version = VHFI_ABI_VERSION,
	.match_max_abi_version = VHFI_ABI_VERSION,
	.match_table = matches,
	.alloc_context = vhfi_alloc_context,
	.alloc_device = vhfi_alloc_device,
	.uninit_device = vhfi_free_device,
};

PROVIDER_DRIVER(vhfi, vhfi_device_ops);
