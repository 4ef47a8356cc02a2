package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// host joins what is wanted of one host with what is running.
type host struct {
	*model.Host
	// set and pod are nil when they do not exist.
	set    *appsv1.StatefulSet
	pod    *corev1.Pod
	server snapshot.Server
	record record
	health health
	// volume identifies the present data volume; empty while there is none.
	volume string

	// mounts names the configuration objects of its pod.
	mounts []string

	basis   *basis
	group   *group
	content revision.Content
	// applied is the StatefulSet's template, wanted the one that the spec describes, and goal
	// whichever of them the host should run now.
	applied, wanted, goal *template
	// asked is set when the owner asked for the host's pending restart, and released when it may go ahead.
	asked, released bool
	rolledBack      bool
	// trial is what a preflight must show before the host takes its goal; made when first needed.
	trial *trial

	next change
}

// change is what this pass does to a host.
type change struct {
	// template is nil while the StatefulSet is not to exist.
	template *template
	record   record
	running  bool
	// first runs before the StatefulSet is written, and last after the pod is labelled.
	first, last []Action
	// recreate replaces the StatefulSet, but not its pod.
	recreate bool
	nudge    string
	event    *Event
}

func (p *pass) viewHosts() {
	p.shards = map[*model.Shard][]*host{}
	p.established = map[*model.Cluster]bool{}
	p.config = newConfigState(p)
	states := previous(p.snap.Status)
	wanted := make(map[string]bool, len(p.inst.Hosts))
	for _, spec := range keepSelectors(p.inst, p.snap.StatefulSets) {
		h := p.viewHost(spec, states[spec.Name])
		wanted[h.Name] = true
		p.hosts = append(p.hosts, h)
		p.shards[h.Shard] = append(p.shards[h.Shard], h)
		if h.served() {
			p.established[h.Shard.Cluster] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.snap.StatefulSets)) {
		if !wanted[name] {
			p.leaving = append(p.leaving, p.snap.StatefulSets[name])
		}
	}
	p.keepReleases(states)
}

func (p *pass) viewHost(spec *model.Host, last chiv1.HostStatus) *host {
	h := &host{Host: spec, set: p.snap.StatefulSets[spec.Name], pod: p.snap.Pods[spec.PodName()]}
	h.server = p.snap.Servers[spec.PodName()]
	h.mounts, h.basis = mounted(h.pod), p.basisOf(spec)
	h.group = p.groupOf(h)
	h.content = revision.Content{
		revision.Common: h.group.common,
		revision.Users:  p.usersOf(h.group),
		revision.Host:   h.basis.files,
	}
	var running revision.Boot
	switch {
	case foreign(h.set):
		running = p.adoptedBoot()
	case h.set != nil:
		h.record = recall(&p.Memo.records, h.set.Annotations[recordKey])
		running = p.bootOf(h.set.Spec.Template.Annotations)
	case h.pod != nil:
		running = p.bootOf(h.pod.Annotations)
	}
	h.wanted = p.wantedTemplate(h, running)
	h.applied = p.appliedTemplate(h)
	h.volume = p.dataVolume(h)
	if foreign(h.set) {
		p.adopt(h)
	}
	if h.set == nil {
		// The record went with the StatefulSet. Status has a copy, and failing that the pod's label tells.
		h.record.Volume = last.Volume
		if !h.served() && h.pod != nil && h.pod.DeletionTimestamp == nil && h.pod.Labels[p.inst.Kind.Label("ready")] == "yes" {
			h.record.Volume = h.volume
		}
	}
	h.health = p.healthOf(h)
	h.health.cause = Mask(h.health.cause, p.inst)
	p.release(h, last, running)
	h.rolledBack = h.record.RolledBack == p.attempt(h)

	h.goal = h.wanted
	if h.applied != nil && h.applied.Digest != h.wanted.Digest && (h.rolledBack || !h.released && !h.runs(h.wanted)) {
		h.goal = h.applied
	}
	h.next = change{template: h.applied, record: h.record, running: h.set != nil && !h.stopped()}
	return h
}

