/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Between the driver and its provider. Structures are padded to 8 bytes, and
 * padding must be zero.
 */
#ifndef VHFI_ABI_H
#define VHFI_ABI_H

#include <linux/ioctl.h>
#include <vhfi/queues.h>

#define VHFI_ABI_VERSION	2
/* "vhfi", far above the ids of the kernel's own drivers. */
#define VHFI_DRIVER_ID		0x76686669

/* How many send contexts one open device may have. */
#define VHFI_SEND_SLOTS		16

enum vhfi_mmap_area {
	VHFI_MMAP_INFO,
	VHFI_MMAP_EAGER,
	VHFI_MMAP_PIO,
	VHFI_MMAP_SEND_STATUS,
};

#define VHFI_MMAP_SHIFT		20
#define VHFI_MMAP_OFFSET(area, slot) \
	((unsigned long)((area) * VHFI_SEND_SLOTS + (slot)) << VHFI_MMAP_SHIFT)

/* Written by the driver, read-only to the process. */
struct vhfi_info_page {
	/* Once 0, the adapter completes nothing more. */
	__u32 alive;
};

/* Seeking @doorbell_fd to the id of a send context rings that context's doorbell. */
struct vhfi_abi_context_resp {
	__s32 doorbell_fd;
	__u32 reserved_4;
};

/* An ioctl on a doorbell, which returns a descriptor for a new one. */
#define VHFI_DOORBELL_CLONE	_IO(0x1b, 0xd0)

struct vhfi_abi_create_cq {
	__aligned_u64 ring_addr;
};

struct vhfi_abi_resize_cq {
	__aligned_u64 ring_addr;
};

struct vhfi_abi_create_srq {
	__aligned_u64 ring_addr;
	__u32 send_slot;
	__u32 reserved_c;
};

struct vhfi_abi_create_srq_resp {
	__u32 send_context;
	__u32 reserved_4;
};

struct vhfi_abi_create_qp {
	__aligned_u64 sq_addr;
	__aligned_u64 rq_addr;
	__aligned_u64 cookie;
	__u32 send_slot;
	__u32 reserved_1c;
};

struct vhfi_abi_create_qp_resp {
	__u32 send_context;
	__u32 first_index;
};

struct vhfi_abi_create_ah_resp {
	struct vhfi_av av;
};

#endif
