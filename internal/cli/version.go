package cli

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/hearth-operator/hearth/internal/version"
)

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version of this binary", Args: cobra.NoArgs}
	output := addFormatFlag(command, "text")
	command.RunE = func(command *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if output.json {
			return writeJSON(command.OutOrStdout(), map[string]string{
				"version": version.Version, "commit": version.Commit, "date": version.Date,
				"go": runtime.Version(), "platform": platform,
			})
		}
		_, err := fmt.Fprintf(command.OutOrStdout(), "hearth %s (commit %.12s, date %s, %s %s)\n", version.Version,
			cmp.Or(version.Commit, "unknown"), cmp.Or(version.Date, "unknown"), runtime.Version(), platform)
		return err
	}
	return command
}
