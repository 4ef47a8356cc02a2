package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	version    = "v0.0.0-standin"
	notServing = "This instance is not currently serving requests"
)

// answerCommand returns the reply to a four-letter command, which is empty for one it does not take.
func (n *node) answerCommand(ctx context.Context, command string) string {
	if allowed := n.settings.allowedCommands; !slices.Contains(allowed, command) && !slices.Contains(allowed, "*") {
		return ""
	}
	if command == "ruok" {
		return "imok"
	}
	now := n.observe(ctx)
	switch command {
	case "mntr":
		return formatMntr(now, n.zooKeeper.ask(ctx, "mntr", "\t"))
	case "srvr":
		return formatSrvr(now, n.zooKeeper.position(now.srvr))
	case "lgif":
		return formatLgif(now, n.zooKeeper.position(now.srvr))
	case "ydld":
		go n.yieldLeadership(ctx, now)
		return "Sent yield leadership request to leader."
	case "rqld":
		if !now.serving {
			return "Failed to send leadership request to leader."
		}
		go n.takeLeadership(ctx)
		return "Sent leadership request to leader."
	}
	return ""
}

func formatMntr(now state, mntr map[string]string) string {
	if !now.serving || mntr["zk_server_state"] != now.srvr["Mode"] {
		return notServing
	}
	var reply strings.Builder
	line := func(key string, value any) { _, _ = fmt.Fprintf(&reply, "zk_%s\t%v\n", key, value) }
	number := func(key string) int {
		value, _ := strconv.ParseFloat(mntr["zk_"+key], 64)
		return int(value)
	}
	numbers := func(keys ...string) {
		for _, key := range keys {
			line(key, number(key))
		}
	}
	line("version", version)
	numbers("avg_latency", "max_latency", "min_latency", "packets_received", "packets_sent", "num_alive_connections",
		"outstanding_requests")
	line("server_state", now.role())
	numbers("znode_count", "watch_count", "ephemerals_count", "approximate_data_size", "key_arena_size",
		"latest_snapshot_size", "open_file_descriptor_count", "max_file_descriptor_count")
	if now.leads() {
		members := func(key string) int {
			return min(number(key)-number("synced_non_voting_followers"), len(now.members)-1)
		}
		line("followers", members("learners"))
		line("synced_followers", members("synced_followers"))
	}
	return reply.String()
}

func formatSrvr(now state, position uint64) string {
	if !now.serving {
		return notServing
	}
	reply := "ClickHouse Keeper version: " + version + "\n"
	for _, key := range []string{"Latency min/avg/max", "Received", "Sent", "Connections", "Outstanding"} {
		reply += key + ": " + now.srvr[key] + "\n"
	}
	return reply + fmt.Sprintf("Zxid: %#x\nMode: %s\nNode count: %s\n", position, now.role(), now.srvr["Node count"])
}

// formatLgif gives transaction ids as log indexes. A ZooKeeper follower serves only once it has caught up.
func formatLgif(now state, position uint64) string {
	leaderPosition := position
	if !now.serving {
		leaderPosition = 0
	}
	return fmt.Sprintf("first_log_idx\t1\nfirst_log_term\t1\nlast_log_idx\t%[1]d\nlast_log_term\t%[2]d\n"+
		"last_committed_log_idx\t%[1]d\nleader_committed_log_idx\t%[3]d\ntarget_committed_log_idx\t%[1]d\nlast_snapshot_idx\t0\n",
		position, position>>32, leaderPosition)
}

func (n *node) answerReady(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != n.settings.readyPath {
		http.NotFound(w, r)
		return
	}
	now, status := n.observe(r.Context()), "ok"
	if !now.serving {
		status = "fail"
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = fmt.Fprintf(w, `{"details":{"hasLeader":%t,"role":%q},"status":%q}`, now.serving, now.role(), status)
}
