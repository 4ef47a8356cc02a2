package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hearth-operator/hearth/internal/manifest"
	"github.com/hearth-operator/hearth/internal/problem"
)

// verdict is what validate prints.
type verdict struct {
	Resources int                `json:"resources"`
	Errors    int                `json:"errors"`
	Warnings  int                `json:"warnings"`
	Problems  []manifest.Finding `json:"problems"`
}

func validateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate -f FILE...",
		Short: "Check manifests, without a cluster",
		Long: `Check manifests as the operator would, without a cluster, and print every problem with its file, line and fix.

Templates, Secrets, Keepers and operator configurations among the inputs are used. Backups, their schedules
and restores are checked too. Other kinds are skipped.
An unknown field is an error, as it is for kubectl. The exit status is 1 if there are errors.`,
		Example: `  hearth validate -f examples/quickstart
  kubectl get chi,chk,chit -A -o yaml | hearth validate -f -`,
	}
	flags := addInputFlags(command)
	output := addFormatFlag(command, "text")
	strict := command.Flags().Bool("warnings-as-errors", false, "exit with status 1 on warnings too")
	command.RunE = func(command *cobra.Command, args []string) error {
		in, err := flags.load(command, args)
		if err != nil {
			return err
		}
		v := judge(in)
		if err := v.write(command.OutOrStdout(), output); err != nil {
			return err
		}
		if v.Errors > 0 || *strict && v.Warnings > 0 {
			return errReported
		}
		return nil
	}
	return command
}

func judge(in *inputs) verdict {
	_, findings := in.check()
	for i := range findings {
		if findings[i].Unknown {
			findings[i].Severity = problem.Error
		}
	}
	return verdict{
		Resources: len(in.documents), Problems: findings,
		Errors: count(findings, problem.Error), Warnings: count(findings, problem.Warning),
	}
}

func (v verdict) write(out io.Writer, f *format) error {
	if f.json {
		return writeJSON(out, v)
	}
	for _, finding := range v.Problems {
		fmt.Fprintln(out, finding)
	}
	_, err := fmt.Fprintf(out, "%s checked: %s, %s\n", counted(v.Resources, "resource"), counted(v.Errors, "error"), counted(v.Warnings, "warning"))
	return err
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
