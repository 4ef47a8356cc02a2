package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
)

// completionTimeout keeps a cluster that does not answer from freezing the shell.
const completionTimeout = 3 * time.Second

var bothKinds = []model.Kind{model.ClickHouse, model.Keeper}

func kindOf(object *unstructured.Unstructured) model.Kind {
	if object.GetKind() == kindKeeper {
		return model.Keeper
	}
	return model.ClickHouse
}

// title names an installation in messages.
func title(object *unstructured.Unstructured) string {
	return fmt.Sprintf("%s %s", kindOf(object), client.ObjectKeyFromObject(object))
}

// selection is the installations that a command is about. Empty fields stand for all.
type selection struct {
	kinds           []model.Kind
	namespace, name string
}

// selectInstallations reads an optional first argument of the form NAME, chi/NAME or chk/NAME.
func selectInstallations(namespace string, args []string, kinds ...model.Kind) (selection, error) {
	s := selection{kinds: kinds, namespace: namespace}
	if len(args) == 0 {
		return s, nil
	}
	s.name = args[0]
	if kind, name, qualified := strings.Cut(s.name, "/"); qualified && slices.Contains(kinds, model.Kind(kind)) {
		s.kinds, s.name = []model.Kind{model.Kind(kind)}, name
	}
	if s.name == "" || strings.Contains(s.name, "/") {
		forms := "NAME"
		for _, kind := range kinds {
			forms += fmt.Sprintf(" or %s/NAME", kind)
		}
		return s, fmt.Errorf("%q names no installation; write %s, and give its namespace with -n", args[0], forms)
	}
	return s, nil
}

func (s selection) has(object *unstructured.Unstructured) bool {
	return slices.Contains(s.kinds, kindOf(object)) && (s.name == "" || s.name == object.GetName())
}

func (s selection) place() string {
	if s.namespace == "" {
		return "the cluster"
	}
	return "namespace " + s.namespace
}

// list passes over a kind that may not be read, if another may.
func (s selection) list(ctx context.Context, c client.Reader) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	var denied []error
	for _, kind := range s.kinds {
		objects, err := listObjects(ctx, c, kind.GroupVersionKind(), s.namespace)
		if apierrors.IsForbidden(err) && s.name != "" {
			denied = append(denied, err)
		} else if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return !s.has(object) })...)
	}
	if len(found) == 0 && len(denied) > 0 {
		return nil, denied[0]
	}
	return found, nil
}

func (s selection) missing() error {
	return fmt.Errorf("%s has no installation named %s; hearth status -A lists all", s.place(), s.name)
}

func (s selection) one(ctx context.Context, c client.Reader) (*unstructured.Unstructured, error) {
	found, err := s.list(ctx, c)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, s.missing()
	case len(found) > 1:
		return nil, fmt.Errorf("both a ClickHouse and a Keeper are named %s; write chi/%[1]s or chk/%[1]s", s.name)
	}
	return found[0], nil
}

// listObjects finds nothing of a kind whose CRD is not installed.
func listObjects(ctx context.Context, c client.Reader, kind schema.GroupVersionKind, namespace string) ([]*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list %ss: %w", kind.Kind, err)
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

func completeInstallations(cluster clientcmd.ClientConfig, kinds ...model.Kind) cobra.CompletionFunc {
	return completeFrom(cluster, kinds, func(object *unstructured.Unstructured, typed string) []string {
		if strings.Contains(typed, "/") {
			return []string{string(kindOf(object)) + "/" + object.GetName()}
		}
		return []string{object.GetName()}
	})
}

// completeHosts offers the hosts of the installation that the first argument names, or of all.
func completeHosts(cluster clientcmd.ClientConfig, kinds ...model.Kind) cobra.CompletionFunc {
	return completeFrom(cluster, kinds, func(object *unstructured.Unstructured, _ string) []string { return hostsOf(object) })
}

func completeFrom(cluster clientcmd.ClientConfig, kinds []model.Kind, names func(object *unstructured.Unstructured, typed string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		c, namespace, err := connect(cluster)
		var s selection
		if err == nil {
			s, err = selectInstallations(namespace, args, kinds...)
		}
		var objects []*unstructured.Unstructured
		if err == nil {
			objects, err = s.list(ctx, c)
		}
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var all []string
		for _, object := range objects {
			all = append(all, slices.DeleteFunc(names(object, typed), func(name string) bool { return !strings.HasPrefix(name, typed) })...)
		}
		return slices.Compact(slices.Sorted(slices.Values(all))), cobra.ShellCompDirectiveNoFileComp
	}
}

func onlyFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}

// hostsOf goes by status.pods, which Altinity's operator fills in too.
func hostsOf(object *unstructured.Unstructured) []string {
	var hosts []string
	for _, pod := range controller.StatusOf(object).Pods {
		hosts = append(hosts, strings.TrimSuffix(pod, "-0"))
	}
	return hosts
}

// managerOf returns the Deployment of the Hearth that manages an installation, or is to; zero for none.
func managerOf(object *unstructured.Unstructured) client.ObjectKey {
	for _, text := range []string{object.GetAnnotations()[controller.HandOverAnnotation], controller.StatusOf(object).Operator} {
		if namespace, name, ok := strings.Cut(text, "/"); ok {
			return client.ObjectKey{Namespace: namespace, Name: name}
		}
	}
	return client.ObjectKey{}
}
