// Package cli is Hearth's command line.
package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hearth-operator/hearth/internal/operator"
	"github.com/hearth-operator/hearth/internal/version"
)

// errReported makes a command fail without adding to what it has printed.
var errReported = errors.New("the inputs have errors")

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string {
	return fmt.Sprint("exit status ", int(s))
}

// Run executes a command line, whose first element is the program's name, and returns the exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand(filepath.Base(args[0]))
	root.SetArgs(args[1:])
	// kubectl asks a program of this name for a plugin's completions.
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(stderr, "error:", err)
	}
	return 1
}

func rootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:           "hearth",
		Short:         "Hearth runs ClickHouse and ClickHouse Keeper on Kubernetes",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl hearth"}
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, command.CommandPath()+" --help")
	})
	root.AddCommand(
		operator.Command(),
		clusterCommand(operator.ConfigCommand),
		clusterCommand(planCommand),
		clusterCommand(statusCommand),
		clusterCommand(restartCommand),
		clusterCommand(sqlCommand),
		clusterCommand(replaceHostCommand),
		clusterCommand(restoreReplicasCommand),
		clusterCommand(backupCommand),
		clusterCommand(restoreCommand),
		validateCommand(),
		renderCommand(),
		manifestsCommand(),
		crdsCommand(),
		versionCommand(),
	)
	return root
}
