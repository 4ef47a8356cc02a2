package scope

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/resolve"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

const refetchDelay = 2 * time.Second

// Inputs returns what an installation is resolved against. It remembers the Secrets and Keepers that
// are then looked up, found or not, and wakes the installation when one changes. The templates and
// Secrets are shared: never change them.
func (v *View) Inputs(ctx context.Context, kind model.Kind, key types.NamespacedName) (resolve.Inputs, error) {
	id := installation{kind, key}
	var b *bounds
	templates, err := parking(v, id, func() ([]*unstructured.Unstructured, error) {
		b = v.bounds.Load()
		return v.templatesFor(id, b)
	})
	if err != nil {
		return resolve.Inputs{}, err
	}
	v.lookups.begin(id)
	return resolve.Inputs{
		Config:    b.config,
		Templates: templates,
		Secret: func(namespace, name string) (*corev1.Secret, error) {
			if namespace != key.Namespace && !b.secrets.besides.Has(namespace) {
				return nil, fmt.Errorf("read Secret %s/%s: %w: security.secretNamespaces does not list its namespace", namespace, name, ErrOutside)
			}
			ref := reference{key: types.NamespacedName{Namespace: namespace, Name: name}}
			v.lookups.record(id, ref)
			return v.secret(ctx, id, ref)
		},
		Keeper: func(namespace, name string) (*unstructured.Unstructured, error) {
			keeper := installation{model.Keeper, types.NamespacedName{Namespace: namespace, Name: name}}
			v.lookups.record(id, reference{keeper: true, key: keeper.key})
			return parking(v, id, func() (*unstructured.Unstructured, error) { return v.cached(keeper) })
		},
	}, nil
}

// templatesFor fails unless every template that may apply is known: resolving without one would
// change the installation. A namespace that has none for it does not hold it up.
func (v *View) templatesFor(id installation, b *bounds) ([]*unstructured.Unstructured, error) {
	installations, err := v.kinds[id.kind].installations.in(id.key.Namespace)
	if err != nil || id.kind != model.ClickHouse {
		return nil, err
	}
	needed := append([]string{id.key.Namespace}, b.templates.besides.Names...)
	if object, found := installations.Get(id.key); found {
		needed = append(needed, slices.DeleteFunc(UsedNamespaces(object), func(namespace string) bool { return !b.templates.has(namespace) })...)
	}
	for _, namespace := range needed {
		if _, err := v.templates.in(namespace); err != nil {
			return nil, err
		}
	}
	if len(b.templates.besides.Patterns) > 0 {
		if err := v.templates.wideReady(); err != nil {
			return nil, err
		}
	}

	var templates []*unstructured.Unstructured
	for _, object := range v.templates.all() {
		templates = append(templates, object.(*unstructured.Unstructured))
	}
	slices.SortFunc(templates, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return templates, nil
}

// UsedNamespaces returns the namespaces that an installation's useTemplates names.
func UsedNamespaces(object client.Object) []string {
	spec, _ := object.(*unstructured.Unstructured).Object["spec"].(map[string]any)
	uses, _ := spec["useTemplates"].([]any)
	var namespaces []string
	for _, use := range uses {
		fields, _ := use.(map[string]any)
		if namespace, _ := fields["namespace"].(string); namespace != "" {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func (v *View) templateOptions() mirror.Options {
	return mirror.Options{
		List: unstructuredList(chiv1.GroupVersion.WithKind("ClickHouseInstallationTemplate")),
		OnChange: func(before, after client.Object) {
			namespace := cmp.Or(after, before).GetNamespace()
			common := v.bounds.Load().templates.besides.Has(namespace)
			for _, object := range v.kinds[model.ClickHouse].installations.all() {
				if common || object.GetNamespace() == namespace || slices.Contains(UsedNamespaces(object), namespace) {
					v.wake(installation{model.ClickHouse, client.ObjectKeyFromObject(object)})
				}
			}
		},
	}
}

// secretOptions watches all Secrets, but only to learn that one has changed.
func (v *View) secretOptions() mirror.Options {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	return mirror.Options{
		List: list,
		Trim: func(object client.Object) {
			*object.(*metav1.PartialObjectMetadata) = metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
				Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(),
			}}
		},
		OnChange: func(before, after client.Object) {
			v.wakeReaders(reference{key: client.ObjectKeyFromObject(cmp.Or(after, before))})
		},
	}
}

// secret fetches a Secret once for each version. One that the cache lacks is asked for all the same:
// it is often created together with its installation, whose event may come first.
func (v *View) secret(ctx context.Context, id installation, ref reference) (*corev1.Secret, error) {
	m, err := parking(v, id, func() (*mirror.Mirror, error) { return v.secrets.in(ref.key.Namespace) })
	if err != nil {
		return nil, err
	}
	if stub, found := m.Get(ref.key); found {
		if secret := v.lookups.fetched(ref); secret != nil && secret.ResourceVersion == stub.GetResourceVersion() {
			return secret, nil
		}
	}
	secret := &corev1.Secret{}
	if err := v.secretClient.Get(ctx, ref.key, secret); err != nil {
		if !apierrors.IsNotFound(err) {
			// To resolve this is a fault in the inputs, which no event may ever come to mend.
			v.enqueue(id, refetchDelay)
		}
		return nil, fmt.Errorf("read Secret %s: %w", ref.key, err)
	}
	secret.ManagedFields = nil
	v.lookups.keep(ref, secret)
	return secret, nil
}

func (v *View) wakeReaders(ref reference) {
	for _, id := range v.lookups.readers(ref) {
		v.wake(id)
	}
}
