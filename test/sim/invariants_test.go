package sim

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// invariant is something that must hold in every run.
type invariant string

const (
	writtenTogether invariant = "a container starts on an image and a configuration that were written for each other"
	caughtEarly     invariant = "a mistake that can be caught beforehand takes no host down"
	oneHostAtMost   invariant = "a bad change takes down one host at most"
	stopsAtFailure  invariant = "a change that is seen to have broken a host goes no further"
	shardServes     invariant = "the operator leaves a shard's last serving replica up"
	neverBlind      invariant = "an operator that cannot connect restarts nothing"
	loadsInPeace    invariant = "a host that is loading is left alone"
	fewShards       invariant = "no more shards have a host out than the spec allows"
	noFailedQuery   invariant = "a restart fails no query that a sibling could have taken"
	backupFinishes  invariant = "a restart breaks off no backup that is within its time"
	askedFor        invariant = "no pod is restarted for a held or a reloadable change"
	keepsQuorum     invariant = "the operator leaves a Keeper of three or more its quorum"
	leaderGoesLast  invariant = "a Keeper's leader restarts after its followers"
	noEmptyMajority invariant = "empty members never form a majority"
	keepsWrites     invariant = "no acknowledged write is lost"
	keepsData       invariant = "data is deleted only when the owner asked for that"
	readyIsTrue     invariant = "Ready means that the servers run the present spec"
	converges       invariant = "a good spec becomes ready"
	equalsFresh     invariant = "what runs in the end equals a fresh install"
	fallsSilent     invariant = "once converged, the operator writes nothing"
	sameWithoutMemo invariant = "a plan is the same without the memo"
	neverPanics     invariant = "nothing panics"
)

// ledger is what the invariants remember.
type ledger struct {
	violation *violation
	excused   []invariant
	// written holds what some spec has paired with a version, and profiled the versions that one gave newProfile.
	written  map[boot]bool
	profiled map[string]bool
	// mostShards is the highest concurrency that some spec allowed.
	mostShards int
	// asked is set from when the owner asks for restarts until status says that they are done.
	asked bool
	// ownerNews and configNews are set for edits that no stored status reflects yet.
	ownerNews, configNews bool
	// guarded is set while some host is on record as having served, without which there is no
	// preflight; unguarded once a mistake may have got by for that reason or an inconclusive one.
	guarded, unguarded bool
	hasTables          bool

	// served holds the hosts that have, downed those that the operator took down, and servedAt when each last did.
	served, downed map[string]bool
	servedAt       map[string]time.Time
	// struck names the children that were deleted although the spec has them, and kills counts killed processes.
	kills  int
	struck []string
	// endangered holds the rows of which a fault destroyed a copy.
	endangered uint64

	// seen is the running pass's snapshot of pods, and reliable the hosts that it had every reason to count on.
	seen     map[string]seenPod
	reliable map[string]bool
}

type seenPod struct {
	status corev1.ContainerStatus
	server snapshot.Server
}

func newLedger() ledger {
	return ledger{
		written: map[boot]bool{}, profiled: map[string]bool{}, served: map[string]bool{}, downed: map[string]bool{},
		servedAt: map[string]time.Time{}, seen: map[string]seenPod{}, reliable: map[string]bool{},
	}
}

func (w *world) specEdited(old spec) {
	w.written[w.spec.boot] = true
	w.profiled[w.spec.Version] = w.profiled[w.spec.Version] || w.spec.NewProfile
	w.mostShards = max(w.mostShards, w.inst.Clusters[0].Rollout.Shards)
	w.ownerNews = true
	w.asked = w.asked || old.restarting() != w.spec.restarting() || w.configNews
}

// configEdited notes that two edits which reach the operator together both count as the owner's.
func (w *world) configEdited() {
	w.configNews = true
	w.asked = w.asked || w.ownerNews
}

func (w *world) statusStored() {
	w.ownerNews, w.configNews = false, false
	for _, preflight := range w.status.Progress.Preflights {
		w.unguarded = w.unguarded || preflight.Result == "Inconclusive"
	}
	if !w.is(chiv1.ConditionReady) || len(w.cache.pending) > 0 {
		return
	}
	for _, n := range w.hosts() {
		if n.up() && n.version != strayVersion && w.spec.has(n.host) && bootOf(n.version, n.server.booted) != w.spec.boot {
			w.violate(readyIsTrue, "%s runs %+v", n.host, bootOf(n.version, n.server.booted))
		}
	}
	w.asked, w.guarded = false, true
	if !w.hasTables {
		w.hasTables = true
		w.createTables()
	}
}

// serves reports whether clients that reach a host get what they came for.
func (w *world) serves(n *node) bool {
	if !n.up() || !w.listed(w.api.Pods[n.pod.Name]) {
		return false
	}
	if w.spec.Keeper {
		return slices.Contains(w.ensemble.committed, replicaOf(n.host))
	}
	return w.diskOf(n).schema || !w.hasTables
}

// inService reports whether a host has served and is not in its turn.
func (w *world) inService(host string) bool {
	set := w.api.StatefulSets[host]
	return set != nil && w.served[host] && plan.Turn(&set.ObjectMeta) == ""
}

