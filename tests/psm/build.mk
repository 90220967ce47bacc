# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

PSM_TEST_CFLAGS := -O2 -g -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror -Iinclude

.PHONY: test-programs
test-programs: $(addprefix build/psm/,library mpi device)

build/psm/library: tests/psm/library.c tests/psm/common.h $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(PSM_TEST_CFLAGS) -o $@ $< -lpsm2

build/psm/mpi: tests/psm/mpi.c tests/psm/common.h $(TEST_HEADERS)
	@mkdir -p $(@D)
	mpicc.openmpi $(C23) $(PSM_TEST_CFLAGS) -o $@ $<

build/psm/device: tests/psm/device.c tests/psm/raw.c $(wildcard tests/psm/*.h) $(TEST_HEADERS) \
		include/vhfi/psm.h
	@mkdir -p $(@D)
	$(COMPILE) $(PSM_TEST_CFLAGS) -o $@ $(filter %.c,$^)
