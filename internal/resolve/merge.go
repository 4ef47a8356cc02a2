package resolve

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// merged is the sum of the layers so far. Which layer wins differs by field, as with Altinity.
type merged struct {
	// spec holds the top-level scalars only.
	spec      chiv1.Spec
	defaults  chiv1.Defaults
	reconcile chiv1.Reconcile

	clusterHooks, hostHooks model.Hooks
	labels, annotations     map[string]propagated
	// withheld holds the tracking labels that do not propagate.
	withheld map[string]string

	references     references
	commonServices []reference

	users, profiles, quotas, settings, files section

	zookeeper  zookeeper
	clusters   []chiv1.Cluster
	clustersAt place
	// tlsAt is the secretName that counts.
	tlsAt place

	hostTemplates    catalog[chiv1.HostTemplate]
	podTemplates     catalog[chiv1.PodTemplate]
	claimTemplates   catalog[chiv1.VolumeClaimTemplate]
	serviceTemplates catalog[chiv1.ServiceTemplate]
}

func newMerged() merged {
	return merged{
		labels: map[string]propagated{}, annotations: map[string]propagated{}, withheld: map[string]string{},
		users: section{}, profiles: section{}, quotas: section{}, settings: section{}, files: section{},
		clustersAt:       configurationPlace.field("clusters"),
		hostTemplates:    catalog[chiv1.HostTemplate]{},
		podTemplates:     catalog[chiv1.PodTemplate]{},
		claimTemplates:   catalog[chiv1.VolumeClaimTemplate]{},
		serviceTemplates: catalog[chiv1.ServiceTemplate]{},
	}
}

// absorb checks a layer while its fields still have their own places, and merges it in.
func (r *resolver) absorb(l *layer, isTemplate bool) {
	at, spec := l.at.field("spec"), &l.spec
	r.absorbMetadata(l)
	r.absorbSwitches(at, spec)

	if isTemplate {
		r.enum(at.field("templating.policy"), orZero(spec.Templating).Policy, "auto", "manual")
		r.unused(spec.Suspend != "", at.field("suspend"), "it is read from the installation only")
		r.unused(len(spec.UseTemplates) > 0, at.field("useTemplates"), "a template cannot use other templates")
		if spec.Reconciling != nil {
			r.warn(at.field("reconciling"), "has no effect in a template", "rename it to reconcile")
		}
	} else {
		r.unused(spec.Templating != nil, at.field("templating"), "it is read from a ClickHouseInstallationTemplate only")
	}
	if spec.Reconciling != nil && !isTemplate {
		r.unused(spec.Reconcile != nil, at.field("reconcile"), "spec.reconciling replaces it")
		r.absorbReconcile(at.field("reconciling"), spec.Reconciling)
	} else if spec.Reconcile != nil {
		r.absorbReconcile(at.field("reconcile"), spec.Reconcile)
	}

	if spec.Defaults != nil {
		r.absorbDefaults(at.field("defaults"), spec.Defaults)
	}
	if spec.Configuration != nil {
		r.absorbConfiguration(at.field("configuration"), spec.Configuration)
	}
	if spec.Templates != nil {
		r.absorbTemplates(at.field("templates"), spec.Templates)
	}
}

func (r *resolver) absorbSwitches(at place, spec *chiv1.Spec) {
	pattern := spec.NamespaceDomainPattern
	if pattern != "" && !isDomain(strings.Replace(pattern, "%s", "namespace", 1)) {
		r.warn(at.field("namespaceDomainPattern"), "does not give a domain name and is ignored",
			"write a domain with one %s for the namespace, such as "+defaultDomain)
		pattern = ""
	}
	restart := r.enum(at.field("restart"), spec.Restart, "RollingUpdate")
	r.combine(earliest, at, &r.spec, &chiv1.Spec{TaskID: spec.TaskID, Restart: restart, NamespaceDomainPattern: pattern})
	r.combine(latest, at, &r.spec, &chiv1.Spec{Stop: spec.Stop, Troubleshoot: spec.Troubleshoot})
	if spec.TLS != nil {
		r.spec.TLS, r.tlsAt = spec.TLS, at.field("tls.secretName")
	}
}

