# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

RESOURCE_PROGRAMS := $(addprefix build/resources/,faults limits pages)
RESOURCE_OBJECTS := $(addprefix build/resources/,rig.o kinds.o raw.o)
RESOURCE_HEADERS := $(wildcard tests/resources/*.h tests/psm/*.h include/vhfi/*.h) $(TEST_HEADERS)

.PHONY: test-programs
test-programs: $(RESOURCE_PROGRAMS)

$(RESOURCE_PROGRAMS): %: %.o $(RESOURCE_OBJECTS)
	$(CC) -o $@ $^ -libverbs

build/resources/faults: build/resources/steps.o

build/resources/%.o: tests/resources/%.c $(RESOURCE_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(PSM_TEST_CFLAGS) -c -o $@ $<

build/resources/raw.o: tests/psm/raw.c $(RESOURCE_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(PSM_TEST_CFLAGS) -c -o $@ $<
