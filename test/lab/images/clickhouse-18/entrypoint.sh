#!/bin/sh
# As in the official image, anything but options is a command to run instead of the server.
case ${1:---} in --*) ;; *) exec "$@" ;; esac

trap 'kill $(pidof clickhouse-server) && wait; exit 0' TERM INT
(
  set -o pipefail
  # Stack frames would push the error out of the 2 KB that a termination message keeps.
  clickhouse-server --config-file=/etc/clickhouse-server/config.xml "$@" -- --path=/var/lib/clickhouse/18.16/ 2>&1 |
    awk '!/^([0-9]+\. .*\])?$/ { print; fflush() }'
) &
wait $!
