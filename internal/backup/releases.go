package backup

import (
	"slices"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/schema"
)

// TooOld reports whether the host is known to lack BACKUP and RESTORE as they are used here.
func (h Host) TooOld() bool {
	version, known := model.ParseVersion(h.Version)
	return known && !version.AtLeast(model.Oldest.Major, model.Oldest.Minor)
}

func (h Host) ageRefusal() error {
	return fail(ServerTooOld, "%s runs ClickHouse %s, which is too old for BACKUP and RESTORE with S3; upgrade it to %d.%d or later",
		h.Name, h.Version, model.Oldest.Major, model.Oldest.Minor)
}

// RelayRefusal says why a host cannot reach the store on the operator's behalf, or is nil.
func (h Host) RelayRefusal() error {
	if version, known := model.ParseVersion(h.Version); known && !version.AtLeast(23, 11) {
		return fail(ServerTooOld, "%s runs ClickHouse %s, which is too old for s3.podIdentity; upgrade it to 23.11 or later, or use s3.credentialsSecret",
			h.Name, h.Version)
	}
	return nil
}

// keyFixes are the first releases of earlier lines that keep the key out of an incremental backup's index.
var keyFixes = []model.Version{
	{Major: 25, Minor: 8, Patch: 26}, {Major: 26, Minor: 3, Patch: 17}, {Major: 26, Minor: 4, Patch: 5},
	{Major: 26, Minor: 5, Patch: 5}, {Major: 26, Minor: 6, Patch: 2},
}

// storesKey reports whether the host may write the key with which it opens a base into the backup.
func (h Host) storesKey() bool {
	version, _ := model.ParseVersion(h.Version)
	return !version.AtLeast(26, 7) && !slices.ContainsFunc(keyFixes, func(fix model.Version) bool {
		return version.Major == fix.Major && version.Minor == fix.Minor && version.Patch >= fix.Patch
	})
}

// storable sets apart the databases of which one would fail the host's whole BACKUP. They hold no rows of their own.
func (h Host) storable(objects []schema.Object) (kept, omitted []schema.Object) {
	engines := []string{"SQLite", "Dictionary"}
	if version, _ := model.ParseVersion(h.Version); !version.AtLeast(25, 6) {
		engines = append(engines, "MySQL", "PostgreSQL", "DataLakeCatalog", "Iceberg")
	}
	refuses := func(o schema.Object) bool { return o.Table == "" && slices.Contains(engines, o.Engine) }
	return slices.DeleteFunc(slices.Clone(objects), refuses), those(objects, refuses)
}
