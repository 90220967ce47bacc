// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The device node, which exists while an adapter has the name that libpsm2 looks for. */
#include <linux/inetdevice.h>
#include "hfi1.h"

/* libpsm2 crashes if it finds the link down while it has no credits, so a flap is not shown. */
#define LINK_GRACE	(60 * HZ)

static struct ib_client client;

static void free_unit(struct kref *kref)
{
	struct hfi1_unit *unit = container_of(kref, struct hfi1_unit, kref);

	free_page((unsigned long)unit->status);
	kfree(unit);
}

void hfi1_unit_put(struct hfi1_unit *unit)
{
	kref_put(&unit->kref, free_unit);
}

/* libpsm2 looks here a few times a second, and ends the job with @reason. */
static void report_fatal(struct hfi1_unit *unit, const char *reason)
{
	strscpy(unit->status->freezemsg, reason, PAGE_SIZE - sizeof(*unit->status));
	/* The library reads the message after the bit. */
	smp_store_release(&unit->status->dev, unit->status->dev | HFI1_STATUS_HWERROR);
}

static void report_link_lost(struct work_struct *work)
{
	WRITE_ONCE(container_of(work, struct hfi1_unit, link_lost.work)->status->port, 0);
}

static void report_link(struct hfi1_unit *unit, struct vhfi_device *dev)
{
	mutex_lock(&unit->link_lock);
	if (READ_ONCE(dev->port_active)) {
		cancel_delayed_work_sync(&unit->link_lost);
		WRITE_ONCE(unit->status->port, HFI1_STATUS_IB_READY | HFI1_STATUS_IB_CONF);
	} else {
		schedule_delayed_work(&unit->link_lost, LINK_GRACE);
	}
	mutex_unlock(&unit->link_lock);
}

static void stop_reports(struct hfi1_unit *unit)
{
	ib_unregister_event_handler(&unit->event_handler);
	cancel_delayed_work_sync(&unit->link_lost);
}

static void handle_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct hfi1_unit *unit = container_of(handler, struct hfi1_unit, event_handler);

	if (event->event == IB_EVENT_DEVICE_FATAL)
		report_fatal(unit, "the vhfi adapter has failed");
	report_link(unit, to_vdev(event->device));
}

static bool parse_name(const char *name, u16 *number)
{
	char canonical[IB_DEVICE_NAME_MAX];

	if (sscanf(name, "hfi1_%hu", number) != 1)
		return false;
	snprintf(canonical, sizeof(canonical), "hfi1_%u", *number);
	return !strcmp(name, canonical);
}

static int create_unit(struct vhfi_device *dev, u16 number)
{
	struct hfi1_unit *unit = kzalloc(sizeof(*unit), GFP_KERNEL);
	int err = -ENOMEM;

	if (!unit)
		return -ENOMEM;
	kref_init(&unit->kref);
	mutex_init(&unit->link_lock);
	mutex_init(&unit->lock);
	unit->dev = dev;
	unit->number = number;
	strscpy(unit->name, dev_name(&dev->ibdev.dev), sizeof(unit->name));
	unit->misc = (struct miscdevice) {
		.minor = MISC_DYNAMIC_MINOR, .name = unit->name, .fops = &hfi1_fops, .mode = 0666,
	};
	unit->status = (void *)get_zeroed_page(GFP_KERNEL);
	if (!unit->status)
		goto put_unit;
	unit->status->dev = HFI1_STATUS_INITTED | HFI1_STATUS_CHIP_PRESENT;
	INIT_DELAYED_WORK(&unit->link_lost, report_link_lost);
	INIT_IB_EVENT_HANDLER(&unit->event_handler, &dev->ibdev, handle_event);
	ib_register_event_handler(&unit->event_handler);
	report_link(unit, dev);

	err = misc_register(&unit->misc);
	if (err)
		goto stop_reports;
	ib_set_client_data(&dev->ibdev, &client, unit);
	return 0;

stop_reports:
	stop_reports(unit);
put_unit:
	hfi1_unit_put(unit);
	return err;
}

/* Verbs work without the node, so a failure is only reported. */
static int add_device(struct ib_device *ibdev)
{
	u16 number;
	int err;

	if (!vhfi_owns(ibdev))
		return -EOPNOTSUPP;
	/* The PIO ring relies on the order and the size of this CPU's stores. */
	if (!IS_ENABLED(CONFIG_X86_64) || !parse_name(dev_name(&ibdev->dev), &number))
		return 0;
	err = create_unit(to_vdev(ibdev), number);
	if (err)
		ibdev_warn(ibdev, "no device node for PSM2: %pe\n", ERR_PTR(err));
	return 0;
}

/* Does not wait for processes: their files and mappings are cut off from the adapter. */
static void remove_device(struct ib_device *ibdev, void *data)
{
	struct hfi1_unit *unit = data;
	u32 i;

	if (!unit)
		return;
	misc_deregister(&unit->misc);
	stop_reports(unit);
	report_fatal(unit, "the vhfi adapter has been removed");

	mutex_lock(&unit->lock);
	for (i = 0; i < VHFI_PSM_MAX_CONTEXTS; i++) {
		if (unit->contexts[i])
			hfi1_context_stop(unit->contexts[i]);
	}
	unit->dev = NULL;
	mutex_unlock(&unit->lock);
	hfi1_unit_put(unit);
}

static void rename_device(struct ib_device *ibdev, void *data)
{
	remove_device(ibdev, data);
	ib_set_client_data(ibdev, &client, NULL);
	add_device(ibdev);
}

static struct ib_client client = {
	.name = "vhfi_hfi1",
	.add = add_device,
	.remove = remove_device,
	.rename = rename_device,
	.no_kverbs_req = true,
};

int vhfi_hfi1_init(void)
{
	int err = register_inetaddr_notifier(&hfi1_address_notifier);

	if (err)
		return err;
	err = ib_register_client(&client);
	if (err)
		unregister_inetaddr_notifier(&hfi1_address_notifier);
	return err;
}

void vhfi_hfi1_exit(void)
{
	ib_unregister_client(&client);
	unregister_inetaddr_notifier(&hfi1_address_notifier);
}
