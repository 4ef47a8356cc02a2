package sim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/revision"
)

const (
	// patience is how long convergence may take.
	patience = 10 * time.Minute
	// calm is how long the operator must write nothing for a run to count as converged.
	calm = 12 * time.Second
)

func (w *world) becomeReady() {
	if !w.await(patience, w.completed) {
		w.violate(converges, "%v", w.status.Waits)
	}
}

// waitsFor reports whether status names a rule or a state.
func (w *world) waitsFor(reason plan.Reason) bool {
	return slices.ContainsFunc(w.status.Waits, func(wait chiv1.Wait) bool { return wait.Reason == string(reason) })
}

// holdsRestart reports whether a restart is held, as it may be only after the operator was reconfigured.
func (w *world) holdsRestart() bool {
	return w.is(chiv1.ConditionRestartPending) && w.config.TerminationGracePeriod != config.Default().TerminationGracePeriod
}

func (w *world) release() {
	w.logf("RELEASE")
	w.edit(func(s *spec) { s.Task++ })
}

// settle waits until status is Completed and the operator has fallen silent. Meanwhile the owner
// does what status asks for.
func (w *world) settle() {
	requests, since, began, stuck := w.requests, w.now, w.now, false
	settled := w.await(patience, func() bool {
		if stuck = w.now.Sub(began) > patience/2 && w.spec.Replicas < 5 && slices.ContainsFunc(w.status.Waits, asksForMemberBack); stuck {
			return true
		}
		w.followAdvice()
		if w.requests != requests || !w.completed() || len(w.cache.pending) > 0 || !w.operator.warm {
			requests, since = w.requests, w.now
		}
		return w.now.Sub(since) >= calm
	})
	if stuck {
		w.putMembersBack()
	} else if !settled {
		w.violate(converges, "%s %v", w.status.Status, w.status.Waits)
	}
}

// followAdvice answers the waits that a good spec alone does not end.
func (w *world) followAdvice() {
	if w.status.ObservedGeneration != w.generation {
		return
	}
	if w.waitsFor(plan.DataLossRefused) && w.annotations == nil {
		w.consent()
	}
	// Two kills in one turn look just like a change that fails.
	if w.waitsFor(plan.RevisionLost) && w.holdsRestart() || w.waitsFor(plan.RolledBack) && w.kills >= 2 {
		w.release()
	}
	for _, wait := range w.status.Waits {
		if claim := w.api.Claims[claimOf(wait.Host)]; claim != nil && strings.Contains(wait.Message, "outdated log") {
			if slices.Contains(w.ensemble.committed, replicaOf(wait.Host)) {
				w.violate(keepsData, "status has the owner delete the claim of %s, which is a member", wait.Host)
			}
			_ = w.remove(claim, false)
		}
	}
}

func asksForMemberBack(wait chiv1.Wait) bool {
	return wait.Reason == string(plan.NoQuorum) && strings.Contains(wait.Message, "put it back")
}

// putMembersBack mends leaving members that cannot start, and then removes them again.
func (w *world) putMembersBack() {
	w.logf("PUT BACK")
	wanted := w.spec.Replicas
	w.edit(func(s *spec) { s.Replicas = 5 })
	w.settle()
	w.edit(func(s *spec) { s.Replicas = wanted })
	w.settle()
}

// finish ends the faults, makes the spec good, and checks where that leads.
func (w *world) finish() {
	w.logf("FINISH")
	clear(w.mishaps)
	clear(w.slow)
	clear(w.cutUntil)
	w.staleUntil, w.lagUntil, w.readOnlyUntil = w.now, w.now, w.now
	w.edit(func(s *spec) { s.correct(); s.Stop = false })
	w.settle()
	w.checkServers()
	if w.holdsRestart() {
		w.release()
		w.settle()
	}
	w.checkSilence()
	if w.violation == nil {
		w.compare(w.freshPicture())
	}
}

// checkServers checks that Ready is true: each server runs what the owner wrote, and has its shard's data.
func (w *world) checkServers() {
	for _, h := range w.inst.Hosts {
		n, first := w.nodes[h.PodName()], w.nodes[h.Shard.Hosts[0].PodName()]
		switch {
		case w.violation != nil:
		case !n.up() || !w.listed(n.pod):
			w.violate(converges, "%s does not serve", h.Name)
		case bootOf(n.version, n.server.booted) != w.spec.boot:
			w.violate(converges, "%s runs %+v", h.Name, bootOf(n.version, n.server.booted))
		case w.spec.Keeper && (setting(n.server.booted, reloadSetting) != w.spec.Reload || !w.synced(n) || len(w.ensemble.committed) != w.spec.Replicas):
			w.violate(converges, "%s is not a current member of %v", h.Name, w.ensemble.committed)
		case w.spec.Keeper:
		case setting(n.server.loaded, reloadSetting) != w.spec.Reload || !n.server.admits(w.spec.password()):
			w.violate(converges, "%s has not loaded the last settings and users", h.Name)
		case w.diskOf(n).schema != w.diskOf(first).schema:
			w.violate(converges, "only one of %s and %s has the tables", h.Name, first.host)
		}
	}
}

