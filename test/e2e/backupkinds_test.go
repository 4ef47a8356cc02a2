//go:build e2e

package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
)

// make creates a resource of Hearth's group for an installation and a folder. More is YAML for its spec.
func (i *installation) make(kind, name string, f *folder, more string) {
	i.Helper()
	s3, err := yaml.Marshal(f.S3)
	require.NoError(i, err)
	spec := map[string]any{"installation": i.name, "s3": parse(i.T, string(s3))}
	mergeInto(spec, parse(i.T, "{"+more+"}"))
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(backupv1.GroupVersion.WithKind(kind))
	object.SetNamespace(i.namespace)
	object.SetName(name)
	require.NoError(i, kube.Create(i.Context(), object, client.FieldValidation("Strict")))
}

// backupUntil waits until a backup's status passes a check, and returns it.
func (s *scenario) backupUntil(name string, holds func(backupv1.BackupStatus) bool) (status backupv1.BackupStatus) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) {
		var b backupv1.ClickHouseBackup
		s.get(c, name, &b)
		status = b.Status
		assert.True(c, holds(status), "backup %s: %+v", name, status)
	})
	return status
}

// backupEnds waits for a backup's end, which must be for this reason.
func (s *scenario) backupEnds(name string, reason backup.Reason) backupv1.BackupStatus {
	s.Helper()
	status := s.backupUntil(name, func(status backupv1.BackupStatus) bool { return backup.Finished(status.Phase) })
	require.Equal(s, string(reason), status.Reason, status.Message)
	return status
}

func (i *installation) backUp(name string, f *folder, more string, reason backup.Reason) backupv1.BackupStatus {
	i.Helper()
	i.make(backupv1.KindBackup, name, f, more)
	return i.backupEnds(name, reason)
}

// restore makes a restore and waits for its end, which must be for this reason.
func (i *installation) restore(name string, f *folder, more string, reason backup.Reason) (status backupv1.RestoreStatus) {
	i.Helper()
	i.make(backupv1.KindRestore, name, f, more)
	i.eventually(func(c *assert.CollectT) {
		var r backupv1.ClickHouseRestore
		i.get(c, name, &r)
		status = r.Status
		assert.True(c, backup.Finished(status.Phase), "restore %s: %+v", name, status)
	})
	require.Equal(i, string(reason), status.Reason, status.Message)
	return status
}

// hearth runs a command in the scenario's namespace.
func (s *scenario) hearth(args ...string) (string, error) {
	return run(s.Context(), "", hearthBinary, append(args, "-n", s.namespace)...)
}

// fill adds rows that do not compress, 8 bytes each, to the table plain.
func (i *installation) fill(place string, rows int) {
	i.Helper()
	i.sql(place, plainTable)
	i.sql(place, fmt.Sprintf("INSERT INTO plain SELECT rand64() FROM numbers(%d)", rows))
}

// checksums returns a line for each of some tables.
func (i *installation) checksums(place string, tables ...string) string {
	i.Helper()
	var lines []string
	for _, table := range tables {
		lines = append(lines, i.sql(place, "SELECT count(), sum(cityHash64(*)) FROM "+table))
	}
	return strings.Join(lines, "\n")
}

// leaksNoKey looks wherever the operator writes.
func (s *scenario) leaksNoKey() {
	s.Helper()
	const secret = keyID + `|se.{1,4}cr.{1,6}et.{1,3}k`
	assert.NotRegexp(s, secret, s.kubectl("get", "chb,chbs,chr,events", "-o", "json"))
	assert.NotRegexp(s, secret, s.operator.log(s.Context(), s.namespace))
}
