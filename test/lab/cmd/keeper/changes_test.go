package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func members(ids ...int) membership {
	var all membership
	for _, id := range ids {
		all = all.with(member{ID: id, Host: fmt.Sprintf("k%d", id), Port: 9444})
	}
	return all
}

func TestMembershipSurvivesZooKeepersSyntax(t *testing.T) {
	want := members(2, 0)
	want[1].OtherQuorumPort = true
	got := parseZooKeeperMembers(want.lines(member.forZooKeeper) + "\nversion=100000000")
	require.Equal(t, want, got)
	require.Equal(t, "server.0=k0:9444;participant;1\nserver.2=k2:9444;participant;1", got.lines(member.forKeeper))
}

func TestFileChangesAddBeforeTheyRemove(t *testing.T) {
	changes, err := fileChanges(members(0, 1), members(1, 2))
	require.NoError(t, err)
	require.Equal(t, "[add server 2 at k2:9444 remove server 0]", fmt.Sprint(changes))
}

func TestAMovedServerVoidsTheWholeFile(t *testing.T) {
	file := members(0, 1, 2)
	file[1].Host = "elsewhere"
	changes, err := fileChanges(members(1), file)
	require.ErrorContains(t, err, "server 1 cannot move")
	require.Empty(t, changes)
}

func TestRequestedChanges(t *testing.T) {
	for name, c := range map[string]struct{ joining, leaving, want string }{
		"add":                 {"server.2=k2:9444", "", "[add server 2 at k2:9444]"},
		"add in full":         {"server.2=k2:9444;participant;1", "", "[add server 2 at k2:9444]"},
		"remove, named twice": {"", "1,1", "[remove server 1]"},
		"nothing":             {"", "", "[]"},
		"an existing member":  {"server.1=k1:9444", "", "[]"},
		"a taken endpoint":    {"server.2=k1:9444", "", "[]"},
		"no id":               {"k2:9444", "", "[]"},
		"an unknown member":   {"", "7", "[]"},
		"every member":        {"", "0,1", "[]"},
	} {
		require.Equal(t, c.want, fmt.Sprint(requestedChanges(members(0, 1), c.joining, c.leaving)), name)
	}
}
