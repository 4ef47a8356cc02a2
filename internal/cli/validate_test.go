package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	examples = "../../examples"
	chi      = "apiVersion: clickhouse.altinity.com/v1\nkind: ClickHouseInstallation\n"
	chit     = "apiVersion: clickhouse.altinity.com/v1\nkind: ClickHouseInstallationTemplate\n"
	chopconf = "apiVersion: clickhouse.altinity.com/v1\nkind: ClickHouseOperatorConfiguration\n"
)

func example(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(examples, name))
	require.NoError(t, err)
	return string(text)
}

func (o outcome) errors() []string {
	var lines []string
	for line := range strings.Lines(o.stdout) {
		if strings.Contains(line, ": error: ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestExamplesAreCleanAndListed(t *testing.T) {
	got := hearth("", "validate", "-R", "-f", examples, "--warnings-as-errors")
	assert.Zero(t, got.status, got.stdout)
	assert.NotEmpty(t, hearth("", "render", "-R", "-f", examples).objects(t))

	files, err := filepath.Glob(examples + "/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		assert.Contains(t, example(t, "README.md"), "("+filepath.Base(file)+")")
	}
}

func TestValidateReportsEverythingAtOnce(t *testing.T) {
	got := hearth(chi+`metadata: {name: a}
spec:
  configuration:
    clusters:
      - name: main
        layout:
          shardCount: 2
          replicasCount: many
---
kind: Deployment
apiVersion: apps/v1
spec: {junk: 1, junk: 2}
---
kind: Secret
apiVersion: v1
metadata: {name: 5}
data:
  password: hunter2!
`, "validate", "-f", "-", "missing.yaml")
	assert.Equal(t, 1, got.status)
	assert.Equal(t, []string{
		`<stdin>:9: error: spec.configuration.clusters[0].layout.shardCount: unknown field; did you mean "shardsCount"?`,
		`<stdin>:10: error: spec.configuration.clusters[0].layout.replicasCount: is not a whole number; write digits only, with no unit or separator`,
		`<stdin>:18: error: metadata.name: is not text, so kubectl refuses it; quote it`,
		`<stdin>:20: error: data[password]: is not base64; encode it, or put the plain text under stringData`,
		`missing.yaml: error: cannot read it: no such file or directory`,
	}, got.errors())
	assert.Contains(t, got.stdout, "2 resources checked: 5 errors")
	assert.NotContains(t, got.stdout, "junk")
}

func TestUnknownFieldFailsValidateOnly(t *testing.T) {
	text := example(t, "single-server.yaml") + "  zebra: 1\n"
	validated := hearth(text, "validate", "-f", "-", "-o", "json")
	assert.Equal(t, 1, validated.status)
	var v verdict
	require.NoError(t, json.Unmarshal([]byte(validated.stdout), &v))
	require.Len(t, v.Problems, 1)
	assert.Equal(t, "spec.zebra", v.Problems[0].Path)
	assert.Equal(t, strings.Count(text, "\n"), v.Problems[0].Line)

	rendered := hearth(text, "render", "-f", "-")
	assert.NotEmpty(t, rendered.objects(t))
	assert.Contains(t, rendered.stderr, "warning: spec.zebra: unknown field")
}

func TestNearMissesOfOurKindsAreNotSkipped(t *testing.T) {
	for head, want := range map[string]string{
		"apiVersion: clickhouse.altinity.com/v1\nkind: ClickhouseInstallation":       `2: error: kind: unknown kind "ClickhouseInstallation"; did you mean "ClickHouseInstallation"?`,
		"apiVersion: clickhouse.altinity.com/v1\nkind: chi":                          `did you mean "ClickHouseInstallation"?`,
		"apiVersion: clickhouse.altinity.com/v1\nkind: Cluster":                      `clickhouse.altinity.com has no kind "Cluster"`,
		"apiVersion: clickhouse.altinity.com/v2\nkind: ClickHouseInstallation":       "1: error: apiVersion:",
		"apiVersion: clickhouse.altinity.com/v1\nkind: ClickHouseKeeperInstallation": "write clickhouse-keeper.altinity.com/v1",
		"kind: ClickHouseInstallation":                                               "write clickhouse.altinity.com/v1",
	} {
		got := hearth(head+"\nmetadata: {name: a}\nspec: {}\n", "validate", "-f", "-")
		assert.Equal(t, 1, got.status)
		if assert.Len(t, got.errors(), 1, got.stdout) {
			assert.Contains(t, got.errors()[0], want)
		}
	}
}

func TestFaultOfAnotherResourceIsReportedOnceAtItsOwnLine(t *testing.T) {
	user := func(name string) string {
		return "---\n" + chi + "metadata: {name: " + name + "}\nspec: {useTemplates: [{name: t}]}\n"
	}
	got := hearth(chit+"metadata: {name: t}\nspec:\n  stop: [1]\n"+user("a")+user("b"), "validate", "-f", "-")
	assert.Equal(t, []string{"<stdin>:5: error: spec.stop: must be yes or no, not a list; write yes or no"}, got.errors())

	got = hearth(chopconf+"metadata: {name: c}\nspec:\n  pod:\n    terminationGracePeriod: soon\n", "validate", "-f", "-")
	require.Len(t, got.errors(), 1)
	assert.Contains(t, got.errors()[0], "<stdin>:6: error: spec.pod.terminationGracePeriod")
}

func TestWarningsFailOnlyWhenAsked(t *testing.T) {
	twice := example(t, "single-server.yaml") + "---\n" + example(t, "single-server.yaml")
	got := hearth(twice, "validate", "-f", "-")
	assert.Zero(t, got.status)
	assert.Contains(t, got.stdout, "replaces the ClickHouseInstallation of the same name at <stdin>:5")
	assert.Equal(t, 1, hearth(twice, "validate", "-f", "-", "--warnings-as-errors").status)
}

func TestSecretNeedsAValidName(t *testing.T) {
	got := hearth("{apiVersion: v1, kind: Secret, metadata: {name: My Secret}}", "validate", "-f", "-")
	assert.Contains(t, got.stdout, `error: metadata.name: "My Secret" is not a valid name`)
}

func TestNoInputIsAnError(t *testing.T) {
	assert.Equal(t, outcome{1, "", "error: the input holds no objects\n"}, hearth("just some text\n", "validate", "-f", "-"))
	assert.Contains(t, hearth("", "validate").stderr, "no input; give -f")
	assert.Contains(t, hearth("kind: Pod", "render", "-f", "-").stderr, "holds no ClickHouseInstallation")
}
