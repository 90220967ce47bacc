# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The command that reaches the other guests of a cluster.

build/guest/on: scripts/guest-init/on.c
	@mkdir -p $(@D)
	$(COMPILE) -O2 $(WARNINGS) -Wno-missing-field-initializers -pthread -o $@ $<
