package cli

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestRenderQuickstart(t *testing.T) {
	got := hearth("", "render", "-f", examples+"/quickstart", "-n", "shop")
	objects := got.objects(t)
	assert.Empty(t, got.stderr)
	for _, name := range []string{"chi-quickstart-main-0-0", "chi-quickstart-main-1-1", "chk-keeper-main-0-2"} {
		assert.Contains(t, objects, "StatefulSet/shop/"+name)
	}
	assert.Contains(t, got.stdout, fmt.Sprintf("%x", sha256.Sum256([]byte("change-me"))))
	assert.NotContains(t, got.stdout, "change-me")
	assert.Contains(t, got.stdout, "<host>chk-keeper-main-0-2.shop")
	assert.NotRegexp(t, `(?m)^ *status:|: null$|^data:`, got.stdout)
	assert.Equal(t, objects, hearth("", "render", "-f", examples+"/quickstart", "-n", "shop", "-o", "json").objects(t))
}

func TestRenderWithoutTheSecretWarns(t *testing.T) {
	got := hearth("", "render", "-f", examples+"/quickstart/clickhouse.yaml")
	assert.NotEmpty(t, got.objects(t))
	assert.Regexp(t, `clickhouse.yaml:\d+: warning: .*quickstart-users`, got.stderr)
}

func TestRenderPrintsNothingAfterAnError(t *testing.T) {
	got := hearth(example(t, "single-server.yaml")+"---\n"+chi+"metadata: {name: b}\nspec: {defaults: 1}", "render", "-f", "-")
	assert.Equal(t, 1, got.status)
	assert.Empty(t, got.stdout)
	assert.Contains(t, got.stderr, "error: spec.defaults")
}

func TestRenderUsesConfigurationAndAutoTemplates(t *testing.T) {
	got := hearth(example(t, "single-server.yaml")+"---\n"+
		chopconf+"metadata: {name: c, namespace: ops}\nspec: {pod: {terminationGracePeriod: 77}}\n---\n"+
		chit+"metadata: {name: t, namespace: ops}\nspec: {templating: {policy: auto}, configuration: {settings: {max_connections: 123}}}\n",
		"render", "-f", "-")
	require.Zero(t, got.status, got.stderr)
	assert.Contains(t, got.stdout, "terminationGracePeriodSeconds: 77")
	assert.Contains(t, got.stdout, "<max_connections>123<")
}

func TestExportedObjectsRenderAsTheirManifests(t *testing.T) {
	text := example(t, "users.yaml")
	exported := strings.NewReplacer(
		"stringData:\n  ingest: change-me\n", "data:\n  ingest: Y2hhbmdlLW1l\nstringData:\n",
		"metadata:\n", `metadata:
  namespace: default
  uid: 3f0c
  resourceVersion: "7"
  generation: 4
  creationTimestamp: 2026-01-02T03:04:05Z
  managedFields: [{manager: kubectl}]
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
`).Replace(text) + "status: {status: Completed, normalized: {junk: 1}}\n"
	want := hearth(text, "render", "-f", "-")
	require.Zero(t, want.status, want.stderr)
	assert.Equal(t, want, hearth(exported, "render", "-f", "-"))
}

func TestReadableKeepsWhatHasAMeaning(t *testing.T) {
	pod, err := readable(&corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "a"}},
		Volumes:    []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
	}})
	require.NoError(t, err)
	assert.Equal(t, "map[spec:map[containers:[map[name:a]] volumes:[map[emptyDir:map[] name:v]]]]", fmt.Sprint(pod))

	secret, err := readable(&corev1.Secret{Data: map[string][]byte{"status": []byte("text"), "binary": {0xff}}})
	require.NoError(t, err)
	assert.Equal(t, "map[data:map[binary:/w==] stringData:map[status:text]]", fmt.Sprint(secret))
}

func BenchmarkRender(b *testing.B) {
	for _, hosts := range []int{100, 1000} {
		text := fmt.Sprintf("%smetadata: {name: a}\nspec: {configuration: {clusters: [{name: c, layout: {shardsCount: %d, replicasCount: 2}}]}}", chi, hosts/2)
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			for b.Loop() {
				require.Zero(b, Run([]string{"hearth", "render", "-f", "-"}, strings.NewReader(text), io.Discard, io.Discard))
			}
		})
	}
}
