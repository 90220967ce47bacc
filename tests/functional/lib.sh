# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the functional tests share. Clients run here, and servers on the peer.

# In a cluster, the peer is guest 2.
((${GUESTS:-1} == 1)) || : "${PEER_ADDRESS:=192.0.2.2}" "${PEER_RUN=on 2}"
: "${DEVICE:=hfi1_0}" "${ADDRESS:=192.0.2.1}" "${GID_INDEX=}"
: "${PEER_DEVICE:=$DEVICE}" "${PEER_ADDRESS:=$ADDRESS}" "${PEER_GID_INDEX=}"
# The words that run a command on the peer, such as "ip netns exec b". None: here.
: "${PEER_RUN=}"
# The netdev to add $DEVICE on. Empty if it is not made by "rdma link add".
[ -z "${GUEST_CARD-}" ] || : "${NETDEV=}"
: "${NETDEV=eth0}"
: "${PARAMETERS=}" "${SEED:=1}" "${TIME_LIMIT:=60}" "${DEBUG_KERNEL:=false}"

readonly PORT=18515 SKIPPED=77 DEBUGFS=/sys/kernel/debug
PORT_DIR=/sys/class/infiniband/$DEVICE/ports/1
readonly VERBS_TEST=$HERE/../../build/verbs/verbs-test
read -ra peer_run <<<"$PEER_RUN"
# Words to put before both sides' commands.
wrapper=()
# Words to put before the client's alone.
client_run=()

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit "$SKIPPED"
}

on_peer() {
	"${peer_run[@]}" "$@"
}

# pause SECONDS: an emulated CPU takes longer to start sleep(1) than most pauses last.
pause() {
	read -r -t "$1" <> <(:) || :
}

# The test's time limit ends the wait.
await() {
	until "$@"; do
		pause 0.1
	done
}

as_user() {
	wrapper=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	"$@"
}

# in_cgroup FILE LIMIT COMMAND...: in $CGROUP, which is made for it and must be left with no charge.
in_cgroup() {
	local root=$SCRATCH/cgroup status=0

	export CGROUP=$root/$BASHPID
	[ -d "$root" ] || mount -m -t cgroup2 none "$root"
	echo +memory +rdma >"$root/cgroup.subtree_control"
	mkdir "$CGROUP"
	echo "$2" >"$CGROUP/$1"
	(echo "$BASHPID" >"$CGROUP/cgroup.procs" && exec "${@:3}") || status=$?
	await grep -x "$DEVICE hca_handle=0 hca_object=0 *" "$CGROUP/rdma.current"
	# Linux keeps a stale pointer to a cgroup that goes with a limit set on an idle device.
	echo "$DEVICE hca_handle=max hca_object=max" >"$CGROUP/rdma.max"
	rmdir "$CGROUP"
	return "$status"
}

# Sets $gid_index to that of $ADDRESS, which is IPv4.
find_gid() {
	local octets suffix gid

	IFS=. read -ra octets <<<"$ADDRESS"
	printf -v suffix ':ffff:%02x%02x:%02x%02x' "${octets[@]}"
	for gid_index in {0..15}; do
		read -r gid 2>/dev/null <"$PORT_DIR/gids/$gid_index" || continue
		[[ $gid != *"$suffix" ]] || return 0
	done
	return 1
}

load_module() {
	local parameters parameter

	read -ra parameters <<<"$PARAMETERS"
	[ -d /sys/module/vhfi ] || modprobe vhfi "${parameters[@]}"
	for parameter in "${parameters[@]}"; do
		[ "$(<"/sys/module/vhfi/parameters/${parameter%%=*}")" = "${parameter#*=}" ] ||
			fail "vhfi is not loaded with $parameter"
	done
}

readonly PCI_DRIVER=/sys/bus/pci/drivers/vhfi

