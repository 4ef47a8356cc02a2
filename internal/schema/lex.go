package schema

import (
	"slices"
	"strconv"
	"strings"
)

type tokenKind int

const (
	// word is a keyword, a number or a bare identifier.
	word tokenKind = iota + 1
	quoted
	literal
	symbol
)

type token struct {
	kind tokenKind
	// text is without quotes and escapes.
	text       string
	start, end int
	// depth counts the brackets around the token.
	depth int
}

func (t token) is(text string) bool {
	return (t.kind == word || t.kind == symbol) && t.text == text
}

func (t token) identifier() bool {
	return t.kind == word || t.kind == quoted
}

// statement is SQL as a server prints it: keywords in capitals, and no comments or heredocs.
type statement struct {
	text   string
	tokens []token
}

func lex(text string) statement {
	s := statement{text: text}
	for i, depth := 0, 0; i < len(text); {
		t := token{kind: symbol, text: text[i : i+1], start: i, end: i + 1, depth: depth}
		switch c := text[i]; {
		case c <= ' ':
			i++
			continue
		case c == '\'':
			t.kind = literal
			t.text, t.end = unquote(text, i)
		case c == '`' || c == '"':
			t.kind = quoted
			t.text, t.end = unquote(text, i)
		case wordByte(c):
			for t.end < len(text) && wordByte(text[t.end]) {
				t.end++
			}
			t.kind, t.text = word, text[i:t.end]
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
			t.depth = depth
		}
		s.tokens, i = append(s.tokens, t), t.end
	}
	return s
}

func wordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// unquote reads the quoted text that opens at start, and returns where it ends.
func unquote(text string, start int) (value string, end int) {
	const letters, controls = "0abfnrtv", "\x00\a\b\f\n\r\t\v"
	var b strings.Builder
	for i := start + 1; i < len(text); i++ {
		c, last := text[i], i+1 == len(text)
		switch {
		case c == text[start] && (last || text[i+1] != c):
			return b.String(), i + 1
		case c == text[start]:
			i++
		case c == '\\' && !last:
			i++
			c = text[i]
			if at := strings.IndexByte(letters, c); at >= 0 {
				c = controls[at]
			} else if n, err := strconv.ParseUint(text[i+1:min(i+3, len(text))], 16, 8); c == 'x' && err == nil {
				c, i = byte(n), i+2
			}
		}
		b.WriteByte(c)
	}
	return b.String(), len(text)
}

// at returns a token, or beyond either end one that matches nothing.
func (s statement) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{start: len(s.text), end: len(s.text)}
	}
	return s.tokens[i]
}

// reads reports whether the given words stand at i.
func (s statement) reads(i int, words ...string) bool {
	for n, text := range words {
		if !s.at(i + n).is(text) {
			return false
		}
	}
	return true
}

// find returns the first place from start on, outside brackets, at which the words stand; or -1.
func (s statement) find(start int, words ...string) int {
	for i := max(start, 0); i < len(s.tokens); i++ {
		if s.tokens[i].depth == 0 && !s.at(i-1).is(".") && s.reads(i, words...) {
			return i
		}
	}
	return -1
}

// splice puts text in the place of the tokens from first up to, but not including, limit.
func (s statement) splice(first, limit int, text string) statement {
	parts := []string{strings.TrimSpace(s.text[:s.at(first).start]), text, s.text[s.at(limit).start:]}
	return lex(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " "))
}
