# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2154 # lib.sh sets the variables.
# sysfs, debugfs, tracepoints and the stock tools that describe an adapter.

readonly ABI=$HERE/../../Documentation/ABI/testing TRACING=/sys/kernel/tracing

device_file() {
	echo "$(<"$PORT_DIR/../../$1")"
}

# has TEXT PATTERN...: a line of the text matches each extended regular expression.
has() {
	local pattern

	for pattern in "${@:2}"; do
		grep -qE -- "$pattern" <<<"$1" || fail "no '$pattern' in: $1"
	done
}

test_stock_tools() {
	local version board='vhfi built-in' statistics name value

	verbs_test inspect_violations
	version=$(device_file fw_ver)
	[ -n "$NETDEV" ] || board='vhfi card'
	has "$(ibstat "$DEVICE")" 'CA type: vhfi$' "Firmware version: $version$" 'State: Active' \
		"Base lid: $(($(<"$PORT_DIR/lid")))$" "Node GUID: $(device_file serial)$"
	printf -v value %x "$(<"$PORT_DIR/hw_counters/drops_wrong_qkey")"
	has "$(ibv_devinfo -v -d "$DEVICE")" "fw_ver:\s+$version$" "board_id:\s+$board$" \
		"qkey_viol_cntr:\s+0x$value$"

	statistics=$(rdma statistic show link "$DEVICE/1")
	for name in packets_sent bytes_sent bytes_received drops_wrong_qkey; do
		read -r value <"$PORT_DIR/hw_counters/$name"
		[[ $value != 0 && $statistics = *" $name $value "* ]] || fail "$name: $statistics"
	done

	echo 'rack 7' >"$PORT_DIR/../../node_desc"
	[ "$(wc -l <"$PORT_DIR/../../node_desc") $(device_file node_desc)" = '1 rack 7' ]
	echo vhfi >"$PORT_DIR/../../node_desc"
}

test_polling_policy() {
	local parameter=/sys/module/vhfi/parameters/polling old

	old=$(<$parameter)
	echo N >$parameter
	[ "$(device_file polling)" = never ]
	echo Y >$parameter
	[ "$(device_file polling)" = auto ] || (($(nproc) == 1))
	echo "$old" >$parameter
	[ "$(device_file sdma_engines)" = "$(pgrep -c ^vhfi-sdma/)" ]
}

# The holder has two contexts. One has sent a PIO packet and an SDMA request.
test_psm_contexts() {
	local reports=/sys/kernel/debug/vhfi/$DEVICE before holder line

	before=$(device_file send_contexts)
	coproc { exec "$PSM_PROGRAMS/device" removed; }
	holder=$!
	read -r -u "${COPROC[0]}" line
	(($(device_file send_contexts) == before + 2 && $(device_file pinned_bytes) > 0))
	[ "$(grep -c " pid=$holder uid=0 comm=device$" "$reports/psm_contexts")" = 2 ]
	has "$(<"$reports/psm_contexts")" 'credits=320 blocks=320 blocks_read=0 ' 'credits=31[0-9] '
	has "$(<"$reports/sdma_rings")" ' posted=0 done=0 ' " posted=2 done=2 .* pid=$holder "
	kill "$holder"
	await has_no_context
	(($(device_file send_contexts) == before && !$(device_file pinned_bytes)))
}

# traced COMMAND...
traced() {
	local status=0

	[ -d $TRACING/events ] || mount -t tracefs tracefs $TRACING
	# This clock is the same on all CPUs. Choosing it empties the trace.
	echo mono >$TRACING/trace_clock
	echo 1 >$TRACING/events/vhfi/enable
	("$@") &
	wait $! || status=$?
	[ ! -d $TRACING/events/vhfi ] || echo 0 >$TRACING/events/vhfi/enable
	return "$status"
}

# in_trace PATTERN...: lines match them in this order. A card's records come a moment late.
in_trace() {
	local IFS='|' patterns

	patterns=$*
	await grep -qE "${*: -1}" $TRACING/trace
	awk -v patterns="$patterns" 'BEGIN { n = split(patterns, wanted, "|"); i = 1 }
		i <= n && $0 ~ wanted[i] { i++ }
		END { if (i <= n) { print "not traced in order: " wanted[i]; exit 1 } }' $TRACING/trace
}

