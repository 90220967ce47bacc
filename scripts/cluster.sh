# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/guest sets the variables.
# What joins the guests of scripts/guest: bridges in a network namespace that
# has no other interface. "dataN" carries ethN, and "control" the "on" command.
# The card, if there is one, takes the place of "data0".

# Words that run a command in that namespace.
in_network=()

data_nics() {
	$card || echo 0
	seq "$nics"
}

add_bridge() {
	local i

	echo "link add $1 up type bridge mcast_snooping 0"
	for ((i = 1; i <= guests; i++)); do
		echo "tuntap add $1-$i mode tap vnet_hdr"
		echo "link set $1-$i up mtu $2 master $1"
	done
}

start_network() {
	local user=() ready i

	[ "$(id -u)" = 0 ] || user=(--map-root-user)
	exec {ready}< <(exec setpriv --pdeathsig TERM unshare --net "${user[@]}" \
		sh -c 'echo; exec sleep infinity')
	services+=($!)
	read -r -u "$ready" || die "a cluster needs a network namespace: run it as root"
	in_network=(nsenter --target $! --net ${user[0]:+--user --preserve-credentials})

	# The bridges say nothing themselves, and pass on even what is malformed.
	"${in_network[@]}" sysctl -qew net.ipv6.conf.default.disable_ipv6=1 \
		net.bridge.bridge-nf-call-ip{,6}tables=0
	{
		add_bridge control 1500
		for i in $(data_nics); do
			add_bridge "data$i" "$mtu"
		done
	} | "${in_network[@]}" ip -batch - || die "a cluster needs access to /dev/net/tun"
}

# add_nic BRIDGE ID [OPTIONS]: add a device on that bridge to guest $number's $qemu.
add_nic() {
	local mac

	printf -v mac 02:00:00:00:%02x:%02x "$2" "$number"
	qemu+=(-netdev "tap,id=$1,ifname=$1-$number,script=no,downscript=no,vnet_hdr=on"
		-device "virtio-net-pci,netdev=$1,romfile=,mac=$mac${3-}")
}

add_network_devices() {
	local i

	for i in $(data_nics); do
		add_nic "data$i" "$i" ,rx_queue_size=1024
	done
	add_nic control 255
}

start_card() {
	[ -z "$card_dir" ] || return 0
	card_dir=$(mktemp -d /dev/shm/vhfi-card.XXXXXX)
	# shellcheck disable=SC2034 # scripts/guest removes it.
	own_card_dir=$card_dir
	setpriv --pdeathsig TERM "$TOP/build/card/vhfi-card" serve "$card_dir" &
	services+=($!)
	until "$TOP/build/card/vhfi-card" status "$card_dir" 2>/dev/null; do
		kill -0 $! 2>/dev/null || die "the card did not start"
		sleep 0.01
	done
}

add_card() {
	local arguments

	arguments=$("$TOP/build/card/vhfi-card" qemu-args "$card_dir" "guest$number" "$memory")
	read -ra arguments <<<"${arguments//$'\n'/ }"
	qemu+=("${arguments[@]}")
}

# install_on ROOT: the "on" command.
install_on() {
	mkdir -p "$TOP/build"
	flock "$TOP/build/guest.lock" make -s -C "$TOP" build/guest/on >&2
	install -D "$TOP/build/guest/on" "$1/usr/bin/on"
}
