#!/bin/sh
# The last step in making the node's root file system. It runs inside it.
set -eu
cd /layers
sh bundle.sh sh sleep >shell.tar
sh bundle.sh etcd >etcd.tar
sh bundle.sh sh docker-registry >registry.tar
sh bundle.sh iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore \
  conntrack /usr/lib/*/xtables >iptables.tar
dpkg --purge etcd-server docker-registry
rm -rf /var/lib/etcd /etc/systemd/system/*.wants /etc/cni/net.d/*

# The node is privileged, so these units would act on the host. The last ones only slow the boot.
systemctl mask systemd-sysctl.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
  systemd-modules-load.service systemd-remount-fs.service getty.target modprobe@.service \
  sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
  systemd-logind.service systemd-firstboot.service ldconfig.service timers.target
ln -sf /usr/lib/systemd/system/multi-user.target /etc/systemd/system/default.target
echo ReadKMsg=no >>/etc/systemd/journald.conf
mkdir -p /etc/kubernetes/manifests /etc/systemd/system/multi-user.target.wants
ln -s ../containerd.service ../kubelet.service /etc/systemd/system/multi-user.target.wants
