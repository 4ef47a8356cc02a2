package manifest

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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
	if len(text) > MaxFileBytes {
		return &fault{0, fmt.Sprintf("the file is larger than %d MiB", MaxFileBytes>>20), "split it into several files"}
	}
	// Files joined with cat keep their byte order marks.
	for _, lineBreak := range [][]byte{[]byte("\r\n"), []byte("\r"), []byte("\n\uFEFF")} {
		if bytes.Contains(text, lineBreak) {
			text = bytes.ReplaceAll(text, lineBreak, []byte("\n"))
		}
	}
	if f := checkEntries(text); f != nil {
		return f
	}
	if f := checkCharacters(text); f != nil {
		return f
	}
	var syntax *fault
	nodes, isJSON := parseJSON(text)
	if !isJSON {
		var err error
		if nodes, err = parseYAML(text); err != nil {
			syntax = explainSyntax(err, text)
		}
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
		case unicode.IsControl(char) && char != '\t' && char != '\u0085':
			return &fault{line, fmt.Sprintf("the control character %U is not allowed", char), "remove it"}
		}
		text = text[size:]
	}
	return nil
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
