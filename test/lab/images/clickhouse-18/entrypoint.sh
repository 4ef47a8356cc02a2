#!/bin/sh
case ${1:---} in --*) ;; *) exec "$@" ;; esac
exec clickhouse-server --config-file=/etc/clickhouse-server/config.xml "$@" -- --path=/var/lib/clickhouse/18.16/
