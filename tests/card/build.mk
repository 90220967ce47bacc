# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The card's native tests. To run some: make test-card-native TESTS=fuzz FUZZ_SECONDS=600 SEED=7

build/card/vhfi-card-asan: $(CARD_SOURCES) $(CARD_HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -O1 -g $(WARNINGS) $(CARD_FLAGS) -fsanitize=address,undefined \
		-fno-sanitize-recover=all -o $@ $(CARD_SOURCES)

build/card/card-test: $(wildcard tests/card/*.[ch] include/vhfi/*.h) $(TEST_HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -O1 -g $(WARNINGS) $(CARD_FLAGS) -o $@ $(filter %.c,$^)

.PHONY: test-card test-card-native
test-card:
	@tests/run card-native card card-6.1 card-alone card-alone-6.1 card-psm \
		card-faults card-faults-6.1 card-unplug

test-card-native: build/card/card-test build/card/vhfi-card-asan
	@$^ $(TESTS)
