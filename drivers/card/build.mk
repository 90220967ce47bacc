# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# vhfi-card, which needs only the C library.

CARD := $(BUILD)/card/vhfi-card
CARD_SOURCES := $(wildcard drivers/card/*.c drivers/engine/*.c)
CARD_HEADERS := $(wildcard $(addsuffix /*.h,drivers/card drivers/engine drivers/posix include/vhfi))
CARD_FLAGS := -D_GNU_SOURCE -DHOST_SINGLE_THREADED -fno-strict-aliasing \
	-Wno-missing-field-initializers -Iinclude -Idrivers/posix

$(CARD): $(CARD_SOURCES) $(CARD_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(CARD_FLAGS) -flto=auto -o $@ \
		$(CARD_SOURCES) $(LDFLAGS)

.PHONY: card install-card uninstall-card
card: $(CARD)

install-card: $(CARD)
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/vhfi-card"
	install -D -m 644 drivers/card/vhfi-card.1 "$(DESTDIR)$(PREFIX)/share/man/man1/vhfi-card.1"

uninstall-card:
	rm -f "$(DESTDIR)$(PREFIX)"/bin/vhfi-card "$(DESTDIR)$(PREFIX)"/share/man/man1/vhfi-card.1