func (w *world) checkState() {
	var broken []string
	for _, n := range w.hosts() {
		if w.serves(n) {
			w.servedAt[n.host] = w.now
			w.served[n.host] = w.served[n.host] || w.admitted(n.host)
			n.trusted = n.trusted || w.inService(n.host)
		}
		// What fails a reload is on every host until it is taken back, so there only restarts count.
		if n.failure != "" && n.failure != notListed && (w.downed[n.host] || w.served[n.host] && n.failure != fatalReload) && w.spec.has(n.host) {
			broken = append(broken, n.host)
		}
	}
	if len(broken) > 1 && !w.unguarded {
		w.violate(oneHostAtMost, "%v cannot start", broken)
	}
	for host := range w.served {
		if w.api.StatefulSets[host] == nil && w.api.Pods[host+"-0"] == nil {
			delete(w.served, host)
			delete(w.downed, host)
		}
	}
}

// admitted reports whether status counts a host as being in service.
func (w *world) admitted(host string) bool {
	return slices.ContainsFunc(w.status.HostStates, func(state chiv1.HostStatus) bool { return state.Name == host && state.Member != "" }) ||
		slices.ContainsFunc(w.status.HostsWithTablesCreated, func(name string) bool { return strings.HasPrefix(name, host+".") })
}

func (w *world) checkStart(n *node) {
	if n.preflight || n.version == strayVersion {
		return
	}
	started := bootOf(n.version, n.files)
	if n.failure != missingImage && !w.written[started] || n.failure == newProfile && !w.profiled[n.version] {
		w.violate(writtenTogether, "%s starts on %+v %s", n.host, started, n.failure)
	}
	if n.failure.catchable() && n.failure != notListed && w.served[n.host] && !w.unguarded {
		w.violate(caughtEarly, "%s cannot start: %s", n.host, n.failure)
	}
}

func (w *world) checkRejection(host string) {
	if w.served[host] && !w.unguarded {
		w.violate(caughtEarly, "the pod of %s is rejected", host)
	}
}

func (w *world) checkElection(n *node) {
	switch log := w.diskOf(n).log; {
	case log == 0 && w.ensemble.acknowledged > 0:
		w.violate(noEmptyMajority, "%s is elected", n.host)
	case log < w.ensemble.acknowledged:
		w.violate(keepsWrites, "%s is elected with %d of %d entries", n.host, log, w.ensemble.acknowledged)
	}
}

// beginPass notes what a pass may count on. A host that failed a moment ago counts until the API
// server, not the cache, says otherwise: no operator could know better.
func (w *world) beginPass(snap snapshot.Snapshot) {
	clear(w.seen)
	clear(w.reliable)
	for name, pod := range snap.Pods {
		w.seen[hostOf(name)] = seenPod{snapshot.ServerStatus(pod), snap.Servers[name]}
	}
	for _, n := range w.hosts() {
		w.reliable[n.host] = w.listed(w.api.Pods[n.pod.Name]) && (w.serves(n) || w.now.Sub(w.servedAt[n.host]) <= blindSpot)
	}
	w.unguarded = w.unguarded || !w.guarded && (w.spec.Flaw != "" || w.spec.mismatched())
}

// checkAction judges one of the operator's actions just before it takes effect.
func (w *world) checkAction(action plan.Action) {
	switch a := action.(type) {
	case plan.Patch:
		if set, ok := a.New.(*appsv1.StatefulSet); ok && w.spec.Keeper {
			w.checkLeaderLast(set)
		}
	case plan.Delete:
		live := w.api.current(a.Object)
		if live == nil || live.GetUID() != a.Object.GetUID() || live.GetDeletionTimestamp() != nil {
			return
		}
		if w.deletion == orphaning {
			w.violate(keepsData, "%s in an orphan deletion", a)
		}
		switch name := live.GetName(); live.(type) {
		case *corev1.PersistentVolumeClaim:
			w.checkClaimDeletion(hostOf(podOfClaim(name)))
		case *corev1.Pod:
			w.checkShutdown(w.nodes[name], true)
		case *appsv1.StatefulSet:
			if a.Orphan {
				w.struck = append(w.struck, name)
			} else {
				w.checkShutdown(w.nodes[name+"-0"], false)
				delete(w.served, name) // A namesake may follow before this one's pod is gone.
			}
		}
	}
}

func (w *world) checkClaimDeletion(host string) {
	switch d := w.disks[claimOf(host)]; {
	case w.spec.Retain, w.deletion != "" && w.spec.Keeper:
		w.violate(keepsData, "the claim of %s was to be retained", host)
	case w.deletion == "" && w.spec.has(host) && !w.replacing(host):
		w.violate(keepsData, "the claim of %s is deleted while the spec has that host", host)
	case w.spec.Keeper && slices.Contains(w.ensemble.committed, replicaOf(host)) && (!w.replacing(host) || !w.survivesLoss()):
		w.violate(keepsQuorum, "the claim of %s is deleted while it is a member", host)
	default:
		w.checkLoss(host, d.replicated|d.plain)
	}
}

// replacing reports whether the owner asked for a host's volumes to be replaced.
func (w *world) replacing(host string) bool {
	return strings.HasPrefix(w.annotations[plan.ReplaceHost], host+"=")
}

// checkLoss judges the destruction of a host's copy of some rows.
func (w *world) checkLoss(host string, rows uint64) {
	if w.spec.Retain {
		w.violate(keepsData, "the tables of %s were to be retained", host)
	}
	for name, d := range w.disks {
		if name != claimOf(host) && w.api.Claims[name].DeletionTimestamp == nil {
			rows &^= d.replicated
		}
	}
	if rows&^w.endangered != 0 && w.deletion == "" && w.annotations[plan.AllowDataLoss] == "" {
		w.violate(keepsData, "%s had the only copy of %d inserts", host, count(rows))
	}
}
