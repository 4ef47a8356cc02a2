package xmlconf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

// Read is the inverse of Write. It refuses a file that Settings cannot hold without loss: one with
// a repeated section, text beside elements, or an attribute other than remove and from_env. Its
// errors never quote a value.
func Read(text string) (root string, settings model.Settings, err error) {
	r := reader{settings: model.Settings{}, sections: map[string]bool{}}
	decoder := xml.NewDecoder(strings.NewReader(text))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			// The decoder's own message may quote a password.
			err = errors.New("malformed XML")
		} else {
			err = r.take(token)
		}
		if err != nil {
			line, _ := decoder.InputPos()
			return "", nil, fmt.Errorf("read settings: line %d: %w", line, err)
		}
	}
	if r.root == "" {
		return "", nil, errors.New("read settings: no root element")
	}
	return r.root, r.settings, nil
}

type reader struct {
	root     string
	settings model.Settings
	sections map[string]bool
	open     []element
}

type element struct {
	path    string
	value   model.Value
	text    string
	section bool
}

func (r *reader) take(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		return r.start(token)
	case xml.EndElement:
		return r.end()
	case xml.CharData:
		if len(r.open) > 0 {
			r.open[len(r.open)-1].text += string(token)
		}
	}
	return nil
}

func (r *reader) start(token xml.StartElement) error {
	e := element{path: token.Name.Local}
	switch depth := len(r.open); {
	case depth == 0 && r.root != "":
		return errors.New("a second root element")
	case depth == 0:
		r.root, e.section = e.path, true
	case depth > MaxDepth:
		return fmt.Errorf("nested more than %d deep", MaxDepth)
	case depth > 1:
		parent := &r.open[depth-1]
		parent.section = true
		e.path = parent.path + "/" + e.path
	}
	for _, attribute := range token.Attr {
		switch attribute.Name.Local {
		case "remove":
			e.value.Remove = true
		case "from_env":
			e.value.FromEnv = attribute.Value
		default:
			return fmt.Errorf("%s has the attribute %s", e.path, attribute.Name.Local)
		}
	}
	r.open = append(r.open, e)
	return nil
}

func (r *reader) end() error {
	e := r.open[len(r.open)-1]
	r.open = r.open[:len(r.open)-1]
	marked := e.value.Remove || e.value.FromEnv != ""
	earlier, repeated := r.settings[e.path]
	switch {
	case (e.section || marked) && strings.TrimSpace(e.text) != "", e.section && marked:
		return fmt.Errorf("%s has more than one kind of content", e.path)
	case len(r.open) == 0:
	case r.sections[e.path], repeated && (e.section || marked || earlier.Texts == nil):
		return fmt.Errorf("%s repeats, and is not plain text", e.path)
	case e.section:
		r.sections[e.path] = true
	case marked:
		r.settings[e.path] = e.value
	default:
		r.settings[e.path] = model.Value{Texts: append(earlier.Texts, e.text)}
	}
	return nil
}
