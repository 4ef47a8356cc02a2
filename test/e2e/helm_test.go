//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/model"
)

const helmChart = "../../charts/hearth"

// helmInstallation is part of a release, so that Helm has to wait for it.
const helmInstallation = `
additionalResources:
  - apiVersion: clickhouse.altinity.com/v1
    kind: ClickHouseInstallation
    metadata: {name: db, namespace: %s, annotations: {helm.sh/resource-policy: keep}}
    spec:
      defaults: {templates: {podTemplate: server, dataVolumeClaimTemplate: data}}
      configuration: {clusters: [{name: main}], users: {test/password: test, test/networks/ip: ["0.0.0.0/0"]}}
      templates:
        podTemplates: [{name: server, spec: {containers: [{name: clickhouse, image: %q}]}}]
        volumeClaimTemplates: [{name: data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`

func TestHelmInstallsUpgradesAndUninstalls(t *testing.T) {
	t.Parallel()
	home := newNamespace(t, "helm")
	kubectl(t, "label", "namespace", home, "pod-security.kubernetes.io/enforce=restricted")
	s := scenarioIn(t, newNamespace(t, "private"), &operator{name: "hearth", namespace: home})
	values := fmt.Sprintf("operator: {image: {repository: %q}}\nwatch: {namespaces: [%s]}\nrbac: {namespaceScoped: true}"+helmInstallation,
		operatorImage, s.namespace, s.namespace, oldImage)
	helm := func(args ...string) {
		t.Helper()
		_, err := run(t.Context(), values, "helm", append(args, "--namespace", home)...)
		require.NoError(t, err)
	}

	helm("install", "hearth", helmChart, "--values", "-", "--wait", "--timeout", "4m")
	db := &installation{scenario: s, kind: model.ClickHouse, name: "db"}
	db.sql("0-0", plainTable)
	db.sql("0-0", "INSERT INTO plain VALUES (7)")
	assert.Equal(t, home+"/hearth", db.status(t).Operator)
	assert.NotContains(t, kubectl(t, "get", "clusterroles,clusterrolebindings", "-o", "name"), home)

	// An older CRD, in a way that no other test minds.
	const crd, description = "crd/clickhouseinstallationtemplates.clickhouse.altinity.com", "/spec/versions/0/schema/openAPIV3Schema/description"
	kubectl(t, "patch", crd, "--type", "json", "-p", `[{"op": "replace", "path": "`+description+`", "value": "outdated"}]`)
	packages := t.TempDir()
	helm("package", helmChart, "--version", "9.0.0", "--destination", packages)
	helm("upgrade", "hearth", filepath.Join(packages, "hearth-9.0.0.tgz"), "--values", "-", "--set", "replicaCount=2", "--wait", "--timeout", "4m")
	assert.Contains(t, kubectl(t, "get", crd, "-o", "jsonpath={.spec.versions[0].schema.openAPIV3Schema.description}"), "partial installation")
	assert.Equal(t, "2", kubectl(t, "-n", home, "get", "deployment/hearth", "-o", "jsonpath={.status.readyReplicas}"))

	helm("uninstall", "hearth", "--wait")
	kubectl(t, "-n", home, "wait", "pods", "-l", "app.kubernetes.io/name=hearth", "--for", "delete", "--timeout", "2m")
	assert.Equal(t, "7", db.sql("0-0", "SELECT id FROM plain"))
	db.ready().startedTimes(1)

	// The documented way out for an installation that is deleted after its operator.
	s.kubectl("delete", "chi/db", "--wait=false")
	s.kubectl("patch", "chi/db", "--type", "merge", "-p", `{"metadata": {"finalizers": null}}`)
	s.kubectl("wait", "chi/db", "statefulset/"+db.host("0-0"), "--for", "delete", "--timeout", "2m")
	assert.Equal(t, "Bound", s.kubectl("get", "pvc", "-o", "jsonpath={.items[*].status.phase}{.items[*].metadata.deletionTimestamp}"))
}

