# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What Documentation/scale.md says that does not depend on time.

readonly SCALE=$HERE/../../build/scale/scale

test_scale() {
	counted "$SCALE" "$@"
	check_no_leak
}

# A lock that both pairs took for each message would change CPUs for about every second one.
test_locks() {
	local table

	echo off >/sys/kernel/debug/kcsan
	table=$(test_scale "$1" 2000)
	echo "$table"
	awk 'NR > 1 && $(NF - 2) >= 0.5 && /->spin/ { seen = 1 }
	     NR > 1 && $NF >= 0.1 { shared = 1 }
	     END { exit shared || !seen }' <<<"$table"
}

add_test scale/qps test_scale qps 100000
add_test scale/memory test_scale memory 8
add_test locks/processes test_locks processes
add_test locks/threads test_locks threads