// dataVolume identifies where a host keeps its data, so that an empty successor is noticed.
func (p *pass) dataVolume(h *host) string {
	if h.pod == nil {
		return ""
	}
	volume := dataVolumeOf(p.inst.Kind, &h.pod.Spec)
	switch {
	case volume == nil, volume.EmptyDir != nil, volume.Ephemeral != nil:
		return ephemeral + string(h.pod.UID)
	case volume.PersistentVolumeClaim == nil:
		return "volume/" + volume.Name
	}
	name := volume.PersistentVolumeClaim.ClaimName
	if claim := p.snap.Claims[name]; claim != nil {
		return string(claim.UID)
	}
	if slices.ContainsFunc(h.Claims, func(claim model.Claim) bool { return claim.Name == name }) {
		return ""
	}
	return "claim/" + name // The user's own claim, which Hearth does not see.
}

// ephemeral begins the identity of data that goes with its pod.
const ephemeral = "pod/"

// dataVolumeOf returns the volume at the data directory, or nil.
func dataVolumeOf(kind model.Kind, spec *corev1.PodSpec) *corev1.Volume {
	name := dataMount(kind, spec)
	for i := range spec.Volumes {
		if spec.Volumes[i].Name == name {
			return &spec.Volumes[i]
		}
	}
	return nil
}

// dataMount returns the name of the volume at the data directory; empty for none.
func dataMount(kind model.Kind, spec *corev1.PodSpec) string {
	paths := []string{"/var/lib/clickhouse"}
	if kind == model.Keeper {
		paths = []string{"/var/lib/clickhouse-keeper/coordination", "/var/lib/clickhouse-keeper"}
	}
	for _, path := range paths {
		for _, mount := range snapshot.ServerContainer(spec).VolumeMounts {
			if strings.TrimSuffix(mount.MountPath, "/") == path {
				return mount.Name
			}
		}
	}
	return ""
}

// served reports whether the host was ever admitted.
func (h *host) served() bool {
	return h.record.Volume != ""
}

// admits reports whether a record admits the host with the data that it has now.
func (h *host) admits(r record) bool {
	return r.Volume != "" && (h.volume == "" || h.volume == r.Volume)
}

func (h *host) admitted() bool {
	return h.admits(h.record)
}

func (h *host) stopped() bool {
	return h.set != nil && h.set.Spec.Replicas != nil && *h.set.Spec.Replicas == 0
}

// runs reports whether the host's pod was made from t.
func (h *host) runs(t *template) bool {
	return h.pod != nil && cmp.Or(h.pod.Annotations[digestKey], adoptedDigest) == t.Digest
}

// restartAsked reports whether a pod must go although Hearth's template for it has not changed:
// kubectl rollout restart was run since it was made, or it has strayed.
func (h *host) restartAsked() bool {
	if h.set == nil || h.pod == nil {
		return false
	}
	asked := h.set.Spec.Template.Annotations[restartedAtKey]
	return asked != "" && asked != h.pod.Annotations[restartedAtKey] || h.strayed()
}

// strayed reports whether the pod has another image than the template that it claims to be made
// from, because someone edited that template. Only tags count: admission may rewrite the registry.
func (h *host) strayed() bool {
	if h.applied == nil || !h.runs(h.applied) || h.onZero() {
		return false
	}
	tag := func(spec *corev1.PodSpec) string {
		name, _, _ := strings.Cut(snapshot.ServerContainer(spec).Image, "@")
		_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
		return tag
	}
	running, written := tag(&h.pod.Spec), tag(&h.applied.Spec)
	return running != written && running != "" && written != ""
}

// differs reports whether the StatefulSet or the pod is not as t describes.
func (h *host) differs(t *template) bool {
	return h.applied != nil && h.applied.Digest != t.Digest || h.pod != nil && !h.runs(t) || h.restartAsked()
}

// due reports whether the host is to get a new template or a new pod.
func (h *host) due() bool {
	return h.set != nil && h.differs(h.goal) && (h.released || h.record.Turn != nil)
}

// held reports whether the host needs a restart that its owner has not asked for.
func (h *host) held() bool {
	return h.set != nil && !h.released && h.differs(h.wanted)
}

// out reports whether the host is in its turn, or begins it in this pass.
func (h *host) out() bool {
	return h.record.Turn != nil || h.next.record.Turn != nil
}

// siblings returns the other hosts of a host's shard.
func (p *pass) siblings(h *host) []*host {
	return slices.DeleteFunc(slices.Clone(p.shards[h.Shard]), func(other *host) bool { return other == h })
}