func (r *resolver) absorbDefaults(at place, defaults *chiv1.Defaults) {
	r.checkText(at.field("distributedDDL.profile"), orZero(defaults.DistributedDDL).Profile)
	r.unused(r.keeper() && defaults.DistributedDDL != nil, at.field("distributedDDL"), "a Keeper runs no SQL")
	if defaults.StorageManagement != nil {
		r.checkStorage(at.field("storageManagement"), defaults.StorageManagement)
	}
	r.combine(earliest, at, &r.defaults, &chiv1.Defaults{ReplicasUseFQDN: defaults.ReplicasUseFQDN})
	r.combine(latest, at, &r.defaults, &chiv1.Defaults{DistributedDDL: defaults.DistributedDDL, StorageManagement: defaults.StorageManagement})

	at = at.field("templates")
	r.references = r.readReferences(at, defaults.Templates, atDefaults).or(r.references)
	names := orZero(defaults.Templates).ServiceTemplates
	for i, name := range names {
		r.commonServices = append(r.commonServices, reference{name, at.field("serviceTemplates").index(i)})
	}
}

func (r *resolver) absorbConfiguration(at place, c *chiv1.Configuration) {
	users := r.parse(at.field("users"), c.Users)
	profiles := r.parse(at.field("profiles"), c.Profiles)
	settings := r.parse(at.field("settings"), c.Settings)
	r.checkUsers(users)
	r.checkProfiles(profiles)
	r.checkServerSettings(settings)
	r.unite(r.users, users)
	r.unite(r.profiles, profiles)
	r.unite(r.quotas, r.parse(at.field("quotas"), c.Quotas))
	r.unite(r.settings, settings)
	r.unite(r.files, r.parse(at.field("files"), c.Files))
	r.zookeeper.merge(r.readZookeeper(at.field("zookeeper"), c.Zookeeper))

	if len(r.clusters) > 0 && len(c.Clusters) == 0 {
		r.warn(r.clustersAt, fmt.Sprintf("is dropped, because %s replaces the clusters even though it lists none", at),
			"list the clusters there")
	}
	r.clusters, r.clustersAt = c.Clusters, at.field("clusters")
}

// unite adds the keys that an earlier layer has not set.
func (r *resolver) unite(into, later section) {
	for _, path := range sortedKeys(later) {
		loser := later[path]
		if winner, ok := into[path]; !ok {
			into[path] = loser
		} else if !slices.Equal(winner.texts, loser.texts) || !reflect.DeepEqual(winner.secret, loser.secret) {
			r.warn(loser.at, fmt.Sprintf("is overridden by %s", winner.at), "change it there, or remove it here")
		}
	}
}

// applyAddons merges the operator's add-ons for the oldest server. They beat every other layer.
func (r *resolver) applyAddons(oldest model.Version) {
	if r.keeper() {
		return
	}
	version := semver.New(uint64(oldest.Major), uint64(oldest.Minor), uint64(oldest.Patch), "", "")
	for i, addon := range slices.Backward(r.config.Addons) {
		at := place{operatorConfiguration, "clickhouse.addons.rules"}.index(i)
		constraint, err := semver.NewConstraint(addon.Versions)
		if err != nil {
			r.warn(at.field("version"), "is not a version constraint, so the add-on is skipped", `write one such as ">= 24.3"`)
			continue
		}
		if !constraint.Check(version) {
			continue
		}
		at = at.field("spec.configuration")
		prepend := func(name string, into *section, values chiv1.Settings) {
			if len(values) > 0 {
				first := r.parse(at.field(name), values)
				r.unite(first, *into)
				*into = first
			}
		}
		prepend("users", &r.users, addon.Configuration.Users)
		prepend("profiles", &r.profiles, addon.Configuration.Profiles)
		prepend("quotas", &r.quotas, addon.Configuration.Quotas)
		prepend("settings", &r.settings, addon.Configuration.Settings)
		prepend("files", &r.files, addon.Configuration.Files)
	}
}
