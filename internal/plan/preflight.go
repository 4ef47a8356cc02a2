package plan

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// preflightLimit is how long a preflight may take before the first host becomes the test.
const preflightLimit = 60 * time.Second

// Results of a preflight.
const (
	passed       = "Passed"
	failed       = "Failed"
	inconclusive = "Inconclusive"
)

// trial is an image with a configuration, as a host is to run them.
type trial struct {
	host    *host
	spec    *corev1.PodSpec
	content revision.Content
	// subject is the same wherever a running host would prove the trial needless.
	subject string
	// key adds what else could change the result.
	key string
}

type trialState struct {
	// running holds the subjects that some answering host runs.
	running map[string]bool
	// verdicts holds the wait, or nil, of each trial that this pass has looked at.
	verdicts map[string]*Wait
	// digests memoises revision.TrialDigest of stored objects and of groups' folders.
	digests map[any]string
}

// tried returns nil once a host's goal is known to start, or cannot be tried. Until then it keeps a
// preflight going. A new installation has nothing to protect, and skips it.
func (p *pass) tried(h *host) *Wait {
	if len(p.established) == 0 {
		return nil
	}
	if p.trials.running == nil {
		p.viewTrials()
	}
	if h.trial == nil {
		h.trial = p.trialOf(h)
	}
	if p.trials.running[h.trial.subject] {
		return nil
	}
	wait, seen := p.trials.verdicts[h.trial.key]
	if !seen {
		wait = p.runTrial(h.trial)
		p.trials.verdicts[h.trial.key] = wait
	}
	if wait == nil {
		return nil
	}
	return &Wait{Reason: wait.Reason, Message: wait.Message}
}

func (p *pass) viewTrials() {
	p.trials = trialState{running: map[string]bool{}, verdicts: map[string]*Wait{}, digests: map[any]string{}}
	for _, h := range p.hosts {
		running := h.applied
		if turn := h.record.Turn; turn != nil && turn.Previous != nil && h.runs(turn.Previous) {
			running = turn.Previous // Or beginning a turn would take away the proof that allowed it.
		}
		if running == nil || !h.runs(running) || !p.answers(h) || h.health.state == stateFailing {
			continue
		}
		names := running.Boot.Names(p.inst, h.Host)
		var digests []string
		for _, folder := range revision.Folders {
			// What someone else wrote there has not been tried, whatever the server makes of it.
			if stored := p.stored(names[folder]); stored.intact {
				digests = append(digests, p.trialDigest(stored, stored.files))
			}
		}
		p.trials.running[subject(running, digests)] = true
	}
}

func (p *pass) trialDigest(owner any, files model.Files) string {
	if p.trials.digests[owner] == "" {
		p.trials.digests[owner] = revision.TrialDigest(files)
	}
	return p.trials.digests[owner]
}

func subject(t *template, digests []string) string {
	return revision.Digest(slices.Concat([]string{t.Boot.Runtime}, digests, images(&t.Spec))...)
}

func images(spec *corev1.PodSpec) []string {
	var names []string
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		names = append(names, container.Image)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *pass) trialOf(h *host) *trial {
	t := &trial{host: h, spec: &h.goal.Spec, content: revision.Content{}}
	wanted, goal := h.wanted.Boot.Names(p.inst, h.Host), h.goal.Boot.Names(p.inst, h.Host)
	var digests []string
	for _, folder := range revision.Folders {
		t.content[folder] = h.content[folder]
		if goal[folder] != wanted[folder] {
			t.content[folder] = p.goalOf(h, folder, reloadables, p.stored(goal[folder]))
		}
		digests = append(digests, p.trialDigest([2]any{goal[folder], h.group}, t.content[folder]))
	}
	t.subject = subject(h.goal, digests)
	t.key = revision.Digest(t.subject, revision.DigestFiles(h.group.anonymous), p.inst.TaskID,
		revision.DigestJSON([]any{t.spec.ImagePullSecrets, t.spec.ServiceAccountName}))
	return t
}

