# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # run and lib.sh set and use the variables.
# The adapters, and the programs that keep them busy.
#
# Beside hfi1_0, the built-in adapter has hfi1_1 and hfi1_2 on the two ends of a
# veth pair, the second in the namespace "far". The card's peer is guest 2, if there is one.

readonly PROGRAMS=$HERE/../../build/soak
readonly WITNESS=65533 ABUSER=65534

declare -A running

on_card() {
	[ -n "${GUEST_CARD-}" ]
}

on_both() {
	"$@"
	on_peer "$@"
}

restore_wire() {
	if [ ! -e /run/netns/far ]; then
		await test ! -e /sys/class/net/near0
		ip netns add far
	fi
	[ -e /sys/class/net/near0 ] || add_pair 0 1
	[ -e /dev/hfi1_1 ] || rdma link add hfi1_1 type vhfi netdev near0
	[ -e /dev/hfi1_2 ] || "${FAR[@]}" rdma link add hfi1_2 type vhfi netdev far0
	await gid_of hfi1_1 10.1.0.1 >/dev/null
	await gid_of hfi1_2 10.1.0.2 >/dev/null
	peer_run=("${FAR[@]}") PEER_ADDRESS=10.1.0.2 ACROSS=near0
}

# set_cpus 0|1: the first cannot go offline.
set_cpus() {
	local file

	for file in /sys/devices/system/cpu/cpu[1-9]*/online; do
		echo "$1" >"$file"
	done
}

# Bring back whatever has been taken away, even by a round that failed. The peer is then
# reached through the netdev $ACROSS.
restore() {
	set_cpus 1
	add_link
	ACROSS=eth0
	on_card || restore_wire
}

# For this shell, and what it starts.
set_nice() {
	renice --priority "$1" --pid "$BASHPID" >/dev/null
}

# start NAME UID [VARIABLE=VALUE...] COMMAND...: a program that keeps its tallies in a file.
start() {
	: >"$SCRATCH/$1"
	(
		set_nice 0
		ulimit -l 65536 -c 0
		uid=$2
		shift 2
		while [[ $1 = *=* ]]; do
			export "${1?}"
			shift
		done
		exec setpriv --reuid "$uid" --regid "$uid" --clear-groups "$@"
	) >"$SCRATCH/$1" &
	running[$1]=$!
}

# start_verbs NAME UID TEST [VARIABLE=VALUE...]: within hfi1_0, and on the wire if there is one.
start_verbs() {
	start "$1" "$2" "${@:4}" "$PROGRAMS/verbs" -p none -s $RANDOM "$3"
	on_card || start "$1_wire" "$2" "${@:4}" FAR_DEVICE=hfi1_2 \
		"$PROGRAMS/verbs" -d hfi1_1 -p none -s $RANDOM "$3"
}

start_witnesses() {
	start_verbs witness $WITNESS witness
	start witness_psm $WITNESS "$PROGRAMS/psm" witness $RANDOM
}

# start_scribblers [NUMBER...]: with these to try as keys, addresses and QPs.
start_scribblers() {
	start_verbs scribbler $ABUSER scribble FOREIGN="$*"
	start scribbler_psm $ABUSER FOREIGN="$*" "$PROGRAMS/psm" scribble $RANDOM
	on_card || start scribbler_psm_wire $ABUSER FOREIGN="$*" \
		"$PROGRAMS/psm" scribble $RANDOM hfi1_1 hfi1_2
}

