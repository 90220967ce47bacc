/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Choosing native tests on the command line. */
#ifndef TESTS_CHOSEN_H
#define TESTS_CHOSEN_H

#include <string.h>

/* With no prefix, every test is. */
static inline bool is_chosen(const char *name, char **prefixes)
{
	bool chosen = !*prefixes;

	for (; *prefixes; prefixes++)
		chosen |= !strncmp(name, *prefixes, strlen(*prefixes));
	return chosen;
}

#endif
