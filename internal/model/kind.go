package model

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	chkv1 "github.com/hearth-operator/hearth/api/keeper/v1"
)

// Kind is the short name of an installation's kind, as it appears in names and labels.
type Kind string

// The kinds of installation.
const (
	ClickHouse Kind = "chi"
	Keeper     Kind = "chk"
)

// GroupVersionKind returns the kind's API identity.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	if k == Keeper {
		return chkv1.GroupVersion.WithKind("ClickHouseKeeperInstallation")
	}
	return chiv1.GroupVersion.WithKind("ClickHouseInstallation")
}

// Label returns one of Altinity's label keys, such as shard or ready, with this kind's prefix.
func (k Kind) Label(key string) string {
	return k.GroupVersionKind().Group + "/" + key
}

// NameLabel returns the key of the label that holds the installation's name.
func (k Kind) NameLabel() string {
	return k.Label(string(k))
}

// Prefix begins the keys of Hearth's own labels, annotations and finalizers.
const Prefix = "hearth-operator.github.io/"

// PreflightLabel holds the installation's name on preflight objects. They lack the NameLabel so
// that no Service selects them, and their app label is "preflight" rather than "chop".
const PreflightLabel = Prefix + "preflight-of"
