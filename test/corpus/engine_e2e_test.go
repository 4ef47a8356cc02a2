//go:build e2e

package corpus_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/test/corpus"
	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

// loadEach puts one configuration after another in the server's folder and prints a line for each.
// The queries force the sections that the engine reads only on first use.
const loadEach = `
mkdir /tmp/cases && cd /tmp/cases && tar -xzf /input/cases.tgz || exit
for case in *; do
  rm -rf /etc/clickhouse-server/* /tmp/data
  cp -r $case/etc/clickhouse-server /etc/
  for file in $case/env/*; do [ -f $file ] && export "${file##*/}=$(cat $file)"; done
  clickhouse-local --config-file=/etc/clickhouse-server/config.xml --path=/tmp/data --query "
    SELECT getMacro('replica'),
      (SELECT count() FROM system.clusters WHERE cluster = 'all-replicated'),
      (SELECT uniqExact(shard_num) FROM system.clusters WHERE cluster = 'all-sharded'),
      (SELECT count() FROM system.users WHERE name = 'hearth_operator'),
      (SELECT count() > 0 FROM system.merge_tree_settings),
      (SELECT count() > 0 FROM system.storage_policies)" >/tmp/out 2>/tmp/err
  [ -s /tmp/out ] || grep 'Code: ' /tmp/err | tail -n 1 >/tmp/out
  echo "$case $(cat /tmp/out)"
done`

// identity matches the paths whose values only name a host or its installation.
var identity = regexp.MustCompile(`/(macros/(installation|all-sharded-shard|cluster|shard|replica)|interserver_http_host|host_regexp|distributed_ddl/path)$`)

type engineCase struct {
	manifest, want string
	files          fileSet
}

// TestEngineLoadsRenderedConfiguration tries every configuration of the corpus that differs by
// more than names, and one whose remote_servers takes several objects.
func TestEngineLoadsRenderedConfiguration(t *testing.T) {
	manifests := append(corpus.Load(t), grid(t, 700, 2))
	s := newSandbox(t, "privileged")
	cases := engineCases(t, manifests)
	t.Logf("%d distinct configurations", len(cases))

	input := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "engine"},
		Data:       map[string][]byte{"cases.tgz": archive(t, cases)},
	}
	require.NoError(t, s.Create(t.Context(), input))
	require.NoError(t, s.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "engine"}, Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers: []corev1.Container{{
			Name: "engine", Image: engineImage,
			// The manifests name other people's hosts, so the engine gets an empty network of its own.
			Command:         []string{"unshare", "-n", "sh", "-c", loadEach},
			SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"SYS_ADMIN"}}},
			Env:             []corev1.EnvVar{{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"}},
			VolumeMounts:    []corev1.VolumeMount{{Name: "input", MountPath: "/input"}},
		}},
		Volumes: []corev1.Volume{{Name: "input", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: input.Name}}}},
	}}))
	pod := s.awaitPod(t, "engine", func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	output, err := s.clientset.CoreV1().Pods(s.namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(t.Context())
	require.NoError(t, err)

	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	require.Len(t, lines, len(cases), "%s", output)
	for i, c := range cases {
		assert.Equal(t, fmt.Sprintf("%04d %s", i, c.want), lines[i], c.manifest)
	}
}

func engineCases(t *testing.T, manifests []corpus.Manifest) []engineCase {
	t.Helper()
	var cases []engineCase
	seen := map[string]bool{}
	for _, m := range manifests {
		installations, _ := m.Resolve()
		for _, inst := range installations {
			if inst.Kind == model.Keeper {
				continue
			}
			objects := append(fresh([]*model.Installation{inst}), typed(t, m.Objects)...)
			sets := only[*appsv1.StatefulSet](objects)
			// The bound spares merging a large grid once for each of its hosts, which are alike.
			for _, set := range sets[:min(len(sets), 1000/len(sets)+1)] {
				files := imageFiles(t, false)
				maps.Copy(files, mountedFiles(set, objects))
				shape := shapeOf(configFacts(t, files))
				if seen[shape] {
					continue
				}
				seen[shape] = true
				suitEngine(t, files)
				addVariables(files, inst.Env, only[*corev1.Secret](objects))
				want := fmt.Sprintf("%s\t%d\t%[2]d\t1\t1\t1", set.Spec.ServiceName, len(sets))
				cases = append(cases, engineCase{manifest: m.Name, want: want, files: files})
			}
		}
	}
	return cases
}

// suitEngine works around the ways in which the lab's engine is not a server.
func suitEngine(t *testing.T, files fileSet) {
	t.Helper()
	// It is built without YAML, in which only users' own files come.
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" })

	config, err := confmerge.Merge(files, serverConfig)
	require.NoError(t, err)
	// It takes the compression section for the client's switch of that name.
	removals := `<compression remove="1"/>`
	if config.FindElement("/*/storage_configuration/disks//endpoint") != nil {
		// It would connect to a remote disk as it starts.
		removals += `<storage_configuration remove="1"/>`
	}
	files["/etc/clickhouse-server/config.d/~engine.xml"] = []byte("<clickhouse>" + removals + "</clickhouse>")

	// It logs in as default with no password, so the rendered default user loads under another name.
	users, err := confmerge.Merge(files, usersConfig)
	require.NoError(t, err)
	fragment := etree.NewDocument()
	require.NoError(t, fragment.ReadFromString(
		`<clickhouse><users><default replace="1"><password/><networks><ip>::/0</ip></networks></default></users></clickhouse>`))
	if rendered := users.FindElement("/*/users/default"); rendered != nil {
		rendered.Tag = "rendered_default"
		fragment.FindElement("/*/users").AddChild(rendered)
	}
	files["/etc/clickhouse-server/users.d/~engine.xml"], err = fragment.WriteToBytes()
	require.NoError(t, err)
}

// addVariables puts each variable whose Secret is at hand in a file under /env.
func addVariables(files fileSet, variables []corev1.EnvVar, secrets []*corev1.Secret) {
	for _, variable := range variables {
		for _, secret := range secrets {
			if ref := variable.ValueFrom.SecretKeyRef; ref.Name == secret.Name {
				files["/env/"+variable.Name] = []byte(cmp.Or(secret.StringData[ref.Key], string(secret.Data[ref.Key])))
			}
		}
	}
}

func shapeOf(f facts) string {
	maps.DeleteFunc(f, func(path, _ string) bool { return identity.MatchString(path) })
	return fmt.Sprint(f)
}

func archive(t *testing.T, cases []engineCase) []byte {
	t.Helper()
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	writer := tar.NewWriter(compressed)
	for i, c := range cases {
		for name, content := range c.files {
			require.NoError(t, writer.WriteHeader(&tar.Header{Name: fmt.Sprintf("%04d%s", i, name), Mode: 0o644, Size: int64(len(content))}))
			_, err := writer.Write(content)
			require.NoError(t, err)
		}
	}
	require.NoError(t, writer.Close())
	require.NoError(t, compressed.Close())
	return buffer.Bytes()
}
