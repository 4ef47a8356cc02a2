// Package confmerge merges XML configuration files as ClickHouse and ClickHouse Keeper do.
// It does not read YAML and makes no substitutions (incl, from_env, from_zk).
package confmerge

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// Merge returns the file at mainPath with its fragments merged in. Files are keyed by full path.
func Merge(files map[string][]byte, mainPath string) (*etree.Document, error) {
	merged, err := parse(files, mainPath)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !isFragment(name, mainPath) {
			continue
		}
		fragment, err := parse(files, name)
		if err != nil {
			return nil, err
		}
		if rootName(fragment) != rootName(merged) {
			continue
		}
		if err := mergeChildren(merged.Root(), fragment.Root()); err != nil {
			return nil, fmt.Errorf("merge %s: %w", name, err)
		}
	}
	return merged, nil
}

func isFragment(name, mainPath string) bool {
	ownFolder := strings.TrimSuffix(mainPath, path.Ext(mainPath)) + ".d"
	sharedFolder := path.Join(path.Dir(mainPath), "conf.d")
	folder, extension := path.Dir(name), strings.ToLower(path.Ext(name))
	return (folder == ownFolder || folder == sharedFolder) &&
		(extension == ".xml" || extension == ".conf") && !strings.HasPrefix(path.Base(name), ".")
}

func parse(files map[string][]byte, name string) (*etree.Document, error) {
	content, found := files[name]
	if !found {
		return nil, fmt.Errorf("read %s: no such file", name)
	}
	document := etree.NewDocument()
	if err := document.ReadFromBytes(content); err != nil {
		return nil, fmt.Errorf("parse %s: %w", name, err)
	}
	if len(document.ChildElements()) != 1 {
		return nil, fmt.Errorf("parse %s: want exactly one root element", name)
	}
	return document, nil
}

func rootName(document *etree.Document) string {
	if name := document.Root().Tag; name != "yandex" {
		return name
	}
	return "clickhouse"
}

func mergeChildren(base, overlay *etree.Element) error {
	base.SetText(overlay.Text())
	unpaired := map[string][]*etree.Element{}
	for _, child := range base.ChildElements() {
		unpaired[identity(child)] = append(unpaired[identity(child)], child)
	}
	for _, child := range overlay.ChildElements() {
		var partner *etree.Element
		if waiting := unpaired[identity(child)]; len(waiting) > 0 {
			partner, unpaired[identity(child)] = waiting[0], waiting[1:]
		}
		if err := mergeChild(base, partner, child); err != nil {
			return err
		}
	}
	return nil
}

// mergeChild applies child to its partner in parent, which is nil when it has none.
func mergeChild(parent, partner, child *etree.Element) error {
	// The attributes act by their presence, whatever their value.
	remove, replace := child.SelectAttr("remove") != nil, child.SelectAttr("replace") != nil
	switch {
	case remove && replace:
		return fmt.Errorf("element <%s> has both remove and replace", child.Tag)
	case remove:
		if partner != nil {
			parent.RemoveChild(partner)
		}
	case partner == nil:
		parent.AddChild(withoutDirectives(child.Copy()))
	case replace:
		replacement := child.Copy()
		replacement.RemoveAttr("replace")
		parent.InsertChildAt(partner.Index(), replacement)
		parent.RemoveChild(partner)
	default:
		for _, attribute := range child.Attr {
			partner.CreateAttr(attribute.FullKey(), attribute.Value)
		}
		return mergeChildren(partner, child)
	}
	return nil
}

// withoutDirectives cleans a subtree that is new to the base, where there is nothing to replace or remove.
func withoutDirectives(element *etree.Element) *etree.Element {
	element.RemoveAttr("replace")
	for _, child := range element.ChildElements() {
		if child.SelectAttr("remove") != nil {
			element.RemoveChild(child)
		} else {
			withoutDirectives(child)
		}
	}
	return element
}

// identity is what two elements must share to be paired.
func identity(element *etree.Element) string {
	var attributes []string
	for _, attribute := range element.Attr {
		if !slices.Contains([]string{"replace", "remove", "incl", "from_env", "from_zk"}, attribute.Key) {
			attributes = append(attributes, attribute.FullKey()+"="+attribute.Value)
		}
	}
	slices.Sort(attributes)
	return fmt.Sprintf("%s%q", element.FullTag(), attributes)
}