# Their PCI addresses. The card is the only one, unless a test adds another.
ivshmem_devices() {
	grep -lx 0x1110 /sys/bus/pci/devices/*/device | cut -d/ -f6
}

bind_card() {
	[ -d "$PORT_DIR" ] || ivshmem_devices >"$PCI_DRIVER/bind"
	ip -batch "$GUEST_CARD"
}

remove_device() {
	if [ -n "$NETDEV" ]; then
		rdma link delete "$DEVICE"
	else
		ivshmem_devices >"$PCI_DRIVER/unbind"
	fi
}

# Every test starts with this, so that it need not rely on the one before.
add_link() {
	if [ ! -d "$PORT_DIR" ]; then
		load_module
		[ -z "$NETDEV" ] || rdma link add "$DEVICE" type vhfi netdev "$NETDEV"
		[ -z "${GUEST_CARD-}" ] || bind_card
	fi
	# Counters are cached for 10 ms unless told otherwise.
	echo 0 >"$PORT_DIR/hw_counters/lifespan"
	gid_index=$GID_INDEX
	[ -n "$gid_index" ] || await find_gid
	peer_gid_index=${PEER_GID_INDEX:-$gid_index}
}

# The device's objects, its users' claims, and the pages that anyone has pinned. The core keeps
# kernel clients' CQs in a pool, so with $POOLED_CQS only a process's count, by their pages.
resources() {
	local counts

	[ ! -e "$DEBUGFS/vhfi/$DEVICE" ] || cat "$DEBUGFS/vhfi/$DEVICE/users"
	counts=$(rdma resource show "$DEVICE")
	[ -z "${POOLED_CQS-}" ] || counts=${counts/ cq * qp / qp }
	echo "${counts##*:}"
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { print "pinned", n }' /proc/vmstat
}

# A run that selects no test only sets its own side up.
set_up_peer() {
	on_peer env GUESTS=1 PEER_RUN= ADDRESS="$PEER_ADDRESS" "$HERE/run" none
}

set_up() {
	[ "$PEER_RUN" != 'on 2' ] || set_up_peer
	add_link
	resources_at_start=$(resources)
}

check_no_leak() {
	local try now

	for ((try = 0; try < 100; try++)); do
		now=$(resources)
		[ "$now" != "$resources_at_start" ] || return 0
		pause 0.1
	done
	fail "at the start: $resources_at_start; now: $now"
}

# counted COMMAND...: it succeeds, and its traffic goes through $DEVICE.
counted() {
	local file=$PORT_DIR/hw_counters/packets_sent before after

	read -r before <"$file"
	"$@"
	read -r after <"$file"
	((after > before)) || fail "$DEVICE sent no packet"
}

# start_server COMMAND...: on the peer, as $server.
start_server() {
	on_peer "${wrapper[@]}" "$@" &
	server=$!
}

is_listening() {
	kill -0 "$server" || fail "the server has ended"
	case $1 in
	tcp) on_peer grep -sqE ":$(printf %04X "$PORT") 0+:0000 0A" /proc/net/tcp /proc/net/tcp6 ;;
	cm) [[ $(on_peer rdma resource show cm_id) = *LISTEN* ]] ;;
	esac
}

# run_client COMMAND...: both it and the server succeed. The first failure ends the wait.
run_client() {
	local client pid status=0

	"${client_run[@]}" "${wrapper[@]}" "$@" &
	client=$!
	wait -n -p pid "$client" "$server" 2>/dev/null || status=$?
	((!status)) || fail "process ${pid-} (the client is $client) ended with status $status"
	wait "$client"
	wait "$server"
}

# start_verbs_server TEST: also sets $verbs_client to the command for this side.
start_verbs_server() {
	start_server "$VERBS_TEST" -d "$PEER_DEVICE" -g "$peer_gid_index" -s "$SEED" "$1"
	verbs_client=("$VERBS_TEST" -d "$DEVICE" -g "$gid_index" -s "$SEED" "$1" "$PEER_ADDRESS")
}

verbs_test() {
	start_verbs_server "$1"
	counted run_client "${verbs_client[@]}"
}

# start_scripted TEST: return once its traffic is under way, with the client as $client.
start_scripted() {
	local line

	start_verbs_server "$1"
	coproc "${client_run[@]}" "${verbs_client[@]}"
	client=$!
	read -r -u "${COPROC[0]}" line
	[ "$line" = ready ]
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
