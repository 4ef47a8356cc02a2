package backup

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	prometheus "github.com/prometheus/common/model"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/problem"
)

const defaultTimeout = 24 * time.Hour

var (
	// A server takes *, ? and braces in an address for patterns, and % for an escape.
	segment    = regexp.MustCompile(`^[A-Za-z0-9._=-]+$`)
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,61}[A-Za-z0-9]$`)
	hostName   = regexp.MustCompile(`^([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)
)

func isName(text string) bool {
	return segment.MatchString(text) && strings.Trim(text, ".") != ""
}

func isPath(text string) bool {
	return !slices.ContainsFunc(strings.Split(text, "/"), func(part string) bool { return !isName(part) })
}

// spanOf returns zero for a duration that is absent or malformed.
func spanOf(text backupv1.Duration) time.Duration {
	span, _ := prometheus.ParseDuration(string(text))
	return time.Duration(span)
}

func limitOf(timeout backupv1.Duration) time.Duration {
	return cmp.Or(spanOf(timeout), defaultTimeout)
}

// checker repeats what the CRDs demand, since hearth validate has no API server.
type checker struct {
	problems problem.List
}

func (c *checker) demand(holds bool, path, message, fix string) {
	if !holds {
		c.problems = append(c.problems, problem.Problem{Severity: problem.Error, Path: "spec." + path, Message: message, Fix: fix})
	}
}

func (c *checker) duration(path string, text backupv1.Duration) {
	c.demand(text == "" || spanOf(text) > 0, path, fmt.Sprintf("%q is no duration above zero", text), "write one such as 90m, 12h or 30d")
}

func (c *checker) s3(s backupv1.S3) {
	// The endpoint is not quoted, as it may hold a password.
	endpoint, err := url.Parse(s.Endpoint)
	c.demand(err == nil && (endpoint.Scheme == "http" || endpoint.Scheme == "https") && hostName.MatchString(endpoint.Host) &&
		strings.TrimSuffix(s.Endpoint, "/") == endpoint.Scheme+"://"+endpoint.Host,
		"s3.endpoint", "is not the address of a store", "write http:// or https:// and a host, with no path and no credentials")
	c.demand(bucketName.MatchString(s.Bucket), "s3.bucket", fmt.Sprintf("%q is no bucket's name", s.Bucket), "give the name alone; folders go in s3.prefix")
	prefix := strings.Trim(s.Prefix, "/")
	c.demand(prefix == "" || isPath(prefix), "s3.prefix", fmt.Sprintf("%q cannot be used as a folder", s.Prefix),
		"use letters, digits and . _ = - between single slashes")
	c.demand((s.CredentialsSecret != nil) != s.PodIdentity, "s3", "needs exactly one source of credentials", "give either credentialsSecret or podIdentity: true")
	c.demand(s.CredentialsSecret == nil || s.CredentialsSecret.Name != "", "s3.credentialsSecret.name", "is missing", "")
}

func (c *checker) selection(s backupv1.Selection) {
	database := func(path, name string) {
		c.demand(name != "", path, "is empty", "")
		c.demand(name != "system" && !strings.EqualFold(name, "information_schema"), path, "is the server's own database", "remove it")
	}
	for i, name := range s.Databases {
		database(fmt.Sprintf("databases[%d]", i), name)
	}
	for i, table := range s.Tables {
		database(fmt.Sprintf("tables[%d].database", i), table.Database)
		c.demand(table.Name != "", fmt.Sprintf("tables[%d].name", i), "is empty", "for a whole database, use spec.databases")
	}
}

func (c *checker) template(t backupv1.BackupTemplate) {
	c.demand(t.Installation != "", "installation", "is missing", "name a ClickHouseInstallation of this namespace")
	c.s3(t.S3)
	c.selection(t.Selection)
	c.demand(slices.Contains([]backupv1.DeletionPolicy{"", backupv1.Retain, backupv1.Delete}, t.DeletionPolicy),
		"deletionPolicy", fmt.Sprintf("%q is unknown", t.DeletionPolicy), "write Retain or Delete")
	c.demand(t.MaxBandwidth == nil || t.MaxBandwidth.CmpInt64(1000) >= 0, "maxBandwidth", "is under 1000 bytes per second", "write one such as 100Mi")
	c.duration("timeout", t.Timeout)
}

// CheckBackup returns what is wrong with a backup's spec.
func CheckBackup(b *backupv1.ClickHouseBackup) problem.List {
	var c checker
	c.template(b.Spec.BackupTemplate)
	c.demand(b.Spec.Base == "" || isName(b.Spec.Base) && b.Spec.Base != b.Name, "base", fmt.Sprintf("%q cannot be the name of an earlier backup", b.Spec.Base), "")
	return c.problems
}

// CheckSchedule returns what is wrong with a schedule's spec.
func CheckSchedule(s *backupv1.ClickHouseBackupSchedule) problem.List {
	var c checker
	c.template(s.Spec.BackupTemplate)
	_, err := zoneOf(s.Spec.TimeZone)
	c.demand(err == nil, "timeZone", fmt.Sprintf("%q is unknown", s.Spec.TimeZone), "write a name such as Europe/Berlin")
	_, err = parseCron(s.Spec.Schedule, time.UTC)
	c.demand(err == nil, "schedule", fmt.Sprint(err), `write five fields, such as "0 3 * * *"`)
	c.demand(s.Spec.Incrementals >= 0 && s.Spec.Incrementals <= 200, "incrementals", "is not from 0 to 200", "")
	if keep := s.Spec.Keep; keep != nil {
		c.demand(keep.Last > 0 || keep.Last == 0 && keep.Age != "", "keep", "would keep nothing", "give last, age or both")
		c.duration("keep.age", keep.Age)
	}
	if len(s.Name) > 63 {
		c.problems = append(c.problems, problem.Problem{Severity: problem.Error, Path: "metadata.name", Message: "has over 63 characters, and goes into a label"})
	}
	return c.problems
}

// CheckRestore returns what is wrong with a restore's spec.
func CheckRestore(r *backupv1.ClickHouseRestore) problem.List {
	var c checker
	c.demand(r.Spec.Installation != "", "installation", "is missing", "name a ClickHouseInstallation of this namespace")
	c.demand(isName(r.Spec.Backup), "backup", fmt.Sprintf("%q cannot be the name of a backup", r.Spec.Backup), "give the name alone; folders go in s3.prefix")
	if r.Spec.S3 != nil {
		c.s3(*r.Spec.S3)
	}
	c.selection(r.Spec.Selection)
	c.duration("timeout", r.Spec.Timeout)
	return c.problems
}

// Invalid returns the obstacle that problems are, or nil for none.
func Invalid(problems problem.List) error {
	if len(problems) == 0 {
		return nil
	}
	texts := make([]string, len(problems))
	for i, p := range problems {
		texts[i] = p.String()
	}
	return fail(InvalidSpec, "%s", strings.Join(texts, ". "))
}
