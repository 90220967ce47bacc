// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A directory for each adapter, with a file for each kind of report and a line
 * for each object. No lock is held between lines, so a slow reader holds nothing
 * up. Removing the directory waits for the reads in progress, and fails later ones.
 */
#include <linux/debugfs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include "inspect.h"

/* A file's position is that of the adapter's walk, or else this. */
#define END_OF_WALK	BIT_ULL(32)

static const char *const file_names[VHFI_NR_REPORTS] = {
	[VHFI_REPORT_qp] = "qps",
	[VHFI_REPORT_cq] = "cqs",
	[VHFI_REPORT_srq] = "srqs",
	[VHFI_REPORT_key] = "keys",
	[VHFI_REPORT_context] = "contexts",
	[VHFI_REPORT_psm] = "psm_contexts",
	[VHFI_REPORT_ring] = "sdma_rings",
	[VHFI_REPORT_sdma] = "sdma_engines",
	[VHFI_REPORT_adapter] = "adapter",
};

struct source {
	struct vhfi_device *dev;
	enum vhfi_report_kind kind;
};

struct directory {
	struct dentry *dentry;
	struct source sources[VHFI_NR_REPORTS];
};

struct reader {
	struct source source;
	struct vhfi_command cmd;
};

static struct dentry *root;
static struct ib_client client;

static void *walk_start(struct seq_file *seq, loff_t *position)
{
	struct reader *reader = seq->private;
	struct vhfi_cmd_inspect *info = &reader->cmd.inspect;
	int err;

	while (*position < END_OF_WALK) {
		if (fatal_signal_pending(current))
			return ERR_PTR(-EINTR);
		cond_resched();
		reader->cmd.opcode = VHFI_CMD_INSPECT_NEXT;
		info->kind = reader->source.kind;
		info->position = *position;
		err = vhfi_command(reader->source.dev, &reader->cmd);
		if (err)
			return ERR_PTR(err);
		if (info->found)
			return info;
		*position = info->position ?: END_OF_WALK;
	}
	return NULL;
}

static void *walk_next(struct seq_file *seq, void *item, loff_t *position)
{
	struct vhfi_cmd_inspect *info = item;

	*position = info->position ?: END_OF_WALK;
	return walk_start(seq, position);
}

static void walk_stop(struct seq_file *seq, void *item)
{
}

static void show_value(struct seq_file *seq, enum vhfi_format format, const u64 *value)
{
	const char *word = vhfi_format_word(format, *value);

	if (word)
		seq_puts(seq, word);
	else if (format == VHFI_FORMAT_GID)
		seq_printf(seq, "%pI6c", value);
	else if (format == VHFI_FORMAT_HEX || format == VHFI_FORMAT_OWNER_CONTEXT)
		seq_printf(seq, "0x%llx", *value);
	else
		seq_put_decimal_ull(seq, "", *value);
}

static int walk_show(struct seq_file *seq, void *item)
{
	struct reader *reader = seq->private;
	const struct vhfi_field *first = vhfi_fields[reader->source.kind], *field;
	const u64 *value = reader->cmd.inspect.report.values;
	struct vhfi_device *dev = reader->source.dev;
	struct xarray *owners = NULL;
	struct vhfi_owner owner;

	for (field = first; field->name; field++, value++) {
		if (field->format == VHFI_FORMAT_HIDDEN)
			continue;
		seq_printf(seq, "%s%s=", field == first ? "" : " ", field->name);
		show_value(seq, field->format, value);
		if (field->format == VHFI_FORMAT_OWNER_PD)
			owners = &dev->pds;
		else if (field->format == VHFI_FORMAT_OWNER_CONTEXT)
			owners = &dev->send_contexts;
		else
			continue;
		/* It is being made or destroyed just now. */
		if (!vhfi_owner_find(owners, *value, &owner))
			return SEQ_SKIP;
	}
	if (owners) {
		seq_printf(seq, " pid=%d uid=%u comm=", owner.pid, owner.uid);
		/* A process chooses its name, and must not forge fields or lines with it. */
		seq_escape_str(seq, owner.comm, ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND, " =\\");
	}
	seq_putc(seq, '\n');
	return 0;
}

static const struct seq_operations walk_ops = {
	.start = walk_start,
	.next = walk_next,
	.stop = walk_stop,
	.show = walk_show,
};

static int report_open(struct inode *inode, struct file *file)
{
	struct reader *reader = __seq_open_private(file, &walk_ops, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->source = *(struct source *)inode->i_private;
	return 0;
}

static const struct file_operations report_fops = {
	.owner = THIS_MODULE,
	.open = report_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release_private,
};

static int users_show(struct seq_file *seq, void *unused)
{
	vhfi_quota_show(seq->private, seq);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(users);

static void create_files(struct ib_device *ibdev, struct directory *directory)
{
	u32 kind;

	directory->dentry = debugfs_create_dir(dev_name(&ibdev->dev), root);
	for (kind = 0; kind < VHFI_NR_REPORTS; kind++) {
		directory->sources[kind] = (struct source) { to_vdev(ibdev), kind };
		debugfs_create_file(file_names[kind], 0400, directory->dentry,
				    &directory->sources[kind], &report_fops);
	}
	debugfs_create_file("users", 0400, directory->dentry, &to_vdev(ibdev)->quota, &users_fops);
}

static int add_device(struct ib_device *ibdev)
{
	struct directory *directory;

	if (!vhfi_owns(ibdev))
		return -EOPNOTSUPP;
	directory = kzalloc(sizeof(*directory), GFP_KERNEL);
	if (!directory)
		return -ENOMEM;
	create_files(ibdev, directory);
	ib_set_client_data(ibdev, &client, directory);
	return 0;
}

static void remove_device(struct ib_device *ibdev, void *data)
{
	struct directory *directory = data;

	debugfs_remove(directory->dentry);
	kfree(directory);
}

static void rename_device(struct ib_device *ibdev, void *data)
{
	struct directory *directory = data;

	debugfs_remove(directory->dentry);
	create_files(ibdev, directory);
}

static struct ib_client client = {
	.name = "vhfi_debugfs",
	.add = add_device,
	.remove = remove_device,
	.rename = rename_device,
	.no_kverbs_req = true,
};

int vhfi_debugfs_init(void)
{
	int err;

	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	err = ib_register_client(&client);
	if (err)
		debugfs_remove(root);
	return err;
}

void vhfi_debugfs_exit(void)
{
	ib_unregister_client(&client);
	debugfs_remove(root);
}
