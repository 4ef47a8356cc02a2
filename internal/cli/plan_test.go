package cli

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/manifest"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/test/corpus"
)

func clusterOf(t *testing.T, documents ...string) client.WithWatch {
	read, findings := manifest.Read("cluster", strings.NewReader(strings.Join(documents, "\n---\n")))
	require.Empty(t, findings)
	cluster := fake.NewClientBuilder()
	for _, document := range read {
		cluster.WithObjects(document.Object)
	}
	return cluster.Build()
}

// denying refuses what concerns Secrets, and all outside one namespace.
func denying(c client.WithWatch, namespace string) client.WithWatch {
	forbidden := apierrors.NewForbidden(corev1.Resource("things"), "", io.EOF)
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
			if _, secret := object.(*corev1.Secret); secret || key.Namespace != namespace {
				return forbidden
			}
			return c.Get(ctx, key, object)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, secrets := list.(*corev1.SecretList); secrets || (&client.ListOptions{}).ApplyOptions(options).Namespace != namespace {
				return forbidden
			}
			return c.List(ctx, list, options...)
		},
	})
}

func planOf(t *testing.T, c client.Reader, file string) (planReport, string) {
	flags, command := &inputFlags{namespace: "ns"}, &cobra.Command{}
	if command.SetIn(strings.NewReader(file)); file != "" {
		flags.files = []string{"-"}
	}
	in, err := loadEdits(command, flags)
	require.NoError(t, err)
	s := selection{kinds: bothKinds}
	if file != "" {
		s.namespace = "ns"
	}
	report, err := newPlanner(c, in, "", "").planAll(t.Context(), s, file != "")
	require.NoError(t, err)
	var text strings.Builder
	report.print(&text)
	return report, text.String()
}

const (
	chiHeader = "apiVersion: clickhouse.altinity.com/v1\nkind: ClickHouseInstallation\n"
	newDB     = chiHeader + "metadata: {name: db, namespace: ns}\nspec: {configuration: {users: {app/password: marker-password}, clusters: [{name: main}]}}"
)

func TestPlanIsTheMigrationCheck(t *testing.T) {
	recorded, err := os.ReadFile(corpus.Shared(t, "takeover/altinity-0.25.6.yaml"))
	require.NoError(t, err)
	report, text := planOf(t, clusterOf(t, string(recorded)), "")
	t.Log(text)
	assert.Equal(t, safe, report.Verdict)
	require.Len(t, report.Installations, 2)
	for _, one := range report.Installations {
		assert.Equal(t, plan.VerbAdopt, one.Changes[0].Action)
		assert.NotEmpty(t, one.Held)
		for _, change := range one.Changes {
			assert.NotEqual(t, plan.VerbRestart, change.Action)
		}
	}
	assert.Contains(t, strings.Join(report.Installations[0].Held[0].Fields, " "), "files/users.d/")
}

func TestPlanOfANewInstallation(t *testing.T) {
	report, text := planOf(t, clusterOf(t), newDB)
	assert.Equal(t, 2, verdicts[report.Verdict])
	assert.Contains(t, text, "chi ns/db: safe\n  Configuration: the defaults and the resources in kube-system\n  Step 1:\n")
	assert.Contains(t, text, "    create  chi-db-main-0-0\n            ~ spec.configuration.clusters[main].layout\n")
	assert.NotContains(t, text, "marker-password")
}

func TestPlanSaysWhatItMayNotRead(t *testing.T) {
	_, text := planOf(t, denying(clusterOf(t), "ns"), newDB)
	assert.Contains(t, text, "you may not read Secrets")
	assert.Contains(t, text, "you may not list the templates of namespace kube-system")
}

func TestPlanRefusesAnInvalidSpecByLine(t *testing.T) {
	report, text := planOf(t, clusterOf(t), strings.Replace(newDB, "name: main", "name: main, layout: {shardsCount: many}", 1))
	assert.Equal(t, 3, verdicts[report.Verdict])
	assert.Contains(t, text, "InvalidSpec: <stdin>:4: spec.configuration.clusters[0].layout.shardsCount")
}

