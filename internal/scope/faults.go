package scope

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

// Faults describes what the API server refuses to show, in one sentence for each namespace and cause.
func (v *View) Faults() []string {
	feeds := slices.AppendSeq([]*feed{v.templates, v.secrets}, maps.Values(v.backups))
	for _, k := range v.kinds {
		feeds = append(append(feeds, k.installations), k.children...)
	}
	type fault struct{ namespace, cause, fix string }
	nouns := map[fault]map[string]bool{}
	for _, f := range feeds {
		for namespace, m := range f.snapshot() {
			err := m.Complete()
			if !mirror.Denied(err) {
				continue
			}
			key := fault{namespace, "the API server does not know", "install the CRDs"}
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				key.cause, key.fix = "RBAC forbids listing or watching", "grant the operator its role"
			}
			if nouns[key] == nil {
				nouns[key] = map[string]bool{}
			}
			nouns[key][f.noun] = true
		}
	}

	var faults []string
	for key, set := range nouns {
		where := "namespace " + key.namespace
		if key.namespace == everywhere {
			where = "the whole cluster, which patterns need"
		}
		faults = append(faults, fmt.Sprintf("%s: %s %s; %s", where, key.cause, strings.Join(slices.Sorted(maps.Keys(set)), ", "), key.fix))
	}
	slices.Sort(faults)
	return faults
}
