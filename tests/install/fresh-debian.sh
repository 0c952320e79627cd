#!/bin/bash
# Runs the README's two commands on a fresh clone, in a minimal Debian tree that has no CUDA.
# Needs root and the network, and takes about a quarter of an hour.
set -euo pipefail

if [[ ${1:-} != inside ]]; then
    root=$(mktemp -d)
    trap 'rm -rf --one-file-system "$root"' EXIT
    debootstrap --variant=minbase bookworm "$root" >/dev/null
    chmod 755 "$root"
    git clone --quiet "$(dirname "$0")/../.." "$root/fleetbw"
    # The tree reaches its package registries as this machine does.
    mkdir -p "$root/usr/local/share/ca-certificates"
    cp -L /etc/hosts /etc/resolv.conf "$root/etc/"
    cp -L /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
    unshare --mount --pid --fork --kill-child "$0" inside "$root"
    exit
fi

# pivot_root, not chroot: the Slurm tests enter mount namespaces, which resets the root.
root=$2
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
cd "$root"
pivot_root . mnt
umount --lazy /mnt

exec env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin FLEETBW_TEST_ALL="${FLEETBW_TEST_ALL:-}" \
    NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt bash -eu <<'INSIDE'
cd /fleetbw
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
touch said
FLEETBW_LISTEN=127.0.0.1:0 ./quickstart.sh </dev/null >said 2>&1 &
until port=$(grep -oP '^Serving at http://127.0.0.1:\K[0-9]+' said); do
    kill -0 $! || { cat said; exit 1; }
    sleep 1
done
cat said
exec 3<>"/dev/tcp/127.0.0.1/$port"
printf 'GET /api/v1/report HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3
grep -c '"simulated":true.*"code":"pcie_width"' <&3
kill $!
./quickstart.sh test </dev/null
INSIDE
