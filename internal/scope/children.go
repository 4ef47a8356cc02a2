package scope

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// byOwner indexes children, and installations, by namespace and the value of the name label.
const byOwner = "owner"

type childKind struct {
	noun string
	list client.ObjectList
	// preflight is set for the kinds that a preflight consists of.
	preflight bool
}

var childKinds = []childKind{
	{"StatefulSets", &appsv1.StatefulSetList{}, false},
	{"pods", &corev1.PodList{}, true},
	{"Secrets", &corev1.SecretList{}, true},
	{"ConfigMaps", &corev1.ConfigMapList{}, false},
	{"Services", &corev1.ServiceList{}, false},
	{"volume claims", &corev1.PersistentVolumeClaimList{}, false},
	{"disruption budgets", &policyv1.PodDisruptionBudgetList{}, false},
}

// ownerLabels returns the labels that may name a child's installation.
func (c childKind) ownerLabels(kind model.Kind) []string {
	if c.preflight {
		return []string{kind.NameLabel(), model.PreflightLabel}
	}
	return []string{kind.NameLabel()}
}

func labelValue(name string) string {
	return strings.Trim(name[:min(len(name), validation.LabelValueMaxLength)], "-_.")
}

func ownerOf(key types.NamespacedName) string {
	return key.Namespace + "/" + labelValue(key.Name)
}

func (v *View) childOptions(kind model.Kind, child childKind) mirror.Options {
	ownerLabels := child.ownerLabels(kind)
	owners := func(object client.Object) []string {
		var owners []string
		for _, label := range ownerLabels {
			if name := object.GetLabels()[label]; name != "" {
				owners = append(owners, object.GetNamespace()+"/"+name)
			}
		}
		return slices.Compact(owners)
	}
	wakeOwners := func(object client.Object) {
		if object == nil {
			return
		}
		// An installation that is not cached yet is woken when it arrives.
		installations := v.kinds[kind].installations.serving(object.GetNamespace())
		if installations == nil {
			return
		}
		for _, owner := range owners(object) {
			for _, found := range installations.ByIndex(byOwner, owner) {
				v.wake(installation{kind, client.ObjectKeyFromObject(found)})
			}
		}
	}
	return mirror.Options{
		List:          child.list,
		LabelSelector: kind.Label("app"),
		Indexers:      cache.Indexers{byOwner: func(item any) ([]string, error) { return owners(item.(client.Object)), nil }},
		OnChange: func(before, after client.Object) {
			if before != nil && (after == nil || !slices.Equal(owners(before), owners(after))) {
				wakeOwners(before)
			}
			wakeOwners(after)
		},
	}
}

// Children returns the cached children of an installation. They are shared: never change them.
func (v *View) Children(_ context.Context, kind model.Kind, key types.NamespacedName) (snapshot.Objects, error) {
	return parking(v, installation{kind, key}, func() (snapshot.Objects, error) {
		var objects snapshot.Objects
		for i := range childKinds {
			m, err := v.kinds[kind].children[i].in(key.Namespace)
			if err != nil {
				return snapshot.Objects{}, err
			}
			for _, child := range m.ByIndex(byOwner, ownerOf(key)) {
				objects.Put(child)
			}
		}
		return objects, nil
	})
}

// LiveChildren returns what Children would with a cache that is up to date, by asking the API server.
func (v *View) LiveChildren(ctx context.Context, kind model.Kind, key types.NamespacedName) (snapshot.Objects, error) {
	return ListChildren(ctx, v.client, kind, key)
}

// ListChildren reads an installation's children without a View.
func ListChildren(ctx context.Context, c client.Reader, kind model.Kind, key types.NamespacedName) (snapshot.Objects, error) {
	var objects snapshot.Objects
	group, ctx := errgroup.WithContext(ctx)
	for _, child := range childKinds {
		group.Go(func() error {
			found, err := listChildren(ctx, c, kind, key, child)
			if err != nil {
				return fmt.Errorf("list the %s of %s: %w", child.noun, key, err)
			}
			for _, object := range found {
				objects.Put(object) // Each kind has a field of its own.
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return snapshot.Objects{}, err
	}
	return objects, nil
}

func listChildren(ctx context.Context, c client.Reader, kind model.Kind, key types.NamespacedName, child childKind) ([]client.Object, error) {
	var found []client.Object
	for _, label := range child.ownerLabels(kind) {
		selector, err := labels.Parse(kind.Label("app") + "," + label + "=" + labelValue(key.Name))
		if err != nil {
			return nil, err
		}
		list := child.list.DeepCopyObject().(client.ObjectList)
		if err := c.List(ctx, list, &client.ListOptions{Namespace: key.Namespace, LabelSelector: selector}); err != nil {
			return nil, err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			object.SetManagedFields(nil)
			found = append(found, object)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
