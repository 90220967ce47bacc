/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An adapter that only records what it is told, and a process to use it. */
#ifndef KUNIT_FAKE_H
#define KUNIT_FAKE_H

#include <kunit/test.h>
#include "../../drivers/hfi1/hfi1.h"
#include "../../drivers/vhfi/verbs.h"

#define ALICE	1001
#define BOB	1002

struct fake {
	struct vhfi_device dev;
	struct hfi1_unit unit;
	/* The answer to every command. */
	u16 status;
	/* Counts the commands that make an object down, and the last is refused. */
	int refuse_in;
	int objects;
	u32 last_id;
	int pio_areas;
	int doorbells;
	int event_doorbells;
	/* Commands and doorbells raise an event for it. */
	struct vhfi_event_target *noisy;
};

static inline struct fake *to_fake(struct vhfi_device *dev)
{
	return container_of(dev, struct fake, dev);
}

/* Puts the device in @test->priv. The test fails if it leaves anything behind. */
int fake_set_up(struct kunit *test);
void fake_interrupt(struct vhfi_device *dev, u32 handle, u32 types);

/* With no capability, unless @uid is 0. */
void fake_become(struct kunit *test, uid_t uid, unsigned long memlock);
unsigned long fake_user_pages(struct kunit *test, size_t count);

/* A file is closed when the test ends, if not before. */
struct hfi1_file *fake_open(struct kunit *test);
int fake_assign(struct hfi1_file *file, u16 sharers);
struct hfi1_file *fake_context(struct kunit *test, u16 sharers);
void fake_close(struct kunit *test, struct hfi1_file *file);

#define FAKE_SUITE(subject, cases)			\
	static struct kunit_suite suite = {		\
		.name = "vhfi_" #subject,		\
		.init = fake_set_up,			\
		.test_cases = (cases),			\
	};						\
	kunit_test_suite(suite)

#endif
