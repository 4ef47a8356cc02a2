package revision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// Entry is the smallest piece of configuration that changes on its own: one setting of a generated
// file, one part of the Keeper connection, or a whole file of the user's.
type Entry struct {
	// Path is the name that restart policies know it by, such as settings/logger/level.
	Path string
	file string
	// key is the entry's place within the file; empty for a whole file.
	key string
}

// sections gives, for each flat generated file, the prefix that turns its keys into paths.
var sections = map[string]string{
	render.UsersFile:    "",
	render.ProfilesFile: "",
	render.QuotasFile:   "",
	render.SettingsFile: "settings/",
	render.MacrosFile:   "settings/",
	render.PortsFile:    "settings/",
	render.ServerIDFile: "settings/",
}

// parsed is a file taken apart into entries.
type parsed struct {
	root   string
	values map[Entry]model.Value
}

func parse(folder Folder, name, text string) parsed {
	if name == render.ZookeeperFile {
		if file, ok := parseZookeeper(text); ok {
			return file
		}
	}
	if section, flat := sections[name]; flat {
		// A user's file may bear a generated name; it is flat only if nothing is lost in reading it.
		if root, settings, err := xmlconf.Read(text); err == nil && xmlconf.Write(root, settings) == text {
			file := parsed{root: root, values: make(map[Entry]model.Value, len(settings))}
			for key, value := range settings {
				file.values[Entry{Path: section + key, file: name, key: key}] = value
			}
			return file
		}
	}
	whole := Entry{Path: fmt.Sprintf("files/%s/%s", folder, name), file: name}
	return parsed{values: map[Entry]model.Value{whole: model.Text(text)}}
}

// parseIn takes a folder's file apart; an absent file has no entries.
func parseIn(folder Folder, files model.Files, name string) parsed {
	text, present := files[name]
	if !present {
		return parsed{values: map[Entry]model.Value{}}
	}
	return parse(folder, name, text)
}

// text puts a file together again. Without entries there is no file.
func (f parsed) text() (string, bool) {
	settings := model.Settings{}
	for entry, value := range f.values {
		switch {
		case entry.key == "":
			return value.Texts[0], true
		case entry.file == render.ZookeeperFile:
			return writeZookeeper(f), true
		}
		settings[entry.key] = value
	}
	return xmlconf.Write(f.root, settings), len(settings) > 0
}

func same(a, b model.Value) bool {
	return a.FromEnv == b.FromEnv && a.Remove == b.Remove && slices.Equal(a.Texts, b.Texts)
}

// differing returns the entries that two versions of a file disagree on.
func differing(old, wanted parsed) []Entry {
	var entries []Entry
	for entry, value := range old.values {
		if other, kept := wanted.values[entry]; !kept || !same(value, other) {
			entries = append(entries, entry)
		}
	}
	for entry := range wanted.values {
		if _, had := old.values[entry]; !had {
			entries = append(entries, entry)
		}
	}
	return entries
}

// changedFiles returns the names of the files that are added, removed or edited.
func changedFiles(old, wanted model.Files) []string {
	var names []string
	for name, text := range old {
		if other, kept := wanted[name]; !kept || other != text {
			names = append(names, name)
		}
	}
	for name := range wanted {
		if _, had := old[name]; !had {
			names = append(names, name)
		}
	}
	return names
}

// Diff returns the entries in which two versions of a folder differ, by path.
func Diff(folder Folder, old, wanted model.Files) []Entry {
	var entries []Entry
	for _, name := range changedFiles(old, wanted) {
		entries = append(entries, differing(parseIn(folder, old, name), parseIn(folder, wanted, name))...)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

// carry returns old with those entries of wanted that pick admits. Entries that read a variable
// never move, since the running pod may not have it.
func carry(folder Folder, old, wanted model.Files, pick func(entry Entry, old, wanted parsed) bool) model.Files {
	result := make(model.Files, len(old))
	maps.Copy(result, old)
	for _, name := range changedFiles(old, wanted) {
		from, to := parseIn(folder, old, name), parseIn(folder, wanted, name)
		merged := parsed{root: from.root, values: maps.Clone(from.values)}
		if merged.root == "" {
			merged.root = to.root
		}
		moved := false
		for _, entry := range differing(from, to) {
			value, present := to.values[entry]
			if value.FromEnv != "" || !pick(entry, from, to) {
				continue
			}
			moved = true
			delete(merged.values, entry)
			if present {
				merged.values[entry] = value
			}
		}
		if !moved {
			continue
		}
		delete(result, name)
		if text, present := merged.text(); present {
			result[name] = text
		}
	}
	return result
}
