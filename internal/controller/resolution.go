package controller

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
	"github.com/hearth-operator/hearth/internal/resolve"
	"github.com/hearth-operator/hearth/internal/scope"
)

// resolution is a resolved spec, with all that it was made from.
type resolution struct {
	inst     *model.Installation
	problems problem.List

	generation          int64
	labels, annotations map[string]string
	config              *config.Config
	templates           []*unstructured.Unstructured
	lenient             bool
	// secrets and keepers hold the version that each look-up found; empty for none.
	secrets, keepers versions
}

type versions map[[2]string]string

// resolve returns an error, rather than a problem of the spec, when an input could not be read.
// While no input changes it returns the same installation, on which the planner's memo depends.
func (p *pass) resolve(ctx context.Context, lenient bool) (*model.Installation, problem.List, error) {
	inputs, err := p.view.Inputs(ctx, p.kind, p.key)
	if err != nil {
		return nil, nil, err
	}
	inputs.Offline = lenient
	if last := p.resolution; last != nil && last.holds(p.object, inputs) {
		return last.inst, last.problems, nil
	}
	r := &resolution{
		generation: p.object.GetGeneration(), labels: p.object.GetLabels(), annotations: p.object.GetAnnotations(),
		config: inputs.Config, templates: inputs.Templates, lenient: lenient, secrets: versions{}, keepers: versions{},
	}
	var unread error
	inputs.Secret = noting[*corev1.Secret](r.secrets, inputs.Secret, &unread)
	inputs.Keeper = noting[*unstructured.Unstructured](r.keepers, inputs.Keeper, &unread)
	r.inst, r.problems = resolve.Installation(p.object, inputs)
	if p.resolution = r; unread != nil {
		p.resolution = nil
	}
	return r.inst, r.problems, unread
}

// holds repeats the look-ups, which also keeps the view watching what they name.
func (r *resolution) holds(object metav1.Object, inputs resolve.Inputs) bool {
	return r.generation == object.GetGeneration() && r.lenient == inputs.Offline && r.config == inputs.Config &&
		maps.Equal(r.labels, object.GetLabels()) && maps.Equal(r.annotations, object.GetAnnotations()) &&
		slices.Equal(r.templates, inputs.Templates) && stillFinds(r.secrets, inputs.Secret) && stillFinds(r.keepers, inputs.Keeper)
}

type lookUp[T metav1.Object] = func(namespace, name string) (T, error)

// noting records what a look-up finds, and in unread an error that says nothing about the object.
func noting[T metav1.Object](found versions, look lookUp[T], unread *error) lookUp[T] {
	return func(namespace, name string) (T, error) {
		object, err := look(namespace, name)
		version, known := versionOf(object, err)
		if found[[2]string{namespace, name}] = version; !known {
			*unread = err
		}
		return object, err
	}
}

func stillFinds[T metav1.Object](found versions, look lookUp[T]) bool {
	for key, last := range found {
		if version, known := versionOf(look(key[0], key[1])); !known || version != last {
			return false
		}
	}
	return true
}

func versionOf[T metav1.Object](object T, err error) (version string, known bool) {
	if err != nil {
		return "", apierrors.IsNotFound(err) || errors.Is(err, scope.ErrOutside)
	}
	return object.GetResourceVersion(), true
}
