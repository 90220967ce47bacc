# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# "make rpm" defines vhfi_version, and rdma_core, the source of the installed libibverbs.

%global systemd_dir %{_prefix}/lib/systemd
%global verbs_release %(pkg-config --modversion libibverbs | cut -d. -f3)
%global variables RDMA_CORE=%{rdma_core} PREFIX=%{_prefix} LIBDIR=%{_libdir} LIB=%{_lib}

Name:		vhfi
Version:	%{vhfi_version}
Release:	1%{?dist}
Summary:	RDMA adapter made of software
License:	GPL-2.0-only OR BSD-2-Clause
Source0:	vhfi-%{version}.tar.gz
BuildRequires:	gcc >= 16
BuildRequires:	make pkgconfig python3 rdma-core-devel
Requires:	vhfi-dkms = %{version}-%{release}
Requires:	libibverbs-vhfi = %{version}-%{release}
Requires:	iproute kmod libibverbs-utils
Recommends:	iputils librdmacm-utils

%description
vhfi runs verbs, MPI and PSM2 programs on machines without RDMA hardware.
This package has vhfi-doctor, the systemd unit and the manual.

%package dkms
Summary:	Kernel module of the vhfi RDMA adapter
BuildArch:	noarch
Requires:	dkms gcc make
Requires(preun): dkms

%description dkms
The source of vhfi.ko, which DKMS builds for each installed kernel.

%package -n libibverbs-vhfi
Summary:	libibverbs provider for the vhfi RDMA adapter
Requires:	libibverbs >= %{verbs_release}
Requires:	libibverbs < %[%{verbs_release} + 1]

%description -n libibverbs-vhfi
Lets verbs programs use vhfi. It is built for one release of libibverbs.

%package card
Summary:	PCIe RDMA adapter for QEMU guests

%description card
vhfi-card plays an RDMA adapter, and a switch, for the guests of one host.

%prep
%autosetup

%build
%make_build provider card CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}" %{variables}

%install
make install-dkms install-provider install-card install-tools DESTDIR=%{buildroot} %{variables}

# In an upgrade, this runs after the old package's removal.
%posttrans dkms
/usr/lib/dkms/common.postinst vhfi %{version}

%preun dkms
dkms remove vhfi/%{version} --all || :

%files
%license LICENSE
%doc README.md CHANGELOG.md Documentation
%{_bindir}/vhfi-doctor
%{_mandir}/man1/vhfi-doctor.1*
%{_mandir}/man5/vhfi.conf.5*
%{systemd_dir}/system/vhfi@.service
%{systemd_dir}/system-generators/vhfi-generator

%files dkms
%license LICENSE
%{_usrsrc}/vhfi-%{version}

%files -n libibverbs-vhfi
%license LICENSE
%config %{_sysconfdir}/libibverbs.d/vhfi.driver
%{_libdir}/libibverbs/libvhfi-rdmav*.so

%files card
%license LICENSE
%{_bindir}/vhfi-card
%{_mandir}/man1/vhfi-card.1*
