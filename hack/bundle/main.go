// Bundle writes an OLM bundle, derived from the Helm chart.
package main

import (
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hearth-operator/hearth/charts"
)

const name = "hearth"

//go:embed csv.yaml
var base []byte

func main() {
	image := flag.String("image", "", "the operator's image, with a tag or a digest")
	version := flag.String("version", "", "the release, as a semantic version")
	out := flag.String("out", "dist/bundle", "the folder to write")
	flag.Parse()
	if err := write(*image, *version, *out); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// bundle collects the chart's objects in the places that OLM has for them.
type bundle struct {
	files      map[string]string
	owned      []any
	rules      []rbacv1.PolicyRule
	deployment appsv1.Deployment
}

func write(image, version, out string) error {
	if image == "" || version == "" {
		return errors.New("give both --image and --version")
	}
	crds, crdErr := charts.CRDs()
	objects, err := charts.Render(charts.Release{Name: name, Namespace: name, Service: "olm"}, map[string]any{
		"operator": map[string]any{"image": map[string]any{"repository": image}},
		"crdHook":  map[string]any{"enabled": false},
	})
	if err := cmp.Or(crdErr, err); err != nil {
		return err
	}
	b := bundle{files: map[string]string{}}
	for _, document := range slices.Concat(crds, objects) {
		if err := b.add([]byte(document)); err != nil {
			return fmt.Errorf("read an object of the chart: %w", err)
		}
	}
	if err := errors.Join(b.addServiceVersion(image, version), b.addMetadata()); err != nil {
		return fmt.Errorf("describe the bundle: %w", err)
	}
	for file, text := range b.files {
		path := filepath.Join(out, file)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return fmt.Errorf("write the bundle: %w", err)
		}
	}
	return nil
}

func (b *bundle) add(document []byte) error {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(document, &object.Object); err != nil {
		return err
	}
	switch object.GetKind() {
	case "", "ServiceAccount", "RoleBinding", "ClusterRoleBinding":
		return nil // OLM makes these.
	case "Deployment":
		return yaml.Unmarshal(document, &b.deployment)
	case "Role", "ClusterRole":
		// OLM grants these in the target namespaces, and cluster-wide only when all are targets.
		var role rbacv1.Role
		err := yaml.Unmarshal(document, &role)
		b.rules = append(b.rules, role.Rules...)
		return err
	case "CustomResourceDefinition":
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(document, &crd); err != nil {
			return err
		}
		served := crd.Spec.Versions[0]
		b.owned = append(b.owned, map[string]any{
			"name": crd.Name, "kind": crd.Spec.Names.Kind, "displayName": crd.Spec.Names.Kind,
			"version": served.Name, "description": served.Schema.OpenAPIV3Schema.Description,
		})
	}
	object.SetNamespace("")
	return b.put(fmt.Sprintf("manifests/%s.%s.yaml", object.GetName(), strings.ToLower(object.GetKind())), object.Object)
}

func (b *bundle) addServiceVersion(image, version string) error {
	var csv struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name        string            `json:"name"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec map[string]any `json:"spec"`
	}
	if err := yaml.UnmarshalStrict(base, &csv); err != nil {
		return err
	}
	pod := &b.deployment.Spec.Template.Spec
	pod.Containers[0].Env = append(pod.Containers[0].Env, corev1.EnvVar{Name: "OLM_TARGET_NAMESPACES", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['olm.targetNamespaces']"},
	}})
	csv.Metadata.Name = name + ".v" + version
	// Any earlier release may upgrade to this one.
	maps.Copy(csv.Metadata.Annotations, map[string]string{"containerImage": image, "olm.skipRange": "<" + version})
	maps.Copy(csv.Spec, map[string]any{
		"version":                   version,
		"customresourcedefinitions": map[string]any{"owned": b.owned},
		"relatedImages":             []any{map[string]any{"name": name, "image": image}},
		"install": map[string]any{"strategy": "deployment", "spec": map[string]any{
			"permissions": []any{map[string]any{"serviceAccountName": pod.ServiceAccountName, "rules": b.rules}},
			"deployments": []any{map[string]any{"name": b.deployment.Name, "label": b.deployment.Labels, "spec": b.deployment.Spec}},
		}},
	})
	return b.put("manifests/"+name+".clusterserviceversion.yaml", csv)
}

func (b *bundle) addMetadata() error {
	annotations, dockerfile := map[string]string{}, "FROM scratch\nCOPY manifests /manifests/\nCOPY metadata /metadata/\n"
	for _, pair := range [][2]string{
		{"mediatype", "registry+v1"}, {"manifests", "manifests/"}, {"metadata", "metadata/"},
		{"package", name}, {"channels", "stable"}, {"channel.default", "stable"},
	} {
		key := "operators.operatorframework.io.bundle." + pair[0] + ".v1"
		annotations[key] = pair[1]
		dockerfile += fmt.Sprintf("LABEL %s=%s\n", key, pair[1])
	}
	b.files["Dockerfile"] = dockerfile
	return b.put("metadata/annotations.yaml", map[string]any{"annotations": annotations})
}

func (b *bundle) put(file string, object any) error {
	text, err := yaml.Marshal(object)
	b.files[file] = string(text)
	return err
}
