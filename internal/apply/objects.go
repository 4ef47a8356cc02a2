package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/plan"
)

// Manager is Hearth's name in managedFields.
const Manager = client.FieldOwner("hearth")

// altinityManager is the name of Altinity's operator there.
const altinityManager = "clickhouse-operator"

var errTaken = errors.New("an object of that name exists and does not belong to this installation")

func (e *Executor) apply(ctx context.Context, action plan.Apply) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(action.Object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	object := &unstructured.Unstructured{Object: fields}
	if err := e.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), Manager, client.ForceOwnership); err != nil {
		return err
	}
	e.Writes.wrote(action.Object, object.GetResourceVersion())
	return nil
}

func (e *Executor) create(ctx context.Context, action plan.Create) error {
	object := clone(action.Object)
	if action.DryRun {
		// Admission and validation come before the name is looked at. A quota that is full now
		// will have room once the old pod is gone.
		err := e.Client.Create(ctx, object, Manager, client.DryRunAll)
		if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
			return nil
		}
		return err
	}
	err := e.Client.Create(ctx, object, Manager)
	if apierrors.IsAlreadyExists(err) {
		return e.reclaim(ctx, action.Object)
	}
	if err == nil {
		e.Writes.wrote(object, object.GetResourceVersion())
	}
	return err
}

// reclaim labels again a child that someone stripped of the labels by which the cache finds it.
func (e *Executor) reclaim(ctx context.Context, wanted client.Object) error {
	live, err := e.get(ctx, wanted)
	if err != nil {
		return err
	}
	labels := map[string]string{}
	maps.Copy(labels, live.GetLabels())
	maps.Copy(labels, wanted.GetLabels())
	owner, expected := metav1.GetControllerOf(live), metav1.GetControllerOf(wanted)
	switch {
	case maps.Equal(labels, live.GetLabels()):
		return errStale
	case expected != nil && (owner == nil || owner.UID != expected.UID):
		return errTaken
	}
	next := clone(live)
	next.SetLabels(labels)
	if err := e.patch(ctx, plan.Patch{Old: live, New: next}); err != nil {
		return err
	}
	return errStale
}

func (e *Executor) patch(ctx context.Context, action plan.Patch) error {
	difference, err := client.MergeFrom(action.Old).Data(action.New)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	metadata := map[string]any{}
	if err := json.Unmarshal(difference, &fields); err != nil {
		return err
	}
	if fields["metadata"] != nil {
		if err := json.Unmarshal(fields["metadata"], &metadata); err != nil {
			return err
		}
	}
	metadata["uid"] = action.Old.GetUID()
	if fields["metadata"], err = json.Marshal(metadata); err != nil {
		return err
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	object := blank(action.Old)
	err = e.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, body), Manager)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.uid") {
		return errStale
	}
	if err == nil {
		e.Writes.wrote(object, object.GetResourceVersion())
	}
	return err
}

func (e *Executor) delete(ctx context.Context, action plan.Delete) error {
	uid, propagation := action.Object.GetUID(), metav1.DeletePropagationBackground
	if action.Orphan {
		propagation = metav1.DeletePropagationOrphan
	}
	options := []client.DeleteOption{client.Preconditions{UID: &uid}, client.PropagationPolicy(propagation)}
	if action.Force {
		options = append(options, client.GracePeriodSeconds(0))
	}
	err := e.Client.Delete(ctx, blank(action.Object), options...)
	if apierrors.IsConflict(err) {
		return errStale
	}
	if err = client.IgnoreNotFound(err); err == nil {
		e.Writes.deleted(action.Object)
	}
	return err
}

func (e *Executor) takeOver(ctx context.Context, action plan.TakeOver) error {
	live, err := e.get(ctx, action.Object)
	if err != nil {
		return err
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(altinityManager), string(Manager))
	if err != nil || patch == nil {
		return err
	}
	err = e.Client.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch), Manager)
	if apierrors.IsConflict(err) {
		return errStale
	}
	return err
}

func (e *Executor) unchanged(ctx context.Context, action plan.Unchanged) error {
	for _, seen := range action.Objects {
		live, err := e.get(ctx, seen)
		if err != nil {
			return err
		}
		if live.GetResourceVersion() != seen.GetResourceVersion() {
			return fmt.Errorf("%s changed: %w", seen.GetName(), errStale)
		}
	}
	return nil
}

func (e *Executor) get(ctx context.Context, like client.Object) (client.Object, error) {
	live := blank(like)
	err := e.Client.Get(ctx, client.ObjectKeyFromObject(like), live)
	if apierrors.IsNotFound(err) {
		return nil, errStale
	}
	return live, err
}

// blank returns an empty object of the same type and name, for a response to be read into.
func blank(like client.Object) client.Object {
	object := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	object.SetNamespace(like.GetNamespace())
	object.SetName(like.GetName())
	return object
}

func clone(object client.Object) client.Object {
	return object.DeepCopyObject().(client.Object)
}
