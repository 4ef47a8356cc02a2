package cli

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/manifest"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
	"github.com/hearth-operator/hearth/internal/resolve"
)

// check resolves the inputs as the operator would. It returns the installations that have no errors, and every
// finding once, by file and line.
func (in *inputs) check() ([]*model.Installation, []manifest.Finding) {
	base := config.Default()
	base.Namespace = in.operatorNamespace
	// Each configuration's problems are reported below, with its own document.
	effective, _ := config.FromResources(base, in.objects(kindConfiguration))
	world := resolve.Inputs{
		Config: effective, Templates: in.objects(kindTemplate), Secret: in.secret, Keeper: in.keeper, Offline: true,
	}
	var installations []*model.Installation
	for _, document := range in.documents {
		switch object := document.Object; object.GetKind() {
		case kindConfiguration:
			_, problems := config.FromResources(base, []*unstructured.Unstructured{object})
			in.report(document, append(problems, decode.Into(object.Object, &chiv1.ClickHouseOperatorConfiguration{})...))
		case kindTemplate:
			in.report(document, resolve.Template(object))
		case backupv1.KindBackup:
			in.report(document, checkAs(object, backup.CheckBackup))
		case backupv1.KindSchedule:
			in.report(document, checkAs(object, backup.CheckSchedule))
		case backupv1.KindRestore:
			in.report(document, checkAs(object, backup.CheckRestore))
		case kindInstallation, kindKeeper:
			installation, problems := resolve.Installation(object, world)
			in.report(document, problems)
			if installation != nil && in.isLatest(document) {
				installations = append(installations, installation)
			}
		}
	}
	return installations, distinct(in.findings)
}

// checkAs decodes an object, and checks it unless that failed.
func checkAs[T any](object *unstructured.Unstructured, check func(*T) problem.List) problem.List {
	var typed T
	problems := decode.Into(object.Object, &typed)
	if problems.HasErrors() {
		return problems
	}
	return append(problems, check(&typed)...)
}

// distinct drops repeats, as a template's fault is found again in every installation that uses it.
func distinct(findings []manifest.Finding) []manifest.Finding {
	seen := map[manifest.Finding]bool{}
	result := []manifest.Finding{}
	for _, finding := range findings {
		if !seen[finding] {
			seen[finding] = true
			result = append(result, finding)
		}
	}
	slices.SortStableFunc(result, func(a, b manifest.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return result
}

func count(findings []manifest.Finding, severity problem.Severity) int {
	n := 0
	for _, finding := range findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}
