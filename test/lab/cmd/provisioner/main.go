// Command provisioner backs the lab's StorageClasses with folders on the node.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if len(os.Args) != 2 {
		return errors.New("usage: provisioner FOLDER")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return fmt.Errorf("read KUBECONFIG: %w", err)
	}
	config.QPS = -1
	p := provisioner{
		root:    os.Args[1],
		core:    coreclient.NewForConfigOrDie(config),
		classes: storageclient.NewForConfigOrDie(config).StorageClasses(),
	}
	for _, class := range []*storagev1.StorageClass{newClass("lab", true), newClass("lab-fixed", false)} {
		if _, err := p.classes.Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create StorageClass %s: %w", class.Name, err)
		}
	}
	go follow(ctx, p.core, "persistentvolumes", &corev1.PersistentVolume{}, p.reclaim)
	follow(ctx, p.core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, p.serve)
	return nil
}

// newClass makes the expandable class the default one.
func newClass(name string, expandable bool) *storagev1.StorageClass {
	class := &storagev1.StorageClass{Provisioner: provisionerName, AllowVolumeExpansion: &expandable}
	class.Name = name
	if expandable {
		class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	}
	return class
}

// follow calls handle for every new or changed object of a resource, again and again until it succeeds.
func follow[T runtime.Object](ctx context.Context, core coreclient.CoreV1Interface, resource string, kind T,
	handle func(context.Context, T) error,
) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	enqueue := func(object any) { queue.Add(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
	})
	go informer.RunWithContext(ctx)
	for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
		object, exists, err := store.GetByKey(key)
		if exists {
			err = handle(ctx, object.(T))
		}
		if err != nil {
			log.Printf("%s %s: %v", resource, key, err)
			queue.AddRateLimited(key)
		} else {
			queue.Forget(key)
		}
		queue.Done(key)
	}
}
