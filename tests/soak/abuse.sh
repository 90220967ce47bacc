# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # run and lib.sh set and use the variables.
# One user scribbles and makes random calls, beside another's verified transfers.

# These must move, or the abuse has stopped short of the engine.
readonly REACHED=(pio_overflows rnr_naks drops_no_qp psm_halts psm_drops_forged psm_drops_bad_tid)
# The least share of its rate beside mere spinners that a transfer keeps, in percent.
readonly FAIR_SHARE=50

read_counters() {
	grep -r . "$PORT_DIR/hw_counters" --exclude=lifespan | sed 's|.*/||; s/:/ /'
}

# measure LABEL COMMAND...: add the time that it takes, and the witnesses' bytes, to the totals.
measure() {
	local name start=${EPOCHREALTIME/./}
	local -A before

	for name in "${witnesses[@]}"; do
		read_tally "$name" verified_bytes
		before[$name]=$tally
	done
	"${@:2}"
	for name in "${witnesses[@]}"; do
		read_tally "$name" verified_bytes
		total "beside_$1.$name.bytes" $((tally - before[$name]))
	done
	total "beside_$1.ms" $(((${EPOCHREALTIME/./} - start) / 1000))
}

# As many as the scribblers have threads that never sleep.
beside_spinners() {
	local spinners=()

	for _ in 1 2 $(on_card || echo 3 4); do
		while :; do :; done &
		spinners+=($!)
	done
	measure spinners pause $((ROUND_SECONDS / 4 + 1))
	kill "${spinners[@]}"
}

# debugfs shows the rings too.
watch_abuse() {
	local end=$((SECONDS + ROUND_SECONDS))

	while ((SECONDS < end)); do
		cat /sys/kernel/debug/vhfi/*/* >/dev/null
		pause 2
	done
}

test_abuse() {
	local witnesses secrets name value
	local -A counts

	choose_parameters
	start_witnesses
	await_progress
	witnesses=("${!running[@]}")
	((!SOAK_SECONDS)) || beside_spinners

	while read -r name value; do
		counts[$name]=$value
	done < <(read_counters)
	mapfile -t secrets < <(awk '$1 == "secret" && $2 { print $2 }' "$SCRATCH"/witness*)
	start_scribblers "${secrets[@]}"
	await_progress scribbler
	measure scribblers watch_abuse
	for name in "${REACHED[@]}"; do
		echo "waiting for $name"
		await has_counted "$DEVICE" "$name" "${counts[$name]}"
	done
	await_progress witness verified_bytes
	stop
	while read -r name value; do
		total "abuse.$name" $((value - counts[$name]))
	done < <(read_counters)
}

# Over the whole run, in which the two kinds of neighbour have taken turns.
print_shares() {
	print_totals | awk '{ sum[$3] = $4 }
	END {
		for (key in sum) {
			if (split(key, part, ".") != 3 || part[1] != "beside_spinners" ||
			    !sum["beside_scribblers.ms"])
				continue
			rate = sum["beside_scribblers." part[2] ".bytes"] / sum["beside_scribblers.ms"]
			printf "%s.share_percent %.0f\n", part[2],
			       100 * rate / (sum[key] / sum["beside_spinners.ms"])
		}
	}'
}

test_fair_share() {
	print_shares | tee -a "$SCRATCH/totals" |
		awk -v least=$FAIR_SHARE '{ print; unfair += $2 < least } END { exit !NR || unfair }'
}
