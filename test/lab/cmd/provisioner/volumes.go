package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"
)

const (
	provisionerName = "lab.hearth/folder"

	// Kubernetes puts the first on a claim that awaits a provisioner, and leaves the deletion of a
	// volume with the second to that provisioner.
	claimAnnotation  = "volume.kubernetes.io/storage-provisioner"
	volumeAnnotation = "pv.kubernetes.io/provisioned-by"
)

type provisioner struct {
	root    string
	core    coreclient.CoreV1Interface
	classes storageclient.StorageClassInterface
}

func (p provisioner) serve(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case claim.DeletionTimestamp != nil:
		return nil
	case claim.Spec.VolumeName == "" && claim.Annotations[claimAnnotation] == provisionerName:
		return p.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound &&
		claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return p.expand(ctx, claim)
	}
	return nil
}

func (p provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := p.classes.Get(ctx, *claim.Spec.StorageClassName, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("get StorageClass %s: %w", *claim.Spec.StorageClassName, err)
	}
	name := "pvc-" + string(claim.UID)
	folder := filepath.Join(p.root, name)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return fmt.Errorf("create the volume's folder: %w", err)
	}
	// The kubelet does not apply fsGroup to a hostPath.
	if err := os.Chmod(folder, 0o777); err != nil {
		return fmt.Errorf("open the volume's folder to all users: %w", err)
	}
	_, err = p.core.PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volumeAnnotation: provisionerName}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder}},
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create PersistentVolume %s: %w", name, err)
	}
	return nil
}

// expand only reports the new size, since folders have none. Admission has already checked the class.
func (p provisioner) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	capacity := fmt.Sprintf(`{"capacity":{"storage":%q}}`, claim.Spec.Resources.Requests.Storage())
	if _, err := p.core.PersistentVolumes().Patch(ctx, claim.Spec.VolumeName, types.MergePatchType,
		[]byte(`{"spec":`+capacity+`}`), metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("grow PersistentVolume %s: %w", claim.Spec.VolumeName, err)
	}
	if _, err := p.core.PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType,
		[]byte(`{"status":`+capacity+`}`), metav1.PatchOptions{}, "status"); err != nil {
		return fmt.Errorf("report the claim's new capacity: %w", err)
	}
	return nil
}

func (p provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	if volume.Annotations[volumeAnnotation] != provisionerName || volume.Status.Phase != corev1.VolumeReleased ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(p.root, volume.Name)); err != nil {
		return fmt.Errorf("remove the volume's folder: %w", err)
	}
	err := p.core.PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the volume: %w", err)
	}
	return nil
}
