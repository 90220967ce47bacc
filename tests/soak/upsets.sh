# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153,SC2154 # run and lib.sh set and use the variables.
# What the machine does under traffic. In every round, processes also fork, unmap
# their buffers, and are stopped and killed.

readonly UPSETS=(cpus flap netdev namespace unload)
readonly REPEATS=$((ROUND_SECONDS / 4 + 1))

choose_parameters() {
	echo $((RANDOM % 4 > 0)) >/sys/module/vhfi/parameters/polling
	echo $((RANDOM % 2)) >/sys/module/vhfi/parameters/fast_framing
}

pause_briefly() {
	pause "0.$((RANDOM % 5))$((RANDOM % 10))1"
}

# start_traffic [LOSSY=1]: behind so many spinners, the round's own commands would take minutes.
start_traffic() {
	set_nice -10
	choose_parameters
	start_others
	start_verbs restless "$WITNESS" restless "$@"
	((!SOAK_SECONDS || RANDOM % 2)) || start_scribblers
	await_progress restless verified_bytes
}

stop_traffic() {
	stop
	stop_others
}

# A killed process may have had a device open that is gone. The others open the new one.
recover() {
	restore
	await_progress restless verified_bytes
	stop_traffic
}

# Nothing may fail.
test_cpus() {
	local i

	start_traffic
	start_witnesses
	await_progress witness
	for ((i = 0; i < REPEATS; i++)); do
		set_cpus 0
		total cpu_outages 1
		pause_briefly
		((i)) || await_progress witness
		set_cpus 1
		pause_briefly
	done
	await_progress witness
	are_running "${others[@]}"
	stop_traffic
}

test_flap() {
	local mtu address i

	mtu=$(<"/sys/class/net/$ACROSS/mtu")
	read -r _ _ address _ < <(ip -4 -brief address show "$ACROSS")
	start_traffic LOSSY=1
	for ((i = 0; i < 2 * REPEATS; i++)); do
		case $((i ? RANDOM % 4 : 0)) in
		0) flap "link set $ACROSS down" "link set $ACROSS up" ;;
		1) flap "link set eth0 down" "link set eth0 up" ;;
		2) flap "link set $ACROSS mtu 1280" "link set $ACROSS mtu $mtu" ;;
		3) flap "address delete $address dev $ACROSS" "address add $address dev $ACROSS" ;;
		esac
	done
	are_running "${psm_job[@]}"
	recover
}

flap() {
	ip -batch - <<<"$1"
	pause_briefly
	ip -batch - <<<"$2"
	pause_briefly
	total flaps 1
}

test_netdev() {
	start_traffic LOSSY=1
	if on_card; then
		remove_device
	else
		ip link delete near0
		ip link delete eth0
		await test ! -e /dev/hfi1_0 -a ! -e /dev/hfi1_1 -a ! -e /dev/hfi1_2
		ip link add eth0 address 02:00:00:00:00:01 type dummy
		ip -batch /run/guest/eth0
	fi
	total netdevs_removed 1
	recover
}

# The card's netdev comes back to the first namespace by itself.
test_namespace() {
	start_traffic LOSSY=1
	if on_card; then
		ip netns add far
		ip link set eth0 netns far
		pause_briefly
		ip netns delete far
		await test -e /sys/class/net/eth0
		ip -batch "$GUEST_CARD"
	else
		ip netns pids far | xargs -r kill -KILL
		ip netns delete far
		await test ! -e /dev/hfi1_1 -a ! -e /dev/hfi1_2
	fi
	total namespaces_removed 1
	recover
}

# Without end, to each of the adapter's ports.
datagrams() {
	set_nice 0
	# shellcheck disable=SC2016 # The peer's shell expands them.
	exec "${peer_run[@]}" bash -c 'while :; do for port in 4791 4799 1004; do
		printf %100s >"/dev/udp/$0/$port"; done; read -rt 0.005 <> <(:); done' "$1" 2>/dev/null
}

# The veth pair holds the last packets back, so that they arrive as the module goes and comes.
test_unload() {
	local flood

	start_traffic LOSSY=1
	datagrams "$(on_card && echo "$ADDRESS" || echo 10.1.0.1)" &
	flood=$!
	on_card || tc qdisc replace dev near0 root netem delay 1s 1s
	! rmmod vhfi || fail "vhfi was unloaded while processes had its devices open"
	stop_traffic
	rmmod vhfi
	total unloads 1
	restore
	on_card || tc qdisc delete dev near0 root
	kill "$flood"
}

# The built-in adapter's mappings need nothing of the module; the card's do.
test_only_mapped() {
	local holder line

	coproc "$PROGRAMS/verbs" -p none only_mapped
	holder=$!
	read -r -u "${COPROC[0]}" line
	[ "$line" = ready ]
	if on_card; then
		! rmmod vhfi || fail "vhfi was unloaded under a mapping of the card"
	else
		rmmod vhfi
	fi
	echo >&"${COPROC[1]}"
	wait "$holder"
	! on_card || rmmod vhfi
}
