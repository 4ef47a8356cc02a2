package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Forecast is all that the passes to come would do to an installation, if nothing fails. It names
// fields and quotes no credential.
type Forecast struct {
	// Changes are in order.
	Changes []Change `json:"changes,omitempty"`
	// Held are the restarts that wait for the owner's next restart or change of taskID.
	Held     []Change  `json:"held,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	// Unasked names the pods whose inventories would make the forecast certain.
	Unasked []string `json:"-"`
}

// Verb says what a change does.
type Verb string

// The verbs. Update needs neither a reload nor a restart.
const (
	VerbRun     Verb = "run"
	VerbAdopt   Verb = "adopt"
	VerbCreate  Verb = "create"
	VerbReload  Verb = "reload"
	VerbRestart Verb = "restart"
	VerbResize  Verb = "resize"
	VerbUpdate  Verb = "update"
	VerbStop    Verb = "stop"
	VerbStart   Verb = "start"
	VerbReplace Verb = "replace"
	VerbDelete  Verb = "delete"
)

// Change is one thing that would happen to a host or to an object.
type Change struct {
	// Step counts from 1. The changes of one step may run side by side.
	Step   int    `json:"step,omitempty"`
	Action Verb   `json:"action"`
	Host   string `json:"host,omitempty"`
	// Object is Kind/name, unless the change is to the host as a whole.
	Object string `json:"object,omitempty"`
	// Fields are what causes it.
	Fields []string `json:"fields,omitempty"`
	Note   string   `json:"note,omitempty"`
	// Destructive is set where a host is deleted or rows may be lost.
	Destructive bool `json:"destructive,omitempty"`
}

// Refusal is something that the operator would not do.
type Refusal struct {
	Reason  Reason   `json:"reason"`
	Host    string   `json:"host,omitempty"`
	Fields  []string `json:"fields,omitempty"`
	Message string   `json:"message"`
}

const uncounted = "its rows could not be counted from here: this is refused if it holds rows that no replica has"

// preview reads a forecast from a pass that has run.
type preview struct {
	*pass
	Forecast
	// step is the one that changes are added to.
	step int
}

// Preview runs the controller's pass without the servers, and reads from it what is to come. Their
// health is taken from the snapshot's status and pods, and inventories holds, by pod name, those
// that are known. Every preflight is taken to pass.
func Preview(inst *model.Installation, snap snapshot.Snapshot, inventories map[string]*snapshot.Inventory) Forecast {
	v := &preview{step: 1}
	snap.Servers = presumeServers(inst, snap, inventories)
	v.rehearse(inst, snap)
	for _, pod := range slices.Sorted(maps.Keys(v.out.Asks)) {
		if server := snap.Servers[pod]; v.out.Asks[pod].Inventory && server.Answers && server.Inventory == nil {
			v.Unasked = append(v.Unasked, pod)
		}
	}
	if len(v.Unasked) > 0 {
		// All count as empty: one replica's rows without the other's would seem to exist nowhere else.
		for pod, server := range snap.Servers {
			server.Inventory = &snapshot.Inventory{}
			snap.Servers[pod] = server
		}
		v.rehearse(inst, snap)
	}
	if slices.ContainsFunc(v.out.Waits, func(wait Wait) bool { return wait.Reason == RunningHooks }) && v.halted {
		v.passHooks(inst, snap)
	}
	v.readWaits()
	if !v.halted {
		writes := v.readWrites()
		for _, h := range v.hosts {
			v.readHost(h, writes)
		}
		v.Changes = append(v.Changes, writes.objects...)
		v.readMembership()
		v.readRestarts()
	}
	return v.Forecast
}

func (v *preview) rehearse(inst *model.Installation, snap snapshot.Snapshot) {
	v.pass = Planner{Waived: Preflight}.begin(inst, snap)
	v.run()
}

// passHooks looks past the hooks that run before anything changes.
func (v *preview) passHooks(inst *model.Installation, snap snapshot.Snapshot) {
	snap.Status.Progress.Done = slices.Clone(snap.Status.Progress.Done)
	for _, step := range v.out.Steps() {
		snap.Status.Progress.Done = append(snap.Status.Progress.Done, step.Done)
		for _, action := range step.Actions {
			if hook, ok := action.(RunHook); ok {
				v.add(Change{Action: VerbRun, Host: strings.TrimSuffix(hook.Pod, "-0"), Fields: []string{hook.Hook.Path}})
			}
		}
	}
	v.nextStep()
	v.rehearse(inst, snap)
}

func (v *preview) add(change Change) {
	change.Step = v.step
	v.Changes = append(v.Changes, change)
}

func (v *preview) nextStep() {
	if len(v.Changes) > 0 {
		v.step = v.Changes[len(v.Changes)-1].Step + 1
	}
}

func (v *preview) readWaits() {
	waits := slices.Clone(v.out.Waits)
	// What only trying can show stands until an input changes.
	for _, wait := range v.snap.Status.Waits {
		if reason := Reason(wait.Reason); v.snap.Status.Progress.Inputs == v.inst.Inputs &&
			slices.Contains([]Reason{PreflightFailed, ObjectRejected, HookFailed}, reason) {
			waits = append(waits, Wait{Reason: reason, Host: wait.Host, Message: wait.Message})
		}
	}
	for i, wait := range waits {
		switch {
		case slices.Index(waits, wait) < i:
		case wait.Reason == HostFailing, wait.Reason == AwaitingKeeper, v.halted && wait.Reason == Removing:
			v.Warnings = append(v.Warnings, wait.Host+": "+wait.Message)
		case wait.Reason.Stalls(), wait.Reason == OtherOperator:
			v.Refusals = append(v.Refusals, Refusal{Reason: wait.Reason, Host: wait.Host, Fields: v.refusedFields(wait), Message: wait.Message})
		}
	}
	for _, warning := range v.out.report.status.Warnings {
		if !strings.HasPrefix(warning, "ConfigMap ") { // Held has those in full.
			v.Warnings = append(v.Warnings, Mask(warning, v.inst))
		}
	}
}

func (v *preview) refusedFields(wait Wait) []string {
	for _, set := range v.leaving {
		if set.Name == wait.Host {
			return v.layoutOf(set)
		}
	}
	for _, h := range v.hosts {
		if h.Name == wait.Host && h.applied != nil && !h.onZero() {
			return v.restartFields(h)
		}
	}
	return nil
}

func layoutField(cluster string) []string {
	return []string{fmt.Sprintf("spec.configuration.clusters[%s].layout", cluster)}
}

func (v *preview) layoutOf(set *appsv1.StatefulSet) []string {
	for _, cluster := range v.inst.Clusters {
		if covers(cluster.Selector, set.Spec.Selector.MatchLabels) {
			return layoutField(cluster.Name)
		}
	}
	return []string{"spec.configuration.clusters"}
}

// readHost adds what happens to a host at once.
func (v *preview) readHost(h *host, writes writes) {
	if h.set == nil {
		return
	}
	if foreign(h.set) {
		v.add(Change{Action: VerbAdopt, Host: h.Name, Note: "its pod keeps running"})
	} else if fields := distinct(writes.updated[h.Name]); len(fields) > 0 {
		v.add(Change{Action: VerbUpdate, Host: h.Name, Fields: fields})
	}
	if fields := v.reloadFields(h, writes); len(fields) > 0 {
		v.add(Change{Action: VerbReload, Host: h.Name, Fields: fields})
	}
	v.Changes = append(v.Changes, writes.resized[h.Name]...)
	stop := []string{"spec.stop"}
	switch {
	case v.inst.Stopped && !h.stopped() && h.ephemeral():
		v.add(Change{Action: VerbStop, Host: h.Name, Fields: stop, Note: volatile, Destructive: true})
	case v.inst.Stopped && !h.stopped():
		v.add(Change{Action: VerbStop, Host: h.Name, Fields: stop})
	case !v.inst.Stopped && h.stopped():
		v.add(Change{Action: VerbStart, Host: h.Name, Fields: stop})
	case v.toReplace(h) != nil && !v.refuses(h):
		v.add(Change{Action: VerbReplace, Host: h.Name, Fields: []string{annotationField(ReplaceHost)}, Destructive: true,
			Note: sentences("its volumes are deleted, and refilled from a replica", v.doubt(h.Name))})
	}
	if h.held() {
		v.Held = append(v.Held, v.restartOf(h))
	}
}

const volatile = "its data is on no volume claim, and goes with its pod"

func (h *host) ephemeral() bool {
	return strings.HasPrefix(h.volume, ephemeral)
}

func (v *preview) refuses(h *host) bool {
	return slices.ContainsFunc(v.Refusals, func(refusal Refusal) bool { return refusal.Host == h.Name })
}

// doubt says so where the pass went on without knowing a host's rows.
func (v *preview) doubt(host string) string {
	if slices.Contains(v.Unasked, host+"-0") {
		return uncounted
	}
	return ""
}

// readMembership adds the hosts that come and go. Members of a running Keeper do so one at a time.
func (v *preview) readMembership() {
	add := func(change Change) {
		if v.inst.Kind == model.Keeper && !v.ensemble.founding {
			v.nextStep()
		}
		v.add(change)
	}
	for _, h := range v.hosts {
		switch {
		case h.set != nil || v.refuses(h):
		case h.pod != nil:
			v.add(Change{Action: VerbCreate, Host: h.Name, Object: "StatefulSet/" + h.Name, Note: "its pod keeps running"})
		default:
			add(Change{Action: VerbCreate, Host: h.Name, Fields: layoutField(h.Shard.Cluster.Name)})
		}
	}
	removals := slices.Clone(v.removals)
	slices.SortStableFunc(removals, func(a, b *removal) int {
		first, _ := serverID(a.set)
		second, _ := serverID(b.set)
		return cmp.Compare(second, first)
	})
	for _, r := range removals {
		if v.inst.Retain.StatefulSets && v.inst.Kind == model.ClickHouse {
			continue // The pass warns that it is kept.
		}
		var fates []string
		for _, claim := range r.doomed {
			fates = append(fates, "deletes claim "+claim.Name)
		}
		for _, claim := range r.kept {
			fates = append(fates, "keeps claim "+claim.Name)
		}
		if v.consents(r.set.Name) {
			fates = append(fates, "the loss of its rows is consented to")
		}
		add(Change{Action: VerbDelete, Host: r.set.Name, Fields: v.layoutOf(r.set), Destructive: true,
			Note: sentences(append(fates, v.doubt(r.set.Name))...)})
	}
}

func annotationField(key string) string {
	return "metadata.annotations[" + key + "]"
}

func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func distinct(fields []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(fields)))
}
