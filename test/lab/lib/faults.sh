# Faults for tests to inject. They reach only the lab's own processes and network.

restart_api() {
  local pid
  need_root
  pid=$(lab_pid) || die "not up in $dir: run lab up"
  touch "$dir/apiserver.restart"
  # The number is that of the lab's PID namespace.
  # shellcheck disable=SC2016
  nsenter "--pid=/proc/$pid/ns/pid_for_children" sh -c 'kill -KILL "$0"' "$(<"$dir/apiserver.pid")"
  await 30 test ! -e "$dir/apiserver.restart" || die "the API server did not end"
  await 120 api_is_ready || die "the API server did not start: see $dir/log/apiserver.log"
}

api_is_ready() { (enter kubectl get --raw /readyz); }

# forwarding ACTION RULE... edits an nftables chain that kube-proxy leaves alone. It sees a packet
# between pods after a Service's address is translated, and none of the node's own.
forwarding() { (enter "$dir/sbin/iptables" --table mangle "$1" FORWARD "${@:2}"); }

partition() {
  local address others
  for address; do
    [[ $address =~ ^10\.88\.[0-9]+\.[0-9]+$ ]] || die "$address is not the address of a pod in the lab"
  done
  others=$(IFS=, && echo "${*:2}")
  forwarding --append --source "$1" --destination "$others" --jump DROP
  forwarding --append --source "$others" --destination "$1" --jump DROP
}

heal() { forwarding --flush; }
