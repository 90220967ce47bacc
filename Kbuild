# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

obj-m := vhfi.o

vhfi-y := $(addprefix drivers/vhfi/, ah.o aperture.o command.o counters.o cq.o debugfs.o \
	device.o dmabuf.o doorbell.o event.o key.o main.o memory.o mr.o multicast.o owner.o \
	paging.o poll.o port.o post.o qp.o qp_attr.o quota.o report.o restrack.o \
	send_context.o srq.o sysfs.o trace.o ucontext.o)
vhfi-y += $(addprefix drivers/hfi1/, context.o file.o mmap.o pace.o pin.o port.o sdma.o \
	source.o tid.o unit.o)
vhfi-y += $(addprefix drivers/pci/, bus.o lease.o netdev.o probe.o)
vhfi-y += $(addprefix drivers/builtin/, address.o crc.o data_path.o fast.o link.o \
	psm_receive.o psm_transmit.o receive.o route.o skb.o transmit.o workers.o)
# The engine's other files are compiled as part of data_path.o.
vhfi-y += $(addprefix drivers/engine/, adapter.o answer.o command.o datagram.o event.o \
	fabric.o inspect.o ip.o key.o memory.o multicast.o paging.o psm.o psm_pio.o \
	psm_receive.o psm_sdma.o qp.o roce.o sdma.o srq.o table.o trace.o watch.o wire.o)
# Only a kernel that was built for testing has KUnit built in.
ifeq ($(CONFIG_KUNIT),y)
vhfi-y += $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/tests/kunit/*.c)))
endif

ccflags-y := -I$(src)/include -I$(src)/drivers/builtin
# <trace/define_trace.h> includes trace.h again.
CFLAGS_drivers/vhfi/trace.o := -I$(src)/drivers/vhfi
# String instructions are slow to start, and the structures of the data path are short.
ccflags-y += $(call cc-option,-mmemcpy-strategy=unrolled_loop:256:noalign$(comma)libcall:-1:noalign)
ccflags-y += $(call cc-option,-mmemset-strategy=unrolled_loop:256:noalign$(comma)libcall:-1:noalign)
# From GCC 15, initializing one member of a union leaves the rest as the stack had it.
ccflags-y += $(call cc-option,-fzero-init-padding-bits=all)
