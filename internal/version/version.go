// Package version identifies this build.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// A release sets these with -ldflags "-X". Otherwise they come from what the Go toolchain recorded.
var (
	// Version has no leading v, and is "dev" when nothing is known.
	Version string
	// Commit is the Git revision, or empty.
	Commit string
	// Date is the commit's time in RFC 3339 form, or empty.
	Date string
)

func init() {
	if info, ok := debug.ReadBuildInfo(); ok {
		complete(info)
	}
	Version = cmp.Or(strings.TrimPrefix(Version, "v"), "dev")
}

func complete(info *debug.BuildInfo) {
	if info.Main.Version != "(devel)" {
		Version = cmp.Or(Version, info.Main.Version)
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			Commit = cmp.Or(Commit, setting.Value)
		case "vcs.time":
			Date = cmp.Or(Date, setting.Value)
		}
	}
}
