package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	// nudgeKey is changed on a pod to make the kubelet refresh its volumes now, not within a minute.
	nudgeKey = model.Prefix + "reload"
	// nudges is how often that is done for one change. The first can overtake the change itself.
	nudges = 5
	// nudgeCost spaces the rounds in which all pods hear of routing and addresses. These change with
	// every host that comes or goes, so a round for each would cost the square of the hosts.
	nudgeCost = 10 * time.Millisecond
	// waveSpan is how long such news may wait for the end of the wave that causes it.
	waveSpan = 30 * time.Second
	// waveRounds lengthens that to so many rounds' time where those are long.
	waveRounds = 12
)

type nudged struct {
	Digest string    `json:"digest"`
	Since  time.Time `json:"since"`
	Count  int       `json:"count"`
}

// planDelivery hurries edits to the pods that mount them, and waits until their servers show them.
func (p *pass) planDelivery() {
	gathering := p.gathersNews()
	for _, h := range p.hosts {
		if h.pod == nil || h.pod.DeletionTimestamp != nil {
			continue
		}
		var markers []string
		var edited, unconfirmed bool
		urgent := p.inst.Kind == model.Keeper || h.server.Denied
		for _, name := range h.mounts {
			markers = append(markers, p.marker(name))
			edited = edited || p.marker(name) != p.stored(name).marker
			urgent = urgent || p.config.unsettled[name]
			unconfirmed = unconfirmed || p.config.unsettled[name] && p.snap.Secrets[revision.BackupName(name)] != nil
		}
		behind := h.server.Denied || p.isBehind(h)
		last, digest := recall(&p.Memo.nudges, h.pod.Annotations[nudgeKey]), revision.Digest(markers...)
		deferred := !urgent && last.Digest != digest && (edited || behind) && (gathering || p.before(last.Since.Add(p.roundTime())))
		// Swapping a folder under a server that is reading it at its start can end that server.
		if !deferred && (p.inst.Kind == model.Keeper || h.health.state != stateStarting || h.server.Answers || h.server.Denied) {
			h.next.nudge = p.nudge(last, digest, edited, behind)
		}
		if h.server.Answers && (behind || unconfirmed && !h.server.Reloaded) {
			if !deferred {
				p.out.ask(h.PodName(), snapshot.Ask{Reload: true})
			}
			if !deferred || !gathering {
				p.out.wait(Reloading, h.Name, "the server has yet to load its changed configuration%s", colon(h.server.ReloadError))
			}
		}
	}
}

// gathersNews reports whether changes of routing and addresses can wait: a wave of restarts is under
// way, which brings more of them, and nothing depends on them yet.
func (p *pass) gathersNews() bool {
	if awaited := p.config.peersLoaded != nil && !*p.config.peersLoaded; awaited || len(p.leaving) > 0 || len(p.out.Waits) == 0 {
		return false
	}
	var latest time.Time
	for _, h := range p.hosts {
		if !h.admits(h.next.record) {
			return false
		}
		if turn := cmp.Or(h.next.record.Turn, h.record.Turn); turn != nil && turn.Since.After(latest) {
			latest = turn.Since
		}
	}
	nextWave := slices.ContainsFunc(p.hosts, (*host).due) && slices.ContainsFunc(p.out.Waits, func(wait Wait) bool { return wait.Reason == Probing })
	return nextWave || p.before(latest.Add(max(waveSpan, p.gatherTime())))
}

// gatherTime is how long the hosts of a wave wait for each other, to be announced in one round. It
// is zero where rounds are cheaper than waiting.
func (p *pass) gatherTime() time.Duration {
	if span := waveRounds * p.roundTime(); span > waveSpan {
		return span
	}
	return 0
}

// waveIsReturning reports whether a host that is still restarting is worth waiting for. A round for
// each would keep the StatefulSet controller, which looks at every patched pod, from replacing the rest.
func (p *pass) waveIsReturning() bool {
	return p.gatherTime() > 0 && slices.ContainsFunc(p.turns.out, func(h *host) bool {
		turn := h.record.Turn
		return turn != nil && (h.pod == nil || turn.Pod == string(h.pod.UID) || !h.server.Answers) && p.before(turn.Since.Add(p.gatherTime()))
	})
}

// roundTime is the least time between two rounds of nudges.
func (p *pass) roundTime() time.Duration {
	return time.Duration(len(p.hosts)) * nudgeCost
}

// nudge returns a new annotation for a pod, at growing intervals until its server has the content
// with that digest. It is empty in between.
func (p *pass) nudge(last nudged, digest string, edited, behind bool) string {
	// Keeper cannot be asked what it has loaded, so it gets a second nudge for good measure.
	again := behind && last.Count < nudges || p.inst.Kind == model.Keeper && last.Count == 1
	switch {
	case last.Digest != digest && (edited || behind):
		return encode(nudged{Digest: digest, Since: p.snap.Now, Count: 1})
	case last.Digest == digest && again && !p.before(last.Since.Add((time.Second+p.roundTime())<<last.Count)):
		last.Count++
		return encode(last)
	default:
		return ""
	}
}

// nudgeLeavingLeader hurries the Raft file to a leader that the spec no longer has: only it acts on that file.
func (p *pass) nudgeLeavingLeader(pod *corev1.Pod) {
	if !p.ensemble.changing || pod == nil || pod.Name != p.ensemble.leader || pod.DeletionTimestamp != nil {
		return
	}
	last := recall(&p.Memo.nudges, pod.Annotations[nudgeKey])
	if nudge := p.nudge(last, p.marker(p.config.topology[0]), true, false); nudge != "" {
		next := *pod
		next.Annotations = merged(pod.Annotations, map[string]string{nudgeKey: nudge})
		p.out.add(Act, Step{Actions: []Action{Patch{Old: pod, New: &next}}, Optional: true})
	}
}

// peersCaughtUp reports whether peers have the stored routing and addresses, or have had their time
// since a moment. That time allows for waiting for the wave and for a round, and for the round itself.
func (p *pass) peersCaughtUp(h *host, since time.Time) bool {
	return p.peersLoaded() || !p.before(since.Add(h.Shard.Cluster.Rollout.RoutingTimeout+p.gatherTime()+2*p.roundTime()))
}

// peersLoaded reports whether every server that answers has the stored routing and addresses. Asking
// has them hurried.
func (p *pass) peersLoaded() bool {
	if p.config.peersLoaded == nil {
		loaded := !slices.ContainsFunc(p.hosts, p.isBehind)
		p.config.peersLoaded = &loaded
	}
	return *p.config.peersLoaded
}

// isBehind reports whether a server is seen not to have loaded something that it mounts.
func (p *pass) isBehind(h *host) bool {
	if p.inst.Kind == model.Keeper || !h.server.Answers || h.pod.DeletionTimestamp != nil {
		return false
	}
	return slices.ContainsFunc(h.mounts, func(name string) bool {
		marker := p.marker(name)
		return marker != "" && !slices.Contains(h.server.Markers, marker)
	})
}

// marker returns the marker that an object has once the writes planned so far are made.
func (p *pass) marker(name string) string {
	if marker, written := p.config.markers[name]; written {
		return marker
	}
	return p.stored(name).marker
}
