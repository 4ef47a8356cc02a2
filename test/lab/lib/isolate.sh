# Keeps the node's daemons away from the machine's folders, settings and network.

node_ip=10.88.0.1

# unshare_node stays outside as the handle on the lab: when it dies, everything inside does.
unshare_node() {
  echo "$$ $(process_start $$)" >"$dir/pid"
  exec unshare --net --mount --pid --uts --ipc --fork --kill-child "$lab/lab" _init
}

isolate_folders() {
  local folder
  mount -t proc proc /proc
  mount --make-rshared /
  # The kubelet, containerd and CNI have paths below these that cannot be configured.
  for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
}

# The kubelet sets these for the whole machine unless it finds them set.
mask_sysctls() {
  local setting file
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
}

# There is no default route, so image pulls and other ways out fail at once.
create_network() {
  ip link set lo up
  # A bridge without a fixed address takes a new one as pods come and go.
  ip link add cni0 address 02:00:0a:58:00:01 type bridge
  ip address add $node_ip/16 dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
  echo 1 >/proc/sys/net/ipv4/ip_forward
}
