// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* All that a process can do to a mapping of a device's file. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include "soak.h"

#define MAX_SIZE	(16 << 20)

struct mapping {
	u8 *start;
	size_t size;
	/* The adapter alone may write it. */
	bool guarded;
};

static thread_local sigjmp_buf *recovery;

static void on_fault(int number)
{
	if (recovery)
		siglongjmp(*recovery, 1);
	_exit(1);
}

static void touch(const struct mapping *map)
{
	u8 *page = map->start + draw(map->size / PAGE) * PAGE;
	sigjmp_buf here;

	signal(SIGSEGV, on_fault);
	signal(SIGBUS, on_fault);
	WRITE_ONCE(recovery, &here);
	if (!sigsetjmp(here, true)) {
		hint(READ_ONCE(*(u64 *)page));
		if (one_in(2)) {
			__sync_fetch_and_or(page, 0);
			if (map->guarded)
				breach("a read-only page was written");
			scribble(page, PAGE);
		}
	}
	WRITE_ONCE(recovery, NULL);
}

static void remap(struct mapping *map)
{
	size_t size = one_in(2) ? map->size : (1 + draw(2 * map->size / PAGE)) * PAGE;
	void *place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED | (one_in(4) ? MREMAP_DONTUNMAP : 0);

	/* A failure may have unmapped @place, and cut the mapping short: both are left alone. */
	if (mremap(map->start, one_in(8) ? 0 : map->size, size, flags, place) == MAP_FAILED) {
		map->size = size < map->size ? size : map->size;
		return;
	}
	map->start = place;
	map->size = size;
}

static void touch_in_child(const struct mapping *map)
{
	pid_t child = fork_tied();

	if (!child) {
		/* It would have no way to report a breach. */
		if (!map->guarded)
			touch(map);
		_exit(0);
	}
	tally(forks, 1);
	waitpid(child, NULL, 0);
}

static void abuse(struct mapping *map, void (*use)(void *memory, size_t size))
{
	static const int advice[] = {
		MADV_DONTNEED, MADV_WILLNEED, MADV_DOFORK, MADV_DONTFORK, MADV_REMOVE, MADV_PAGEOUT,
		MADV_HUGEPAGE, MADV_POPULATE_READ, MADV_POPULATE_WRITE,
	};
	size_t part = (1 + draw(map->size / PAGE)) * PAGE;

	switch (draw(8)) {
	case 0:
		tally_call(mprotect(map->start, part, draw(4)));
		break;
	case 1:
		tally_call(madvise(map->start, part, PICK(advice)));
		break;
	case 2:
		if (munmap(map->start, part))
			break;
		map->start += part;
		map->size -= part;
		break;
	case 3:
		remap(map);
		break;
	case 4:
		use(map->start, part);
		break;
	default:
		if (one_in(32))
			touch_in_child(map);
		touch(map);
	}
}

void abuse_mapping(int fd, u64 offset, size_t size, bool writable,
		   void (*use)(void *memory, size_t size))
{
	static const int flags[] = {
		MAP_SHARED, MAP_SHARED, MAP_SHARED | MAP_POPULATE, MAP_SHARED | MAP_LOCKED,
		MAP_PRIVATE,
	};
	struct mapping map = { .guarded = !writable };
	u32 steps = draw(8);

	if (one_in(4)) {
		mutate(&offset, sizeof(offset));
		map.guarded = false;
	}
	if (one_in(4))
		mutate(&size, sizeof(size));
	map.size = (size % MAX_SIZE + PAGE - 1) & -PAGE;
	map.start = mmap(NULL, map.size, draw(4), PICK(flags), fd, offset & -PAGE);
	tally_call((long)map.start);
	if (map.start == MAP_FAILED)
		return;
	tally(mappings, 1);
	while (steps-- && map.size)
		abuse(&map, use);
	munmap(map.start, map.size);
}
