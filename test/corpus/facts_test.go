package corpus_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

// facts flattens an object, or a server's configuration, to one value for each path.
type facts map[string]string

// keyedBy names, for the lists whose order means nothing or varies in Altinity's output, the field
// that tells their items apart.
var keyedBy = map[string]string{"env": "name", "volumes": "name", "volumeMounts": "mountPath"}

func objectFacts(t *testing.T, object client.Object) facts {
	t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	delete(content, "status")
	f := facts{}
	f.addValue("", content)
	delete(f, "metadata.ownerReferences[0].uid") // The recorded ones are empty.
	return f
}

func (f facts) addValue(at string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			f.addValue(strings.TrimPrefix(at+"."+key, "."), item)
		}
	case []any:
		field := keyedBy[at[strings.LastIndex(at, ".")+1:]]
		seen := map[string]int{}
		for i, item := range value {
			key := strconv.Itoa(i)
			if field != "" {
				key = fmt.Sprint(item.(map[string]any)[field])
			}
			f.addValue(at+"["+key+"]"+strings.Repeat("'", seen[key]), item)
			seen[key]++
		}
	default:
		f[at] = fmt.Sprint(value)
	}
}

// configFacts describes each main file after merging, and the files that are not generated as
// they stand, since a server reads some of those by name.
func configFacts(t *testing.T, files fileSet) facts {
	t.Helper()
	f := facts{}
	for name, content := range files {
		switch base := path.Base(name); {
		case name == serverConfig || name == usersConfig || name == keeperConfig:
			document, err := confmerge.Merge(files, name)
			require.NoError(t, err)
			f.addChildren(base, document.Root())
		case !strings.HasPrefix(base, "chop-generated-") && !isShipped(base):
			f["file "+name] = string(content)
		}
	}
	return f
}

func (f facts) addChildren(at string, parent *etree.Element) {
	seen := map[string]int{}
	for _, child := range parent.ChildElements() {
		childAt := at + "/" + child.Tag
		if n := seen[child.Tag]; n > 0 {
			childAt += "[" + strconv.Itoa(n) + "]"
		}
		seen[child.Tag]++
		for _, attribute := range child.Attr {
			f[childAt+"@"+attribute.Key] = attribute.Value
		}
		if len(child.ChildElements()) == 0 {
			f[childAt] = child.Text()
		}
		f.addChildren(childAt, child)
	}
}

// absent stands for the value of a path that one side lacks.
const absent = "(absent)"

// difference is one path on which the two operators disagree.
type difference struct {
	// kind is that of the object, or Config for the files of the host that name gives.
	kind, name, path string
	altinity, hearth string
	// theirs and ours are all the facts of the object, for rules that depend on another path.
	theirs, ours facts
}

func (d difference) String() string {
	return fmt.Sprintf("%s %s: %s: Altinity has %q, Hearth %q", d.kind, d.name, d.path, d.altinity, d.hearth)
}

type subject struct{ kind, name string }

// compare gives one difference, with an empty path, for a subject that one side lacks altogether.
func compare(altinity, hearth map[subject]facts) []difference {
	var differences []difference
	for _, s := range union(altinity, hearth) {
		theirs, ours := altinity[s], hearth[s]
		add := func(path, altinity, hearth string) {
			differences = append(differences, difference{s.kind, s.name, path, altinity, hearth, theirs, ours})
		}
		switch {
		case theirs == nil:
			add("", absent, "the object")
		case ours == nil:
			add("", "the object", absent)
		default:
			for _, path := range union(theirs, ours) {
				if theirs.at(path) != ours.at(path) {
					add(path, theirs.at(path), ours.at(path))
				}
			}
		}
	}
	slices.SortFunc(differences, func(a, b difference) int { return strings.Compare(a.String(), b.String()) })
	return differences
}

func (f facts) at(path string) string {
	if value, ok := f[path]; ok {
		return value
	}
	return absent
}

// under returns the values of the paths that begin with prefix, in the order of the paths.
func (f facts) under(prefix string) []string {
	var paths, values []string
	for path := range f {
		if strings.HasPrefix(path, prefix) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	for _, path := range paths {
		values = append(values, f[path])
	}
	return values
}

func union[M ~map[K]V, K comparable, V any](a, b M) []K {
	both := M{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return slices.Collect(maps.Keys(both))
}
