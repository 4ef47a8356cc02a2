package xmlconf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxDepth is the most segments that a path may have.
const MaxDepth = 64

// CheckPath reports why a path such as logger/level cannot become nested elements.
func CheckPath(path string) error {
	if strings.Count(path, "/") >= MaxDepth {
		return fmt.Errorf("the path has more than %d segments", MaxDepth)
	}
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" {
			return errors.New("the path has an empty segment")
		}
		if !isName(segment) {
			return fmt.Errorf("%q is not an XML name, which starts with a letter or _ and goes on with letters, digits, _, - or dots", segment)
		}
	}
	return nil
}

// isName refuses colons too, since ClickHouse takes what precedes one for a namespace.
func isName(name string) bool {
	ascii := true
	for i, c := range []byte(name) {
		switch {
		case c >= utf8.RuneSelf:
			ascii = false
		case c == '_', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		case i > 0 && (c == '-' || c == '.' || '0' <= c && c <= '9'):
		default:
			return false
		}
	}
	if ascii {
		return true
	}
	// The standard library has XML's tables of letters, but only behind its decoder.
	_, err := xml.NewDecoder(strings.NewReader("<" + name + "/>")).RawToken()
	return err == nil
}

// CheckText reports why no XML file can carry text. The error does not quote it.
func CheckText(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("the text is not valid UTF-8")
	}
	for i, r := range text {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF {
			return fmt.Errorf("the text has a control character at byte %d, which XML cannot carry", i)
		}
	}
	return nil
}
