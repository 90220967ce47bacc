# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Every TEST() of tests/verbs.

verbs_tests=$("$VERBS_TEST" -l)
for name in $verbs_tests; do
	add_test "verbs/$name" verbs_test "$name"
done

# Debian's 6.1 has no udmabuf, and neither it nor the debug kernel has a heap.
[ ! -e /dev/udmabuf ] || add_test verbs/dmabuf verbs_test dmabuf
[ ! -e /dev/dma_heap/system ] || add_test verbs/dmabuf_refusals verbs_test dmabuf_refusals
# The card has no paging.
for name in ${NETDEV:+on_demand on_demand_signals}; do
	add_test "verbs/$name" verbs_test "$name"
done
