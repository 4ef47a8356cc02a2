# The commands that start, enter and stop a lab.

use_lab_tools() {
  export HEARTH_LAB_DIR=$dir KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/kubectl PATH=$conda/bin:$cache/monitoring/usr/bin:$dir/bin:$PATH
  export CONTAINERD_ADDRESS=$dir/containerd.sock CONTAINERD_NAMESPACE=k8s.io
}

# process_start PID prints when a live process started, which tells it from a later one with its number.
process_start() { awk '$3 != "Z" { print $22 }' "/proc/$1/stat" 2>/dev/null; }

lab_pid() {
  local pid start
  [[ -f $dir/pid ]] && read -r pid start <"$dir/pid" && [[ $(process_start "$pid") == "$start" ]] && echo "$pid"
}

is_up() { lab_pid >/dev/null && [[ -f $dir/ready ]]; }

status() {
  is_up || die "not up in $dir"
  say "up in $dir"
}

up() {
  need_root
  check_machine
  lock_cache
  if is_up; then
    say "already up in $dir"
    return
  fi
  fetch
  build_images
  update_store
  remove_lab
  mkdir -p "$dir"/{bin,log}
  chmod 700 "$dir"
  touch "$dir/.hearth-lab"
  ln -s "$debian/usr/bin/ctr" "$debian/bin/busybox" "$dir/bin/"
  clone_store "$dir/containerd"
  setsid "$lab/lab" _unshare >"$dir/log/init.log" 2>&1 </dev/null 9>&- &
  await 10 lab_pid || fail_start
  wait_until_ready
  touch "$dir/ready"
  say "up in $dir after $SECONDS s"
}

check_machine() {
  local path
  need go "the lab builds its own programs"
  need cc "the lab compiles a launcher for the ClickHouse 26.7 engine"
  need ip "install iproute2"
  need openssl "the lab makes its own certificates"
  for path in "$dir" "$cache" "$lab"; do
    [[ ! $path =~ ^/(run|var/lib|var/log)/ ]] || die "$path is below a folder that the lab hides from its node"
  done
  ((${#dir} <= 60)) || die "HEARTH_LAB_DIR is too long for the sockets in it: use at most 60 characters"
}

wait_until_ready() {
  local deadline=$((SECONDS + 180)) check
  for check in dns_answers services_route node_takes_pods storage_and_account_exist; do
    until $check >/dev/null 2>&1; do
      lab_pid >/dev/null || fail_start
      ((SECONDS < deadline)) || die "gave up waiting for $check: see $dir/log, then run lab down"
      sleep 0.3
    done
  done
}

fail_start() {
  tail -n 3 "$dir/log/init.log" >&2
  die "could not start: see $dir/log, then run lab down"
}

dns_answers() { (enter timeout 1 busybox nslookup -type=a kubernetes.default.svc.cluster.local $node_ip); }
services_route() { (enter busybox nc -w 1 10.96.0.1 443 -e true); }
storage_and_account_exist() { (enter kubectl get storageclass/lab serviceaccount/default configmap/kube-root-ca.crt); }
node_takes_pods() {
  [[ $(enter kubectl get node lab -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}') == True ]]
}

# enter replaces this shell with the command. Staying out of the PID namespace saves a fork, so
# signals and the exit status need no relay.
enter() {
  local pid
  need_root
  pid=$(lab_pid) || die "not up in $dir: run lab up"
  use_lab_tools
  # shellcheck disable=SC2016
  exec nsenter "--net=/proc/$pid/ns/net" unshare --mount \
    sh -c 'mount --bind "$0" /etc/resolv.conf && exec "$@"' "$dir/etc/resolv.conf" "$@"
}

load() {
  local archive
  for archive; do (enter ctr images import "$archive"); done
}

down() {
  need_root
  remove_lab
  say "down"
}

remove_lab() {
  local pid
  [[ -n $(ls -A "$dir" 2>/dev/null) ]] || return 0
  [[ -f $dir/.hearth-lab ]] || die "$dir holds files that are not a lab's: choose another HEARTH_LAB_DIR"
  if pid=$(lab_pid); then kill -KILL "$pid"; fi
  # The cgroups can go only when the last process has, and the mounts go with it.
  remove_cgroups
  rm -rf --one-file-system "$dir"
}
