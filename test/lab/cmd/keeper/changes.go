package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// change adds or removes one member.
type change struct {
	member member
	remove bool
}

func (c change) String() string {
	if c.remove {
		return fmt.Sprintf("remove server %d", c.member.ID)
	}
	return fmt.Sprintf("add server %d at %s", c.member.ID, c.member.endpoint())
}

func (c change) doneIn(committed membership) bool { return committed.has(c.member.ID) != c.remove }

// fileChanges leads from the committed membership to the file's, additions first.
func fileChanges(committed, file membership) ([]change, error) {
	var changes []change
	for _, wanted := range file {
		current, found := committed.find(wanted.ID)
		if !found {
			changes = append(changes, change{member: wanted})
		} else if current.endpoint() != wanted.endpoint() {
			return nil, fmt.Errorf("ignore the file's membership: server %d cannot move from %s to %s",
				wanted.ID, current.endpoint(), wanted.endpoint())
		}
	}
	for _, current := range committed {
		if !file.has(current.ID) {
			changes = append(changes, change{member: current, remove: true})
		}
	}
	return changes, nil
}

// requestedChanges reads the comma-separated lists of a reconfig request. It returns nothing for a
// request that Keeper declines.
func requestedChanges(committed membership, joining, leaving string) []change {
	var changes []change
	grown := committed
	for _, line := range splitList(joining) {
		joiner, ok := parseKeeperMember(line)
		if !ok || grown.has(joiner.ID) || grown.hasEndpoint(joiner) {
			return nil
		}
		grown = grown.with(joiner)
		changes = append(changes, change{member: joiner})
	}
	leavers := slices.Compact(slices.Sorted(slices.Values(splitList(leaving))))
	if len(leavers) >= len(committed) {
		return nil
	}
	for _, text := range leavers {
		id, err := strconv.Atoi(text)
		leaver, found := committed.find(id)
		if err != nil || !found {
			return nil
		}
		changes = append(changes, change{member: leaver, remove: true})
	}
	return changes
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}
