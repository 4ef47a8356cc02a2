# The lab's first process: it configures the node and starts its daemons.

# The cgroup namespace comes second, because its root is wherever the process is at that moment.
init_node() {
  join_new_cgroups "$(cut -d' ' -f1 "$dir/pid")"
  exec unshare --cgroup "$lab/lab" _run
}

run_node() {
  isolate_folders
  mount_cgroups
  mask_sysctls
  create_network
  cd "$dir"
  use_lab_tools
  export PATH=$dir/sbin:$PATH
  write_credentials
  write_configuration
  start_daemons
  # A lab that lacks a daemon is better seen as down.
  wait -n || true
  die "a daemon has exited: see $dir/log"
}

write_credentials() {
  local token
  token=$(openssl rand -hex 16)
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout tls.key -out tls.crt \
    -subj /CN=lab -days 365 -addext "subjectAltName=IP:127.0.0.1,IP:$node_ip,IP:10.96.0.1,DNS:kubernetes.default.svc"
  echo "$token,admin,admin,system:masters" >tokens.csv
  cat >kubeconfig <<CONFIG
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
users: [{name: admin, user: {token: "$token"}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: $(base64 -w0 tls.crt)}}]
CONFIG
}

write_configuration() {
  local file text
  mkdir etc sbin
  for file in "$lab"/node/*; do
    text=$(<"$file")
    text=${text//@DIR@/$dir}
    text=${text//@DEBIAN@/$debian}
    echo "${text//@NODE_IP@/$node_ip}" >"etc/${file##*/}"
  done
  for file in {iptables,ip6tables}{,-save,-restore}; do install etc/iptables.sh "sbin/$file"; done
  ln -s "$debian"/usr/{bin/containerd,bin/containerd-shim-runc-v2,sbin/runc} sbin/
}

# daemon NAME COMMAND...
daemon() { "${@:2}" >"log/$1.log" 2>&1 & }

# restartable NAME COMMAND... runs the command again if it ends while the file NAME.restart exists.
restartable() {
  while :; do
    "${@:2}" &
    echo $! >"$1.pid"
    wait $! || true
    rm "$1.restart" 2>/dev/null || return
  done
}

start_daemons() {
  local client=(--kubeconfig kubeconfig --kube-api-qps 500 --kube-api-burst 1000)
  daemon etcd etcd --data-dir etcd --unsafe-no-fsync --heartbeat-interval 20 --election-timeout 100 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  daemon containerd containerd --config etc/containerd.toml
  await 30 busybox nc 127.0.0.1 2379 -e true || die "etcd did not start: see $dir/log/etcd.log"
  daemon apiserver restartable apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node_ip \
    --tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://kubernetes.default.svc --service-cluster-ip-range 10.96.0.0/16 \
    --kubelet-preferred-address-types InternalIP --allow-privileged --enable-priority-and-fairness=false \
    --audit-policy-file etc/audit.yaml --audit-log-path log/audit.log --audit-log-maxsize 10000
  await 120 kubectl get --raw /readyz || die "the API server did not start: see $dir/log/apiserver.log"
  daemon controller-manager kube-controller-manager "${client[@]}" --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.key --root-ca-file tls.crt --flex-volume-plugin-dir /run/flexvolume \
    --node-monitor-period 1s --node-monitor-grace-period 10m --pvclaimbinder-sync-period 5s --controllers "${HEARTH_LAB_CONTROLLERS:-*}"
  daemon scheduler kube-scheduler "${client[@]}" --leader-elect=false --secure-port 0
  daemon kubelet kubelet --kubeconfig kubeconfig --config etc/kubelet.yaml --root-dir "$dir/kubelet" \
    --hostname-override lab --node-ip $node_ip --housekeeping-interval 1m
  daemon coredns coredns -conf etc/Corefile
  daemon provisioner "$cache/programs/provisioner" "$dir/volumes"
  await 60 kubectl get node lab || die "the kubelet did not register: see $dir/log/kubelet.log"
  # The zeros keep it from changing the machine's connection tracking.
  daemon proxy kube-proxy "${client[@]}" --hostname-override lab --oom-score-adj 0 \
    --iptables-min-sync-period 200ms --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}
