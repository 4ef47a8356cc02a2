package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	chkv1 "github.com/hearth-operator/hearth/api/keeper/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/problem"
)

const (
	kindInstallation  = "ClickHouseInstallation"
	kindKeeper        = "ClickHouseKeeperInstallation"
	kindTemplate      = "ClickHouseInstallationTemplate"
	kindConfiguration = "ClickHouseOperatorConfiguration"
	kindSecret        = "Secret"
)

var (
	apiVersions = map[string]string{
		kindInstallation:  chiv1.GroupVersion.String(),
		kindKeeper:        chkv1.GroupVersion.String(),
		kindTemplate:      chiv1.GroupVersion.String(),
		kindConfiguration: chiv1.GroupVersion.String(),

		backupv1.KindBackup:   backupv1.GroupVersion.String(),
		backupv1.KindSchedule: backupv1.GroupVersion.String(),
		backupv1.KindRestore:  backupv1.GroupVersion.String(),
	}
	kinds      = slices.Sorted(maps.Keys(apiVersions))
	shortNames = map[string]string{
		"chi": kindInstallation, "chk": kindKeeper, "chit": kindTemplate, "chopconf": kindConfiguration,
		"chb": backupv1.KindBackup, "chbs": backupv1.KindSchedule, "chr": backupv1.KindRestore,
	}
)

// identify returns the kind that an object's author meant, with what is wrong in how they wrote it.
// The kind is empty for an object that Hearth does not read.
func identify(object *unstructured.Unstructured) (kind string, problems problem.List) {
	written, apiVersion := object.GetKind(), object.GetAPIVersion()
	wrong := func(path, message, fix string) {
		problems = append(problems, problem.Problem{Severity: problem.Error, Path: path, Message: message, Fix: fix})
	}
	group, _, _ := strings.Cut(apiVersion, "/")
	ownGroup := group == chiv1.GroupVersion.Group || group == chkv1.GroupVersion.Group || group == backupv1.GroupVersion.Group

	kind = decode.Closest(written, kinds)
	if kind == "" && ownGroup {
		kind = shortNames[strings.ToLower(written)]
	}
	want := apiVersions[kind]
	// Other projects have kinds of these names too.
	if want == backupv1.GroupVersion.String() && !ownGroup && strings.Contains(group, ".") && !strings.Contains(group, "hearth") {
		return "", nil
	}
	switch {
	case strings.EqualFold(written, kindSecret) && (apiVersion == "v1" || apiVersion == ""):
		kind, want = kindSecret, "v1"
	case kind == "":
		if ownGroup {
			wrong("kind", fmt.Sprintf("%s has no kind %q", group, written), "use one of "+strings.Join(kinds, ", "))
		}
		return "", problems
	}
	if written != kind {
		wrong("kind", fmt.Sprintf("unknown kind %q", written), fmt.Sprintf("did you mean %q?", kind))
	}
	if apiVersion != want {
		wrong("apiVersion", fmt.Sprintf("%s is not served as %q", kind, apiVersion), "write "+want)
	}
	return kind, problems
}
