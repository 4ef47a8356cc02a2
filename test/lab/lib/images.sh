# Builds the images as layers in the cache. Large layers hold only downloads, so that a change to
# one of the lab's own files rebuilds and unpacks only a small one.

image_names=(pause clickhouse-18 clickhouse-26 keeper s3)
jre=usr/lib/jvm/java-17-openjdk-amd64

build_images() {
  local downloads
  (cd "$lab" && CGO_ENABLED=0 go build -buildvcs=false -ldflags '-s -w' -o "$cache/programs/" ./cmd/...)
  downloads=$(stat -c %Y "$cache"/{debian,engine}.stamp | digest)

  layer base "$downloads"
  layer server_18 "$downloads"
  layer engine_26 "$downloads"
  layer zookeeper "$downloads"
  layer seaweedfs "$downloads $(stat -c %Y "$cache/seaweedfs.stamp")"
  layer files_18 "$(contents "$lab"/images/clickhouse{,-18})"
  layer files_26 "$(contents "$lab"/images/clickhouse{,-26} "$cache/programs/supervisor")"
  layer files_keeper "$(contents "$lab/images/keeper" "$cache/programs/keeper")"

  image pause lab/pause:1 '["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]' base
  image clickhouse-18 lab/clickhouse-server:18.16.1 '["/entrypoint.sh"]' base server_18 files_18
  # The 18.16 layer lends this image its clickhouse-client.
  image clickhouse-26 lab/clickhouse-server:26.7.2 '["/entrypoint.sh"]' base server_18 engine_26 files_26
  image keeper lab/clickhouse-keeper:standin '["/entrypoint.sh"]' base zookeeper files_keeper
  image s3 lab/seaweedfs:1 '["weed"]' base seaweedfs
}

contents() { find "$@" -type f -print0 | sort -z | xargs -0 cat | digest; }

# layer NAME KEY packs what fill_NAME puts into the current folder.
layer() { cached "layers/$1" "$2 $(declare -f "fill_$1" add_libraries | digest)" pack_layer "$1"; }

pack_layer() {
  local name=$1 folder=$2
  mkdir "$folder/root"
  (cd "$folder/root" && umask 022 && "fill_$name" && chmod -R a+rX .)
  tar -C "$folder/root" --sort name --mtime @0 --numeric-owner -cf "$folder/layer.tar" .
  openssl dgst -sha256 -r "$folder/layer.tar" | cut -c-64 >"$folder/digest"
  rm -rf "$folder/root"
}

# image NAME TAG ENTRYPOINT LAYER...
image() {
  local name digests=
  for name in "${@:4}"; do digests+="${digests:+,}\"sha256:$(<"$cache/layers/$name/digest")\""; done
  cached "images/$1" "$2 $3 $digests" describe_image "$2" "$3" "$digests" "${*:4}"
}

describe_image() {
  local tag=$1 entrypoint=$2 digests=$3 layers=$4 folder=$5 name files=
  for name in $layers; do
    ln -s "../../layers/$name/layer.tar" "$folder/$name.tar"
    files+="${files:+,}\"$name.tar\""
  done
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$tag\"], \"Layers\": [$files]}]" >"$folder/manifest.json"
  cat >"$folder/config.json" <<CONFIG
{"architecture": "amd64", "os": "linux", "rootfs": {"type": "layers", "diff_ids": [$digests]},
 "config": {"Entrypoint": $entrypoint, "Env": ["PATH=/usr/bin:/bin"]}}
CONFIG
}

# image_archive NAME prints the image as a docker-archive.
image_archive() { (cd "$cache/images/$1" && tar --dereference -cf - -- *); }

# add_libraries FILE... copies the shared libraries that the files load, as Debian's own loader finds them.
add_libraries() {
  local file libraries=lib/x86_64-linux-gnu
  mkdir -p $libraries lib64
  cp "$debian/$libraries/ld-linux-x86-64.so.2" lib64/
  for file; do
    "$debian/$libraries/ld-linux-x86-64.so.2" --inhibit-cache \
      --library-path "$debian/$libraries:$debian/usr/$libraries:$debian/$jre/lib/server" --list "$file"
  done | awk '$2 == "=>" && $1 !~ /^\// && $3 !~ /\/jvm\// { print $3 }' | sort -u | xargs cp -L -t $libraries
}

fill_base() {
  local applet
  mkdir -p bin etc tmp usr/share/zoneinfo/Etc var/lib/clickhouse{,-keeper} var/log/clickhouse-{server,keeper}
  chmod 1777 tmp
  chmod 777 var/*/clickhouse*
  cp "$debian/bin/busybox" bin/
  for applet in $(bin/busybox --list | grep -vx busybox); do ln -s busybox "bin/$applet"; done
  printf 'root:x:0:0::/:/bin/sh\nclickhouse:x:101:101::/:/bin/sh\n' >etc/passwd
  printf 'root:x:0:\nclickhouse:x:101:\n' >etc/group
  echo 'hosts: files dns' >etc/nsswitch.conf
  cp -a "$debian/usr/share/zoneinfo" usr/share/
  rm -rf usr/share/zoneinfo/{posix,right}
  ln -s /usr/share/zoneinfo/Etc/UTC etc/localtime
}

fill_server_18() {
  install -D -t usr/bin "$debian/usr/sbin/clickhouse-server" "$debian/usr/bin/clickhouse-client"
  add_libraries usr/bin/*
}

fill_engine_26() {
  install -D -t usr/lib "$cache/engine/libchdb.so"
  add_libraries usr/lib/libchdb.so
}

fill_zookeeper() {
  local jar
  mkdir -p $jre etc usr/share/zookeeper
  cp -a "$debian/$jre"/{bin,conf,lib} $jre/
  cp -a "$debian/etc/java-17-openjdk" etc/
  for jar in zookeeper zookeeper-jute commons-io metrics-core snappy-java slf4j-{api,simple} \
    netty-{buffer,codec,common,handler,resolver,transport}; do
    cp -L "$debian/usr/share/java/$jar.jar" usr/share/zookeeper/
  done
  add_libraries "$debian/$jre"/lib/{libjli,libjava,libnet,libnio,libzip,server/libjvm}.so
}

fill_seaweedfs() {
  install -D -t usr/bin "$cache/seaweedfs/bin/weed"
  # It needs no library, but names the loader.
  install -D -t lib64 "$debian/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"
}

fill_files_18() {
  install -D -m 644 -t etc/clickhouse-server "$lab"/images/clickhouse/*.xml
  install "$lab/images/clickhouse-18/entrypoint.sh" .
}

fill_files_26() {
  install -D -m 644 -t etc/clickhouse-server "$lab"/images/clickhouse/*.xml
  install "$lab/images/clickhouse-26/entrypoint.sh" .
  install -D "$cache/programs/supervisor" usr/bin/clickhouse-server
  cc -O -o usr/bin/clickhouse-local "$lab/images/clickhouse-26/local.c"
}

fill_files_keeper() {
  install -D -m 644 -t etc/clickhouse-keeper "$lab/images/keeper/keeper_config.xml"
  install "$lab/images/keeper/entrypoint.sh" .
  echo 'hosts: dns files' >etc/nsswitch.conf
  install -D -m 644 -t usr/share/zookeeper "$lab"/images/keeper/java.*
  install -D "$cache/programs/keeper" usr/bin/clickhouse-keeper
}
