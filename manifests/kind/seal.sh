#!/bin/sh
# Let this node and its pods open connections to the cluster's Docker network and to nothing else.
set -eu
[ -e /run/kindpull-sealed ] && exit 0

pods=10.244.0.0/16
network=$(ip -4 route show dev eth0 scope link | cut -d' ' -f1 | head -n 1)
gateway=$(ip -4 route show default | cut -d' ' -f3)

# kube-proxy puts its ACCEPT rules first in the filter table. The mangle table has the last word,
# but can only drop, so the filter table still gives the quick refusal.
rules() {
  cat <<RULES
*$1
:KINDPULL-SEAL - [0:0]
-A KINDPULL-SEAL -m conntrack --ctdir REPLY -j RETURN
-A KINDPULL-SEAL -d $gateway -j $2
-A KINDPULL-SEAL -d $network -j RETURN
-A KINDPULL-SEAL -d $pods -j RETURN
-A KINDPULL-SEAL -j $2
RULES
}
iptables-restore --noflush <<RULES
$(rules filter REJECT)
-I OUTPUT -o eth0 -j KINDPULL-SEAL
-I FORWARD -o eth0 -j KINDPULL-SEAL
# Docker's resolver passes unknown names on to the outside.
-I INPUT -d 127.0.0.11 -j REJECT
COMMIT
$(rules mangle DROP)
-I POSTROUTING -o eth0 -j KINDPULL-SEAL
COMMIT
RULES

# A pod address that no node has must not take the default route.
ip route replace unreachable "$pods"
# The network has no IPv6 range, but a link-local address would still reach the host.
echo 1 2>/dev/null >/proc/sys/net/ipv6/conf/eth0/disable_ipv6 || true

touch /run/kindpull-sealed
