package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// format is the value of -o: a command's usual form, or JSON.
type format struct {
	usual string
	json  bool
}

func addFormatFlag(command *cobra.Command, usual string) *format {
	f := &format{usual: usual}
	command.Flags().VarP(f, "output", "o", usual+" or json")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions([]string{usual, "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

func (f *format) Type() string { return "format" }

func (f *format) String() string {
	if f.json {
		return "json"
	}
	return f.usual
}

func (f *format) Set(name string) error {
	if name != f.usual && name != "json" {
		return fmt.Errorf("use %s or json", f.usual)
	}
	f.json = name == "json"
	return nil
}

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func writeList(out io.Writer, items []any) error {
	return writeJSON(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}

// writeDocuments prints YAML documents as they are, or as a JSON List.
func writeDocuments(out io.Writer, documents []string, f *format) error {
	if !f.json {
		_, err := io.WriteString(out, strings.Join(documents, "---\n"))
		return err
	}
	items := make([]any, len(documents))
	for i, document := range documents {
		if err := yaml.Unmarshal([]byte(document), &items[i]); err != nil {
			return fmt.Errorf("convert an object to JSON: %w", err)
		}
	}
	return writeList(out, items)
}
