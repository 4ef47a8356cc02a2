package manifest

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/hearth-operator/hearth/internal/decode"
)

// The limits of one file. Kubernetes stores no object above 1.5 MiB, so they leave room for many of the largest.
const (
	// MaxFileBytes bounds the text, and separately the text that aliases repeat.
	MaxFileBytes = 16 << 20
	// MaxEntries bounds the lines and inline items, and separately the values that aliases repeat.
	MaxEntries = 500_000
)

// checkEntries runs before parsing, which takes some hundred bytes of memory for each entry however short it is.
func checkEntries(text []byte) *fault {
	// An indented list item is counted with its line.
	entries := -bytes.Count(text, []byte("  - "))
	for _, opener := range []string{"\n", "\u0085", "\u2028", "\u2029", ",", "[", "{", "- ", "? "} {
		entries += bytes.Count(text, []byte(opener))
	}
	if entries > MaxEntries {
		return &fault{0, fmt.Sprintf("the file has more than %d lines and items", MaxEntries), "split it into several files"}
	}
	return nil
}

// budget counts what a file's aliases would expand to, without expanding them.
type budget struct {
	values, bytes int
	firstLine     int
}

func (b *budget) check(document *yaml.Node) *fault {
	b.firstLine = document.Line
	return b.walk(document, 0, nil)
}

// walk visits node at a depth; alias is the outermost alias that led there, if any.
func (b *budget) walk(node *yaml.Node, depth int, alias *yaml.Node) *fault {
	if node.Kind == yaml.AliasNode {
		// The parser lets an anchor outlive its document, but kubectl does not.
		if node.Alias.Line < b.firstLine {
			return unknownAlias(node.Line)
		}
		if alias == nil {
			alias = node
		}
		node = node.Alias
	}
	if depth > decode.MaxDepth {
		return tooDeep(node.Line)
	}
	if alias != nil {
		b.values, b.bytes = b.values+1, b.bytes+len(node.Value)
		if b.values > MaxEntries || b.bytes > MaxFileBytes {
			message := fmt.Sprintf("aliases expand to more than %d values or %d MiB", MaxEntries, MaxFileBytes>>20)
			return &fault{alias.Line, message, "repeat less through aliases"}
		}
	}
	for _, child := range node.Content {
		if f := b.walk(child, depth+1, alias); f != nil {
			return f
		}
	}
	return nil
}

func tooDeep(line int) *fault {
	return &fault{line, fmt.Sprintf("values are nested more than %d levels deep", decode.MaxDepth), "flatten them"}
}
