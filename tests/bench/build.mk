# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

BENCH_PROGRAMS := $(addprefix build/bench/,connect control idle memcpy socket traffic wakeup)

.PHONY: bench-programs
bench-programs: $(BENCH_PROGRAMS)

$(BENCH_PROGRAMS): build/bench/%: tests/bench/%.c tests/bench/bench.h
	@mkdir -p $(@D)
	$(COMPILE) -O2 -Wall -Wextra -Werror -o $@ $< -Wl,--as-needed -lrdmacm -libverbs

bench-programs: build/bench/mpi-speed
build/bench/mpi-speed: tests/bench/mpi-speed.c
	@mkdir -p $(@D)
	mpicc.openmpi $(C23) -O2 -Wall -Wextra -Werror -o $@ $<
