#!/bin/sh
# As in the official image, anything but options is a command to run instead of the server.
case ${1:---} in --*) ;; *) exec "$@" ;; esac
exec clickhouse-server "$@"
