package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/apply"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/metrics"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/observe"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	// cacheLag is how long the cache may take to show a write before the API server is read instead.
	cacheLag, cacheLagPerHost = 2 * time.Second, 20 * time.Millisecond
	// restPerHost spaces passes. Each looks at every host, and every host's news would cause one.
	restPerHost = 2 * time.Millisecond
	// eager and patient bound the time between the samples that a plan waits on.
	eager, patient = 200 * time.Millisecond, 2 * time.Second
)

var errGone = errors.New("the installation is gone")

// pass is one look at one installation.
type pass struct {
	*reconciler
	*memory
	key    types.NamespacedName
	object *unstructured.Unstructured
	status chiv1.Status
	log    *slog.Logger
	learnt metrics.Pass
}

// pass returns how soon the next one is due; zero for whenever something happens.
func (r *reconciler) pass(ctx context.Context, key types.NamespacedName) (after time.Duration, err error) {
	if rest := r.resting(key); rest > 0 {
		return rest, nil
	}
	object, err := r.view.Installation(ctx, r.kind, key)
	if apierrors.IsNotFound(err) {
		return 0, errGone
	} else if err != nil {
		return 0, err
	}
	p := &pass{
		reconciler: r, memory: r.memoryOf(key, object.GetUID()), key: key, object: object, status: StatusOf(object),
		log: r.log.With(string(r.kind), key.String()),
	}
	defer p.rest(time.Now())
	if !apply.AtLeast(object.GetResourceVersion(), p.version) {
		return cacheLag, nil
	}
	defer p.publish(p.status)
	defer func() {
		if cause := recover(); cause != nil {
			after, err = 0, p.reportPanic(ctx, cause)
		}
	}()
	switch {
	case Suspended(object):
		if p.status.Operator != p.identity.String() {
			p.fleet.Observe(nil, observe.Access{})
			return 0, nil // To report would be to claim it.
		}
		status, events := plan.Suspended(p.status, object.GetGeneration(), time.Now())
		return 0, errors.Join(p.report(ctx, status, events), p.keepInTouch(ctx))
	case p.declines(ctx):
		p.fleet.Observe(nil, observe.Access{})
		return 0, nil
	case object.GetDeletionTimestamp() != nil:
		return p.finalize(ctx)
	default:
		return p.converge(ctx)
	}
}

// rest puts off the next pass. After a slow one, the samples that it asked for need that time to
// arrive, or the next would find them too old again.
func (p *pass) rest(began time.Time) {
	p.restUntil = time.Now().Add(min(max(time.Duration(p.status.Hosts)*restPerHost, time.Since(began)/4), patient))
}

// Suspended reports whether the operator is told to leave an installation alone.
func Suspended(object *unstructured.Unstructured) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "suspend")
	on, _ := decode.Bool(chiv1.StringBool(fmt.Sprint(value)))
	return on
}

func (p *pass) converge(ctx context.Context) (time.Duration, error) {
	inst, problems, err := p.resolve(ctx, false)
	if err != nil {
		return 0, err
	}
	if inst == nil {
		status, events := plan.Invalid(p.status, p.object.GetGeneration(), problems, time.Now())
		return 0, errors.Join(p.report(ctx, status, events), p.keepInTouch(ctx))
	}
	p.resolved, p.learnt.Resolved = inst, inst
	objects, current, err := p.children(ctx)
	if err != nil || !current || p.hasPredecessor(objects) {
		return cacheLag, err
	}
	if err := FindOldKeeper(ctx, p.view.Client(), p.object, &objects); err != nil {
		return 0, err
	}
	access := p.access(inst, objects)
	snap, sampled := p.snapshot(objects, access)
	if !sampled {
		return 0, nil // The fleet wakes the installation.
	}
	next := p.plan(plan.Planner{Memo: &p.memo}, inst, snap)

	if next.WriteAhead || p.status.Operator != p.identity.String() {
		status, _ := next.Conclude(plan.Outcome{Interrupted: true}, problems, snap.Now)
		if err := p.report(ctx, status, nil); err != nil {
			return 0, err
		}
	}
	// A Keeper needs one too: deleting its CRD would otherwise take its members with it.
	if err := p.setFinalizer(ctx, true); err != nil {
		return 0, err
	}
	outcome := p.executor(inst, access).Run(ctx, inst.Inputs, &next)
	p.learnt.Done = outcome.Succeeded
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	p.fleet.Ask(next.Asks, min(eager+time.Since(p.writes.Last())/10, patient))
	status, events := next.Conclude(outcome, problems, time.Now())
	return p.after(&next, outcome), p.report(ctx, status, events)
}

