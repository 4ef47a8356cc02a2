package backup

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestEachFaultOfASpecIsNamed(t *testing.T) {
	for edit, want := range map[string]string{
		"installation: ''":                        "spec.installation: is missing",
		"s3: {endpoint: 'https://me:hunter2@s3'}": "spec.s3.endpoint: is not the address",
		"s3: {endpoint: 's3://backups'}":          "spec.s3.endpoint",
		"s3: {endpoint: 'https://s3/backups'}":    "spec.s3.endpoint",
		"s3: {bucket: a/b}":                       "spec.s3.bucket",
		"s3: {prefix: a/../b}":                    "spec.s3.prefix",
		"s3: {prefix: 'a{1,2}*'}":                 "spec.s3.prefix",
		"s3: {podIdentity: true}":                 "exactly one source of credentials",
		"databases: [system]":                     "spec.databases[0]: is the server's own",
		"tables: [{database: shop}]":              "spec.tables[0].name",
		"deletionPolicy: delete":                  "write Retain or Delete",
		"maxBandwidth: 100m":                      "spec.maxBandwidth",
		"timeout: 0s":                             "spec.timeout",
		"schedule: '0 3 * *'":                     "spec.schedule: is not cron",
		"schedule: '0 3 30 2 *'":                  "a day that never comes",
		"schedule: '@every 1h'":                   "no fixed times",
		"schedule: 'TZ=UTC'":                      "goes in spec.timeZone",
		"timeZone: Local":                         "spec.timeZone",
		"keep: {}":                                "would keep nothing",
		"keep: {age: soon}":                       "spec.keep.age",
	} {
		schedule := newCalendar("@daily", "", "2026-03-01T00:00:00Z").schedule.DeepCopy()
		require.Empty(t, CheckSchedule(schedule))
		require.NoError(t, yaml.UnmarshalStrict([]byte(edit), &schedule.Spec))
		problems := CheckSchedule(schedule)
		require.Len(t, problems, 1, edit)
		assert.Contains(t, problems[0].String(), want)
		assert.NotContains(t, problems[0].String(), "hunter2")
	}
}

func TestEveryReasonIsDocumented(t *testing.T) {
	source, err := os.ReadFile("reason.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/backup.md")
	require.NoError(t, err)
	reasons := regexp.MustCompile(`Reason = "(\w+)"`).FindAllSubmatch(source, -1)
	require.NotEmpty(t, reasons)
	for _, reason := range reasons {
		assert.Contains(t, string(page), "`"+string(reason[1])+"`")
	}
}
