package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/problem"
)

// Loader reads files, folders and standard input.
type Loader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Recursive includes subfolders, except hidden ones.
	Recursive bool
}

// Load returns the objects at the paths, in order, and what kept it from reading others.
// A folder stands for its .yaml, .yml and .json files.
func (l Loader) Load(paths ...string) ([]*Document, []Finding) {
	var documents []*Document
	var findings []Finding
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := l.expand(path)
		if err != nil {
			findings = append(findings, unreadable(path, err))
		}
		for _, file := range files {
			if seen[filepath.Clean(file)] {
				continue
			}
			seen[filepath.Clean(file)] = true
			read, faults := l.loadFile(file)
			documents, findings = append(documents, read...), append(findings, faults...)
		}
	}
	return documents, findings
}

func (l Loader) expand(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Opening the file reports it.
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		// Hidden files include editors' locks and the ._ companions that macOS puts in archives.
		hidden := strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || !l.Recursive) {
			return fs.SkipDir
		}
		if !entry.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = errors.New("the folder has no .yaml, .yml or .json file")
		if !l.Recursive {
			err = errors.New(err.Error() + "; add -R to look in its subfolders")
		}
	}
	return files, err
}

func (l Loader) loadFile(path string) ([]*Document, []Finding) {
	if path == "-" {
		return Read("<stdin>", l.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, []Finding{unreadable(path, err)}
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

func unreadable(file string, err error) Finding {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == file {
		err = pathError.Err
	}
	return Finding{File: file, Problem: problem.Problem{Severity: problem.Error, Message: "cannot read it: " + err.Error()}}
}
