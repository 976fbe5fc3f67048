# Packages the portable tree. deploy/packaging/make-packages defines project_version, portable_tree
# and deploy_directory. Debian's rpm has no systemd macros, so the scriptlets call systemctl.
%global unit hwperf-exporter.service
# The binary is stripped already, and may be for another architecture.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# SHA-256, which FIPS mode requires.
%global _binary_filedigest_algorithm 8
%global _binary_payload w6.gzdio

Name: hwperf-exporter
Version: %{project_version}
Release: 1
Summary: Prometheus exporter for CPU counters and accelerators
License: Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND BSL-1.0 AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND MIT AND Zlib
# rpmbuild adds the requirements on glibc and OpenSSL, from the binary's sonames and symbol versions.
Requires(pre): shadow-utils

%description
Attributes hardware usage to pods, services and processes.

%install
mkdir -p %{buildroot}
cp -a "%{portable_tree}" %{buildroot}/usr
cd %{buildroot}
sed -i -e 's|/etc/default/|/etc/sysconfig/|' -e '/^DynamicUser=/i User=%{name}' usr/lib/systemd/system/%{unit}
mkdir usr/share/licenses
mv usr/share/doc/%{name}/licenses usr/share/licenses/%{name}
mv usr/share/doc/%{name}/LICENSE usr/share/licenses/%{name}/
install -D -m 644 "%{deploy_directory}/rpm/sysusers.conf" usr/lib/sysusers.d/%{name}.conf
install -D -m 644 "%{deploy_directory}/debian/etc/default/%{name}" etc/sysconfig/%{name}
install -D -m 644 "%{deploy_directory}/debian/etc/%{name}/config.yml" etc/%{name}/config.yml

%pre
getent group %{name} >/dev/null || groupadd --system %{name} || :
getent passwd %{name} >/dev/null ||
  useradd --system --gid %{name} --home-dir / --shell /sbin/nologin \
    --comment "Prometheus exporter for CPU counters" %{name} || :

%post
if [ "$1" -eq 1 ]; then systemctl --no-reload preset %{unit} >/dev/null 2>&1 || :; fi
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

%preun
if [ "$1" -eq 0 ]; then
  if [ -d /run/systemd/system ]; then systemctl stop %{unit} || :; fi
  systemctl --no-reload disable %{unit} >/dev/null 2>&1 || :
fi

%postun
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  if [ "$1" -ge 1 ]; then systemctl try-restart %{unit} || :; fi
fi

%files
%license /usr/share/licenses/%{name}
%doc /usr/share/doc/%{name}
%doc /usr/share/man/man1/hwperf_exporter.1.gz
%dir /etc/%{name}
%config(noreplace) /etc/%{name}/config.yml
%config(noreplace) /etc/sysconfig/%{name}
/usr/bin/hwperf_exporter
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/%{name}.conf
/usr/share/%{name}
