// Package xmlconf converts between settings and the XML files that ClickHouse and Keeper read.
package xmlconf

import (
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

// A parser turns a literal carriage return into a line feed, and any white space in an attribute
// into a blank, so those are written as references.
var (
	textEscaper      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	attributeEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\r", "&#13;", "\n", "&#10;", "\t", "&#9;")
)

// Write returns settings as a file, sorted by path. The paths must pass CheckPath, and the texts
// CheckText.
func Write(root string, settings model.Settings) string {
	var b Builder
	b.Open(root)
	for _, path := range slices.Sorted(maps.Keys(settings)) {
		value := settings[path]
		if len(value.Texts) == 0 && value.FromEnv == "" && !value.Remove {
			continue
		}
		segments := strings.Split(path, "/")
		parents, leaf := segments[:len(segments)-1], segments[len(segments)-1]
		shared := 0
		for shared < len(parents) && shared+1 < len(b.open) && b.open[shared+1] == parents[shared] {
			shared++
		}
		for len(b.open) > shared+1 {
			b.Close()
		}
		b.Open(parents[shared:]...)
		b.Value(leaf, value)
	}
	return b.Finish()
}

// Builder writes a file whose structure Settings cannot express, such as a list of sections.
// The zero value is ready to use.
type Builder struct {
	// Compact leaves out indentation and line breaks.
	Compact bool

	out  strings.Builder
	open []string
}

// Open starts an element for each name, one inside the other.
func (b *Builder) Open(names ...string) {
	for _, name := range names {
		b.line("<", name, ">")
		b.open = append(b.open, name)
	}
}

// OpenWith starts an element that has an attribute.
func (b *Builder) OpenWith(name, attribute, value string) {
	b.line("<", name, " ", attribute, `="`, attributeEscaper.Replace(value), `">`)
	b.open = append(b.open, name)
}

// Close ends the innermost open element.
func (b *Builder) Close() {
	name := b.open[len(b.open)-1]
	b.open = b.open[:len(b.open)-1]
	b.line("</", name, ">")
}

// Text writes an element that holds text.
func (b *Builder) Text(name, text string) {
	b.line("<", name, ">", textEscaper.Replace(text), "</", name, ">")
}

// Value writes the element, or elements, of a setting.
func (b *Builder) Value(name string, value model.Value) {
	switch {
	case value.Remove:
		b.line("<", name, ` remove="1"/>`)
	case value.FromEnv != "":
		b.line("<", name, ` from_env="`, attributeEscaper.Replace(value.FromEnv), `"/>`)
	default:
		for _, text := range value.Texts {
			b.Text(name, text)
		}
	}
}

// Finish ends every open element and returns the file.
func (b *Builder) Finish() string {
	for len(b.open) > 0 {
		b.Close()
	}
	return b.out.String()
}

func (b *Builder) line(parts ...string) {
	if !b.Compact {
		for range b.open {
			b.out.WriteString("    ")
		}
	}
	for _, part := range parts {
		b.out.WriteString(part)
	}
	if !b.Compact {
		b.out.WriteByte('\n')
	}
}
