# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

SOAK_CFLAGS := -O2 -g -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter \
	-Wno-missing-field-initializers -Werror -Iinclude
SOAK_COMMON := $(addprefix tests/soak/,chance.c lives.c mapping.c) \
	$(wildcard tests/soak/*.h include/vhfi/*.h) $(TEST_HEADERS)

.PHONY: soak soak-programs
soak:
	@tests/run soak soak-card

soak-programs: test-programs $(addprefix build/soak/,verbs psm cycles)

build/soak/verbs: $(addprefix tests/soak/,ends.c replay.c scribble.c transfer.c) $(SOAK_COMMON) \
		  build/verbs/main.o build/verbs/endpoint.o $(wildcard providers/vhfi/*.h) \
		  $(PROVIDER_BUILD)/include/config.h
	@mkdir -p $(@D)
	$(COMPILE) $(SOAK_CFLAGS) -isystem $(PROVIDER_BUILD)/include -o $@ $(filter %.c %.o,$^) -libverbs

build/soak/psm: tests/soak/psm.c tests/psm/raw.c $(wildcard tests/psm/*.h) $(SOAK_COMMON)
	@mkdir -p $(@D)
	$(COMPILE) $(SOAK_CFLAGS) -o $@ $(filter %.c,$^)

build/soak/cycles: tests/soak/cycles.c tests/bench/bench.h
	@mkdir -p $(@D)
	$(COMPILE) $(SOAK_CFLAGS) -o $@ $< -lrdmacm -libverbs
