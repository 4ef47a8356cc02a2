package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

func TestAnAddressIsSplitIntoEndpointBucketAndPrefix(t *testing.T) {
	got, err := (&storeFlags{url: "https://store.test:9000/backups/a/b/", secret: "s3"}).s3("to")
	require.NoError(t, err)
	assert.Equal(t, &backupv1.S3{
		Endpoint: "https://store.test:9000", Bucket: "backups", Prefix: "a/b", CredentialsSecret: &backupv1.CredentialsSecret{Name: "s3"},
	}, got)
}

func TestBackupAndRestoreRefuseBadFlagsBeforeTheyConnect(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	for line, want := range map[string]string{
		"backup db --to s3://backups/db --secret s3":                                "--to needs the store's address and a bucket",
		"backup db --to https://store.test --secret s3":                             "--to needs the store's address and a bucket",
		"backup db --to https://store.test/backups":                                 "give --secret or --pod-identity too",
		"backup db --table visits":                                                  `--table "visits" lacks its database`,
		"restore db monday --secret s3":                                             "--from needs the store's address and a bucket",
		"restore db a/monday":                                                       "give the name alone",
		"restore db monday --database system":                                       "is the server's own database",
		"restore db monday --from https://me:hunter2@store.test/backups --secret s": "with no path and no credentials",
	} {
		got := hearth("", strings.Fields(line)...)
		assert.NotZero(t, got.status, line)
		assert.Contains(t, got.stderr, want, line)
		assert.NotContains(t, got.stderr, "hunter2")
	}
}

func TestABackupTakesItsDestinationOnlyFromAnUnambiguousSchedule(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, backupv1.AddToScheme(scheme))
	cluster := fake.NewClientBuilder().WithScheme(scheme)
	for name, installation := range map[string]string{"hourly": "db", "nightly": "db", "weekly": "other"} {
		schedule := &backupv1.ClickHouseBackupSchedule{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
		schedule.Spec.Installation, schedule.Spec.S3.Prefix = installation, name
		cluster.WithObjects(schedule)
	}
	c := cluster.Build()
	for _, test := range []struct{ installation, like, prefix, refusal string }{
		{installation: "other", prefix: "weekly"},
		{installation: "db", like: "nightly", prefix: "nightly"},
		{installation: "db", refusal: "db has the schedules hourly, nightly; choose one with --like"},
		{installation: "db", like: "yearly", refusal: "there is no schedule yearly"},
		{installation: "new", refusal: "new has no schedule"},
	} {
		template, err := templateOf(t.Context(), c, "ns", test.installation, test.like)
		assert.Equal(t, test.prefix, template.S3.Prefix)
		if test.refusal == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, test.refusal)
		}
	}
}

func TestProgressSaysEachThingOnce(t *testing.T) {
	var out strings.Builder
	r, now := &run{out: &out, said: map[string]string{}}, time.Now()
	const running = "reason: InProgress, message: 0 of 1, warnings: [no rows of Set], shards: [{cluster: main, shard: a, host: h, phase: Running}]"
	for second, status := range []string{
		"reason: AwaitingSecret, message: no Secret s3", "reason: AwaitingSecret, message: no Secret s3",
		running + ", size: 1 MiB", running + ", size: 2 MiB", running, running, running, running + ", size: 6 MiB",
		"phase: Completed, shards: [{cluster: main, shard: a, host: h, phase: Completed, size: 7 MiB, duration: 6s}]",
	} {
		var b backupv1.ClickHouseBackup
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+status+"}"), &b.Status))
		r.show(backupCourse(&b), now.Add(time.Duration(second)*time.Second))
	}
	assert.Equal(t, `  AwaitingSecret: no Secret s3
  warning: no rows of Set
  main/a: Running on h
  0 of 1
  1 MiB so far
  6 MiB so far
  main/a: Completed on h, 7 MiB, 6s
`, out.String())
}

func TestValidateChecksTheKindsForBackups(t *testing.T) {
	schedule := strings.NewReplacer("Europe/Berlin", "Europe/Bonn", "30d", "a month").Replace(example(t, "backup.yaml"))
	got := hearth(schedule+`---
apiVersion: hearth-operator.github.io/v1
kind: ClickHouseRestore
metadata: {name: r}
spec: {installation: db, backup: ../b}
`, "validate", "-f", "-")
	errors := got.errors()
	require.Len(t, errors, 3, got.stdout)
	assert.Regexp(t, `:17: error: spec.timeZone`, errors[0])
	assert.Regexp(t, `:20: error: spec.keep.age`, errors[1])
	assert.Regexp(t, `:31: error: spec.backup`, errors[2])
}
