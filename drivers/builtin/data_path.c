// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The files that a small message passes through, compiled as one unit so that
 * the functions marked eng_hot can take in their callees.
 */
#include "../engine/completer.c"
#include "../engine/context.c"
#include "../engine/cq.c"
#include "../engine/cursor.c"
#include "../engine/eager.c"
#include "../engine/execute.c"
#include "../engine/link.c"
#include "../engine/requester.c"
#include "../engine/responder.c"
#include "../engine/rq.c"
#include "../engine/runner.c"
#include "../engine/shortcut.c"
#include "../engine/sq.c"
