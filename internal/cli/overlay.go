package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope"
)

// installation returns one as it is, or nil, and as it would be with the files applied.
func (p *planner) installation(ctx context.Context, kind model.Kind, key client.ObjectKey) (live, edited *unstructured.Unstructured, err error) {
	live = &unstructured.Unstructured{}
	live.SetGroupVersionKind(kind.GroupVersionKind())
	document := p.files.latest[objectName(live.GetKind(), key.Namespace, key.Name)]
	if err = p.client.Get(ctx, key, live); meta.IsNoMatchError(err) {
		err = apierrors.NewNotFound(schema.GroupResource{Resource: string(kind)}, key.Name)
	}
	switch {
	case document != nil && apierrors.IsNotFound(err):
		return nil, document.Object, nil
	case err != nil:
		return nil, nil, fmt.Errorf("read %s %s: %w", kind, key, err)
	case document != nil:
		return live, applied(live, document.Object), nil
	}
	return live, live, nil
}

// applied returns live with the spec of a file, and with its labels and annotations as kubectl apply merges them.
func applied(live, file *unstructured.Unstructured) *unstructured.Unstructured {
	var last metav1.PartialObjectMetadata
	_ = json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) // Without one, nothing is withdrawn.
	merge := func(live, last, file map[string]string) map[string]string {
		merged := map[string]string{}
		maps.Copy(merged, live)
		maps.DeleteFunc(merged, func(key, _ string) bool { _, applied := last[key]; return applied })
		maps.Copy(merged, file)
		return merged
	}
	next := live.DeepCopy()
	next.SetLabels(merge(live.GetLabels(), last.Labels, file.GetLabels()))
	next.SetAnnotations(merge(live.GetAnnotations(), last.Annotations, file.GetAnnotations()))
	// As JSON, since the two may hold a number in different types.
	before, _ := json.Marshal(live.Object["spec"])
	after, _ := json.Marshal(file.Object["spec"])
	if !bytes.Equal(before, after) {
		next.Object["spec"] = file.Object["spec"]
		next.SetGeneration(live.GetGeneration() + 1)
	}
	return next
}

// layOver returns the live objects of a kind as they would be with the files applied.
func (in *inputs) layOver(kind string, live []*unstructured.Unstructured) []*unstructured.Unstructured {
	all := slices.Clone(live)
	for _, file := range in.objects(kind) {
		if i := slices.IndexFunc(all, func(object *unstructured.Unstructured) bool { return nameOf(object) == nameOf(file) }); i >= 0 {
			all[i] = applied(all[i], file)
		} else {
			all = append(all, file)
		}
	}
	return all
}

// secretOver keeps a live Secret that the files would not change, since its version is among the owner's inputs.
func (in *inputs) secretOver(ctx context.Context, c client.Reader, namespace, name string) (*corev1.Secret, error) {
	live, file := &corev1.Secret{}, in.secrets[objectName(kindSecret, namespace, name)]
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, live)
	switch {
	case file != nil && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
		return file, nil
	case err != nil:
		return nil, fmt.Errorf("read Secret %s/%s: %w", namespace, name, err)
	case file != nil && !maps.EqualFunc(file.Data, live.Data, bytes.Equal):
		return file, nil
	}
	return live, nil
}

// worldOf gathers the templates that the operator could apply to an installation.
func (p *planner) worldOf(ctx context.Context, object *unstructured.Unstructured, settings configuration) (*world, error) {
	w := &world{planner: p, settings: settings}
	if kindOf(object) == model.Keeper {
		return w, nil
	}
	shared := config.CompileNamespaces(append([]string{settings.Namespace, object.GetNamespace()}, settings.TemplateNamespaces...))
	namespaces := slices.Concat(shared.Names, slices.DeleteFunc(scope.UsedNamespaces(object), func(namespace string) bool {
		return !shared.Has(namespace) && !settings.watches(namespace)
	}))
	if len(shared.Patterns) > 0 {
		namespaces = []string{corev1.NamespaceAll}
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		templates, known := p.templates[namespace]
		if !known {
			var err error
			templates, err = listObjects(ctx, p.client, chiv1.GroupVersion.WithKind(kindTemplate), namespace)
			if apierrors.IsForbidden(err) && namespace != corev1.NamespaceAll {
				w.hidden = append(w.hidden, namespace)
				continue
			} else if err != nil {
				return nil, err
			}
			p.templates[namespace] = templates
		}
		w.live = append(w.live, templates...)
	}
	return w, nil
}