// checkSilence restarts the operator, much later.
func (w *world) checkSilence() {
	requests := w.requests
	w.now = w.now.Add(time.Hour)
	for _, n := range w.hosts() {
		if n.up() {
			n.server.behindSince = time.Time{} // No replica fell behind in an hour that was skipped.
		}
	}
	w.crash(0)
	if w.wait(5 * time.Second); w.requests != requests {
		w.violate(fallsSilent, "it made %d requests", w.requests-requests)
	}
}

// freshPictures remembers fresh installs, since many runs end on the same spec.
var freshPictures sync.Map

func (w *world) freshPicture() map[string]string {
	key := fmt.Sprint(w.spec, w.config.TerminationGracePeriod, w.config.KeeperFiles)
	if picture, known := freshPictures.Load(key); known {
		return picture.(map[string]string)
	}
	fresh := newWorld(w.spec, conditions{})
	fresh.config = w.config
	fresh.resolve()
	fresh.becomeReady()
	fresh.wait(3 * time.Second)
	picture := fresh.picture()
	freshPictures.Store(key, picture)
	return picture
}

// delete deletes the installation, and checks that exactly what should stay does.
func (w *world) delete(how deletion) {
	w.logf("DELETE: %s", how)
	w.deletion, w.deletedAt, w.operator.woken = how, w.now, true
	done := w.await(patience, func() bool {
		return w.gone && (how == orphaning || len(w.api.owned()) == 0 && !slices.ContainsFunc(sorted(w.api.Pods), func(pod *corev1.Pod) bool {
			return ownerOf(pod) != ""
		}))
	})
	if !done {
		w.violate(converges, "the deletion does not end")
	}
	for _, claim := range sorted(w.api.Claims) {
		if how == cascading && !w.spec.Keeper && !w.spec.Retain && w.annotations[plan.Protect] == "" && claim.DeletionTimestamp == nil && w.spec.has(hostOf(podOfClaim(claim.Name))) {
			w.violate(converges, "claim %s is left behind", claim.Name)
		}
	}
}

func (w *world) compare(wanted map[string]string) {
	got := w.picture()
	for _, name := range slices.Sorted(maps.Keys(with(got, "", ""))) {
		if _, known := wanted[name]; got[name] != wanted[name] || !known && name != "" {
			w.violate(equalsFresh, "%s is\n%s\nand should be\n%s", name, got[name], wanted[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if _, exists := got[name]; !exists {
			w.violate(equalsFresh, "%s is missing", name)
		}
	}
}

var (
	revisionSuffix = regexp.MustCompile(`-[0-9a-f]{10}$`)
	podAddress     = regexp.MustCompile(`<ip>10\.0\.[\d.]+`)
)

// picture describes every object, leaving out what differs between two installs of one spec:
// identities, addresses, generated passwords and Hearth's own notes.
func (w *world) picture() map[string]string {
	picture := map[string]string{"held": fmt.Sprint(w.is(chiv1.ConditionRestartPending)), "members": fmt.Sprint(w.ensemble.committed)}
	for name, set := range w.api.StatefulSets {
		picture["set "+name] = fmt.Sprintln(metadata(set), *set.Spec.Replicas, plan.Turn(&set.ObjectMeta), metadata(&set.Spec.Template),
			podPicture(&set.Spec.Template.Spec), set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage())
	}
	for name, pod := range w.api.Pods {
		picture["pod "+name] = metadata(pod) + podPicture(&pod.Spec)
	}
	for name, service := range w.api.Services {
		picture["service "+name] = metadata(service) + revision.DigestJSON(service.Spec)
	}
	for name, budget := range w.api.Budgets {
		picture["budget "+name] = metadata(budget) + revision.DigestJSON(budget.Spec)
	}
	for name, claim := range w.api.Claims {
		host := hostOf(podOfClaim(name))
		abandoned := slices.Contains(w.struck, host) && slices.ContainsFunc(w.status.Warnings, func(warning string) bool { return strings.HasPrefix(warning, "claim "+name+" belongs to no host") })
		if !w.spec.Retain && !abandoned || w.spec.has(host) {
			picture["claim "+name] = metadata(claim) + claim.Spec.Resources.Requests.Storage().String()
		}
	}
	for name, secret := range w.api.Secrets {
		// Two revisions of one folder show as one entry of twice the length.
		picture["secret "+revisionSuffix.ReplaceAllString(name, "")] += metadata(secret) + w.secretPicture(secret)
	}
	return picture
}

func metadata(object metav1.Object) string {
	annotations := maps.Clone(object.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, model.Prefix) || strings.HasPrefix(key, "kubectl.")
	})
	return fmt.Sprintln(object.GetLabels(), annotations, len(object.GetOwnerReferences()))
}

func podPicture(spec *corev1.PodSpec) string {
	rest := *spec
	rest.Volumes = nil
	return spec.Containers[0].Image + " " + revision.DigestJSON(rest)
}

func (w *world) secretPicture(secret *corev1.Secret) string {
	if isAccess(secret) {
		return ""
	}
	files, intact := revision.Open(secret)
	text := strings.ReplaceAll(fmt.Sprint(intact, files), hash(plan.Password(w.api.Objects)), "")
	return podAddress.ReplaceAllString(text, "<ip>")
}

func isAccess(secret *corev1.Secret) bool {
	return secret.Data["password"] != nil
}
