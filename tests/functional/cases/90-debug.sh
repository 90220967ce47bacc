# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What only the kernels of tests/kernels can check. The scan for leaks comes last.

readonly DEBUGFS=/sys/kernel/debug

# The suites ran when the module was loaded.
test_kunit() {
	local results=("$DEBUGFS"/kunit/vhfi*/results) file

	[ -e "${results[0]}" ] || fail "vhfi.ko has no KUnit suite"
	for file in "${results[@]}"; do
		! grep -E -B5 '^\s*not ok ' "$file" || fail "$file has a failure"
		grep -q '^ok ' "$file" || fail "$file has no result"
	done
}

test_failed_allocations() {
	echo N >"$DEBUGFS/failslab/ignore-gfp-wait"
	echo 0 | tee "$DEBUGFS"/fail*/verbose
	verbs_test failed_allocations
	check_no_leak
}

# An object is reported once it is five seconds old, and the same in two scans.
test_kmemleak() {
	rmmod vhfi
	pause 5
	echo scan >"$DEBUGFS/kmemleak"
	echo scan >"$DEBUGFS/kmemleak"
	! grep -m 40 . "$DEBUGFS/kmemleak" || fail "kmemleak found a leak"
}

# Lockdep turns itself off when it runs out of room, too.
test_lockdep() {
	grep -E 'debug_locks: +1' /proc/lockdep_stats
}

# A race is a report in the log. This shows that KCSAN has been looking.
test_kcsan() {
	grep -E '^setup_watchpoints: [1-9]' "$DEBUGFS/kcsan"
	grep -x 'data_races: 0' "$DEBUGFS/kcsan"
}

if [ -e "$DEBUGFS/kcsan" ]; then
	echo on >"$DEBUGFS/kcsan"
	add_test debug/no_race test_kcsan
elif $DEBUG_KERNEL; then
	# Or the DMA checker falls silent after its first report, which scripts/guest may excuse.
	echo 1 >"$DEBUGFS/dma-api/all_errors"
	add_test debug/kunit test_kunit
	add_test debug/failed_allocations test_failed_allocations
	add_test debug/lockdep_still_on test_lockdep
	add_test debug/kmemleak test_kmemleak
fi
