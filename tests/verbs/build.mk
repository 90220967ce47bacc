# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

VERBS_TEST_OBJECTS := $(patsubst tests/%.c,build/%.o,$(wildcard tests/verbs/*.c))

.PHONY: test-programs
test-programs: build/verbs/verbs-test

build/verbs/verbs-test: $(VERBS_TEST_OBJECTS)
	$(CC) -o $@ $^ -libverbs

$(VERBS_TEST_OBJECTS): build/%.o: tests/%.c tests/verbs/test.h $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -O2 -g -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror -c -o $@ $<
