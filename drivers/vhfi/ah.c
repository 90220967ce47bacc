// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address handles. The adapter keeps none: each request carries its address. */
#include "verbs.h"

int vhfi_av_from_attr(struct vhfi_av *av, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH))
		return -EINVAL;
	*av = (struct vhfi_av) {
		.sgid_index = grh->sgid_index,
		.hop_limit = grh->hop_limit,
		.flow_label = grh->flow_label,
		.traffic_class = grh->traffic_class,
	};
	memcpy(&av->dgid, &grh->dgid, sizeof(av->dgid));
	memcpy(av->dmac, attr->roce.dmac, sizeof(av->dmac));
	return 0;
}

void vhfi_av_to_attr(const struct vhfi_av *av, struct rdma_ah_attr *attr)
{
	attr->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(attr, VHFI_PORT);
	rdma_ah_set_grh(attr, NULL, av->flow_label, av->sgid_index, av->hop_limit,
			av->traffic_class);
	memcpy(&attr->grh.dgid, &av->dgid, sizeof(av->dgid));
	memcpy(attr->roce.dmac, av->dmac, sizeof(av->dmac));
}

static int vhfi_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	struct vhfi_quota *quota = &to_vdev(ibah->device)->quota;
	struct vhfi_abi_create_ah_resp resp;
	struct vhfi_ah *ah = to_vah(ibah);
	int err = vhfi_av_from_attr(&resp.av, init->ah_attr);

	if (err)
		return err;
	ah->av = resp.av;
	if (!udata)
		return 0;
	return vhfi_write_udata(udata, &resp, sizeof(resp)) ?:
	       vhfi_claim(quota, &ah->claim, VHFI_RES_AH, 0);
}

static int vhfi_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	vhfi_av_to_attr(&to_vah(ibah)->av, attr);
	return 0;
}

static int vhfi_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	vhfi_unclaim(&to_vdev(ibah->device)->quota, &to_vah(ibah)->claim);
	return 0;
}

const struct ib_device_ops vhfi_ah_ops = {
	.create_ah = vhfi_create_ah,
	.create_user_ah = vhfi_create_ah,
	.destroy_ah = vhfi_destroy_ah,
	.query_ah = vhfi_query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, vhfi_ah, ibah),
};
