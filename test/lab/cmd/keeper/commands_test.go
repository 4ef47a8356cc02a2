package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMntrCountsOnlyMembers(t *testing.T) {
	withJoiner := func(all string) map[string]string {
		return map[string]string{
			"zk_server_state": leader, "zk_learners": all, "zk_synced_followers": all, "zk_synced_non_voting_followers": "1",
		}
	}
	now := state{members: members(0), srvr: map[string]string{"Mode": leader}, serving: true}
	require.Contains(t, formatMntr(now, withJoiner("1")), "zk_server_state\tstandalone\n")
	require.Contains(t, formatMntr(now, withJoiner("1")), "zk_followers\t0\nzk_synced_followers\t0\n")

	now.members = members(0, 1, 2)
	require.Contains(t, formatMntr(now, withJoiner("2")), "zk_server_state\tleader\n")
	require.Contains(t, formatMntr(now, withJoiner("2")), "zk_followers\t1\nzk_synced_followers\t1\n")
}

func TestWithoutQuorumOnlyRuokIsContent(t *testing.T) {
	n := node{settings: settings{allowedCommands: []string{"ruok"}}}
	require.Equal(t, "imok", n.answerCommand(t.Context(), "ruok"))
	require.Empty(t, n.answerCommand(t.Context(), "ydld"), "it is not on the allow list")
	require.Equal(t, notServing, formatMntr(state{}, nil))
	require.Equal(t, notServing, formatSrvr(state{}, 0))
}
