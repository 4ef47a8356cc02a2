# Each lab has a cgroup of its own, so that two kubelets never share /kubepods.

cgroup_v2() { [[ -f /sys/fs/cgroup/cgroup.controllers ]]; }

# Under v2 a cgroup that holds processes cannot pass controllers down, so the lab goes below the
# nearest ancestor of the caller's cgroup that already does.
cgroup_v2_parent() {
  local parent passed
  parent=$(realpath "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)")
  while [[ $parent == /sys/fs/cgroup* ]]; do
    passed=" $(<"$parent/cgroup.subtree_control") "
    if [[ $passed == *" cpu "* && $passed == *" memory "* && $passed == *" pids "* ]]; then
      echo "$parent"
      return
    fi
    parent=$(dirname "$parent")
  done
  die "no cgroup delegates cpu, memory and pids: write '+cpu +memory +pids' to /sys/fs/cgroup/cgroup.subtree_control"
}

# cgroup_v1_hierarchies prints "CONTROLLERS PATH" for each mounted hierarchy.
cgroup_v1_hierarchies() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    if [[ -n $controllers && -d /sys/fs/cgroup/${controllers#name=} ]]; then echo "$controllers $path"; fi
  done </proc/self/cgroup
}

cgroup_parents() {
  local controllers path
  if cgroup_v2; then
    cgroup_v2_parent
    return
  fi
  cgroup_v1_hierarchies | while read -r controllers path; do echo "/sys/fs/cgroup/${controllers#name=}${path%/}"; done
}

# join_new_cgroups ID moves the calling shell into them.
join_new_cgroups() {
  local parents parent own file
  parents=$(cgroup_parents)
  for parent in $parents; do
    own=$parent/hearth-lab-$1
    echo "$own" >>"$dir/cgroups"
    mkdir "$own"
    # A v1 cpuset accepts no process until it has CPUs and memory nodes.
    if ! cgroup_v2 && [[ -f $own/cpuset.cpus ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$own/$file"; done
    fi
    # At the default weight the whole cluster would count as one thread beside a compiler.
    if [[ -f $own/cpu.shares ]]; then echo 8192 >"$own/cpu.shares"; fi
    echo 0 >"$own/cgroup.procs"
  done
}

# mount_cgroups makes the lab's cgroup the root that the kubelet and runc see.
mount_cgroups() {
  local hierarchies controllers folder name
  if cgroup_v2; then
    umount --lazy /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    delegate_cgroup_v2
    return
  fi
  hierarchies=$(cgroup_v1_hierarchies)
  umount --lazy /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r controllers _; do
    folder=/sys/fs/cgroup/${controllers#name=}
    mkdir "$folder"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
    if [[ $controllers == *,* ]]; then
      for name in ${controllers//,/ }; do ln -s "$controllers" "/sys/fs/cgroup/$name"; done
    fi
  done <<<"$hierarchies"
}

# The root can pass controllers down only once it holds no process.
delegate_cgroup_v2() {
  local controller
  mkdir /sys/fs/cgroup/daemons
  echo 0 >/sys/fs/cgroup/daemons/cgroup.procs
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do
    echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
  done
}

remove_cgroups() {
  local own
  [[ -f $dir/cgroups ]] || return 0
  while read -r own; do
    [[ ! -d $own ]] || await 60 find "$own" -depth -type d -delete || die "could not remove the cgroup $own"
  done <"$dir/cgroups"
}
