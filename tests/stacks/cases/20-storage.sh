# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # lib.sh sets the variables.
# The kernel's own clients: NVMe over Fabrics and NFS.

readonly STORAGE=$HERE/../stacks/storage.sh
# shellcheck source=tests/stacks/storage.sh
. "$STORAGE"

on_target() {
	on_peer bash -ec ". '$STORAGE'; $*"
}

# verify FILE MIB SEED: each seed writes other data, so that an earlier run's cannot pass.
# With fio at the same addresses each time, an emulator translates it only once.
verify() {
	moves $((2 * $2)) setarch -R fio --name=verify --filename="$1" --size="$2M" --randseed="$3" \
		--direct=1 --ioengine=libaio --iodepth=16 --rw=randwrite \
		--bssplit="4k/70:64k/25:$((128 * $2))k/5" --verify=crc32c --verify_fatal=1 \
		--verify_state_save=0 --minimal --clocksource=clock_gettime --disk_util=0 --thread
}

# registers COMMAND...: it registers and invalidates keys.
registers() {
	local counters=$PORT_DIR/hw_counters bound invalidated

	bound=$(<"$counters/keys_bound") invalidated=$(<"$counters/keys_invalidated")
	"$@"
	(($(<"$counters/keys_bound") > bound && $(<"$counters/keys_invalidated") > invalidated)) ||
		fail "no key was registered and invalidated"
}

# test_nvme CYCLES USE_SRQ MIB
test_nvme() {
	local cycle

	modprobe nvme-rdma
	on_target "truncate -s 16M /dev/shm/disk; modprobe nvmet-rdma use_srq=$2
		nvme_subsystem /dev/shm/disk; nvme_port rdma $PEER_ADDRESS"
	for ((cycle = 0; cycle < $1; cycle++)); do
		nvme_connect rdma "$PEER_ADDRESS"
		registers verify "$disk" "$3" "$cycle"
		nvme_disconnect
	done
	on_target 'nvme_remove_port; rmmod nvmet-rdma'
}

nvme_timeouts() {
	dmesg | grep -c 'nvme.* timeout' || :
}

# The host must hear that its connection has failed, or it waits for its shutdown to time out.
test_nvme_netdev_deleted() {
	local address=198.51.100.1 timeouts

	timeouts=$(nvme_timeouts)
	ip link add doomed up type dummy
	ip address add $address/24 dev doomed
	rdma link add vhfi_doomed type vhfi netdev doomed
	modprobe nvme-rdma
	truncate -s 16M /dev/shm/disk
	nvme_subsystem /dev/shm/disk
	nvme_port rdma $address
	nvme_connect rdma $address
	ip link delete doomed
	await test ! -e /sys/class/infiniband/vhfi_doomed
	nvme_remove_port
	rmmod nvmet-rdma
	[ "$(nvme_timeouts)" = "$timeouts" ]
}

test_nfs() {
	modprobe -a nfsv4 rpcrdma
	on_target nfs_serve /srv/vhfi
	mkdir -p /mnt/vhfi
	mount -t nfs4 -o proto=rdma,port=20049 "$PEER_ADDRESS:/" /mnt/vhfi
	registers verify /mnt/vhfi/file 8 0
	umount /mnt/vhfi
	on_target nfs_stop
}

add_test stacks/nvme test_nvme 2 N 8
add_test stacks/nvme_srq test_nvme 1 Y 8
add_test stacks/nvme_netdev_deleted test_nvme_netdev_deleted
add_test stacks/nfs test_nfs
add_test long/nvme_cycles test_nvme 200 N 1
