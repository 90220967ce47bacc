# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Programs that use the middleware as its users do.

STACK_CFLAGS := -O2 -g -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter
STACK_PROGRAMS := $(addprefix build/stacks/,ucx fabric mpi-openmpi mpi-mpich shmem \
	$(if $(MVAPICH),mpi-mvapich))

.PHONY: stack-programs test-stacks
stack-programs: $(STACK_PROGRAMS)

test-stacks:
	@tests/run stacks-long

$(STACK_PROGRAMS): tests/stacks/data.h $(TEST_HEADERS) | build/stacks

build/stacks:
	@mkdir -p $@

build/stacks/ucx: tests/stacks/ucx.c tests/stacks/peer.h
	$(COMPILE) $(STACK_CFLAGS) -o $@ $< -lucp -lucs

build/stacks/fabric: tests/stacks/fabric.c tests/stacks/peer.h
	$(COMPILE) $(STACK_CFLAGS) -o $@ $< -lfabric

build/stacks/mpi-%: tests/stacks/mpi.c
	mpicc.$* $(C23) $(STACK_CFLAGS) -o $@ $<

build/stacks/mpi-mvapich: tests/stacks/mpi.c
	$(COMPILE) $(STACK_CFLAGS) -I$(MVAPICH)/include -o $@ $< $(MVAPICH)/lib/libmpi.so \
		-Wl,-rpath,$(MVAPICH)/lib -Wl,--allow-shlib-undefined

build/stacks/shmem: tests/stacks/shmem.c
	oshcc $(C23) $(STACK_CFLAGS) -o $@ $<