# read_tally NAME TALLY: sets $tally.
read_tally() {
	local key value

	tally=0
	while read -r key value; do
		[ "$key" != "$2" ] || tally=$((10#$value))
	done <"$SCRATCH/$1"
}

has_passed() {
	kill -0 "${running[$1]}" || fail "$1 has ended"
	read_tally "$1" "$2"
	((tally > $3))
}

# await_progress [PREFIX [TALLY]]: of every program whose name starts so.
await_progress() {
	local name what=${2:-steps}
	local -A before

	for name in "${!running[@]}"; do
		[[ $name = "${1-}"* ]] || continue
		read_tally "$name" "$what"
		before[$name]=$tally
	done
	for name in "${!before[@]}"; do
		echo "waiting for the $what of $name"
		await has_passed "$name" "$what" "${before[$name]}"
	done
}

# stop [PREFIX]: once this returns, they have all been killed and hold nothing.
stop() {
	local name key value stopping=()

	for name in "${!running[@]}"; do
		[[ $name = "${1-}"* ]] || continue
		kill "${running[$name]}" || fail "$name has ended"
		stopping+=("$name")
	done
	for name in "${stopping[@]}"; do
		wait "${running[$name]}" || fail "$name has failed"
		unset "running[$name]"
		while read -r key value; do
			[ "$key" = secret ] || total "$name.$key" "$value"
		done <"$SCRATCH/$name"
	done
}

has_counted() {
	(($(count "$1" "$2") > $3))
}

start_other() {
	(set_nice 0 && exec "$@") &>>"$SCRATCH/others" &
	others+=($!)
}

start_rping() {
	local options=(-a "$PEER_ADDRESS" -V -S 20000 -p $((RANDOM + 1024)))

	start_other "${peer_run[@]}" rping -s "${options[@]}"
	server=$!
	await is_listening cm
	start_other rping -c "${options[@]}"
}

# start_libpsm2 UNIT PEER_UNIT
start_libpsm2() {
	local command=(PSM2_DEVICES='self,hfi' nice "$PROGRAMS/../psm/library" endless) before

	before=$(count "hfi1_$1" psm_expected_packets)
	start_other "${peer_run[@]}" env HFI_UNIT="$2" "${command[@]}"
	server=$!
	await is_listening tcp
	start_other env HFI_UNIT="$1" "${command[@]}" "$PEER_ADDRESS"
	psm_job=("$server" $!)
	echo "waiting for libpsm2"
	until has_counted "hfi1_$1" psm_expected_packets "$before"; do
		are_running "${others[@]}"
		pause 0.1
	done
}

# PSM2 works only in the RDMA device's namespace, which is the first even for hfi1_2.
start_libpsm2_on_wire() {
	local peer_run=() PEER_ADDRESS=$ADDRESS

	start_libpsm2 1 2
}

# These check their data too, but do not start again once their path has been cut.
start_others() {
	others=() psm_job=()
	: >"$SCRATCH/others"
	((SOAK_SECONDS)) || return 0
	start_rping
	if on_card; then
		start_libpsm2 0 0
	else
		start_libpsm2_on_wire
	fi
	start_storage
}

# are_running PID...
are_running() {
	local pid

	for pid; do
		kill -0 "$pid" || fail "a transfer has ended: $(<"$SCRATCH/others")"
	done
}

stop_others() {
	((${#others[@]})) || return 0
	stop_storage
	kill -KILL "${others[@]}" 2>/dev/null || :
	wait "${others[@]}" 2>/dev/null || :
	! grep -E 'is damaged|data mismatch' "$SCRATCH/others" || fail "data was damaged"
}

# Writes a new pattern each time, and reads it back. I/O fails once the disk has gone.
use_disk() {
	while dd if=/dev/urandom of="$SCRATCH/written" bs=256K count=1 status=none &&
		dd if="$SCRATCH/written" of="$1" bs=64K oflag=direct conv=nocreat status=none &&
		dd if="$1" of="$SCRATCH/read" bs=128K count=2 iflag=direct status=none; do
		[ -b "$1" ] || break
		cmp "$SCRATCH"/{written,read} || echo "the disk's data is damaged"
		total nvme.verified_bytes $((256 << 10))
		pause 0.5
	done
}

start_storage() {
	stop_storage
	modprobe nvme-rdma
	truncate -s 1M /dev/shm/disk
	nvme_subsystem /dev/shm/disk
	nvme_port rdma "$ADDRESS"
	nvme_connect rdma "$ADDRESS"
	(set_nice 0 && use_disk "$disk") &>>"$SCRATCH/others" &
	others+=($!)
}

stop_storage() {
	[ -d "$NVMET/ports/1" ] || return 0
	nvme_disconnect 2>/dev/null || : # It may have gone with the device.
	nvme_remove_port
}
