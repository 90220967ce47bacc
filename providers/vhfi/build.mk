# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The provider. It needs the private headers of the libibverbs that will load it.

PROVIDER_BUILD := $(BUILD)/provider
PROVIDER_SOURCES := $(wildcard providers/vhfi/*.c)
PROVIDER := $(PROVIDER_BUILD)/libvhfi.so
# Outside its own directory, libibverbs needs the path.
PROVIDER_NAME = $(if $(filter /usr/$(LIB),$(LIBDIR)),vhfi,$(LIBDIR)/libibverbs/libvhfi)
PROVIDER_ABI = $(shell sed -n 's/.*IBVERBS_PABI_VERSION //p' $(PROVIDER_BUILD)/include/config.h)

$(PROVIDER_BUILD)/include/config.h: providers/vhfi/collect-headers FORCE
	@$< $(@D) $(RDMA_CORE)

$(PROVIDER): $(PROVIDER_SOURCES) $(wildcard providers/vhfi/*.h include/vhfi/*.h) \
	     $(PROVIDER_BUILD)/include/config.h
	$(COMPILE) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) -flto -fPIC -fvisibility=hidden -shared \
		-Iinclude -isystem $(PROVIDER_BUILD)/include -o $@ $(PROVIDER_SOURCES) \
		$(LDFLAGS) -Wl,-z,defs -libverbs

.PHONY: provider install-provider uninstall-provider
provider: $(PROVIDER)

install-provider: $(PROVIDER)
	install -D -m 644 $< "$(DESTDIR)$(LIBDIR)/libibverbs/libvhfi-rdmav$(PROVIDER_ABI).so"
	echo "driver $(PROVIDER_NAME)" | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(SYSCONFDIR)/libibverbs.d/vhfi.driver"

uninstall-provider:
	rm -f "$(DESTDIR)$(LIBDIR)"/libibverbs/libvhfi-rdmav*.so \
		"$(DESTDIR)$(SYSCONFDIR)/libibverbs.d/vhfi.driver"
