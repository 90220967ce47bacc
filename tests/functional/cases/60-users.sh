# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # lib.sh sets the variables.
# What one user can see of another, and take from another: tests/resources.

readonly RESOURCE_PROGRAMS=$HERE/../../build/resources

resource_test() {
	GID_INDEX=$gid_index "$RESOURCE_PROGRAMS/$1" "${@:2}"
}

test_user() {
	counted resource_test "$@"
	check_no_leak
}

test_small_adapter() {
	local parameter=/sys/module/vhfi/parameters/user_memory status=0

	echo 2 >$parameter
	(test_user limits "$1") &
	wait $! || status=$?
	echo 0 >$parameter
	return "$status"
}

# test_in_cgroup FILE LIMIT TEST
test_in_cgroup() {
	GID_INDEX=$gid_index in_cgroup "$1" "$2" "$RESOURCE_PROGRAMS/limits" "$3"
	check_no_leak
}

if [ "$DEVICE" = hfi1_0 ]; then
	add_test users/private_pages test_user pages
	add_test users/greedy test_small_adapter greedy
	add_test users/attachments test_user limits attachments
	add_test users/memlock test_user limits memlock
	add_test users/shared_send_context test_user limits shared_send_context
	add_test users/region_too_large test_user limits region_too_large
	add_test users/rdma_cgroup test_in_cgroup rdma.max "$DEVICE hca_handle=3 hca_object=40" rdma_cgroup
	add_test users/memory_charged test_in_cgroup memory.max max memory_charged
	add_test users/memory_limited test_in_cgroup memory.max 24M memory_limited
	[ -z "$NETDEV" ] || add_test users/faults_charged test_in_cgroup memory.max max faults_charged
	[ ! -e /proc/self/uid_map ] || add_test users/subordinate_ids test_small_adapter subordinate_ids
fi
