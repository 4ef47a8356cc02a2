package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hearth-operator/hearth/internal/problem"
)

const systemFile = "/etc/clickhouse-operator/config.yaml"

// file is the configuration file as last read.
type file struct {
	// candidates are the places to look in, best first. If named is set there is one, and it must exist.
	candidates []string
	named      bool

	path string
	text string
	err  error
}

func locateFile(flag string, lookupEnv func(string) (string, bool)) file {
	named, _ := lookupEnv("CHOP_CONFIG")
	for _, path := range []string{flag, named} {
		if path != "" {
			return file{candidates: []string{path}, named: true}
		}
	}
	if home, _ := lookupEnv("HOME"); home != "" {
		return file{candidates: []string{filepath.Join(home, ".clickhouse-operator", "config.yaml"), systemFile}}
	}
	return file{candidates: []string{systemFile}}
}

func (f *file) read() {
	for _, f.path = range f.candidates {
		var content []byte
		content, f.err = os.ReadFile(f.path)
		if f.text = string(content); f.named || !errors.Is(f.err, fs.ErrNotExist) {
			return
		}
	}
	f.err = nil
}

func (f *file) source() string {
	return "file " + f.path
}

func (f *file) parse(text string) (layer, problem.List) {
	documents, err := readYAML(text, true)
	if err == nil && len(documents) > 1 {
		err = errors.New("holds more than one document")
	}
	if err != nil {
		return nil, problem.List{{Severity: problem.Error, Object: f.path, Message: err.Error()}}
	}
	if len(documents) == 0 {
		return nil, nil
	}
	l, problems := parse(f.source(), "", documents[0])
	return l, within(f.path, problems)
}

// readYAML returns the documents that are not empty. With verbatim set, scalars stay as they were
// spelled, so that a password such as 0123 is not taken for a number.
func readYAML(text string, verbatim bool) ([]any, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var documents []any
	for {
		var node yaml.Node
		var document any
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			retag(&node, verbatim)
			err = node.Decode(&document)
		}
		if err != nil {
			return nil, syntaxError(err)
		}
		if document != nil {
			documents = append(documents, document)
		}
	}
}

// retag turns into text what JSON has no other form for: keys and dates.
func retag(node *yaml.Node, verbatim bool) {
	if node.Kind == yaml.ScalarNode {
		if tag := node.ShortTag(); tag != "!!null" && tag != "!!merge" && (verbatim || tag == "!!timestamp") {
			node.Tag = "!!str"
		}
	}
	for i, child := range node.Content {
		retag(child, verbatim || node.Kind == yaml.MappingNode && i%2 == 0)
	}
}

var lineAndCause = regexp.MustCompile(`line \d+: [^\n]*`)

// syntaxError drops the parser's messages that have no line, since those quote the text.
func syntaxError(err error) error {
	if cause := lineAndCause.FindString(err.Error()); cause != "" {
		return fmt.Errorf("is not valid YAML: %s", cause)
	}
	if strings.Contains(err.Error(), "excessive aliasing") {
		return errors.New("repeats too much through aliases")
	}
	return errors.New(`is not valid YAML: check its first line, and quote values that start with "*" or "!"`)
}
