package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/apply"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

// HandOverAnnotation names, as namespace/name, the operator that is to manage an installation.
const HandOverAnnotation = model.Prefix + "operator"

// BackupFinalizer holds a backup or a restore until its servers are stopped and its policy is carried out.
const BackupFinalizer = model.Prefix + "backup"

// ManagerOf returns the operator that a resource's status names.
func ManagerOf(object *unstructured.Unstructured) string {
	manager, _, _ := unstructured.NestedString(object.Object, "status", "operator")
	return manager
}

// finalizerOf keeps Altinity's name for ClickHouse, so that either operator can end a deletion.
func finalizerOf(object *unstructured.Unstructured) string {
	switch object.GetKind() {
	case model.ClickHouse.GroupVersionKind().Kind:
		return "finalizer.clickhouseinstallation.altinity.com"
	case model.Keeper.GroupVersionKind().Kind:
		return model.Prefix + "volumes"
	default:
		return BackupFinalizer
	}
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	err := setFinalizer(ctx, p.view.Client(), p.object, wanted)
	if apierrors.IsNotFound(err) {
		return errGone
	}
	p.version = p.object.GetResourceVersion()
	return err
}

func setFinalizer(ctx context.Context, c client.Client, object *unstructured.Unstructured, wanted bool) error {
	name, finalizers := finalizerOf(object), object.GetFinalizers()
	if slices.Contains(finalizers, name) == wanted {
		return nil
	}
	finalizers = slices.DeleteFunc(finalizers, func(other string) bool { return other == name })
	if wanted {
		finalizers = append(finalizers, name)
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": object.GetResourceVersion(), "finalizers": finalizers,
	}})
	if err == nil {
		err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), apply.Manager)
	}
	if err != nil {
		return fmt.Errorf("set the finalizer: %w", err)
	}
	return nil
}

// declines reports whether another Hearth manages the installation, and says so once.
func (p *pass) declines(ctx context.Context) bool {
	manager := p.object.GetAnnotations()[HandOverAnnotation]
	if manager == "" {
		manager = p.status.Operator
	}
	if manager == "" || manager == p.identity.String() {
		p.declined = ""
		return false
	}
	if p.declined != manager {
		p.declined = manager
		p.emit(ctx, plan.Event{Reason: "ManagedElsewhere", Warning: true, Message: fmt.Sprintf(
			"Operator %s leaves this installation to %s. To hand it over, annotate it with %s=%[1]s", p.identity, manager, HandOverAnnotation)})
	}
	return true
}

// release gives up a resource that has left the scope, so that another operator can take it
// and its deletion does not wait for this one.
func (i Identity) release(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	if ManagerOf(object) != i.String() {
		return nil
	}
	// The claim goes last: it is how a retry knows that there is something left to release.
	if err := setFinalizer(ctx, c, object, false); err != nil {
		return client.IgnoreNotFound(err)
	}
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"operator":null,"chop-ip":null}}`))
	if err := c.Status().Patch(ctx, object, patch, apply.Manager); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("withdraw from the status: %w", err)
	}
	return nil
}
