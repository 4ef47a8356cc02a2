package metrics

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// askKeeper returns every number in a member's reply to mntr, and what its role implies.
func askKeeper(ctx context.Context, servers Servers, pod string, log *slog.Logger) []sample {
	var values map[string]string
	member, err := servers.Member(pod)
	if err == nil {
		values, err = member.Monitor(ctx)
	}
	samples := []sample{{name: "fetch_errors", value: oneIf(err != nil)}}
	if err != nil {
		log.Debug("Metrics not read", "cause", err)
		return samples
	}
	// Without a quorum a member answers with a sentence in place of its values.
	role := values["zk_server_state"]
	samples = append(samples,
		sample{name: "has_quorum", value: oneIf(role != "")},
		sample{name: "is_leader", value: oneIf(role == "leader" || role == "standalone")})
	if role != "" {
		samples = append(samples, sample{name: "info", value: 1, labels: []string{"role", role, "version", values["zk_version"]}})
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if value, err := strconv.ParseFloat(values[key], 64); err == nil {
			name := strings.TrimPrefix(key, "zk_")
			samples = append(samples, sample{name: name, value: value, counter: strings.HasPrefix(name, "packets_")})
		}
	}
	return samples
}
