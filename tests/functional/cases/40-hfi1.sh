# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # lib.sh sets the variables.
# /dev/hfi1_0 without libpsm2: every test of tests/psm/device.c, and the sysfs files.

readonly PSM_PROGRAMS=$HERE/../../build/psm

has_no_context() {
	[ "$(<"$PORT_DIR/../../nfreectxts")" = "$(<"$PORT_DIR/../../nctxts")" ]
}

device_test() {
	"$PSM_PROGRAMS/device" "$1"
	await has_no_context
}

test_device_removed() {
	local holder line

	needs_link
	coproc "$PSM_PROGRAMS/device" removed
	holder=$!
	read -r -u "${COPROC[0]}" line
	[ "$line" = ready ]
	remove_device
	[ ! -e "/dev/$DEVICE" ]
	wait "$holder"
	add_link
	check_no_leak
}

test_link_flap() {
	local holder line status=0

	coproc "$PSM_PROGRAMS/device" link_flap
	holder=$!
	read -r -u "${COPROC[0]}" line
	[ "$line" = ready ]
	ip link set "$NETDEV" down
	await grep -q DOWN "$PORT_DIR/state"
	echo >&"${COPROC[1]}"
	wait "$holder" || status=$?
	ip link set "$NETDEV" up
	await grep -q ACTIVE "$PORT_DIR/state"
	return "$status"
}

# while_stalled COMMAND...: eight calls wait for pages that their processes withhold.
while_stalled() {
	local holder line

	coproc "$PSM_PROGRAMS/device" stalled
	holder=$!
	for _ in {1..8}; do
		read -r -u "${COPROC[0]}" line
		[ "$line" = ready ]
	done
	"$@"
	printf '%8s' '' >&"${COPROC[1]}"
	wait "$holder"
}

test_stalled() {
	needs_link
	while_stalled rdma dev set "$DEVICE" name other
	rdma dev set other name "$DEVICE"
	while_stalled remove_device
	add_link
	check_no_leak
}

test_cgroup() {
	in_cgroup rdma.max "$DEVICE hca_handle=3" "$PSM_PROGRAMS/device" cgroup
}

test_device_name() {
	rdma dev set "$DEVICE" name other
	[ ! -e "/dev/$DEVICE" ] && [ ! -e /dev/other ]
	rdma dev set other name "$DEVICE"
	device_test pio_wraps
}

test_lid_files() {
	local automatic bad

	automatic=$(<"$PORT_DIR/lid")
	((automatic == 2 * 256 + ${ADDRESS##*.}))
	echo 77 >"$PORT_DIR/psm/lid"
	(($(<"$PORT_DIR/lid") == 77))
	device_test pio_wraps
	echo 0 >"$PORT_DIR/psm/lid"
	[ "$(<"$PORT_DIR/lid")" = "$automatic" ]

	echo 0x10 198.51.100.7 >"$PORT_DIR/psm/peers"
	[ "$(<"$PORT_DIR/psm/peers")" = '16 198.51.100.7' ]
	for bad in '0 198.51.100.7' '65536 198.51.100.7' '5 198.51.100' '5 198.51.100.7 x'; do
		! echo "$bad" >"$PORT_DIR/psm/peers" || fail "psm/peers took '$bad'"
	done
	echo 16 >"$PORT_DIR/psm/peers"
	[ -z "$(<"$PORT_DIR/psm/peers")" ]
}

if [ "$DEVICE" = hfi1_0 ]; then
	device_tests=$("$PSM_PROGRAMS/device")
	for name in $device_tests; do
		[[ $name =~ ^(removed|stalled|cgroup|polled|link_flap)$ ]] ||
			add_test "hfi1/$name" device_test "$name"
	done
	add_test hfi1/removed test_device_removed
	# The debug kernel has no userfaultfd.
	$DEBUG_KERNEL || add_test hfi1/stalled test_stalled
	[ -z "$NETDEV" ] || add_test hfi1/link_flap test_link_flap
	add_test hfi1/cgroup test_cgroup
	add_test hfi1/name test_device_name
	add_test hfi1/lid_files test_lid_files
fi
