package main

import (
	"context"
	"log"
	"net"
	"slices"
	"time"
)

const ownNameTimeout = 15 * time.Second

// awaitOwnName waits until DNS gives this pod's address for its name. ZooKeeper looks the name up once
// and tells its peers to call back there, which fails with the 127.0.0.1 of a host alias or with a
// previous pod's address. For the same reason the image asks DNS before /etc/hosts.
func awaitOwnName(ctx context.Context, name string) {
	if name == "localhost" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ownNameTimeout)
	defer cancel()
	if !poll(ctx, func() bool {
		found, _ := net.DefaultResolver.LookupIP(ctx, "ip", name)
		return slices.ContainsFunc(found, isPodAddress)
	}) {
		log.Printf("%s does not resolve to this pod, so peers may not reach it.", name)
	}
}

func isPodAddress(ip net.IP) bool {
	addresses, _ := net.InterfaceAddrs()
	return !ip.IsLoopback() && slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}
