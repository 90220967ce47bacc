# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What only the kernels of tests/kernels can check. The scan for leaks comes last.

# The suites ran when the module was loaded.
test_kunit() {
	local results=("$DEBUGFS"/kunit/vhfi*/results) file

	[ -e "${results[0]}" ] || fail "vhfi.ko has no KUnit suite"
	for file in "${results[@]}"; do
		! grep -E -B5 '^\s*not ok ' "$file" || fail "$file has a failure"
		grep -q '^ok ' "$file" || fail "$file has no result"
	done
}

# Have fail-nth count every allocation, except from caches that match: the checkers' own, at least.
count_allocations() {
	local cache

	echo N | tee "$DEBUGFS"/fail*/ignore-gfp-*
	echo 0 | tee "$DEBUGFS"/fail*/verbose "$DEBUGFS/fail_page_alloc/min-order"
	echo Y >"$DEBUGFS/failslab/cache-filter"
	for cache in /sys/kernel/slab/*; do
		if [[ ${cache##*/} =~ ^(kmemleak_.*|debug_objects_cache|${1-})$ ]]; then
			echo 0 >"$cache/failslab"
		else
			echo 1 >"$cache/failslab"
		fi
	done
}

test_failed_object() {
	# The DMA checker would turn itself off.
	count_allocations "${GUEST_CARD:+radix_tree_node}"
	resource_test faults "$1"
	check_no_leak
}

test_failed_kernel_verbs() {
	local suite=$DEBUGFS/kunit/vhfi_unwinding

	count_allocations
	echo >"$suite/run"
	test_kunit
	grep -E 'each_allocation_fails: [0-9]+ faults, [1-9][0-9]+ errors' "$suite/results"
}

# test_failed_step NAME ARGUMENT REMOVAL...
# Left out: the core's sysfs nodes, their names, its MAD buffers, and the pages that those take.
# Likewise files in /proc: Linux warns when it removes an interrupt's that it could not make.
test_failed_step() {
	# Removing a device is mostly waiting for grace periods.
	echo 1 >/sys/kernel/rcu_expedited
	"${@:3}"
	count_allocations '.*'
	resource_test faults "$1" "$2" 16
	count_allocations 'kernfs_.*|kmalloc-(8|16|512)|radix_tree_node|proc_dir_entry'
	echo 99 >"$DEBUGFS/fail_page_alloc/min-order"
	resource_test faults "$1" "$2"
	echo 0 >/sys/kernel/rcu_expedited
	add_link
	resource_test limits work
	check_no_leak
}

test_failed_load() {
	echo -n none >/sys/module/kunit/parameters/filter_glob
	test_failed_step module "$(modinfo -n vhfi)" rmmod vhfi
	echo -n '*' >/sys/module/kunit/parameters/filter_glob
}

# A race is a report in the log. This shows that KCSAN has been looking.
test_kcsan() {
	grep -E '^setup_watchpoints: [1-9]' "$DEBUGFS/kcsan"
	grep -x 'data_races: 0' "$DEBUGFS/kcsan"
}

if [ -e "$DEBUGFS/kcsan" ]; then
	# It watches nothing but vhfi, so it can afford to look often.
	echo 36 >/sys/module/kcsan/parameters/skip_watch
	echo on >"$DEBUGFS/kcsan"
	add_test debug/no_race test_kcsan
elif $DEBUG_KERNEL; then
	# Or the DMA checker falls silent after its first report, which scripts/guest may excuse.
	echo 1 >"$DEBUGFS/dma-api/all_errors"
	add_test debug/kunit test_kunit
	for name in $("$RESOURCE_PROGRAMS/faults"); do
		[[ $name = on_demand && -z $NETDEV ]] ||
			add_test "debug/failed/$name" test_failed_object "$name"
	done
	add_test debug/failed/kernel_verbs test_failed_kernel_verbs
	if [ -n "${FAILED_STEPS-}" ] && [ -n "$NETDEV" ]; then
		add_test debug/steps/link test_failed_step link "$NETDEV" remove_device
		add_test debug/steps/module test_failed_load
	elif [ -n "${FAILED_STEPS-}" ]; then
		add_test debug/steps/probe test_failed_step probe "$(ivshmem_devices)" remove_device
	fi
	add_test debug/lockdep_still_on test_lockdep
	add_test debug/kmemleak test_kmemleak
fi
