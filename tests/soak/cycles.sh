# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # run and lib.sh set and use the variables.
# Connections come and go, and leave nothing behind.

readonly CYCLES_PER_ROUND=250
# Objects or pages. A busy cache's count varies by some hundreds with what its CPUs hold.
readonly MAX_GROWTH=$((SOAK_CYCLES / 4 + 750))

# connect ADDRESS COUNT: the peer listens.
connect() {
	start_server "$PROGRAMS/cycles" server "$@"
	await is_listening cm
	run_client "$PROGRAMS/cycles" client "$@"
}

# Half of them within one adapter.
test_cycles() {
	connect "$PEER_ADDRESS" $(($1 / 2))
	(
		peer_run=()
		counted connect "$ADDRESS" $(($1 - $1 / 2))
	)
}

# Objects in each slab cache, and pages that the kernel has taken in any other way.
kernel_memory() {
	echo 1 | tee /sys/kernel/slab/*/shrink >/dev/null
	echo 1 >/proc/sys/vm/stat_refresh
	# These hold files that have been looked at, and the checkers' notes on the rest.
	awk 'NR > 2 && $1 !~ /dentry|inode|kmemleak|debug_obj|radix|lsm_|-rcl-|v9fs|ovl/ {
		print $1, $2 }' /proc/slabinfo
	awk '/^MemTotal/ { n += $2 } /^(MemFree|Cached|AnonPages|Slab):/ { n -= $2 }
		$1 == "count:" { n -= 4 * $2 } END { print "pages", int(n / 4) }' \
		/proc/meminfo /proc/zoneinfo
}

# The first connections fill the caches.
note_memory() {
	test_cycles 20
	kernel_memory >"$SCRATCH/memory"
}

has_not_grown() {
	kernel_memory | awk -v most=$MAX_GROWTH 'NR == FNR { before[$1] = $2; next }
		{ grown = $2 - before[$1] }
		$1 == "pages" { print "cycles.pages_gained", grown; failed += grown > most; next }
		grown > worst { worst = grown; name = $1 }
		END { print "cycles.most_objects_gained." name, worst + 0; exit failed || worst > most }' \
		"$SCRATCH/memory" - | tee "$SCRATCH/growth"
}

# A connection's ids are kept for some seconds after it has ended.
test_memory() {
	local end=$((SECONDS + 60))

	until has_not_grown; do
		((SECONDS < end)) || fail "the kernel's memory has grown"
		pause 1
	done
	cat "$SCRATCH/growth" >>"$SCRATCH/totals"
}

count_cycles() {
	test_cycles "$1"
	total cycles "$1"
}

play_cycles() {
	local left

	((SOAK_CYCLES)) || return 0
	play cycles/start round "$SEED" note_memory
	for ((left = SOAK_CYCLES; left > 0; left -= CYCLES_PER_ROUND)); do
		play "cycles/$left" round "$SEED" count_cycles \
			$((left < CYCLES_PER_ROUND ? left : CYCLES_PER_ROUND))
	done
	play cycles/memory test_memory
}
