package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBuildInfoFillsOnlyWhatTheLinkerLeftEmpty(t *testing.T) {
	Version, Commit, Date = "", "stamped", ""
	complete(&debug.BuildInfo{
		Main:     debug.Module{Version: "v1.2.3"},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "recorded"}, {Key: "vcs.time", Value: "2026-01-01T00:00:00Z"}},
	})
	assert.Equal(t, []string{"v1.2.3", "stamped", "2026-01-01T00:00:00Z"}, []string{Version, Commit, Date})
}
