// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mman.h>
#include <linux/sched/signal.h>
#include "fake.h"

/* With soft interrupts off, as the engine does it. */
void fake_interrupt(struct vhfi_device *dev, u32 handle, u32 types)
{
	struct vhfi_eq_ring *ring = dev->events.memory->cpu;

	local_bh_disable();
	ring->entries[ring->consumed % VHFI_EQ_ENTRIES] = (struct vhfi_event) {
		.stamp = ring->consumed + 1, .types = types, .handle = handle,
	};
	vhfi_interrupt(dev);
	local_bh_enable();
}

static void make_noise(struct vhfi_device *dev)
{
	if (to_fake(dev)->noisy)
		fake_interrupt(dev, to_fake(dev)->noisy->handle, BIT(VHFI_EVENT_COMPLETION));
}

static int fake_command(struct vhfi_device *dev, struct vhfi_command *cmd)
{
	static const s8 changes[VHFI_NR_COMMANDS] = {
		[VHFI_CMD_CREATE_SEND_CONTEXT] = 1, [VHFI_CMD_DESTROY_SEND_CONTEXT] = -1,
		[VHFI_CMD_CREATE_PSM_CONTEXT] = 1,
		[VHFI_CMD_CREATE_MR] = 1, [VHFI_CMD_DESTROY_MR] = -1,
		[VHFI_CMD_CREATE_CQ] = 1, [VHFI_CMD_DESTROY_CQ] = -1,
		[VHFI_CMD_CREATE_QP] = 1, [VHFI_CMD_DESTROY_QP] = -1,
		[VHFI_CMD_CREATE_SRQ] = 1, [VHFI_CMD_DESTROY_SRQ] = -1,
	};
	struct fake *fake = to_fake(dev);
	int change = changes[cmd->opcode];

	make_noise(dev);
	cmd->status = fake->status;
	if (change > 0 && fake->refuse_in && !--fake->refuse_in)
		cmd->status = VHFI_CMD_NO_RESOURCES;
	if (cmd->status)
		return 0;
	fake->objects += change;
	if (change > 0)
		cmd->id = ++fake->last_id;
	return 0;
}

static bool fake_doorbell(struct vhfi_device *dev, u32 id)
{
	make_noise(dev);
	if (id == VHFI_DOORBELL_EVENTS)
		to_fake(dev)->event_doorbells++;
	else
		to_fake(dev)->doorbells++;
	return false;
}

static int fake_alloc_pio(struct vhfi_device *dev, struct vhfi_pio_area *area)
{
	area->cpu = kvzalloc(sizeof(*area->cpu), GFP_KERNEL);
	if (!area->cpu)
		return -ENOMEM;
	to_fake(dev)->pio_areas++;
	return 0;
}

static void fake_free_pio(struct vhfi_device *dev, struct vhfi_pio_area *area)
{
	to_fake(dev)->pio_areas--;
	kvfree(area->cpu);
}

static void fake_stop(struct vhfi_device *dev)
{
}

static const struct vhfi_bus fake_bus = {
	.command = fake_command,
	.doorbell = fake_doorbell,
	.alloc_pio = fake_alloc_pio,
	.free_pio = fake_free_pio,
	.stop = fake_stop,
};

static void tear_down(void *argument)
{
	struct kunit *test = argument;
	struct vhfi_device *dev = test->priv;

	vhfi_kernel_contexts_destroy(dev);
	KUNIT_EXPECT_TRUE(test, dev->dead || !to_fake(dev)->objects);
	KUNIT_EXPECT_EQ(test, to_fake(dev)->pio_areas, 0);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&dev->pinned_pages), 0);
	KUNIT_EXPECT_EQ(test, dev->hfi1.nr_contexts, 0);
	KUNIT_EXPECT_EQ(test, dev->quota.total.bytes, 0);
	KUNIT_EXPECT_TRUE(test, hash_empty(dev->quota.users));
	KUNIT_EXPECT_TRUE(test, xa_empty(&dev->pds) && xa_empty(&dev->send_contexts));
	KUNIT_EXPECT_TRUE(test, xa_empty(&dev->events.targets));
#ifdef CONFIG_CGROUP_RDMA
	rdmacg_unregister_device(&dev->ibdev.cg_device);
#endif
	ib_dealloc_device(&dev->ibdev);
}

int fake_set_up(struct kunit *test)
{
	struct fake *fake = ib_alloc_device(fake, dev.ibdev);

	KUNIT_ASSERT_NOT_NULL(test, fake);
	vhfi_device_init(&fake->dev, &fake_bus, NULL);
	test->priv = &fake->dev;
	kref_init(&fake->unit.kref);
	mutex_init(&fake->unit.lock);
	fake->unit.dev = &fake->dev;
#ifdef CONFIG_CGROUP_RDMA
	fake->dev.ibdev.cg_device.name = "fake";
	rdmacg_register_device(&fake->dev.ibdev.cg_device);
#endif
	return kunit_add_action_or_reset(test, tear_down, test) ?: vhfi_events_open(&fake->dev);
}

/* Each case has a thread of its own. */
void fake_become(struct kunit *test, uid_t uid, unsigned long memlock)
{
	struct cred *cred = prepare_creds();

	KUNIT_ASSERT_NOT_NULL(test, cred);
	cred->uid = KUIDT_INIT(uid);
	cred->cap_effective = uid ? CAP_EMPTY_SET : CAP_FULL_SET;
	commit_creds(cred);
	current->signal->rlim[RLIMIT_MEMLOCK].rlim_cur = memlock;
}

/* The first call gives the thread an address space. */
unsigned long fake_user_pages(struct kunit *test, size_t count)
{
	unsigned long address = kunit_vm_mmap(test, NULL, 0, count * PAGE_SIZE,
					      PROT_READ | PROT_WRITE,
					      MAP_ANONYMOUS | MAP_PRIVATE, 0);

	KUNIT_ASSERT_TRUE(test, address && !IS_ERR_VALUE(address));
	return address;
}

static void close_file(void *file)
{
	struct file filp = { .private_data = file };

	hfi1_fops.release(NULL, &filp);
}

struct hfi1_file *fake_open(struct kunit *test)
{
	struct file filp = { .private_data = &to_fake(test->priv)->unit.misc };

	if (!current->mm)
		fake_user_pages(test, 1);
	KUNIT_ASSERT_EQ(test, hfi1_fops.open(NULL, &filp), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_file, filp.private_data), 0);
	return filp.private_data;
}

int fake_assign(struct hfi1_file *file, u16 sharers)
{
	struct hfi1_user_info request = { .userversion = HFI1_VERSION, .subctxt_cnt = sharers };

	return hfi1_context_assign(file, &request);
}

struct hfi1_file *fake_context(struct kunit *test, u16 sharers)
{
	struct hfi1_file *file = fake_open(test);

	KUNIT_ASSERT_EQ(test, fake_assign(file, sharers), 0);
	return file;
}

void fake_close(struct kunit *test, struct hfi1_file *file)
{
	kunit_release_action(test, close_file, file);
}
