# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
PREFIX ?= /usr
# Debian has a directory for each architecture, and the others have lib64.
LIB := $(or $(addprefix lib/,$(shell $(CC) -print-multiarch)),lib64)
LIBDIR ?= $(PREFIX)/$(LIB)
SYSCONFDIR ?= /etc
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
BUILD ?= build
CFLAGS ?= -O2 -g
# User space is C23. The module takes its kernel's compiler and dialect, and never expands this.
# Without the second flag, initializing one member of a union leaves the rest as the stack had it.
C23 = $(if $(shell [ "$$($(CC) -dumpversion | cut -d. -f1)" -ge 16 ] && echo new),, \
	$(error vhfi needs GCC 16 or later, which '$(CC)' is not: see Documentation/install.md)) \
	-std=gnu23 -fzero-init-padding-bits=all
COMPILE = $(CC) $(C23)
export OMPI_CC = $(CC)
export OSHMEM_CC = $(CC)
export MPICH_CC = $(CC)
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes

MODULE_BUILD := $(BUILD)/module/$(KVER)
MODULE_SOURCES := Kbuild include $(addprefix drivers/,vhfi hfi1 builtin pci engine)
MODULE_INPUTS := $(MODULE_SOURCES) $(wildcard tests/kunit)
TEST_HEADERS := $(wildcard tests/*.h)
DKMS_SOURCE = $(DESTDIR)/usr/src/vhfi-$(VERSION)

.PHONY: all module install install-module install-dkms uninstall uninstall-module uninstall-dkms \
	clean setup demo bench bench-scale lint test test-long test-debug test-races FORCE
export PATH := $(PATH):/usr/sbin:/sbin

all: module provider card

include drivers/card/build.mk providers/vhfi/build.mk $(wildcard scripts/*/build.mk tests/*/build.mk)

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
module:
	@test -e "$(KDIR)/Makefile" || \
		{ echo "No headers in $(KDIR): install linux-headers-$(KVER), or set KVER or KDIR" >&2; \
		  exit 1; }
	@scripts/check-kernel "$(KVER)" "$(KDIR)"
	@mkdir -p $(MODULE_BUILD)
	@find $(MODULE_BUILD) -xtype l -delete
	@find $(MODULE_INPUTS) -type f | while read -r file; do \
		[ "$(MODULE_BUILD)/$$file" -ef "$$file" ] || \
		{ mkdir -p "$$(dirname "$(MODULE_BUILD)/$$file")"; \
		  ln -sfr "$$file" "$(MODULE_BUILD)/$$file"; }; done
	$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) -C "$(KDIR)" \
		M="$(abspath $(MODULE_BUILD))" modules

install: install-module install-provider install-card install-tools

install-module: module
	install -D -m 644 $(MODULE_BUILD)/vhfi.ko "$(DESTDIR)/lib/modules/$(KVER)/updates/vhfi.ko"
	$(if $(DESTDIR),,depmod $(KVER))

# Whatever an earlier one left would be built in, or keep DKMS from building at all.
install-dkms: uninstall-dkms
	find $(MODULE_SOURCES) dkms.conf -type f -exec install -D -m 644 {} "$(DKMS_SOURCE)/{}" \;
	install -D -t "$(DKMS_SOURCE)/scripts" scripts/check-kernel
	$(if $(DESTDIR),,dkms install vhfi/$(VERSION) -k $(KVER))

uninstall: uninstall-module uninstall-dkms uninstall-provider uninstall-card uninstall-tools

# From every kernel, since the one that it was installed for may no longer be running.
uninstall-module:
	for module in "$(DESTDIR)"/lib/modules/*/updates/vhfi.ko; do \
		[ ! -e "$$module" ] || { rm "$$module" $(if $(DESTDIR),,&& \
		depmod "$$(basename "$${module%/updates/*}")"); } || exit; done

uninstall-dkms:
	$(if $(DESTDIR),,[ ! -d /var/lib/dkms/vhfi/$(VERSION) ] || dkms remove vhfi/$(VERSION) --all)
	rm -rf "$(DKMS_SOURCE)"

clean:
	rm -rf $(BUILD)

setup:
	@scripts/setup

demo:
	@tests/bench/demo

bench:
	@tests/bench/all

bench-scale:
	@tests/scale/run

lint:
	@scripts/lint

test:
	@tests/run

test-long:
	@tests/run long

test-debug:
	@tests/run debug card-debug

test-races:
	@tests/run races card-races
