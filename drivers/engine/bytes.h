/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Big-endian fields at any alignment. */
#ifndef ENG_BYTES_H
#define ENG_BYTES_H

#include <vhfi/base.h>

#define ENG_DEFINE_FIELD(bits)						\
static inline u8 *eng_put##bits(u8 *to, u##bits value)			\
{									\
	__be##bits field = __cpu_to_be##bits(value);			\
									\
	memcpy(to, &field, sizeof(field));				\
	return to + sizeof(field);					\
}									\
									\
static inline u##bits eng_get##bits(const u8 *from)			\
{									\
	__be##bits field;						\
									\
	memcpy(&field, from, sizeof(field));				\
	return __be##bits##_to_cpu(field);				\
}

ENG_DEFINE_FIELD(16)
ENG_DEFINE_FIELD(32)
ENG_DEFINE_FIELD(64)

#endif
