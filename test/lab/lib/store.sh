# A containerd store with the lab's images already unpacked. Labs start from a clone of it.

store=$cache/store

update_store() {
  local name stale=()
  for name in "${image_names[@]}"; do
    cmp -s "$cache/images/$name.stamp" "$store/$name.stamp" || stale+=("$name")
  done
  ((${#stale[@]})) || return 0
  say "unpacking ${stale[*]}"
  unshare --net --mount --pid --fork --kill-child --mount-proc "$lab/lab" _import "${stale[@]}"
}

import_into_store() {
  local name daemon_pid ctr=("$debian/usr/bin/ctr" --address /run/store.sock --namespace k8s.io)
  mount -t tmpfs tmpfs /run
  mkdir -p "$store"
  cat >/run/store.toml <<CONFIG
version = 2
root = "$store/root"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
grpc.address = "/run/store.sock"
CONFIG
  "$debian/usr/bin/containerd" --config /run/store.toml >"$store/log" 2>&1 &
  daemon_pid=$!
  await 30 test -S /run/store.sock || die "containerd did not start: see $store/log"
  for name; do
    quietly "import the image $name" "${ctr[@]}" images import <(image_archive "$name")
    cp "$cache/images/$name.stamp" "$store/"
  done
  kill "$daemon_pid"
  wait
}

# Layers never change, so hard links will do; the databases do change, and are copied.
clone_store() {
  local target=$1 database
  if ! cp -al "$store/root" "$target" 2>/dev/null; then
    rm -rf "$target"
    cp -a "$store/root" "$target"
  fi
  for database in "$store"/root/*/*.db; do cp --remove-destination "$database" "$target${database#"$store/root"}"; done
}
