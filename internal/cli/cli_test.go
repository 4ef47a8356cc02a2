package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hearth-operator/hearth/internal/manifest"
	"github.com/hearth-operator/hearth/internal/version"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func hearth(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := Run(append([]string{"hearth"}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// objects returns what a successful command printed, by Kind/namespace/name.
func (o outcome) objects(t *testing.T) map[string]*unstructured.Unstructured {
	t.Helper()
	require.Zero(t, o.status, o.stderr)
	documents, findings := manifest.Read("stdout", strings.NewReader(o.stdout))
	require.Empty(t, findings)
	objects := map[string]*unstructured.Unstructured{}
	for _, d := range documents {
		objects[d.Object.GetKind()+"/"+d.Object.GetNamespace()+"/"+d.Object.GetName()] = d.Object
	}
	return objects
}

func TestHelpNamesThePlugin(t *testing.T) {
	var stdout strings.Builder
	require.Zero(t, Run([]string{"/bin/kubectl-hearth", "manifests", "--help"}, nil, &stdout, &stdout))
	assert.Contains(t, stdout.String(), "kubectl hearth manifests [flags]")
}

func TestVersion(t *testing.T) {
	assert.Contains(t, hearth("", "version").stdout, "hearth "+version.Version)
	var fields map[string]string
	require.NoError(t, json.Unmarshal([]byte(hearth("", "version", "-o", "json").stdout), &fields))
	assert.Equal(t, version.Version, fields["version"])
}

func TestCompletion(t *testing.T) {
	assert.Contains(t, hearth("", "completion", "bash").stdout, "__start_hearth")
	assert.Contains(t, hearth("", "__complete", "manifests", "-o", "").stdout, "yaml\njson\n")
}

func TestBadCommandLinesAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"manifest":                            "Did you mean this?\n\tmanifests",
		"manifests --imag x":                  `unknown flag: --imag; see "hearth manifests --help"`,
		"manifests -o xml":                    "use yaml or json",
		"manifests -n Prod":                   `--namespace "Prod" is not a valid name`,
		"manifests --image https://a.test/b":  "is not an image reference",
		"manifests --watch *":                 `write ".*" for every namespace`,
		"manifests --watch a-.* --namespaced": `a Role cannot cover the pattern "a-.*"`,
	} {
		got := hearth("", strings.Fields(args)...)
		assert.Equal(t, 1, got.status, args)
		assert.Empty(t, got.stdout, args)
		assert.Contains(t, got.stderr, want)
	}
}
