package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the documents up to the first syntax error.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nodes, err
		}
		nodes = append(nodes, document.Content...)
	}
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// slips are causes that the parser's messages hide, most of them from copying out of a page or a chat.
var slips = []struct {
	pattern    *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab", "indent with spaces"},
	{regexp.MustCompile(`(^ *-?|:)\x{A0}`), "the line has a no-break space", "replace it with a plain space"},
	{regexp.MustCompile("^```"), "the line is a Markdown fence", "remove it"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "the line is a comment that neither JSON nor YAML has", "remove it"},
	{regexp.MustCompile(`^\s*\{\{`), "the line is part of a template", "render it first, with helm template for example"},
}

func explainSyntax(err error, text []byte) *fault {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line, message := max(line, 1), parts[2]
	// The anchor's name is left out because it may be a password that starts with a star.
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+anchor[1]))
		return unknownAlias(1 + bytes.Count(before, []byte("\n")))
	}
	if strings.Contains(message, "exceeded max depth") {
		return tooDeep(line)
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	if message == "did not find expected key" || message == "did not find expected '-' indicator" {
		line = max(line, failingLine(lines, err))
	}
	// The parser notices some faults a line or two late, and counts others from zero.
	for _, at := range []int{line, line + 1, line - 1, line - 2} {
		for _, slip := range slips {
			if at >= 1 && at <= len(lines) && slip.pattern.Match(lines[at-1]) {
				return &fault{at, "not valid YAML: " + slip.cause, slip.fix}
			}
		}
	}
	return &fault{line, "not valid YAML: " + message, "check the indentation and quotes from this line on"}
}

// failingLine finds the first line by which err occurs: for a wrong indentation, the parser names only the start
// of the enclosing block. It returns 0 for a file too long to parse many times.
func failingLine(lines [][]byte, err error) int {
	const longest = 128 << 10
	if len(bytes.Join(lines, nil)) > longest {
		return 0
	}
	return sort.Search(len(lines), func(n int) bool {
		_, partial := parseYAML(bytes.Join(lines[:n], nil))
		return partial != nil && partial.Error() == err.Error()
	})
}

func unknownAlias(line int) *fault {
	return &fault{line, "the alias has no anchor earlier in its document", `define the anchor, or quote a value that starts with "*"`}
}
