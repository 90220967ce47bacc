# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The engine's native tests. To run some: SEED=7 build/unit/asan/unit NAME...

UNIT_SOURCES := $(wildcard drivers/engine/*.c tests/unit/*.c)
UNIT_CFLAGS := -O1 -g -pthread -fno-strict-aliasing -Wall -Wextra \
	-Wno-unused-parameter -Wno-missing-field-initializers -Iinclude -Idrivers/posix -Idrivers
UNIT_asan := -fsanitize=address,undefined -fno-sanitize-recover=all
# TSan ignores fences, and says so. The engine's only order wake-ups, never data.
UNIT_tsan := -fsanitize=thread -Wno-tsan
# Unoptimized, so that each branch that is counted is one of the source.
UNIT_gcov := -O0 --coverage -fprofile-update=atomic -DCOVERAGE

define unit_rules
build/unit/$1/%.o: %.c tests/unit/build.mk
	@mkdir -p $$(@D)
	@$$(COMPILE) $$(UNIT_CFLAGS) $$(UNIT_$1) -MMD -MP -c -o $$@ $$<

build/unit/$1/unit: $(UNIT_SOURCES:%.c=build/unit/$1/%.o)
	@$$(CC) -pthread $$(UNIT_$1) -o $$@ $$^ -lz

-include $(UNIT_SOURCES:%.c=build/unit/$1/%.d)
endef

# Only the compiler's own release can read its counts.
GCOV ?= $(patsubst %gcc,%gcov,$(patsubst cc,gcc,$(firstword $(CC))))

.PHONY: test-unit coverage
test-unit: build/unit/asan/unit build/unit/tsan/unit
	@status=0; for unit in $^; do $$unit || status=1; done; exit $$status

coverage: build/unit/gcov/unit
	@find $(<D) -name '*.gcda' -delete
	@$< >$(<D)/results || { grep '^not ok' $(<D)/results; exit 1; }
	@mkdir -p build/coverage
	@scripts/conda-tool gcovr --filter drivers/engine/ --txt-metric branch --txt --print-summary \
		--gcov-executable $(GCOV) --fail-under-line 90 --fail-under-branch 90 \
		--html-details build/coverage/index.html $(<D)/drivers

$(foreach kind,asan tsan gcov,$(eval $(call unit_rules,$(kind))))