// runTrial starts a preflight or reads its result, which status keeps so that the pod can go.
func (p *pass) runTrial(t *trial) *Wait {
	entry := chiv1.Preflight{Key: t.key, Since: metav1.NewTime(p.snap.Now.Truncate(time.Second))}
	if i := slices.IndexFunc(p.snap.Status.Progress.Preflights, func(old chiv1.Preflight) bool { return old.Key == t.key }); i >= 0 {
		entry = p.snap.Status.Progress.Preflights[i]
	}
	name := p.inst.Prefix + "-preflight-" + t.key
	image := snapshot.ServerContainer(t.spec).Image
	var wait *Wait
	if entry.Result == "" {
		p.config.kept[name] = true
		wait = p.watchTrial(t, name, &entry)
	}
	p.out.report.status.Progress.Preflights = append(p.out.report.status.Progress.Preflights, entry)
	switch entry.Result {
	case failed:
		return waitf(PreflightFailed, "%s does not start on this configuration, so no host takes it: %s", image, entry.Message)
	case inconclusive:
		p.out.report.warn(fmt.Sprintf("the preflight of %s could not run, so the first host is the test: %s", image, entry.Message))
	}
	return wait
}

// watchTrial sets the entry's result once there is one, and until then returns what it waits for.
func (p *pass) watchTrial(t *trial, name string, entry *chiv1.Preflight) *Wait {
	pod, server := p.snap.Pods[name], p.snap.Servers[name]
	image := snapshot.ServerContainer(t.spec).Image
	obstacle := "its pod could not be created"
	if pod == nil {
		p.startTrial(t, name)
	} else {
		p.out.ask(name, snapshot.Ask{Trial: true})
		if i := slices.IndexFunc(pod.Status.ContainerStatuses, cannotPull); i >= 0 {
			// Not final: the kubelet keeps trying, and the registry or the pull secret may be mended.
			entry.Message = describeWaiting(pod.Status.ContainerStatuses[i])
			return waitf(PreflightFailed, "%s; no host was touched", entry.Message)
		}
		entry.Result, entry.Message = verdict(pod, server)
		entry.Message = Mask(entry.Message, p.inst)
		obstacle = fmt.Sprintf("its server gave no answer within %s%s", preflightLimit, colon(podCondition(pod, corev1.PodScheduled).Message))
	}
	if entry.Result == "" && !p.before(entry.Since.Add(preflightLimit)) {
		entry.Result, entry.Message = inconclusive, obstacle
	}
	if entry.Result != "" {
		p.out.report.events = append(p.out.report.events, Event{
			Reason: string(Preflight) + entry.Result, Warning: entry.Result != passed,
			Message: fmt.Sprintf("Preflight of %s: %s", image, entry.Message),
		})
		return nil
	}
	return waitf(Preflight, "%s is tried on the new configuration in pod %s", image, name)
}

// configError matches what a server says of configuration that it can never accept. Other errors
// may come from what a preflight lacks, such as its disks and Keeper.
var configError = regexp.MustCompile(`(?i)(code: |code\(\) = )(6|26|27|36|62|69|70|72|115|137|138|179|180|199|318|347|452|467|691)\b|` +
	`SAXParse|Syntax error|Unknown setting`)

func verdict(pod *corev1.Pod, server snapshot.Server) (result, message string) {
	exit := snapshot.Exit(snapshot.ServerStatus(pod))
	complaint := server.TrialError
	switch {
	case exit != nil && server.At.IsZero():
		return "", "" // Its log has yet to be read.
	case exit != nil:
		complaint = describeExit(exit, server.Crash)
	case pod.Status.Phase == corev1.PodFailed:
		return inconclusive, pod.Status.Message
	case !server.Tried || slices.ContainsFunc(pod.Status.ContainerStatuses, stillPulling):
		return "", ""
	case complaint == "":
		return passed, "version " + server.Version + " starts"
	}
	if configError.MatchString(complaint) {
		return failed, complaint
	}
	return inconclusive, complaint
}

func stillPulling(status corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && status.State.Waiting.Reason == "ContainerCreating"
}
