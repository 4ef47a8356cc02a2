package config

import (
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/problem"
)

// Loader builds the running operator's configuration, again and again. Of a source that has turned
// invalid it uses the last valid version. It is not safe for concurrent use.
type Loader struct {
	// Memory is what must outlive the process for that to hold across a restart. Load replaces it.
	Memory Memory

	root, namespace        string
	envInclude, envExclude layer
	file                   file
	folders                *folders
	secrets                map[secretRef]layer

	visited        []string
	polled, loaded string
}

// Memory holds the last valid version of each source. It may hold credentials.
type Memory struct {
	File      *string        `json:"file,omitempty"`
	Resources map[string]any `json:"resources,omitempty"`
	Scope     *lastScope     `json:"scope,omitempty"`
}

// Effective is the outcome of all sources.
type Effective struct {
	// Config is nil while the file or a folder is invalid and has no earlier version.
	Config *Config
	// Values has every key that has an effect.
	Values []chiv1.OperatorConfigurationValue
	// Problems are those of all sources. Each names its source in Object.
	Problems problem.List
}

// NewLoader reads the environment and the file, which path names unless it is empty. It fails on
// what no later edit can mend.
func NewLoader(namespace, path string, lookupEnv func(string) (string, bool)) (*Loader, error) {
	return NewLoaderUnder("", namespace, path, lookupEnv)
}

// NewLoaderUnder is NewLoader for a copy of the operator's files, which lies below root.
func NewLoaderUnder(root, namespace, path string, lookupEnv func(string) (string, bool)) (*Loader, error) {
	l := &Loader{root: root, namespace: namespace, file: locateFile(path, lookupEnv)}
	if root != "" {
		for i, candidate := range l.file.candidates {
			l.file.candidates[i] = filepath.Join(root, filepath.Join("/", candidate))
		}
	}
	var problems problem.List
	if l.envInclude, l.envExclude, problems = parseEnvironment(lookupEnv); problems.HasErrors() {
		return nil, fmt.Errorf("read the environment: %s", problems.Only(problem.Error)[0])
	}
	l.loaded = stamp(l.file.candidates, nil)
	if l.file.read(); l.file.err != nil {
		return nil, fmt.Errorf("read the configuration file: %w", l.file.err)
	}
	return l, nil
}

// Poll reports whether the file or a folder has changed, so that Load is due. A change counts once
// two calls in a row have seen it: a file caught half-written might be valid and mean something else.
func (l *Loader) Poll() bool {
	previous := l.polled
	l.polled = stamp(l.file.candidates, l.visited)
	if l.polled != previous || l.polled == l.loaded {
		return false
	}
	l.loaded = l.polled
	l.file.read()
	return true
}

// Load combines the sources: default < file < environment < resources by name < Secrets.
func (l *Loader) Load(resources []*unstructured.Unstructured, secret SecretReader) Effective {
	fromFile, problems := l.loadFile()
	fileRejected := problems.HasErrors()
	fromResources, rejected, found := l.loadResources(resources)
	problems = append(problems, found...)
	if l.Memory.File == nil {
		return Effective{Problems: problems}
	}

	m := newMerger(Default())
	m.config.Namespace = l.namespace
	m.replace(fromFile)
	m.replace(l.envExclude)
	if !fromResources.sets(includeKey) {
		m.replace(l.envInclude)
	}
	m.add(fromResources)

	rank := rankGiven
	switch {
	case fromResources.sets(includeKey):
		rank = rankResource
	case len(m.config.Include) == 0:
		rank, m.config.Include = rankDefault, defaultInclude(l.namespace)
	}
	if fileRejected || len(rejected) > 0 {
		problems = append(problems, l.restrain(m, rank, rejected)...)
	} else {
		l.Memory.Scope = &lastScope{Include: m.config.Include, Exclude: m.config.Exclude, Rank: rank}
	}

	problems = append(problems, l.applySecrets(m, secret)...)
	if problems = append(problems, l.applyFolders(m.config)...); l.folders == nil {
		return Effective{Problems: problems}
	}
	return Effective{Config: m.config, Values: m.values(), Problems: problems}
}

func (l *Loader) loadFile() (layer, problem.List) {
	current, problems := l.file.parse(l.file.text)
	if l.file.err != nil {
		problems = problem.List{{Severity: problem.Error, Object: l.file.path, Message: "cannot be read: " + l.file.err.Error()}}
	}
	if !problems.HasErrors() {
		l.Memory.File = new(l.file.text)
		return current, problems
	}
	if l.Memory.File == nil {
		return nil, problems
	}
	last, _ := l.file.parse(*l.Memory.File)
	return earlier(last), problems
}

// loadResources also returns what could be read of each rejected spec that bears on the scope.
func (l *Loader) loadResources(resources []*unstructured.Unstructured) (all layer, rejected []layer, problems problem.List) {
	valid := map[string]any{}
	for _, object := range byName(resources) {
		spec := object.Object["spec"]
		current, found := parseResource(object, spec)
		problems = append(problems, found...)
		if found.HasErrors() {
			if bearsOnScope(spec) {
				rejected = append(rejected, current)
			}
			var known bool
			if spec, known = l.Memory.Resources[object.GetName()]; !known {
				continue
			}
			current, _ = parseResource(object, spec)
			current = earlier(current)
		}
		valid[object.GetName()] = spec
		all = append(all, current...)
	}
	l.Memory.Resources = valid
	return all, rejected, problems
}

func earlier(l layer) layer {
	l = slices.Clone(l)
	for i := range l {
		l[i].source += " (last valid)"
	}
	return l
}

func (l *Loader) applyFolders(c *Config) problem.List {
	reader := folderReader{root: l.root, base: filepath.Dir(l.file.path)}
	if content := reader.read(&c.paths); !reader.problems.HasErrors() {
		l.folders = &content
	}
	l.visited = reader.visited
	if l.folders != nil {
		c.ClickHouseFiles, c.KeeperFiles, c.Templates = l.folders.clickHouse, l.folders.keeper, l.folders.templates
	}
	return reader.problems
}
