package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/operator"
	"github.com/hearth-operator/hearth/internal/problem"
)

// configuration is an operator's, as far as it can be seen from outside.
type configuration struct {
	*config.Config
	source   string
	warnings []string
	// guessed is set where the operator's Deployment, and so its scope, is hidden.
	guessed bool
}

func (c configuration) watches(namespace string) bool {
	return c.guessed || config.Matches(c.Include, namespace) && !config.Matches(c.Exclude, namespace)
}

// configurationOf returns that of the operator that manages an installation, or is about to.
func (p *planner) configurationOf(ctx context.Context, object *unstructured.Unstructured) (configuration, error) {
	key := managerOf(object)
	if key.Name == "" && p.configFile == "" {
		operators, _, err := operator.Survey(ctx, p.client, cmp.Or(p.operatorNamespace, defaultOperatorNamespace), object.GetNamespace())
		if err != nil {
			return configuration{}, err
		}
		if i := slices.IndexFunc(operators, func(o operator.Presence) bool {
			return o.Watches(object.GetNamespace()) && cmp.Or(p.operatorNamespace, o.Key.Namespace) == o.Key.Namespace
		}); i >= 0 {
			key = operators[i].Key
		}
	}
	key.Namespace = cmp.Or(key.Namespace, p.operatorNamespace, p.files.operatorNamespace, defaultOperatorNamespace)
	if known, ok := p.configurations[key]; ok {
		return known, nil
	}
	// The loader reads files, so the operator's are copied to a folder that only this user can open.
	root, err := os.MkdirTemp("", "hearth-plan-")
	if err != nil {
		return configuration{}, fmt.Errorf("make room for the operator's files: %w", err)
	}
	settings, err := p.loadConfiguration(ctx, key, root)
	if err := errors.Join(err, os.RemoveAll(root)); err != nil {
		return configuration{}, err
	}
	p.configurations[key] = settings
	return settings, nil
}

func (p *planner) loadConfiguration(ctx context.Context, key client.ObjectKey, root string) (configuration, error) {
	result := configuration{source: "operator " + key.String()}
	loader, err := p.deployedLoader(ctx, key, root)
	if key.Name == "" || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		if result.guessed = key.Name != ""; result.guessed {
			result.warnings = append(result.warnings, fmt.Sprintf(
				"the configuration of operator %s cannot be read, so the plan may be wrong; give its file with --config: %s", key, err))
		}
		result.source = fmt.Sprintf("%s and the resources in %s", cmp.Or(p.configFile, "the defaults"), key.Namespace)
		under := filepath.Join(root, "none")
		if p.configFile != "" {
			under = ""
		}
		loader, err = config.NewLoaderUnder(under, key.Namespace, p.configFile, lookupIn(nil))
	} else if p.configFile != "" {
		result.warnings = append(result.warnings, fmt.Sprintf("--config does not apply, since operator %s manages this installation", key))
	}
	if err != nil {
		return result, err
	}
	resources, err := listObjects(ctx, p.client, chiv1.GroupVersion.WithKind(kindConfiguration), key.Namespace)
	if apierrors.IsForbidden(err) {
		result.warnings = append(result.warnings, fmt.Sprintf("you may not list the %ss of namespace %s, so the plan lacks any", kindConfiguration, key.Namespace))
	} else if err != nil {
		return result, err
	}
	resources = slices.DeleteFunc(p.files.layOver(kindConfiguration, resources), func(resource *unstructured.Unstructured) bool {
		return resource.GetNamespace() != key.Namespace
	})
	effective := loader.Load(resources, func(namespace, name string) (*corev1.Secret, error) {
		return p.files.secretOver(ctx, p.client, namespace, name)
	})
	var faults []string
	for _, fault := range effective.Problems {
		if fault.Severity == problem.Error || strings.HasPrefix(fault.Object, kindSecret+"/") {
			faults = append(faults, "operator configuration: "+strings.ReplaceAll(fault.String(), root, ""))
		}
	}
	if result.Config = effective.Config; result.Config == nil {
		return result, errors.New(strings.Join(faults, "\n"))
	}
	result.warnings = append(result.warnings, faults...)
	return result, nil
}

var errNoOperator = errors.New("there is no operator")

// deployedLoader reads the configuration as an operator's pod does, from a copy of its mounts.
func (p *planner) deployedLoader(ctx context.Context, key client.ObjectKey, root string) (*config.Loader, error) {
	if key.Name == "" {
		return nil, errNoOperator
	}
	var deployment appsv1.Deployment
	if err := p.client.Get(ctx, key, &deployment); err != nil {
		return nil, fmt.Errorf("read Deployment %s: %w", key, err)
	}
	pod := &deployment.Spec.Template.Spec
	container := &pod.Containers[max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "hearth" }))]
	mounts := podMounts{client: p.client, namespace: key.Namespace}
	if err := mounts.copyTo(ctx, root, pod, container); err != nil {
		return nil, err
	}
	env, err := mounts.environment(ctx, deployment.Spec.Template.Annotations, container)
	if err != nil {
		return nil, err
	}
	return config.NewLoaderUnder(root, key.Namespace, configFlag(slices.Concat(container.Command, container.Args)), lookupIn(env))
}

func lookupIn(env map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}
}

// configFlag returns the value of --config, which Altinity's manifests spell with one dash.
func configFlag(args []string) (path string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case name != "--config" && name != "-config":
		case joined:
			path = value
		case i+1 < len(args):
			path = args[i+1]
		}
	}
	return path
}
