package operator

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/hearth-operator/hearth/internal/version"
)

func environment(pairs map[string]string) func(string) string {
	return func(name string) string { return pairs[name] }
}

func TestFlagsMayHaveOneDash(t *testing.T) {
	var f flags
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	f.bind(set)
	args := []string{"-logtostderr=true", "-alsologtostderr", "-v=3", "-config", "c.yaml", "--metrics-path=/m", "-stderrthreshold", "INFO"}
	require.NoError(t, set.Parse(withLongFlags(set, args)))
	assert.Equal(t, []any{3, "c.yaml", "/m", 0}, []any{f.verbosity, f.config, f.metricsPath, set.NArg()})
}

func TestCommandLinesThatDoNotStartTheOperator(t *testing.T) {
	for arg, want := range map[string]string{
		"-version":         version.Version,
		"-h":               "WATCH_NAMESPACES",
		"--confg":          "unknown flag: --confg",
		"extra":            `takes no arguments, but was given "extra"`,
		"--log-format=xml": "write text or json",
	} {
		var out bytes.Buffer
		cmd := Command()
		cmd.SetArgs([]string{arg})
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		err := cmd.Execute()
		assert.Equal(t, arg != "-version" && arg != "-h", err != nil, arg)
		assert.Contains(t, out.String(), want)
	}
	_, err := managerOptions(flags{metricsPath: "metrics"}, nil)
	assert.ErrorContains(t, err, "write a path")
}

func TestVerbosityNeverReachesRequestBodies(t *testing.T) {
	log, err := newLog(io.Discard, flags{logFormat: "json"})
	require.NoError(t, err)
	assert.False(t, log.Enabled(t.Context(), slog.Level(-1)))
	log.setVerbosity(99)
	assert.True(t, log.Enabled(t.Context(), slog.LevelDebug))
	assert.False(t, log.Enabled(t.Context(), slog.Level(-6)))

	log, err = newLog(io.Discard, flags{logFormat: "text", verbosity: 1})
	require.NoError(t, err)
	log.setVerbosity(5)
	assert.False(t, log.Enabled(t.Context(), slog.Level(-1)), "the flag beats the configuration")
}

func TestIdentity(t *testing.T) {
	f := flags{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), master: "https://other.invalid"}
	require.NoError(t, os.WriteFile(f.kubeconfig, []byte(`{current-context: c, clusters: [{name: c, cluster: {server: "https://api.invalid"}}],
  contexts: [{name: c, context: {cluster: c, namespace: mine}}]}`), 0o600))

	connection, identity, err := connect(f, environment(nil))
	require.NoError(t, err)
	assert.Equal(t, []string{f.master, "mine", "hearth"}, []string{connection.Host, identity.Namespace, identity.Name})

	_, identity, err = connect(f, environment(map[string]string{"OPERATOR_POD_NAMESPACE": "ops", "OPERATOR_DEPLOYMENT_NAME": "second"}))
	require.NoError(t, err)
	assert.Equal(t, []string{"ops", "second"}, []string{identity.Namespace, identity.Name})

	for _, variable := range []string{"OPERATOR_POD_NAMESPACE", "OPERATOR_DEPLOYMENT_NAME"} {
		_, _, err = connect(f, environment(map[string]string{variable: ".*"}))
		assert.ErrorContains(t, err, variable)
	}
}

func TestRateLimits(t *testing.T) {
	const variable = "OPERATOR_K8S_CLIENT_QPS_LIMIT"
	limited, err := rateLimited(&rest.Config{}, environment(map[string]string{variable: "2.5"}))
	require.NoError(t, err)
	assert.InDelta(t, 2.5, limited.RateLimiter.QPS(), 0)
	assert.Equal(t, defaultBurst, limited.Burst)
	for _, text := range []string{"0", "-1", "NaN", "Inf", "fast"} {
		_, err := rateLimited(&rest.Config{}, environment(map[string]string{variable: text}))
		assert.ErrorContains(t, err, "write a positive number", text)
	}
}
