#!/bin/sh
# Runs the unpacked iptables under this script's name, with its own libraries and the machine's C library.
libraries=@DEBIAN@/usr/lib/x86_64-linux-gnu
LD_LIBRARY_PATH=$libraries XTABLES_LIBDIR=$libraries/xtables exec @DEBIAN@/usr/sbin/xtables-nft-multi "${0##*/}" "$@"
