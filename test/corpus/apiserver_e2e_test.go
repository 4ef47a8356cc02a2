//go:build e2e

package corpus_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/test/corpus"
)

const owner = client.FieldOwner("corpus-test")

func (s sandbox) installCRDs(t *testing.T) {
	t.Helper()
	paths, err := filepath.Glob("../../charts/hearth/crds/*.yaml")
	require.NoError(t, err)
	for _, path := range paths {
		crd := corpus.Read(t, path)[0]
		crd.SetNamespace("")
		require.NoError(t, s.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(crd), owner, client.ForceOwnership))

		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "listKind")
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": group + "/v1", "kind": kind}}
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			require.NoError(c, s.List(t.Context(), list, client.InNamespace(s.namespace)))
		}, patience, tick)
	}
}

func TestAPIServerAcceptsManifests(t *testing.T) {
	manifests := corpus.Load(t)
	s := newSandbox(t, "privileged")
	s.installCRDs(t)

	var pruned []string
	for _, m := range manifests {
		for _, object := range s.adopt(m).Objects {
			if !strings.HasSuffix(object.GroupVersionKind().Group, "altinity.com") {
				continue
			}
			// One manifest has a name that Kubernetes allows for no kind.
			object.SetName(strings.ReplaceAll(object.GetName(), "_", "-"))
			stored := object.DeepCopy()
			if !assert.NoError(t, s.Create(t.Context(), stored, client.DryRunAll), m.Name) {
				continue
			}
			if err := s.Create(t.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation("Strict")); err != nil {
				assert.ErrorContains(t, err, "unknown field", m.Name)
				assert.False(t, cmp.Equal(object.Object["spec"], stored.Object["spec"]), "%s keeps its unknown field", m.Name)
				pruned = append(pruned, m.Name+": "+err.Error())
			}
		}
	}
	assert.Len(t, pruned, 1, "the corpus has one manifest with a field that Altinity's CRDs lack too")
}

func TestAPIServerAcceptsRenderedObjects(t *testing.T) {
	manifests := corpus.Load(t)
	s := newSandbox(t, "privileged")
	accepted := 0
	for _, m := range manifests {
		installations, _ := s.adopt(m).Resolve()
		objects := fresh(installations)
		for _, set := range only[*appsv1.StatefulSet](objects) {
			if account := set.Spec.Template.Spec.ServiceAccountName; account != "" {
				s.addServiceAccount(t, account)
			}
			objects = append(objects, offspring(set)...)
		}
		for _, object := range objects {
			if assert.NoError(t, s.Create(t.Context(), object, client.DryRunAll), m.Name) {
				accepted++
			}
		}
	}
	t.Logf("%d objects accepted", accepted)
	assert.Greater(t, accepted, len(manifests))
}

// offspring returns the pod and the claims that Kubernetes makes of a StatefulSet. Much of a
// template is validated only then.
func offspring(set *appsv1.StatefulSet) []client.Object {
	set = set.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Namespace, pod.Name = set.Namespace, set.Name+"-0"
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	pod.Labels[appsv1.StatefulSetRevisionLabel] = set.Name + "-0123456789"

	objects := []client.Object{pod}
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volume := claim.Name
		claim.Namespace, claim.Name = set.Namespace, volume+"-"+pod.Name
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
		objects = append(objects, &claim)
	}
	return objects
}