func TestPlanUsesTheConfigurationInForce(t *testing.T) {
	c := clusterOf(t, newDB+"\nstatus: {operator: ops/hearth}", `
apiVersion: apps/v1
kind: Deployment
metadata: {name: hearth, namespace: ops}
spec:
  template:
    spec:
      containers:
        - name: hearth
          args: [run, -config=/own/settings.yaml]
          env: [{name: WATCH_NAMESPACES, value: ns}]
          volumeMounts: [{name: a, mountPath: /own/settings.yaml, subPath: file}, {name: b, mountPath: /own/chi/config.d}]
      volumes: [{name: a, configMap: {name: a}}, {name: b, projected: {sources: [{configMap: {name: b}}]}}]`,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: ops}, data: {file: 'pod: {terminationGracePeriod: 77}'}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: ops}, data: {extra.xml: <clickhouse/>}}",
		"{apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseOperatorConfiguration, metadata: {name: c, namespace: ops}, spec: {statefulSet: {revisionHistoryLimit: 3}}}")
	object, err := selection{kinds: bothKinds, namespace: "ns", name: "db"}.one(t.Context(), c)
	require.NoError(t, err)
	settings, err := newPlanner(c, &inputs{}, "", "").configurationOf(t.Context(), object)
	require.NoError(t, err)
	assert.Empty(t, settings.warnings)
	assert.EqualValues(t, 77, settings.TerminationGracePeriod)
	assert.EqualValues(t, 3, settings.RevisionHistoryLimit)
	assert.Equal(t, []string{"ns"}, settings.Include)
	assert.Contains(t, settings.ClickHouseFiles.Common, "extra.xml")

	file := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(file, []byte("pod: {terminationGracePeriod: 88}"), 0o600))
	settings, err = newPlanner(denying(c, "ns"), &inputs{}, "", file).configurationOf(t.Context(), object)
	require.NoError(t, err)
	assert.EqualValues(t, 88, settings.TerminationGracePeriod)
	assert.Contains(t, settings.warnings[0], "the configuration of operator ops/hearth cannot be read")
}

func TestAFileIsAppliedAsKubectlWould(t *testing.T) {
	documents, _ := manifest.Read("both", strings.NewReader(chiHeader+`metadata:
  generation: 4
  labels: {applied: a, foreign: b}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"labels": {"applied": "a"}}}'}
spec: {taskID: one}
---
`+chiHeader+"metadata: {labels: {new: c}}\nspec: {taskID: two}"))
	live, file := documents[0].Object, documents[1].Object
	assert.EqualValues(t, 4, applied(live, live).GetGeneration())
	assert.EqualValues(t, 5, applied(live, file).GetGeneration())
	assert.Equal(t, map[string]string{"foreign": "b", "new": "c"}, applied(live, file).GetLabels())
}

func TestSecretsAndTemplatesOfTheFilesOverlayTheLiveOnes(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: users, namespace: ns}, data: {app: bWFya2Vy}}"
	template := func(shards string) string {
		return "{apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseInstallationTemplate, metadata: {name: size, namespace: ns}, " +
			"spec: {configuration: {users: {app/password: {valueFrom: {secretKeyRef: {name: users, key: app}}}}, " +
			"clusters: [{name: main, layout: {shardsCount: " + shards + "}}]}}}"
	}
	c := clusterOf(t, template("1"), chiHeader+`metadata: {name: db, namespace: ns}
spec: {useTemplates: [{name: size}]}`)
	_, text := planOf(t, c, "")
	assert.Contains(t, text, "Secret ns/users is not found")
	report, text := planOf(t, c, secret+"\n---\n"+template("2"))
	assert.Equal(t, safe, report.Verdict)
	assert.Contains(t, text, "create  chi-db-main-1-0")
	assert.NotContains(t, text, "marker")
}

func TestTheWorstVerdictCounts(t *testing.T) {
	var report planReport
	for _, step := range []struct {
		forecast plan.Forecast
		status   int
	}{
		{plan.Forecast{Held: []plan.Change{{}}}, 0}, {plan.Forecast{Changes: []plan.Change{{}}}, 2},
		{plan.Forecast{Changes: []plan.Change{{Destructive: true}}}, 3}, {plan.Forecast{}, 3},
	} {
		report.add(installationPlan{Forecast: step.forecast})
		assert.Equal(t, step.status, verdicts[report.Verdict])
	}
}

func TestProxiedStatementsGoByGET(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Query().Get("query") != "SELECT 1" {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	c := clickhouse.New(&http.Client{Transport: readOnly{server.Client().Transport}}, server.URL, "")
	require.NoError(t, c.Exec(t.Context(), "SELECT 1", nil))
	require.ErrorIs(t, c.Exec(t.Context(), "SELECT 2", nil), errNoProxy)
}
