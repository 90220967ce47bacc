// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A device's own files: see Documentation/ABI/testing/sysfs-driver-vhfi. */
#include "inspect.h"

static struct vhfi_device *device_to_vdev(struct device *device)
{
	return rdma_device_to_drv_device(device, struct vhfi_device, ibdev);
}

static const char *board_name(struct device *device)
{
	return device_to_vdev(device)->bus->is_link ? "vhfi built-in" : "vhfi card";
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "vhfi\n");
}

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", device_to_vdev(device)->ibdev.attrs.hw_ver);
}

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", board_name(device));
}

static ssize_t boardversion_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s, adapter interface %u\n", board_name(device),
			  VHFI_INTERFACE_VERSION);
}

static ssize_t serial_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0x%016llx\n", be64_to_cpu(device_to_vdev(device)->ibdev.node_guid));
}

static ssize_t nctxts_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", vhfi_hfi1_max_contexts());
}

static ssize_t nfreectxts_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", vhfi_hfi1_free_contexts(device_to_vdev(device)));
}

static ssize_t pinned_bytes_show(struct device *device, struct device_attribute *attr, char *buf)
{
	u64 pages = atomic_long_read(&device_to_vdev(device)->pinned_pages);

	return sysfs_emit(buf, "%llu\n", pages * PAGE_SIZE);
}

/* A file that shows a field of the adapter's report. */
struct report_attribute {
	struct device_attribute attr;
	u32 index;
};

static ssize_t report_show(struct device *device, struct device_attribute *attr, char *buf)
{
	u32 index = container_of(attr, struct report_attribute, attr)->index;
	struct vhfi_command cmd;
	const char *word;
	u64 value;
	int err;

	err = vhfi_inspect(device_to_vdev(device), VHFI_REPORT_adapter, 0, &cmd);
	if (err)
		return err;
	value = cmd.inspect.report.values[index];
	word = vhfi_format_word(vhfi_fields[VHFI_REPORT_adapter][index].format, value);
	return word ? sysfs_emit(buf, "%s\n", word) : sysfs_emit(buf, "%llu\n", value);
}

#define REPORT_ATTR(field)							\
	struct report_attribute report_attr_##field = {				\
		.attr = __ATTR(field, 0444, report_show, NULL),			\
		.index = offsetof(struct vhfi_adapter_report, field) / sizeof(u64), \
	}

static DEVICE_ATTR_RO(hca_type);
static DEVICE_ATTR_RO(hw_rev);
static DEVICE_ATTR_RO(board_id);
static DEVICE_ATTR_RO(boardversion);
static DEVICE_ATTR_RO(serial);
static DEVICE_ATTR_RO(nctxts);
static DEVICE_ATTR_RO(nfreectxts);
static DEVICE_ATTR_RO(pinned_bytes);
static REPORT_ATTR(polling);
static REPORT_ATTR(sdma_engines);
static REPORT_ATTR(send_contexts);
static REPORT_ATTR(max_send_contexts);
static REPORT_ATTR(recv_contexts);

static struct attribute *device_attrs[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	&dev_attr_boardversion.attr,
	&dev_attr_serial.attr,
	&dev_attr_nctxts.attr,
	&dev_attr_nfreectxts.attr,
	&dev_attr_pinned_bytes.attr,
	&report_attr_polling.attr.attr,
	&report_attr_sdma_engines.attr.attr,
	&report_attr_send_contexts.attr.attr,
	&report_attr_max_send_contexts.attr.attr,
	&report_attr_recv_contexts.attr.attr,
	NULL,
};

static const struct attribute_group device_group = { .attrs = device_attrs };

/* The driver works with no adapter whose interface has another version. */
static void vhfi_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.0.0", VHFI_INTERFACE_VERSION);
}

/* For node_desc, which rdma-ndd keeps in step with the host's name. */
static int vhfi_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	char *newline = memchr(modify->node_desc, '\n', sizeof(modify->node_desc));

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	/* The core passes on the newline of a write from the shell. */
	if (newline)
		*newline = '\0';
	memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

const struct ib_device_ops vhfi_sysfs_ops = {
	.device_group = &device_group,
	.get_dev_fw_str = vhfi_get_dev_fw_str,
	.modify_device = vhfi_modify_device,
};
