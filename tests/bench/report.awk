# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Usage: awk -v drivers=vhfi,rxe -f report.awk ROWS SAMPLES
#
# Print the benchmark's table.

BEGIN {
	RANKED = 8
	heading["latency"] = "Latency, us"
	heading["tail"] = "99th percentile, us"
	heading["rate"] = "Rate, M/s"
	heading["bandwidth"] = "Bandwidth, MiB/s"
	heading["syscalls"] = "Calls/1000 messages"
	heading["idle"] = "Idle, % of a CPU"
	heading["control"] = "Create+destroy, us"
	heading["connect"] = "Connections/s"
	heading["stack_latency"] = "Stacks, us"
	heading["stack_bandwidth"] = "Stacks, MiB/s"
	heading["sweep_latency"] = "Sweep, us"
	heading["sweep_rate"] = "Sweep, M/s"
	heading["sweep_bandwidth"] = "Sweep, MiB/s"
	sense["sweep_rate"] = sense["sweep_bandwidth"] = 1
	sense["sweep_latency"] = sense["tail"] = -1
	sense["connect"] = sense["stack_bandwidth"] = 1
	sense["stack_latency"] = -1
	# The power of vhfi/rival that is the gain. Figures near zero have none.
	sense["rate"] = sense["bandwidth"] = 1
	sense["latency"] = sense["control"] = -1
	columns = split(drivers, driver, ",")
}

/^#/ { next }
FNR == NR { kind[$1] = $2; next }
!($1 in seen) { seen[$1]; order[++rows] = $1 }
$2 == "limit" { has_limit[kind[$1]] = 1 }
$3 == "unsupported" { next }
$3 == "failed" { failures[$1, $2]++; next }

{
	for (i = ++count[$1, $2]; i > 1 && sorted[$1, $2, i - 1] > $3 + 0; i--)
		sorted[$1, $2, i] = sorted[$1, $2, i - 1]
	sorted[$1, $2, i] = $3 + 0
}

function median(row, name,    n) {
	n = count[row, name]
	return (sorted[row, name, int((n + 1) / 2)] + sorted[row, name, int(n / 2) + 1]) / 2
}

function figure(x) {
	return sprintf(x >= 100 ? "%.0f" : x >= 10 ? "%.1f" : x >= 1 ? "%.2f" : "%.3f", x)
}

function cell(row, name,    n, middle, spread) {
	n = count[row, name]
	if (!n)
		return sprintf("%9s%7s", failures[row, name] ? "failed" : "n/a", "")
	middle = median(row, name)
	if (n > 1 && middle > 0) {
		spread = (sorted[row, name, n] - sorted[row, name, 1]) / middle
		spread = sprintf("(%.0f%%)", 100 * spread)
		any_spread = 1
	}
	if (failures[row, name])
		any_partial = 1
	return sprintf("%9s%1s%-6s", figure(middle), failures[row, name] ? "!" : "", spread)
}

# How many times better vhfi is than the better rival.
function gain(row,    i, ratio, least) {
	if (!sense[kind[row]] || !count[row, "vhfi"])
		return ""
	for (i = 1; i <= columns; i++) {
		if (driver[i] == "vhfi" || !count[row, driver[i]])
			continue
		ratio = (median(row, "vhfi") / median(row, driver[i])) ^ sense[kind[row]]
		if (!least || ratio < least)
			least = ratio
	}
	return least ? sprintf("%.1fx", least) : ""
}

function against_limit(row,    share) {
	if (!count[row, "limit"])
		return ""
	if (count[row, "vhfi"])
		share = sprintf("%.0f%%", 100 * (median(row, "vhfi") / median(row, "limit")) ^ sense[kind[row]])
	return sprintf("%s%6s", cell(row, "limit"), share)
}

function references(row) {
	return kind[row] ~ /^stack_/ ? cell(row, "tcp") cell(row, "local") : ""
}

function emit(line) {
	sub(/ +$/, "", line)
	print line
}

function print_heading(section,    i, line) {
	line = sprintf("\n%-23s", heading[section])
	for (i = 1; i <= columns; i++)
		line = line sprintf("%9s%7s", driver[i], "")
	line = line sprintf("%6s", sense[section] ? "gain" : "")
	if (section ~ /^stack_/)
		line = line sprintf("%9s%16s", "tcp", "local")
	emit(has_limit[section] ? line sprintf("%9s%13s", "ceiling", "share") : line)
}

function print_ranking(    r, i, n, ranked) {
	for (r = 1; r <= rows; r++) {
		if (gain(order[r]) == "")
			continue
		for (i = ++n; i > 1 && gain(ranked[i - 1]) + 0 > gain(order[r]) + 0; i--)
			ranked[i] = ranked[i - 1]
		ranked[i] = order[r]
	}
	if (n > RANKED)
		print "\nThe smallest gains"
	for (i = 1; n > RANKED && i <= RANKED; i++)
		emit(sprintf("  %2d. %-21s%6s", i, ranked[i], gain(ranked[i])))
}

END {
	for (r = 1; r <= rows; r++) {
		row = order[r]
		if (r == 1 || kind[row] != kind[order[r - 1]])
			print_heading(kind[row])
		line = sprintf("  %-21s", row)
		for (i = 1; i <= columns; i++)
			line = line cell(row, driver[i])
		emit(line sprintf("%6s", gain(row)) against_limit(row) references(row))
	}
	print_ranking()
	print "\ngain: vhfi against the better rival; share: vhfi against the ceiling"
	print "ceiling: " (ceiling ? ceiling : "none")
	if (any_spread)
		print "Medians of the rounds; in brackets, (largest - smallest) / median"
	if (any_partial)
		print "!: some rounds failed, and are left out"
}
