package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"strconv"
	"time"
)

const membershipInterval = 250 * time.Millisecond

// followMembership applies one change at a time until ctx ends.
func (n *node) followMembership(ctx context.Context) {
	step := n.applyFile
	if n.settings.reconfiguration {
		step = n.requestApplier()
	}
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(membershipInterval):
		}
		committed := n.committed()
		if !committed.has(n.self.ID) {
			n.closeSessions()
		}
		err := step(ctx, committed)
		if err != nil && err.Error() != reported {
			log.Print(err)
		}
		reported = fmt.Sprint(err)
	}
}

func (n *node) closeSessions() {
	for client := range n.sessions.Range {
		_ = client.(net.Conn).Close()
	}
}

func (n *node) applyFile(ctx context.Context, committed membership) error {
	file, err := readSettings(n.mainFile)
	if err != nil {
		return err
	}
	changes, err := fileChanges(committed, file.members)
	if len(changes) == 0 || !n.observe(ctx).leads() {
		return err
	}
	return n.apply(ctx, committed, changes[0])
}

// requestApplier returns a step that stays with each requested change until it is committed.
func (n *node) requestApplier() func(context.Context, membership) error {
	var pending *change
	return func(ctx context.Context, committed membership) error {
		for pending == nil || pending.doneIn(committed) {
			select {
			case next := <-n.requested:
				pending = &next
			default:
				pending = nil
				return nil
			}
		}
		return n.apply(ctx, committed, *pending)
	}
}

func (n *node) apply(ctx context.Context, committed membership, c change) error {
	var joining, leaving []string
	switch mode := askPeer(ctx, c.member).Mode; {
	case c.remove && mode == leader:
		log.Printf("Asked to %s, which leads: it only yields.", c)
		return n.depose(ctx, committed, c.member.ID)
	case c.remove:
		leaving = []string{strconv.Itoa(c.member.ID)}
	case mode == follower:
		joining = []string{c.member.forZooKeeper()}
	default:
		return fmt.Errorf("%s: it has not caught up with the leader", c)
	}
	if err := n.zooKeeper.reconfigure(ctx, joining, leaving); err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	log.Printf("Applied: %s.", c)
	return nil
}