// helmReleaseAll lifts every installation's finalizers: an earlier run may have left some with no operator.
func helmReleaseAll(ctx context.Context) {
	for _, kind := range []string{"chi", "chk", "chb", "chr"} {
		all, _ := run(ctx, "", "kubectl", "get", kind, "--all-namespaces", "-o", "yaml")
		// This fails where there are none.
		_, _ = run(ctx, all, "kubectl", "patch", "-f", "-", "--type", "merge", "-p", `{"metadata": {"finalizers": null}}`)
	}
}

// This test must not be parallel: it takes the CRDs from everyone, before the others resume.
func TestDeletingTheCRDsStopsNothing(t *testing.T) {
	if os.Getenv("HEARTH_LAB_DIR") == "" {
		t.Skip("only a lab's CRDs may be deleted")
	}
	helmReleaseAll(t.Context())
	s := scenarioIn(t, newNamespace(t, "scenario"), shared)
	crds, err := run(t.Context(), "", hearthBinary, "crds")
	require.NoError(t, err)
	restore := func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			// A deletion that hangs would take the CRDs later, from the other tests.
			helmReleaseAll(ctx)
			_, _ = run(ctx, crds, "kubectl", "delete", "--ignore-not-found", "--timeout", "1m", "-f", "-")
		}
		_, err := run(ctx, "", hearthBinary, "crds", "--apply")
		require.NoError(t, err)
		_, err = run(ctx, crds, "kubectl", "wait", "--for", "condition=Established", "-f", "-")
		require.NoError(t, err)
	}
	t.Cleanup(restore)
	create := func() (keeper, db *installation) {
		keeper, db = s.keeper(shape{}), s.clickHouse(shape{more: usingKeeper})
		return keeper.ready(), db.ready()
	}
	_, db := create()
	db.sql("0-0", replicatedTable)
	db.sql("0-0", "INSERT INTO events VALUES (1)")
	store := s.folder()
	s.clickHouse(shape{name: "current", image: newImage}).backUp("kept", store, "deletionPolicy: Delete", backup.Complete)
	s.kubectl("delete", "chi", "current")
	s.eventually(func(c *assert.CollectT) {
		assert.NotContains(c, s.kubectl("get", "pvc,pods,statefulsets,services"), "current")
	})
	const identities = "jsonpath={range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp} {end}"
	before := s.kubectl("get", "pvc,pods,statefulsets,services", "-o", identities)

	// The harder order: a backup is let go although the kind of its installation is gone.
	s.kubectl("delete", "crd", "clickhouseinstallations.clickhouse.altinity.com", "--timeout=2m")
	_, err = run(t.Context(), crds, "kubectl", "delete", "--ignore-not-found", "--timeout", "2m", "-f", "-")
	require.NoError(t, err)
	assert.Empty(t, s.kubectl("get", "statefulsets,services,secrets", "-o", "jsonpath={.items[*].metadata.ownerReferences}"))
	db.sql("0-0", "INSERT INTO events VALUES (2)")
	assert.Contains(t, store.keys(t, ""), "kept/manifest.json")

	// That the same manifests are ready again also shows that the shared operator has recovered.
	restore()
	keeper, db := create()
	assert.Equal(t, before, s.kubectl("get", "pvc,pods,statefulsets,services", "-o", identities))
	assert.Equal(t, "3", db.sql("0-0", "SELECT sum(id) FROM events"))
	db.startedTimes(1)
	keeper.startedTimes(1)

	// The documented way to remove everything: ClickHouse, then Keeper, then the operator.
	s.kubectl("delete", "chi", "--all", "--timeout=2m")
	s.kubectl("delete", "chk", "--all", "--timeout=2m")
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, []string{"data-" + keeper.host("0-0") + "-0"}, strings.Fields(s.kubectl("get", "pvc", "-o", "jsonpath={.items[*].metadata.name}")))
	})
}
