package config

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
)

// folders is the content of all configuration folders.
type folders struct {
	clickHouse, keeper Folders
	templates          []chiv1.ClickHouseInstallationTemplate
}

// folderReader reads the folders beside the configuration file.
type folderReader struct {
	root, base string
	// visited lists every folder whose appearance or change would matter.
	visited  []string
	problems problem.List
}

// read also completes p with the default folders.
func (r *folderReader) read(p *paths) folders {
	return folders{
		clickHouse: Folders{
			Common: r.xmlFiles(r.locate(&p.clickHouse.common, "chi", "config.d")),
			Host:   r.xmlFiles(r.locate(&p.clickHouse.host, "chi", "conf.d")),
			Users:  r.xmlFiles(r.locate(&p.clickHouse.users, "chi", "users.d")),
		},
		keeper: Folders{
			Common: r.xmlFiles(r.locate(&p.keeper.common, "chk", "keeper_config.d")),
			Host:   r.xmlFiles(r.locate(&p.keeper.host, "chk", "conf.d")),
			Users:  r.xmlFiles(r.locate(&p.keeper.users, "chk", "users.d")),
		},
		templates: r.templates(r.locate(&p.templates, "chi", "templates.d")),
	}
}

// locate defaults to kind/name, as in Altinity's manifests, unless only the older plain name exists.
func (r *folderReader) locate(path *string, kind, name string) string {
	if *path == "" {
		*path = filepath.Join(kind, name)
		if !r.exists(*path) && r.exists(name) {
			*path = name
		}
	}
	folder := filepath.Join(r.root, *path)
	if !filepath.IsAbs(*path) {
		folder = filepath.Join(r.base, *path)
	}
	r.visited = append(r.visited, folder)
	return folder
}

func (r *folderReader) exists(name string) bool {
	path := filepath.Join(r.base, name)
	r.visited = append(r.visited, path)
	_, err := os.Stat(path)
	return err == nil
}

func (r *folderReader) report(severity problem.Severity, path, message, fix string) {
	r.problems = append(r.problems, problem.Problem{Severity: severity, Object: path, Message: message, Fix: fix})
}

// files returns the files with the wanted extensions, and warns of those that look like configuration too.
func (r *folderReader) files(folder string, wanted ...string) model.Files {
	entries, err := visibleEntries(folder)
	if err != nil {
		r.report(problem.Error, folder, "cannot be read: "+err.Error(), "")
	}
	var files model.Files
	for _, name := range entries {
		path, extension := filepath.Join(folder, name), strings.ToLower(filepath.Ext(name))
		if !slices.Contains(wanted, extension) {
			if slices.Contains([]string{".xml", ".yaml", ".yml", ".json"}, extension) {
				r.report(problem.Warning, path, "is not read", "this folder takes "+strings.Join(wanted, ", ")+" files")
			}
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			r.report(problem.Error, path, "cannot be read: "+err.Error(), "")
			continue
		}
		if files == nil {
			files = model.Files{}
		}
		files[name] = string(content)
	}
	return files
}

// visibleEntries leaves out editors' files and the kubelet's ..data. A missing folder is empty.
func visibleEntries(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (r *folderReader) xmlFiles(folder string) model.Files {
	files := r.files(folder, ".xml")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if line, ok := wellFormed(files[name]); !ok {
			r.report(problem.Error, filepath.Join(folder, name), fmt.Sprintf("is not well-formed XML at line %d", line),
				`close every element, and write "&" as "&amp;"`)
		}
	}
	return files
}

func wellFormed(text string) (line int, ok bool) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		if _, err := decoder.Token(); err != nil {
			line, _ = decoder.InputPos()
			return line, errors.Is(err, io.EOF)
		}
	}
}

func (r *folderReader) templates(folder string) []chiv1.ClickHouseInstallationTemplate {
	var templates []chiv1.ClickHouseInstallationTemplate
	files := r.files(folder, ".yaml", ".yml", ".json")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(folder, name)
		documents, err := readYAML(files[name], false)
		if err != nil {
			r.report(problem.Error, path, err.Error(), "")
		}
		for _, document := range documents {
			var template chiv1.ClickHouseInstallationTemplate
			fields, _ := document.(map[string]any)
			r.problems = append(r.problems, within(path, decode.Into(fields, &template))...)
			if template.Name == "" {
				r.report(problem.Error, path, "is not a template with a name", "give it metadata.name and spec")
			}
			templates = append(templates, template)
		}
	}
	return templates
}

// stamp changes whenever one of the files, or a file in one of the folders, does.
func stamp(files, folders []string) string {
	paths := slices.Concat(files, folders)
	for _, folder := range folders {
		names, _ := visibleEntries(folder) // Reading the folder reports the error.
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	var text strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&text, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return text.String()
}
