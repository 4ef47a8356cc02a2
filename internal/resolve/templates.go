package resolve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// catalog holds one list of spec.templates by name.
type catalog[T any] map[string]*template[T]

// template is the merger of the entries of one name.
type template[T any] struct {
	value *T
	// parts are the entries as written, earliest first.
	parts []part[T]
}

type part[T any] struct {
	at    place
	value *T
}

// where returns the place of the earliest entry that satisfies has, or else of the last one.
func (t *template[T]) where(has func(*T) bool) place {
	for _, p := range t.parts {
		if has(p.value) {
			return p.at
		}
	}
	return t.at()
}

// at returns the place of the last entry, which is the nearest to the installation's owner.
func (t *template[T]) at() place {
	return t.parts[len(t.parts)-1].at
}

func addTemplate[T any, P interface {
	*T
	DeepCopy() *T
}](r *resolver, into catalog[T], rule winner, at place, name string, value P) {
	if name == "" {
		r.warn(at.field("name"), "is missing, so nothing can use this template", "give it a name")
		return
	}
	t, ok := into[name]
	if !ok {
		into[name] = &template[T]{value: value, parts: []part[T]{{at, value}}}
		return
	}
	if t.at().object == at.object {
		r.warn(at.field("name"), fmt.Sprintf("%q is also the name of %s, so the two are merged", name, t.at().path), "rename or remove one")
	}
	t.value = P(t.value).DeepCopy()
	r.combine(rule, at, t.value, value.DeepCopy())
	t.parts = append(t.parts, part[T]{at, value})
}

func (r *resolver) absorbTemplates(at place, templates *chiv1.Templates) {
	for i := range templates.HostTemplates {
		t, at := &templates.HostTemplates[i], at.field("hostTemplates").index(i)
		r.checkHostTemplate(at, t)
		addTemplate(r, r.hostTemplates, earliest, at, t.Name, t)
	}
	for i := range templates.PodTemplates {
		t, at := &templates.PodTemplates[i], at.field("podTemplates").index(i)
		r.checkMetadata(at.field("metadata"), &t.Metadata)
		r.checkPlacement(at, t)
		addTemplate(r, r.podTemplates, earliest, at, t.Name, t)
	}
	for i := range templates.VolumeClaimTemplates {
		t, at := &templates.VolumeClaimTemplates[i], at.field("volumeClaimTemplates").index(i)
		r.checkMetadata(at.field("metadata"), &t.Metadata)
		r.checkStorage(at, &t.StorageManagement)
		addTemplate(r, r.claimTemplates, earliest, at, t.Name, t)
	}
	for i := range templates.ServiceTemplates {
		t, at := &templates.ServiceTemplates[i], at.field("serviceTemplates").index(i)
		r.checkMetadata(at.field("metadata"), &t.Metadata)
		addTemplate(r, r.serviceTemplates, latest, at, t.Name, t)
	}
}

// copiedBytes estimates what each host gets a copy of.
func (r *resolver) copiedBytes() int {
	total := r.podTemplates.largest() + r.claimTemplates.largest() + r.serviceTemplates.largest()
	for _, values := range []map[string]propagated{r.labels, r.annotations} {
		for key, p := range values {
			total += len(key) + len(p.value)
		}
	}
	return total
}

func (c catalog[T]) largest() (bytes int) {
	for _, t := range c {
		text, _ := json.Marshal(t.value) // It was read from JSON.
		bytes = max(bytes, len(text))
	}
	return bytes
}

// role is what a template is used for.
type role int

const (
	forHost role = iota
	forPod
	forData
	forLog
	forCommonService
	forClusterService
	forShardService
	forHostService
	roleCount
)

// reference is a field that names a template.
type reference struct {
	name string
	at   place
}

type references [roleCount]reference

// or fills the roles that have no template from the next level up.
func (own references) or(inherited references) references {
	for i := range own {
		if own[i].name == "" {
			own[i] = inherited[i]
		}
	}
	return own
}

// depth is a level of the layout.
type depth int

const (
	atDefaults depth = iota
	atCluster
	atShard
	atHost
)

func (r *resolver) readReferences(at place, names *chiv1.TemplateNames, level depth) (refs references) {
	if names == nil {
		return refs
	}
	read := func(use role, field, name string) {
		if name != "" {
			refs[use] = reference{name, at.field(field)}
		}
	}
	read(forHost, "hostTemplate", names.HostTemplate)
	read(forPod, "podTemplate", names.PodTemplate)
	read(forData, "volumeClaimTemplate", names.VolumeClaimTemplate)
	read(forData, "dataVolumeClaimTemplate", names.DataVolumeClaimTemplate)
	read(forLog, "logVolumeClaimTemplate", names.LogVolumeClaimTemplate)
	read(forCommonService, "serviceTemplate", names.ServiceTemplate)
	read(forClusterService, "clusterServiceTemplate", names.ClusterServiceTemplate)
	read(forShardService, "shardServiceTemplate", names.ShardServiceTemplate)
	read(forHostService, "replicaServiceTemplate", names.ReplicaServiceTemplate)

	r.unused(cmp.Or(names.VolumeClaimTemplate, refs[forData].name) != refs[forData].name,
		at.field("volumeClaimTemplate"), "dataVolumeClaimTemplate replaces it")
	misplaced := func(set bool, field, home string) {
		if set {
			r.warn(at.field(field), "has no effect at this level", "move it to "+home)
		}
	}
	misplaced(level > atDefaults && names.ServiceTemplate != "", "serviceTemplate", defaultsPlace.path)
	misplaced(level > atDefaults && len(names.ServiceTemplates) > 0, "serviceTemplates", defaultsPlace.path)
	misplaced(level > atCluster && names.ClusterServiceTemplate != "", "clusterServiceTemplate", "the cluster's templates")
	misplaced(level > atShard && names.ShardServiceTemplate != "", "shardServiceTemplate", "the templates of the shard or cluster")
	return refs
}

// lookUp returns the template that ref names, or nil. It warns where there is none of that name.
func lookUp[T any](r *resolver, in catalog[T], ref reference, list, consequence string) *template[T] {
	t := in[ref.name]
	if t == nil && ref.name != "" && !r.seen[advice{at: ref.at}] {
		r.warn(ref.at, fmt.Sprintf("spec.templates.%s has no %q, so %s", list, ref.name, consequence),
			suggest(ref.name, sortedKeys(in), "add that template, or remove this field"))
		// The search for a near name is too slow to repeat for each host.
		r.seen[advice{at: ref.at}] = true
	}
	return t
}

// chooseTemplates gives each host its host and pod template, and returns the oldest server version.
func (r *resolver) chooseTemplates(clusters []*cluster) model.Version {
	oldest := model.Newest
	for _, c := range clusters {
		for _, h := range c.hosts {
			if t := lookUp(r, r.hostTemplates, h.references[forHost], "hostTemplates", "the default ports apply"); t != nil {
				h.template = t.value
				at := t.where(func(t *chiv1.HostTemplate) bool { return t.Spec.Templates != nil })
				h.references = h.references.or(r.readReferences(at.field("spec.templates"), t.value.Spec.Templates, atHost))
			}
			h.pod = r.preparePod(h.references[forPod])
			if v := h.pod.version; slices.Compare([]int{v.Major, v.Minor, v.Patch}, []int{oldest.Major, oldest.Minor, oldest.Patch}) < 0 {
				oldest = v
			}
		}
	}
	return oldest
}
