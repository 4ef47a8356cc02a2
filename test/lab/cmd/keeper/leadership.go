package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

const leadershipTimeout = 30 * time.Second

// depose moves the leader to its other quorum port, upon which ZooKeeper appoints a follower to lead.
// A write proposed after that would put the old leader ahead of the new one, which then cannot form a
// quorum, so every member holds its clients back meanwhile.
func (n *node) depose(ctx context.Context, members membership, id int) error {
	ctx, release := context.WithTimeout(ctx, requestTimeout)
	defer release()
	for _, peer := range members {
		holdPeer(ctx, peer)
	}
	current, _ := members.find(id)
	current.OtherQuorumPort = !current.OtherQuorumPort
	if err := n.zooKeeper.reconfigure(ctx, []string{current.forZooKeeper()}, nil); err != nil {
		return fmt.Errorf("take leadership from server %d: %w", id, err)
	}
	poll(ctx, func() bool { return askPeer(ctx, current).Mode != leader })
	return nil
}

func (n *node) yieldLeadership(ctx context.Context, now state) {
	if now.role() != leader {
		return
	}
	if err := n.depose(ctx, now.members, n.self.ID); err != nil {
		log.Print(err)
	}
}

// takeLeadership deposes leaders until the choice falls on this node.
func (n *node) takeLeadership(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leadershipTimeout)
	defer cancel()
	poll(ctx, func() bool {
		now := n.observe(ctx)
		if !now.serving || now.leads() {
			return now.leads()
		}
		if id, found := findLeader(ctx, now.members); found && id != n.self.ID {
			if err := n.depose(ctx, now.members, id); err != nil {
				log.Print(err)
			}
		}
		return false
	})
}
