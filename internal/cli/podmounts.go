package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podMounts reads what the kubelet would give a container from ConfigMaps and Secrets.
type podMounts struct {
	client    client.Reader
	namespace string
}

// podSource is a ConfigMap or a Secret that a pod refers to.
type podSource struct {
	name     string
	secret   bool
	optional *bool
	items    []corev1.KeyToPath
}

func sourcesOf(volume corev1.Volume) []podSource {
	var sources []podSource
	if from := volume.ConfigMap; from != nil {
		sources = append(sources, podSource{from.Name, false, from.Optional, from.Items})
	}
	if from := volume.Secret; from != nil {
		sources = append(sources, podSource{from.SecretName, true, from.Optional, from.Items})
	}
	for _, projection := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if from := projection.ConfigMap; from != nil {
			sources = append(sources, podSource{from.Name, false, from.Optional, from.Items})
		}
		if from := projection.Secret; from != nil {
			sources = append(sources, podSource{from.Name, true, from.Optional, from.Items})
		}
	}
	return sources
}

// read returns a source's content by path.
func (m podMounts) read(ctx context.Context, source podSource) (map[string]string, error) {
	configMap, secret := &corev1.ConfigMap{}, &corev1.Secret{}
	var object client.Object = configMap
	if source.secret {
		object = secret
	}
	err := m.client.Get(ctx, client.ObjectKey{Namespace: m.namespace, Name: source.name}, object)
	if err != nil && (!apierrors.IsNotFound(err) || !ptr.Deref(source.optional, false)) {
		return nil, fmt.Errorf("read %s/%s: %w", m.namespace, source.name, err)
	}
	content := map[string]string{}
	maps.Copy(content, configMap.Data)
	for _, binary := range []map[string][]byte{configMap.BinaryData, secret.Data} {
		for key, data := range binary {
			content[key] = string(data)
		}
	}
	if len(source.items) == 0 {
		return content, nil
	}
	picked := map[string]string{}
	for _, item := range source.items {
		if text, ok := content[item.Key]; ok {
			picked[item.Path] = text
		}
	}
	return picked, nil
}

// copyTo writes a container's mounted files below root.
func (m podMounts) copyTo(ctx context.Context, root string, pod *corev1.PodSpec, container *corev1.Container) error {
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		if i < 0 {
			continue
		}
		for _, source := range sourcesOf(pod.Volumes[i]) {
			content, err := m.read(ctx, source)
			if err != nil {
				return err
			}
			for name, text := range content {
				below, mounted := strings.CutPrefix(filepath.Join("/", name)+"/", strings.TrimSuffix(filepath.Join("/", mount.SubPath), "/")+"/")
				if !mounted {
					continue
				}
				// Made absolute first, so that no ".." leads out of root.
				path := filepath.Join(root, filepath.Join("/", mount.MountPath, below))
				if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
					return fmt.Errorf("copy the operator's files: %w", err)
				}
			}
		}
	}
	return nil
}

// environment leaves out variables from Secrets: the configuration reads none that is confidential.
func (m podMounts) environment(ctx context.Context, annotations map[string]string, container *corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			content, err := m.read(ctx, podSource{name: ref.Name, optional: ref.Optional})
			if err != nil {
				return nil, err
			}
			for key, value := range content {
				env[from.Prefix+key] = value
			}
		}
	}
	for _, variable := range container.Env {
		switch from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}); {
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			env[variable.Name] = m.namespace
		case from.FieldRef != nil: // OLM passes the scope in an annotation.
			env[variable.Name] = annotations[strings.TrimSuffix(strings.TrimPrefix(from.FieldRef.FieldPath, "metadata.annotations['"), "']")]
		case from.ConfigMapKeyRef != nil:
			content, err := m.read(ctx, podSource{name: from.ConfigMapKeyRef.Name, optional: from.ConfigMapKeyRef.Optional})
			if err != nil {
				return nil, err
			}
			env[variable.Name] = content[from.ConfigMapKeyRef.Key]
		default:
			env[variable.Name] = variable.Value
		}
	}
	return env, nil
}
