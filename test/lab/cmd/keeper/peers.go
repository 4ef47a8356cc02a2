package main

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// peerClient keeps no connections, since a peer's address changes with its pod.
var peerClient = &http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// peerStatus is what the adapters tell each other on the Raft port.
type peerStatus struct {
	// Mode is ZooKeeper's, and empty without a leader.
	Mode string
	// Members is empty while the peer does not vote.
	Members membership
}

func (n *node) answerPeer(w http.ResponseWriter, r *http.Request) {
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

// askPeer takes an unreachable peer as one that does not vote.
func askPeer(ctx context.Context, peer member) peerStatus {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+peer.endpoint(), http.NoBody)
	if err != nil {
		return peerStatus{}
	}
	response, err := peerClient.Do(request)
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

func findLeader(ctx context.Context, members membership) (member, bool) {
	for _, peer := range members {
		if askPeer(ctx, peer).Mode == leader {
			return peer, true
		}
	}
	return member{}, false
}
