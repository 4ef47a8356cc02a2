package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

// DiscoveryLag is how long discovery may take to show that a CRD is being deleted. The deletion's
// timestamp is cut to the second, so at least half of this is really waited.
const DiscoveryLag = 2 * time.Second

// finalize deletes what the installation's deletion is to take with it, then lets it go.
func (p *pass) finalize(ctx context.Context) (time.Duration, error) {
	if !slices.Contains(p.object.GetFinalizers(), finalizerOf(p.object)) {
		return 0, errGone
	}
	since := p.object.GetDeletionTimestamp().Time
	if left := DiscoveryLag - time.Since(since); left > 0 && left <= DiscoveryLag {
		return left, p.report(ctx, plan.Terminating(p.status, nil, time.Now()), nil)
	}
	disown, err := KindIsGoing(p.discovery, p.kind.GroupVersionKind())
	if err != nil {
		return 0, err
	}
	// Disowning needs no spec, and the CRDs of templates and Keepers may be gone already.
	var inst *model.Installation
	if !disown {
		// Secrets often go first, with the namespace, and say nothing about volumes.
		if inst, _, err = p.resolve(ctx, true); err != nil {
			return 0, err
		}
	}
	// Whether the children were orphaned decides about data, so no cache is trusted with it.
	objects, err := p.view.LiveChildren(ctx, p.kind, p.key)
	if err != nil {
		return 0, err
	}
	access := p.access(inst, objects)
	access.VerifiedOnly = inst == nil
	snap, sampled := p.snapshot(objects, access)
	if !sampled {
		return 0, nil
	}
	next := plan.Deletion{
		Kind: p.kind, Installation: inst, Since: since, Disown: disown,
		Orphan: slices.Contains(p.object.GetFinalizers(), metav1.FinalizerOrphanDependents),
	}.Next(snap)
	if len(next.Steps()) == 0 && len(next.Waits) == 0 {
		return 0, p.setFinalizer(ctx, false)
	}
	outcome := p.executor(inst, access).Run(ctx, "", &next)
	return p.after(&next, outcome), p.report(ctx, plan.Terminating(p.status, outcome.Failures, time.Now()), nil)
}

// KindIsGoing reports whether a resource is deleted because its CRD is. Discovery then stops
// offering to create the kind, and needs no cluster-wide right.
func KindIsGoing(kinds discovery.DiscoveryInterface, gvk schema.GroupVersionKind) (bool, error) {
	resources, err := kinds.ServerResourcesForGroupVersion(gvk.GroupVersion().String())
	if err != nil {
		return false, fmt.Errorf("ask whether the CRD is being deleted: %w", err)
	}
	return !slices.ContainsFunc(resources.APIResources, func(resource metav1.APIResource) bool {
		return resource.Kind == gvk.Kind && slices.Contains(resource.Verbs, "create")
	}), nil
}
