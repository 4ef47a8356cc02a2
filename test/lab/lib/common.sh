# Messages, prerequisites and the cache's bookkeeping.

say() { echo "lab: $*" >&2; }
die() { say "$@"; exit 1; }

# need COMMAND REASON
need() { command -v "$1" >/dev/null || die "$1 is not on PATH: $2"; }

need_root() { ((EUID == 0)) || die "run this as root: the lab creates namespaces, mounts and cgroups"; }

digest() { sha256sum | cut -c-64; }

# lock_cache holds the cache until the calling (sub)shell ends, since several labs share it.
lock_cache() {
  mkdir -p "$cache"
  exec 9>"$cache/lock"
  flock 9
}

# cached NAME KEY BUILDER... runs BUILDER with an empty folder as its last argument, unless
# $cache/NAME was already built from KEY. The stamp comes last, so a broken-off build is redone.
cached() {
  local folder=$cache/$1 key=$2
  shift 2
  [[ -f $folder.stamp && $(<"$folder.stamp") == "$key" ]] && return
  rm -rf "$folder" "$folder.stamp"
  mkdir -p "$folder"
  "$@" "$folder"
  echo "$key" >"$folder.stamp"
}

# quietly ACTION COMMAND... shows the command's output only when it fails.
quietly() {
  local action=$1 output
  shift
  output=$("$@" 2>&1) && return
  tail -n 20 <<<"$output" >&2
  die "could not $action"
}

# await SECONDS COMMAND... succeeds as soon as the command does.
await() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}
