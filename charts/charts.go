// Package charts embeds Hearth's Helm chart and renders it without Helm, whose SDK would double the binary.
package charts

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

//go:embed all:hearth
var chart embed.FS

// Release is what templates see as .Release.
type Release struct {
	Name      string
	Namespace string
	// Service names the tool that installs the objects.
	Service string
}

// CRDs returns the custom resource definitions, one YAML document each.
func CRDs() ([]string, error) {
	entries, err := chart.ReadDir("hearth/crds")
	if err != nil {
		return nil, fmt.Errorf("list the embedded CRDs: %w", err)
	}
	var documents []string
	for _, entry := range entries {
		text, err := chart.ReadFile(path.Join("hearth/crds", entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("read the embedded CRD: %w", err)
		}
		documents = append(documents, split(string(text))...)
	}
	return documents, nil
}

// Render returns the chart's objects other than CRDs, one YAML document each, with the Deployment last so that
// its pods find their permissions in place. Overrides are merged over values.yaml, as Helm merges them.
func Render(release Release, overrides map[string]any) ([]string, error) {
	var metadata struct{ Name, Version, AppVersion string }
	var values map[string]any
	if err := errors.Join(readYAML("Chart.yaml", &metadata), readYAML("values.yaml", &values)); err != nil {
		return nil, err
	}
	override(values, overrides)
	data := map[string]any{"Chart": metadata, "Release": release, "Values": values, "Files": chartFiles{}}

	templates := template.New("hearth").Option("missingkey=zero")
	templates.Funcs(sprig.TxtFuncMap()).Funcs(helmFuncs(templates))
	if _, err := templates.ParseFS(chart, "hearth/templates/*"); err != nil {
		return nil, fmt.Errorf("parse the embedded chart: %w", err)
	}
	files, err := fs.Glob(chart, "hearth/templates/*.yaml")
	if err != nil {
		return nil, fmt.Errorf("list the embedded templates: %w", err)
	}
	var documents, last []string
	for _, file := range files {
		text, err := execute(templates, path.Base(file), data)
		if refused, ok := errors.AsType[refusal](err); ok {
			return nil, refused
		} else if err != nil {
			return nil, fmt.Errorf("render the chart: %w", err)
		}
		if path.Base(file) == "deployment.yaml" {
			last = split(text)
		} else {
			documents = append(documents, split(text)...)
		}
	}
	return append(documents, last...), nil
}

// chartFiles is what templates see as .Files.
type chartFiles struct{}

// Get returns the content of one of the chart's files.
func (chartFiles) Get(name string) (string, error) {
	text, err := chart.ReadFile(path.Join("hearth", name))
	return string(text), err
}

func readYAML(name string, out any) error {
	text, err := chart.ReadFile(path.Join("hearth", name))
	if err == nil {
		err = yaml.Unmarshal(text, out)
	}
	if err != nil {
		return fmt.Errorf("read the embedded %s: %w", name, err)
	}
	return nil
}

func override(values, overrides map[string]any) {
	for key, value := range overrides {
		below, wasMap := values[key].(map[string]any)
		above, isMap := value.(map[string]any)
		switch {
		case value == nil:
			delete(values, key)
		case wasMap && isMap:
			override(below, above)
		default:
			values[key] = value
		}
	}
}

// refusal is a template's own message about its values, which reads better without the call stack.
type refusal string

func (r refusal) Error() string { return string(r) }

// helmFuncs returns those of Helm's additions to Sprig that the chart uses.
func helmFuncs(templates *template.Template) template.FuncMap {
	return template.FuncMap{
		"fail":    func(message string) (string, error) { return "", refusal(message) },
		"include": func(name string, data any) (string, error) { return execute(templates, name, data) },
		"tpl": func(text string, data any) (string, error) {
			if _, err := templates.New("tpl").Parse(text); err != nil {
				return "", err
			}
			return execute(templates, "tpl", data)
		},
		"toYaml": func(value any) (string, error) {
			text, err := yaml.Marshal(value)
			return strings.TrimSuffix(string(text), "\n"), err
		},
		"fromYaml": func(text string) map[string]any {
			value := map[string]any{}
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				return map[string]any{"Error": err.Error()}
			}
			return value
		},
	}
}

func execute(templates *template.Template, name string, data any) (string, error) {
	var text strings.Builder
	err := templates.ExecuteTemplate(&text, name, data)
	return text.String(), err
}

var separator = regexp.MustCompile(`(?m)^---$`)

func split(text string) []string {
	var documents []string
	for _, document := range separator.Split(text, -1) {
		if document = strings.TrimSpace(document); document != "" {
			documents = append(documents, document+"\n")
		}
	}
	return documents
}
