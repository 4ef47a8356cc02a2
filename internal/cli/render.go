package cli

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/problem"
)

func renderCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "render -f FILE...",
		Short: "Print the objects that manifests would create, without a cluster",
		Long: `Print the objects that the operator would create for each installation, without a cluster.

Templates, Secrets, Keepers and operator configurations among the inputs are used. A Secret or Keeper that is not
among them gets a placeholder and a warning. Problems go to standard error; after an error, no object is printed.`,
		Example: "  hearth render -f examples/quickstart -n analytics",
	}
	flags := addInputFlags(command)
	output := addFormatFlag(command, "yaml")
	command.RunE = func(command *cobra.Command, args []string) error {
		in, err := flags.load(command, args)
		if err != nil {
			return err
		}
		installations, findings := in.check()
		for _, finding := range findings {
			fmt.Fprintln(command.ErrOrStderr(), finding)
		}
		if count(findings, problem.Error) > 0 {
			return errReported
		}
		if len(installations) == 0 {
			return errors.New("the input holds no " + kindInstallation + " or " + kindKeeper)
		}
		return writeObjects(command.OutOrStdout(), installations, output)
	}
	return command
}

func writeObjects(out io.Writer, installations []*model.Installation, f *format) error {
	var items []any
	separator := ""
	for _, installation := range installations {
		for _, object := range plan.Fresh(installation) {
			fields, err := readable(object)
			if err != nil {
				return fmt.Errorf("convert %s: %w", object.GetName(), err)
			}
			if f.json {
				items = append(items, fields)
				continue
			}
			text, err := yaml.Marshal(fields)
			if err == nil {
				_, err = fmt.Fprintf(out, "%s%s", separator, text)
			}
			if err != nil {
				return fmt.Errorf("print %s: %w", object.GetName(), err)
			}
			separator = "---\n"
		}
	}
	if f.json {
		return writeList(out, items)
	}
	return nil
}

// readable returns an object as a person would have written it.
func readable(object runtime.Object) (map[string]any, error) {
	if secret, ok := object.(*corev1.Secret); ok {
		object = withStringData(secret)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	delete(fields, "status")
	prune(fields)
	return fields, err
}

func withStringData(secret *corev1.Secret) *corev1.Secret {
	secret = secret.DeepCopy()
	secret.StringData = make(map[string]string, len(secret.Data))
	for key, value := range secret.Data {
		if utf8.Valid(value) {
			secret.StringData[key] = string(value)
			delete(secret.Data, key)
		}
	}
	return secret
}

// prune removes what Go's types add for a field that is not set. Other empty maps, such as emptyDir, have a meaning.
func prune(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			prune(item)
		}
	case map[string]any:
		for key, item := range value {
			prune(item)
			fields, isMap := item.(map[string]any)
			unset := isMap && len(fields) == 0 && (key == "status" || key == "resources" || key == "metadata")
			if item == nil || unset || key == "targetPort" && item == int64(0) {
				delete(value, key)
			}
		}
	}
}