test_trace_request() {
	local qpn peer psn index request

	: >$TRACING/trace
	verbs_test inspect_traced >"$SCRATCH/request"
	read -r qpn peer psn index <"$SCRATCH/request"
	request="dev=$DEVICE qpn=$qpn index=$index"
	in_trace "vhfi_doorbell: dev=$DEVICE"
	in_trace "vhfi_request: $request opcode=SEND length=123 psn=$psn flags=SIGNALED" \
		"vhfi_send: dev=$DEVICE dest_qpn=$peer opcode=SEND length=123 psn=$psn " \
		"vhfi_retry: $request psn=$psn reason=rnr_naks" \
		"vhfi_send: dev=$DEVICE dest_qpn=$peer opcode=SEND length=123 psn=$psn " \
		"vhfi_receive: dev=$DEVICE dest_qpn=$qpn opcode=ACK .* psn=$psn .* syndrome=0x1f" \
		"vhfi_complete: $request opcode=SEND length=123 status=SUCCESS"
}

# The connection manager is a kernel client.
test_trace_others() {
	cm_ping
	in_trace 'vhfi_post: .* qpn=1 ' 'vhfi_request: .* qpn=1 ' 'vhfi_complete: .* qpn=1 ' \
		'vhfi_event: .* type=COMPLETION'
	device_test pio_wraps
	in_trace "vhfi_psm_receive: dev=$DEVICE dest_lid=$(($(<"$PORT_DIR/lid"))) " vhfi_psm_send:
}

test_trace_off() {
	traced test_trace_request
	: >$TRACING/trace
	verbs_test inspect_traced
	! grep vhfi_ $TRACING/trace || fail "a tracepoint that is off was hit"
}

# Ends when the device has gone, and with it each file, even one that is open.
read_until_removed() {
	local reports=/sys/kernel/debug/vhfi/$DEVICE held

	exec {held}<"$reports/qps"
	while cat "$reports"/* "$PORT_DIR/../../send_contexts" >"$SCRATCH/reports.new"; do
		rdma -dd resource show qp >/dev/null || :
		! grep -q 'type=RC state=RTS' "$SCRATCH/reports.new" || : >"$SCRATCH/seen"
	done
	while cat <&"$held" >/dev/null; do :; done
}

test_removal_while_reading() {
	local client reader

	needs_link
	rm -f "$SCRATCH/seen"
	read_until_removed &
	reader=$!
	start_scripted removed_busy
	await test -e "$SCRATCH/seen"
	remove_device
	[ ! -e "/sys/kernel/debug/vhfi/$DEVICE" ]
	echo >&"${COPROC[1]}"
	wait "$reader"
	wait "$client"
	wait "$server"
	# An adapter that comes while tracing is on is traced too.
	add_link
	test_trace_request
	reload
}

test_rename() {
	rdma dev set "$DEVICE" name renamed
	[[ ! -e /sys/kernel/debug/vhfi/$DEVICE && $(</sys/kernel/debug/vhfi/renamed/qps) = *GSI* ]]
	rdma dev set renamed name "$DEVICE"
	[[ $(<"/sys/kernel/debug/vhfi/$DEVICE/qps") = *GSI* ]]
}

# Every file and field of the driver's own. The RDMA core describes the others.
test_all_described() {
	local core=' fw_ver node_desc node_guid node_type sys_image_guid uevent lifespan '
	local text file name line field

	text=$(cat "$ABI"/*)
	for file in /sys/module/vhfi/parameters/* "$PORT_DIR"/{../..,psm,hw_counters}/* \
		"/sys/kernel/debug/vhfi/$DEVICE"/*; do
		name=${file##*/}
		[[ ! -f $file || $core = *" $name "* || $text =~ [/$'\t']${name}[[:space:]] ]] ||
			fail "Documentation/ABI does not describe $file"
	done
	while read -r line; do
		field=${line#*row(}
		field=${field%%,*}
		[[ $line = *HIDDEN* || $text =~ [[:space:]]${field}[,[:space:]] ]] ||
			fail "Documentation/ABI does not describe the field $field"
	done < <(grep '^\srow(' "$HERE/../../include/vhfi/inspect.h")
}

add_test inspect/qp verbs_test inspect_qp
add_test inspect/memory verbs_test inspect_memory
add_test inspect/stock_tools test_stock_tools
[ -z "$NETDEV" ] || add_test inspect/polling_policy test_polling_policy
add_test inspect/psm_contexts test_psm_contexts
add_test inspect/rename test_rename
# The races kernel has no tracing.
if [ ! -e "$DEBUGFS/kcsan" ]; then
	add_test inspect/trace_request test_trace_off
	add_test inspect/trace_others traced test_trace_others
	add_test inspect/removal_while_reading traced test_removal_while_reading
fi
add_test inspect/all_described test_all_described
