package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/snapshot"
)

func sizes[T interface{ Size() int }](objects map[string]T) (largest int) {
	for _, object := range objects {
		largest = max(largest, object.Size())
	}
	return largest
}

func largestOf(o snapshot.Objects) int {
	return max(sizes(o.StatefulSets), sizes(o.Pods), sizes(o.Secrets), sizes(o.Services), sizes(o.Claims), sizes(o.Budgets))
}

func TestAThousandHostsWithLargeFilesFitInEveryObject(t *testing.T) {
	file := "<clickhouse><!-- " + strings.Repeat("x", 64<<10) + " --></clickhouse>"
	large := []string{
		"name: db, namespace: ns", "name: " + strings.Repeat("d", 24) + ", namespace: " + strings.Repeat("n", 63),
		"layout: {shardsCount: 3,", `files: {large.xml: "` + file + `"}, layout: {shardsCount: 500,`,
	}
	snap := converged(t, edited(t, large...))
	require.Len(t, snap.StatefulSets, 1000)
	assert.Greater(t, sizes(snap.Secrets), len(file))
	assert.Less(t, largestOf(snap.Objects), 1<<20)

	settings := strings.Repeat("long_", 20) + "a: 1, " + strings.Repeat("long_", 20) + "b: 1"
	next := Planner{}.Next(edited(t, append(large, "max_open_files: 100", settings)...), snap)
	status, _ := next.Conclude(Outcome{}, nil, snap.Now)
	assert.Less(t, len(encode(status))+2*len(file), 1<<20, "kubectl keeps a second copy of the spec")
	assert.Contains(t, strings.Join(status.Warnings, "\n"), "status leaves out the reasons for restarts")
	require.Len(t, status.HostStates, 1000)
	assert.NotEmpty(t, status.HostStates[999].PendingRestart)
}
