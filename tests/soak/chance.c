// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Seeded numbers, and damage that is near enough to the truth to pass a first check. */
#include <stdlib.h>
#include "soak.h"

#define MAX_FOREIGN	32

static thread_local u64 state;
static u64 hints[64];

void start_drawing(u64 seed)
{
	state = seed;
	state = draw64();
}

u64 draw64(void)
{
	u64 mixed = state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
	mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
	return mixed ^ mixed >> 32;
}

u32 draw(u32 limit)
{
	return (draw64() >> 32) * limit >> 32;
}

bool one_in(u32 count)
{
	return !draw(count);
}

u32 draw_size(u32 bits)
{
	return draw(1U << draw(bits + 1));
}

void hint(u64 value)
{
	PICK(hints) = value;
}

u64 foreign(void)
{
	char *text = getenv("FOREIGN") ?: "";
	u64 values[MAX_FOREIGN];
	u32 count = 0;

	while (count < MAX_FOREIGN && (values[count] = strtoull(text, &text, 0)))
		count++;
	return values[draw(count)];
}

static u64 vary(u64 value, u32 bits)
{
	switch (draw(8)) {
	case 0:
		return value ^ BIT_ULL(draw(bits));
	case 1:
		return value + draw(9) - 4;
	case 2:
		return BIT_ULL(draw(bits)) + draw(3) - 1;
	case 3:
		return -(u64)draw_size(13);
	case 4:
		return draw(40);
	case 5:
	case 6:
		return PICK(hints);
	default:
		return draw64();
	}
}

void mutate(void *memory, size_t size)
{
	u32 width = 1U << draw(4);
	u64 value = 0;

	if (width > size)
		width = !!size;
	if (!width)
		return;
	memory += draw(size / width) * width;
	memcpy(&value, memory, width);
	value = vary(value, 8 * width);
	memcpy(memory, &value, width);
}

void scribble(void *memory, size_t size)
{
	size_t start = one_in(2) ? 0 : draw(size), end = one_in(2) ? size : draw(size);
	u32 *word = (u32 *)memory + draw(size / sizeof(*word));

	tally(scribbles, 1);
	if (one_in(16)) {
		for (; start + sizeof(u64) <= end; start += sizeof(u64))
			memcpy(memory + start, &(u64) { draw64() }, sizeof(u64));
	} else if (one_in(8)) {
		*word = foreign();
	} else {
		mutate(memory, size);
	}
}
