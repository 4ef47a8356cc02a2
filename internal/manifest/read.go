package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hearth-operator/hearth/internal/problem"
)

// fault is why a file, or the rest of it, cannot be read.
type fault struct {
	line         int
	message, fix string
}

// reader gathers what one file holds.
type reader struct {
	file      string
	documents []*Document
	findings  []Finding
}

// Read returns the objects in one YAML or JSON file, with lists unpacked. After a syntax error it returns the
// objects before it.
func Read(file string, content io.Reader) ([]*Document, []Finding) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(content, textunicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		return nil, []Finding{unreadable(file, err)}
	}
	r := reader{file: file}
	if f := r.read(text); f != nil {
		r.report(problem.Error, *f)
	}
	return r.documents, r.findings
}

func (r *reader) read(text []byte) *fault {
	if f := checkSize(text); f != nil {
		return f
	}
	// Files joined with cat keep their byte order marks.
	text = bytes.ReplaceAll(text, []byte("\n\uFEFF"), []byte("\n"))
	if f := checkCharacters(text); f != nil {
		return f
	}
	var syntax *fault
	nodes, isJSON := parseJSON(text)
	if !isJSON {
		nodes, syntax = parseYAML(text)
	}
	var spent budget
	for _, node := range nodes {
		if f := spent.check(node); f != nil {
			return f
		}
	}
	for _, node := range nodes {
		at := &place{line: node.Line}
		r.add(convert(node, at), at)
	}
	return syntax
}

// checkCharacters finds what the parser would refuse without naming a line.
func checkCharacters(text []byte) *fault {
	for line := 1; len(text) > 0; {
		char, size := utf8.DecodeRune(text)
		switch {
		case char == utf8.RuneError && size == 1, char == 0:
			return &fault{line, "the text is not UTF-8", "save the file as UTF-8"}
		case char == '\n':
			line++
		case unicode.IsControl(char) && char != '\t' && char != '\r' && char != '\u0085':
			return &fault{line, fmt.Sprintf("the control character %U is not allowed", char), "remove it"}
		}
		text = text[size:]
	}
	return nil
}

func parseYAML(text []byte) ([]*yaml.Node, *fault) {
	var nodes []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nodes, explainSyntax(err, text)
		}
		nodes = append(nodes, document.Content...)
	}
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	oddIndent     = regexp.MustCompile(`(?m)^ *[\t\x{A0}]`)
)

func explainSyntax(err error, text []byte) *fault {
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:max(offset, 0)], []byte("\n")) }
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line, message := max(line, 1), parts[2]
	// The anchor's name is left out because it may be a password that starts with a star.
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		return unknownAlias(lineAt(bytes.Index(text, []byte("*"+anchor[1]))))
	}
	if strings.Contains(message, "exceeded max depth") {
		return tooDeep(line)
	}
	for _, odd := range oddIndent.FindAllIndex(text, 100) {
		if at := lineAt(odd[0]); at == line || at == line+1 {
			return &fault{at, "not valid YAML: the line is indented with a tab or a no-break space", "indent with spaces"}
		}
	}
	return &fault{line, "not valid YAML: " + message, "check the indentation and quotes from this line on"}
}

func unknownAlias(line int) *fault {
	return &fault{line, "the alias has no anchor earlier in its document", `define the anchor, or quote a value that starts with "*"`}
}

func (r *reader) add(value any, at *place) {
	if value == nil {
		return
	}
	fields, _ := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	items, hasItems := fields["items"].([]any)
	switch kind := object.GetKind(); {
	case strings.HasSuffix(kind, "List") && (hasItems || kind == "List" && fields["items"] == nil):
		for i, item := range items {
			// The API server leaves the kind out of the items of a typed list.
			if item, ok := item.(map[string]any); ok && kind != "List" && item["kind"] == nil {
				item["kind"], item["apiVersion"] = strings.TrimSuffix(kind, "List"), fields["apiVersion"]
			}
			r.add(item, at.children["items"].children[strconv.Itoa(i)])
		}
	case kind == "List":
		r.report(problem.Error, fault{at.line, "the items of a List must be a list", `start each with "- "`})
	case kind != "":
		problems := at.collect()
		for i := range problems {
			problems[i].Path = strings.TrimPrefix(problems[i].Path, ".")
		}
		r.documents = append(r.documents, &Document{Object: object, File: r.file, Problems: problems, root: at})
	case fields["apiVersion"] != nil || fields["metadata"] != nil || fields["spec"] != nil:
		r.report(problem.Error, fault{at.line, "the object has no kind", `add "kind", or remove a "---" that cuts an object in two`})
	default:
		r.report(problem.Warning, fault{at.line, "skipped a document that is not a Kubernetes object", "give it an apiVersion and a kind if it is one"})
	}
}

func (r *reader) report(severity problem.Severity, f fault) {
	r.findings = append(r.findings, Finding{
		File: r.file, Line: f.line, Problem: problem.Problem{Severity: severity, Message: f.message, Fix: f.fix},
	})
}
