# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # $names and $result are for the caller.
# Listing tests, and running one with a time limit.

names=()
declare -A commands

# add_test NAME COMMAND...: the command runs under "set -e", in a process group of its own.
add_test() {
	names+=("$1")
	printf -v "commands[$1]" '%q ' "${@:2}"
}

# shellcheck disable=SC2053 # The right-hand sides are patterns.
is_selected() {
	local name=$1 pattern

	[[ $name = ${ONLY:-*} ]] || return
	for pattern in "${@:2}"; do
		[[ $name != $pattern ]] || return 0
	done
	[ $# = 1 ]
}

# Sets $status. Whatever the test leaves running is killed.
run_limited() {
	local group

	exec {verdict}<> <(:)
	set -m
	(
		set +m -E
		trap 'echo "status $? from: $BASH_COMMAND"' ERR
		trap 'echo $? >&"$verdict"' EXIT
		add_link
		eval "${commands[$1]}"
	) </dev/null >"$SCRATCH/log" 2>&1 &
	group=$!
	set +m
	disown "$group"

	read -r -t "$TIME_LIMIT" -u "$verdict" status || {
		status=124
		echo "not done after $TIME_LIMIT s" >"$SCRATCH/late"
	}
	if [ "$status" != 0 ] && kill -TERM -- "-$group" 2>/dev/null; then
		pause 0.5
	fi
	kill -KILL -- "-$group" 2>/dev/null || :
	exec {verdict}>&-
}

# With -R, perftest's client may connect before its server listens, and then crashes.
lost_perftest_race() {
	[ "$status" != 0 ] && grep -q 'RDMA_CM_EVENT_REJECTED; error: 8' "$SCRATCH/log"
}

run_test() {
	local start=${EPOCHREALTIME/./} status took

	: >"$SCRATCH/late"
	for _ in 1 2 3; do
		run_limited "$1"
		lost_perftest_race || break
	done
	took="$(((${EPOCHREALTIME/./} - start) / 1000)) ms"
	case $status in
	0) echo "ok $1 # $took" ;;
	"$SKIPPED") echo "ok $1 # SKIP $(<"$SCRATCH/log")" ;;
	*)
		echo "not ok $1 # $took"
		cat "$SCRATCH"/{log,late} | tail -n 40 | sed 's/^/#   /'
		result=1
		;;
	esac
}
