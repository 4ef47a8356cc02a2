package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"time"
)

const holdPath = "/hold"

// peerClient keeps no connections, since a peer's address changes with its pod.
var peerClient = &http.Client{Transport: &http.Transport{
	DisableKeepAlives:     true,
	DialContext:           (&net.Dialer{Timeout: time.Second}).DialContext,
	ResponseHeaderTimeout: time.Second,
}}

// peerStatus is what the adapters tell each other on the Raft port.
type peerStatus struct {
	// Mode is ZooKeeper's, and empty without a leader.
	Mode string
	// Members is empty while the peer does not vote.
	Members membership
}

func (n *node) answerPeer(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == holdPath {
		n.holds.Add(1)
		defer n.holds.Add(-1)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	}
	var status peerStatus
	if seed := n.voting.Load(); seed != nil {
		now := n.observe(r.Context())
		status = peerStatus{Mode: now.srvr["Mode"], Members: now.members}
		if status.Members == nil {
			status.Members = *seed
		}
	}
	_ = json.NewEncoder(w).Encode(status)
}

func callPeer(ctx context.Context, peer member, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+peer.endpoint()+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	return peerClient.Do(request)
}

// holdPeer makes a reachable peer pass on no client's request until ctx ends.
func holdPeer(ctx context.Context, peer member) {
	if response, err := callPeer(ctx, peer, holdPath); err == nil {
		context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	}
}

// askPeer takes an unreachable peer as one that does not vote.
func askPeer(ctx context.Context, peer member) peerStatus {
	response, err := callPeer(ctx, peer, "/")
	if err != nil {
		return peerStatus{}
	}
	defer func() { _ = response.Body.Close() }()
	var status peerStatus
	if json.NewDecoder(response.Body).Decode(&status) != nil {
		return peerStatus{}
	}
	return status
}

// candidateMembership returns the membership of a peer that leads, or that needs this node's vote.
// ZooKeeper cannot vote without standing for election, so a follower stays out until there is one.
func (n *node) candidateMembership(ctx context.Context) membership {
	for _, peer := range n.settings.members {
		if status := askPeer(ctx, peer); status.Mode == leader || status.Members.has(n.self.ID) && status.Members.has(peer.ID) {
			return status.Members
		}
	}
	return nil
}

func findLeader(ctx context.Context, members membership) (id int, found bool) {
	for _, peer := range members {
		if askPeer(ctx, peer).Mode == leader {
			return peer.ID, true
		}
	}
	return 0, false
}
