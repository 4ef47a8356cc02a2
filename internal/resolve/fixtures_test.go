package resolve

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// chi, chk and the rest write one YAML document each. A spec is the inside of a flow mapping.
func chi(spec string) string {
	return document("ClickHouseInstallation", "name: demo, uid: u1, generation: 1", spec)
}

func chk(spec string) string {
	return document("ClickHouseKeeperInstallation", "name: zk", spec)
}

func chit(meta, spec string) string {
	return document("ClickHouseInstallationTemplate", meta, spec)
}

func document(kind, meta, spec string) string {
	return strings.ReplaceAll(fmt.Sprintf("---\n{kind: %s, metadata: {%s}, spec: {%s}}\n", kind, meta, spec), "\t", " ")
}

func secret(meta, data string) string {
	return fmt.Sprintf("---\n{kind: Secret, metadata: {%s}, stringData: {%s}}\n", meta, data)
}

// withPod is a CHI whose hosts use a pod template with these fields, beside the rest of a spec.
func withPod(fields, rest string) string {
	return chi(`defaults: {templates: {podTemplate: p}}, templates: {podTemplates: [{name: p, ` + fields + `}]}, ` + rest)
}

func withCluster(fields string) string {
	return chi(`configuration: {clusters: [{name: c, ` + fields + `}]}`)
}

// parseAll reads numbers as the API machinery does: whole ones are int64.
func parseAll(t testing.TB, text string) (objects []*unstructured.Unstructured) {
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		raw, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal(raw, &object.Object), "%s", raw)
		if object.Object == nil {
			continue
		}
		if object.GetNamespace() == "" {
			object.SetNamespace("default")
		}
		objects = append(objects, object)
	}
}

func inputsFrom(t testing.TB, objects []*unstructured.Unstructured) Inputs {
	find := func(kind, namespace, name string) (*unstructured.Unstructured, error) {
		for _, object := range objects {
			if object.GetKind() == kind && object.GetNamespace() == namespace && object.GetName() == name {
				return object, nil
			}
		}
		return nil, apierrors.NewNotFound(corev1.Resource(kind), name)
	}
	in := Inputs{
		Config: config.Default(),
		Keeper: func(namespace, name string) (*unstructured.Unstructured, error) {
			return find("ClickHouseKeeperInstallation", namespace, name)
		},
		Secret: func(namespace, name string) (*corev1.Secret, error) {
			object, err := find("Secret", namespace, name)
			if err != nil {
				return nil, err
			}
			found := &corev1.Secret{}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, found))
			return found, nil
		},
	}
	in.Config.Namespace = "operator"
	for _, object := range objects {
		if object.GetKind() == "ClickHouseInstallationTemplate" {
			in.Templates = append(in.Templates, object)
		}
	}
	return in
}

// run resolves the first document, with all of them as its inputs.
func run(t testing.TB, text string, options ...func(*Inputs)) (*model.Installation, problem.List) {
	t.Helper()
	objects := parseAll(t, text)
	in := inputsFrom(t, objects)
	for _, option := range options {
		option(&in)
	}
	inst, problems := Installation(objects[0], in)
	require.Equal(t, problems.HasErrors(), inst == nil)
	return inst, problems
}

func mustRun(t testing.TB, text string, options ...func(*Inputs)) *model.Installation {
	t.Helper()
	inst, problems := run(t, text, options...)
	require.Empty(t, describe(problems.Only(problem.Error)))
	return inst
}

func describe(problems problem.List) string {
	var text strings.Builder
	for _, p := range problems {
		fmt.Fprintf(&text, "%s: %s\n", p.Severity, p)
	}
	return text.String()
}

func hostNames(inst *model.Installation) (names []string) {
	for _, h := range inst.Hosts {
		names = append(names, strings.TrimPrefix(h.Name, inst.Prefix+"-"))
	}
	return names
}
