package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/config"
)

// Presence is what an operator last reported of itself.
type Presence struct {
	// Key names its Deployment.
	Key              client.ObjectKey
	include, exclude []string
}

// Watches reports whether a namespace is in the operator's scope.
func (p Presence) Watches(namespace string) bool {
	return config.Matches(p.include, namespace) && !config.Matches(p.exclude, namespace)
}

// Survey returns the operators that have reported. Where the whole cluster may not be searched, it
// looks in some likely namespaces, and complete is false.
func Survey(ctx context.Context, c client.Reader, likely ...string) (found []Presence, complete bool, err error) {
	search := func(namespace string) error {
		var list corev1.ConfigMapList
		if err := c.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{stateLabel}); err != nil {
			return fmt.Errorf("look for operators: %w", err)
		}
		for _, configMap := range list.Items {
			var r report
			if json.Unmarshal([]byte(configMap.Data[reportKey]), &r) == nil {
				found = append(found, Presence{Key: client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, include: r.Include, exclude: r.Exclude})
			}
		}
		return nil
	}
	if err := search(corev1.NamespaceAll); !apierrors.IsForbidden(err) {
		return found, true, err
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(likely))) {
		if err := search(namespace); err != nil && !apierrors.IsForbidden(err) {
			return nil, false, err
		}
	}
	return found, false, nil
}

// Absence says why an operator does not seem to run; empty if it does. It fails if neither its
// Deployment nor its Lease can be read.
func Absence(ctx context.Context, c client.Reader, key client.ObjectKey) (string, error) {
	var deployment appsv1.Deployment
	var lease coordinationv1.Lease
	deploymentErr, leaseErr := c.Get(ctx, key, &deployment), c.Get(ctx, key, &lease)
	switch {
	case deploymentErr == nil && deployment.Status.ReadyReplicas == 0:
		return "its Deployment has no ready pod", nil
	case leaseErr == nil:
		return vacancy(&lease), nil
	case deploymentErr == nil:
		return "", nil
	case apierrors.IsNotFound(deploymentErr):
		return "its Deployment does not exist", nil
	default:
		return "", fmt.Errorf("read Deployment %s: %w", key, deploymentErr)
	}
}
