# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

.PHONY: scale-programs
scale-programs: build/scale/scale

build/scale/scale: $(wildcard tests/scale/*.[ch]) tests/bench/bench.h $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -O2 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -o $@ $(filter %.c,$^) -libverbs
