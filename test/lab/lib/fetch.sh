# Downloads into the cache. Nothing is installed on the machine.

cluster_packages=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 coredns etcd kubernetes-helm)
tool_packages=('golangci-lint>=2.12' actionlint)
store_packages=(seaweedfs)
engine_package=@chdb/lib-linux-x64-gnu@26.7.3-stable.1

# Fetched with everything they depend on, because the images need their shared libraries.
debian_programs=(busybox-static clickhouse-client clickhouse-server containerd
  containernetworking-plugins iptables runc tzdata)
# Fetched alone: their dependencies are mostly fonts, sound and web servers that ZooKeeper never loads.
debian_java=(openjdk-17-jre-headless libzookeeper-java libcommons-io-java libdropwizard-metrics-java
  libnetty-java libslf4j-java libsnappy-java)
# Fetched alone too, as only its web pages need more. conda-forge's package lacks promtool.
debian_monitoring=(prometheus)

conda=$cache/conda
debian=$cache/debian

fetch_conda() {
  local folder=${*: -1} packages=("${@:1:$#-1}")
  need micromamba "the lab gets Kubernetes and its linters from conda-forge with it"
  say "fetching ${packages[*]}"
  rmdir "$folder"
  quietly "fetch from conda-forge" micromamba create --yes --root-prefix "$cache/mamba" --prefix "$folder" \
    --override-channels --channel conda-forge "${packages[@]}"
}

# prepare_apt gives apt a state of its own in the caller's $state, and sets the caller's $apt to the command.
prepare_apt() {
  need apt-get "the lab unpacks Debian 12 packages"
  rm -rf "$state"
  mkdir -p "$state"/{lists,archives}/partial
  # With an empty status file apt takes nothing as installed, and so fetches every dependency.
  : >"$state/status"
  apt=(apt-get -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
  if [[ -n ${HEARTH_LAB_APT_SOURCES:-} ]]; then
    apt+=(-o "Dir::Etc::SourceList=$(realpath "$HEARTH_LAB_APT_SOURCES")" -o Dir::Etc::SourceParts=-)
  fi
  # The machine's hooks would refresh its own package databases.
  printf '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n' >"$state/no-hooks.conf"
  apt+=(-c "$state/no-hooks.conf")
  # An unrelated source may be unreachable; a missing package is reported by the next step.
  "${apt[@]}" update >/dev/null 2>&1 || true
}

fetch_debian() {
  local state=$cache/apt apt
  say "fetching Debian packages"
  prepare_apt
  quietly "fetch Debian 12 packages (on another system, set HEARTH_LAB_APT_SOURCES)" \
    "${apt[@]}" install --yes --download-only --no-install-recommends "${debian_programs[@]}"
  unpack_with "$1" "${debian_java[@]}"
}

fetch_monitoring() {
  local state=$cache/apt apt
  say "fetching ${debian_monitoring[*]}"
  prepare_apt
  unpack_with "$1" "${debian_monitoring[@]}"
}

# unpack_with FOLDER PACKAGE... unpacks what apt has fetched, and these packages without their dependencies.
unpack_with() {
  local folder=$1 deb
  shift
  (cd "$state/archives" && quietly "fetch $*" "${apt[@]}" download "$@")
  for deb in "$state"/archives/*.deb; do dpkg -x "$deb" "$folder"; done
  rm -rf "$state"
}

fetch_engine() {
  local folder=$1
  need npm "the ClickHouse 26.7 engine is an npm package"
  say "fetching $engine_package"
  quietly "fetch $engine_package" npm pack --cache "$folder/npm" --pack-destination "$folder" "$engine_package"
  tar -C "$folder" --strip-components 1 -xf "$folder"/*.tgz package/libchdb.so
  rm -rf "$folder"/*.tgz "$folder/npm"
}

fetch() {
  [[ $(uname -sm) == "Linux x86_64" ]] || die "the lab runs on x86-64 Linux only"
  cached conda "${cluster_packages[*]}" fetch_conda "${cluster_packages[@]}"
  cached seaweedfs "${store_packages[*]}" fetch_conda "${store_packages[@]}"
  cached debian "${debian_programs[*]} ${debian_java[*]}" fetch_debian
  cached monitoring "${debian_monitoring[*]} from Debian" fetch_monitoring
  cached engine "$engine_package" fetch_engine
}

fetch_tools() {
  cached tools "${tool_packages[*]}" fetch_conda "${tool_packages[@]}"
  echo "$cache/tools/bin"
}