// children reports false while the cache has yet to show this operator's own writes.
func (p *pass) children(ctx context.Context) (snapshot.Objects, bool, error) {
	objects, err := p.view.Children(ctx, p.kind, p.key)
	if err != nil || p.writes.Shown(objects) {
		return objects, true, err
	}
	// Reading all children costs the more, and a cache is the slower, the more hosts there are.
	if time.Since(p.writes.Last()) < cacheLag+time.Duration(len(objects.StatefulSets))*cacheLagPerHost {
		return objects, false, nil
	}
	if objects, err = p.view.LiveChildren(ctx, p.kind, p.key); err == nil {
		p.writes.Settle(objects)
	}
	return objects, true, err
}

// FindOldKeeper adds the one StatefulSet that Altinity's operator 0.23 made for a Keeper. It lacks
// the labels of a child, and unseen it would get a second, empty ensemble beside it.
func FindOldKeeper(ctx context.Context, c client.Reader, object *unstructured.Unstructured, objects *snapshot.Objects) error {
	if object.GroupVersionKind() != model.Keeper.GroupVersionKind() || len(objects.StatefulSets) > 0 {
		return nil
	}
	set := &appsv1.StatefulSet{}
	err := c.Get(ctx, client.ObjectKeyFromObject(object), set)
	if err == nil && metav1.IsControlledBy(set, object) {
		objects.StatefulSets = map[string]*appsv1.StatefulSet{set.Name: set}
	}
	return client.IgnoreNotFound(err)
}

// hasPredecessor reports whether the children of a deleted namesake have yet to be collected.
func (p *pass) hasPredecessor(objects snapshot.Objects) bool {
	return ownedByNamesake(p.object, objects.StatefulSets) || ownedByNamesake(p.object, objects.Secrets) ||
		ownedByNamesake(p.object, objects.Services) || ownedByNamesake(p.object, objects.Budgets)
}

func ownedByNamesake[T metav1.Object](object *unstructured.Unstructured, children map[string]T) bool {
	for _, child := range children {
		owner := metav1.GetControllerOfNoCopy(child)
		if owner != nil && owner.Kind == object.GetKind() && owner.Name == object.GetName() && owner.UID != object.GetUID() {
			return true
		}
	}
	return false
}

func (p *pass) snapshot(objects snapshot.Objects, access observe.Access) (snapshot.Snapshot, bool) {
	p.learnt.Pods = objects.Pods
	servers, sampled := p.fleet.Observe(objects.Pods, access)
	return snapshot.Snapshot{
		Now: time.Now().Round(0), Objects: objects, Status: p.status, Annotations: p.object.GetAnnotations(),
		Servers: servers, Entropy: rand.Text(),
	}, sampled
}

// access says how to reach the servers; inst is nil where the spec cannot be resolved.
func (p *pass) access(inst *model.Installation, objects snapshot.Objects) observe.Access {
	settings := p.view.Config().Access
	access := observe.Access{
		Scheme: settings.Scheme, ConnectTimeout: settings.ConnectTimeout, QueryTimeout: settings.QueryTimeout,
		Password: plan.Password(objects), Trust: plan.Trust(inst, objects, settings.RootCA),
	}
	if inst != nil {
		_, access.Domain, _ = strings.Cut(inst.Hosts[0].Service.FQDN, ".")
	} else if len(p.status.FQDNs) > 0 {
		_, access.Domain, _ = strings.Cut(p.status.FQDNs[0], ".")
	}
	return access
}

func (p *pass) executor(inst *model.Installation, access observe.Access) *apply.Executor {
	return &apply.Executor{
		Client: p.view.Client(), Namespace: p.key.Namespace, Fleet: p.fleet, Access: access, Writes: &p.writes, Backoff: &p.backoff,
		Log: p.log, StepAside: scope.StepAside, Emit: p.emit, Mask: func(text string) string { return plan.Mask(text, inst) },
	}
}

// after returns how soon to look again: when the plan says, or when a step is to be tried again.
func (p *pass) after(next *plan.Plan, outcome plan.Outcome) time.Duration {
	retry := p.backoff.Next()
	if outcome.Interrupted && len(outcome.Failures) == 0 {
		retry = eager
	}
	if retry == 0 || next.Wake > 0 && next.Wake < retry {
		return next.Wake
	}
	return retry
}
