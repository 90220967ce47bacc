# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2153,SC2154 # lib.sh sets the variables.
# The card. The faults need the host's help, which tests/card/faults gives.

host() {
	echo "$*" >"$HOST_REQUEST.new"
	mv "$HOST_REQUEST.new" "$HOST_REQUEST"
	await test ! -e "$HOST_REQUEST"
}

test_modalias() {
	local device

	device=/sys/bus/pci/devices/$(ivshmem_devices)
	rmmod vhfi
	modprobe "$(<"$device/modalias")"
	bind_card
	[ -d "$device/net/eth0" ]
}

# What rdma-core's udev rule runs.
test_name() {
	/lib/udev/rdma_rename "$DEVICE" NAME_FALLBACK || :
	[ -d "$PORT_DIR" ]
}

# Enough to go round both rings many times.
test_ip() {
	local file=/usr/bin/qemu-system-x86_64

	start_server sh -c "busybox nc -l -p $PORT -e busybox cat $file"
	await is_listening tcp
	run_client bash -c "cmp $file - </dev/tcp/$PEER_ADDRESS/$PORT"
}

set_up_again() {
	set_up_peer
	add_link
	verbs_test rnr_recovers
	check_no_leak
}

# remove_in_traffic COMMAND...: it takes the device away from a process that is using it.
remove_in_traffic() {
	start_scripted removed_busy
	busybox ping -q -A -s 8000 "$PEER_ADDRESS" &
	"$@"
	echo >&"${COPROC[1]}"
	wait "$client"
	wait "$server"
}

test_rebind() {
	remove_in_traffic remove_device
	set_up_again
}

reset_function() {
	echo 1 >"/sys/bus/pci/devices/$(ivshmem_devices)/reset"
}

test_function_reset() {
	remove_in_traffic reset_function
	bind_card
	set_up_again
}

eject() {
	echo 1 >"/sys/bus/pci/devices/$(ivshmem_devices)/remove"
}

test_eject() {
	remove_in_traffic eject
	[[ ! -d $PORT_DIR && -z $(ivshmem_devices || :) ]]
	host await_status guest1 connected
	echo 1 >/sys/bus/pci/rescan
	bind_card
	set_up_again
}

test_hot_unplug() {
	# shellcheck disable=SC2034 # lib.sh uses it.
	local client_run=(on 3)

	on 3 env GUESTS=1 ADDRESS=192.0.2.3 "$HERE/run" none
	remove_in_traffic host unplug_card 3
	on 3 test ! -d "$PORT_DIR"
	host await_status guest3 absent
	host plug_card 3
	await on 3 test -d "$PORT_DIR"
	on 3 env GUESTS=1 ADDRESS=192.0.2.3 sh -c "ip -batch $GUEST_CARD && $HERE/run none"
	start_verbs_server rnr_recovers
	run_client "${verbs_client[@]}"
}

has_foreign_device() {
	[ "$(ivshmem_devices | wc -l)" = 2 ]
}

# test_foreign MAGIC VERSION
test_foreign() {
	local device bound

	host plug_foreign "$@"
	await has_foreign_device
	for device in $(ivshmem_devices); do
		echo "$device" >/sys/bus/pci/drivers_probe
	done
	bound=("$PCI_DRIVER"/0*)
	host unplug_foreign
	[ ${#bound[@]} = 1 ]
	[ "$1" != vhficard ] || dmesg | grep "has interface version $2"
}

unbind_peer() {
	on_peer sh -c "cd $PCI_DRIVER && echo 0* >unbind"
}

set_timeouts() {
	echo "$1" | tee /sys/module/vhfi/parameters/card_timeout |
		on_peer tee /sys/module/vhfi/parameters/card_timeout
}

test_short_stop() {
	host signal_card SIGSTOP
	verbs_test rnr_recovers &
	pause 1
	host signal_card SIGCONT
	wait $!
}

# The device can be removed while the card is still stopped.
test_long_stop() {
	start_scripted adapter_lost
	set_timeouts 2
	host signal_card SIGSTOP
	wait "$client"
	wait "$server"
	remove_device
	set_timeouts 10
	host signal_card SIGCONT
	host await_status guest2 connected
	unbind_peer
	set_up_again
}

test_kill_card() {
	start_scripted adapter_lost
	host signal_card SIGKILL
	wait "$client"
	wait "$server"
	check_no_leak
	remove_device
	! ivshmem_devices >"$PCI_DRIVER/bind" || fail "the driver took a dead card"
	dmesg | grep 'the card has ended: '
	rmmod vhfi
}

# One connection that waited for the whole boot would back off for longer than the test may take.
peer_is_up() {
	timeout 4 "${peer_run[@]}" true 2>/dev/null
}

test_reset_guest() {
	start_scripted peer_lost
	host reset 2
	wait "$client"
	await peer_is_up
	set_up_again
}

test_kill_guest() {
	# shellcheck disable=SC2034 # lib.sh uses them.
	local peer_run=(on 3) PEER_ADDRESS=192.0.2.3

	start_scripted peer_lost
	host kill 3
	wait "$client"
	host await_status guest3 absent
	check_no_leak
}

if [ -n "${GUEST_CARD-}" ]; then
	add_test card/modalias test_modalias
	add_test card/keeps_its_name test_name
	add_test card/ip test_ip
fi
if [ -n "${HOST_REQUEST-}" ]; then
	# The debug kernel has no ACPI hot-plugging.
	$DEBUG_KERNEL || add_test faults/foreign_device test_foreign somebody 1
	$DEBUG_KERNEL || add_test faults/other_version test_foreign vhficard 9999
	add_test faults/rebind test_rebind
	add_test faults/function_reset test_function_reset
	add_test faults/eject test_eject
	$DEBUG_KERNEL || add_test unplug/card test_hot_unplug
	add_test faults/short_stop test_short_stop
	add_test faults/long_stop test_long_stop
	add_test faults/reset_guest test_reset_guest
	add_test faults/kill_guest test_kill_guest
	add_test faults/kill_card test_kill_card
fi
