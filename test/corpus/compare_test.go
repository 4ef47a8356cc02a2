package corpus_test

import (
	_ "embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/problem"
	"github.com/hearth-operator/hearth/test/corpus"
)

// TestAgreesWithAltinity compares every field of every object, and each server's merged
// configuration. A difference passes only if one of the rules explains it.
func TestAgreesWithAltinity(t *testing.T) {
	manifests, shipped := corpus.Load(t), shippedFiles(t)
	fired := map[string]int{}
	skipped := 0
	for _, m := range manifests {
		if m.Altinity == nil {
			continue
		}
		skipped++
		t.Run(m.Name, func(t *testing.T) {
			skipped--
			for _, d := range differences(t, m, shipped) {
				name, ok := explain(d)
				if !ok {
					t.Error(d)
				}
				fired[name]++
			}
		})
	}
	if skipped > 0 {
		return // With -run picking some manifests, some rules have nothing to do.
	}
	for _, r := range rules {
		assert.NotZero(t, fired[r.name], "the rule %q explains nothing", r.name)
		t.Logf("%6d  %s", fired[r.name], r.name)
	}
}

func differences(t *testing.T, m corpus.Manifest, shipped fileSet) []difference {
	t.Helper()
	altinity := typed(t, m.Altinity)
	installations, problems := m.Resolve()
	if problems.HasErrors() {
		return refusals(t, altinity, problems.Only(problem.Error))
	}
	hearth := fresh(installations)
	// Users' own ConfigMaps are mounted on both sides.
	own := typed(t, m.Objects)

	ours := describe(t, hearth, func(set *appsv1.StatefulSet) fileSet {
		return mountedFiles(set, slices.Concat(hearth, own))
	})
	theirs := describe(t, altinity, func(set *appsv1.StatefulSet) fileSet {
		files := mountedFiles(set, slices.Concat(altinity, own))
		maps.Copy(files, shipped)
		return files
	})
	return compare(theirs, ours)
}

// refusals turns each error into a difference, beside the facts of one of Altinity's StatefulSets.
func refusals(t *testing.T, altinity []client.Object, errors problem.List) []difference {
	t.Helper()
	theirs := objectFacts(t, only[*appsv1.StatefulSet](altinity)[0])
	var all []difference
	for _, e := range errors {
		all = append(all, difference{kind: "Error", path: e.Path, altinity: absent, hearth: e.Message, theirs: theirs})
	}
	return all
}

func describe(t *testing.T, objects []client.Object, mounted func(*appsv1.StatefulSet) fileSet) map[subject]facts {
	t.Helper()
	described := map[subject]facts{}
	for _, object := range objects {
		s := subject{object.GetObjectKind().GroupVersionKind().Kind, object.GetName()}
		require.NotContains(t, described, s, "two objects have one name")
		described[s] = objectFacts(t, object)
		if set, ok := object.(*appsv1.StatefulSet); ok {
			files := imageFiles(t, isKeeper(set))
			maps.Copy(files, mounted(set))
			described[subject{"Config", set.Name}] = configFacts(t, files)
		}
	}
	return described
}

//go:embed testdata/profiles.xml
var shippedProfiles []byte

var isShipped = regexp.MustCompile(`^0\d-(clickhouse|keeper)-.*\.xml$`).MatchString

// shippedFiles returns the default files of Altinity's operator, which its recorded output omits.
// A recording of live objects has all but the profiles; testdata has the values of those.
func shippedFiles(t *testing.T) fileSet {
	t.Helper()
	live := typed(t, corpus.Read(t, corpus.Shared(t, "takeover/altinity-0.25.6.yaml")))
	files := fileSet{}
	for _, set := range only[*appsv1.StatefulSet](live) {
		for name, content := range mountedFiles(set, live) {
			if isShipped(path.Base(name)) && !strings.Contains(name, "/users.d/") {
				files[name] = content
			}
		}
	}
	require.Len(t, files, 8)
	files["/etc/clickhouse-server/users.d/01-clickhouse-profiles.xml"] = shippedProfiles
	return files
}

// The rules must not be so broad that they hide what matters.
func TestComparisonNoticesDamage(t *testing.T) {
	manifests := corpus.Load(t)
	m := manifests[slices.IndexFunc(manifests, func(m corpus.Manifest) bool { return strings.HasSuffix(m.Name, "01-default-volume") })]
	installations, _ := m.Resolve()
	before := fresh(installations)

	editFiles := func(from, to string) func([]client.Object) {
		return func(objects []client.Object) {
			for _, secret := range only[*corev1.Secret](objects) {
				for name, content := range secret.Data {
					secret.Data[name] = []byte(strings.ReplaceAll(string(content), from, to))
				}
			}
		}
	}
	editSet := func(edit func(*appsv1.StatefulSet)) func([]client.Object) {
		return func(objects []client.Object) { edit(only[*appsv1.StatefulSet](objects)[0]) }
	}
	for name, damage := range map[string]func([]client.Object){
		"macro":        editFiles("<shard>0<", "<shard>1<"),
		"replication":  editFiles(">true</internal", ">false</internal"),
		"allow-list":   editFiles("127.0.0.1", "0.0.0.0/0"),
		"default file": editFiles("nearest_hostname", "random"),
		"name":         editSet(func(s *appsv1.StatefulSet) { s.Name += "x" }),
		"claim":        editSet(func(s *appsv1.StatefulSet) { s.Spec.VolumeClaimTemplates[0].Name += "x" }),
		"selector":     editSet(func(s *appsv1.StatefulSet) { clear(s.Spec.Selector.MatchLabels) }),
		"mount":        editSet(func(s *appsv1.StatefulSet) { s.Spec.Template.Spec.Containers[0].VolumeMounts[3].MountPath += "x" }),
		"port":         func(objects []client.Object) { only[*corev1.Service](objects)[0].Spec.Ports[0].Port++ },
	} {
		after := fresh(installations)
		damage(after)
		found := compare(
			describe(t, before, func(set *appsv1.StatefulSet) fileSet { return mountedFiles(set, before) }),
			describe(t, after, func(set *appsv1.StatefulSet) fileSet { return mountedFiles(set, after) }))
		assert.True(t, slices.ContainsFunc(found, func(d difference) bool { _, ok := explain(d); return !ok }), name)
	}
}
