package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/bucket"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// surroundings are an environment, and what a deletion needs to know of it.
type surroundings struct {
	backup.Environment
	// lost names what is gone without which the store cannot be opened; empty for nothing.
	lost string
}

// installationOf returns nil if there is none.
func (r *reconciler) installationOf(ctx context.Context, resource client.Object, name string) (*unstructured.Unstructured, error) {
	object, err := r.view.Installation(ctx, model.ClickHouse, types.NamespacedName{Namespace: resource.GetNamespace(), Name: name})
	// An uninstall may take the installations' CRD first, and would then wait for this finalizer for ever.
	if errors.Is(err, scope.ErrUnavailable) && resource.GetDeletionTimestamp() != nil {
		if going, cause := controller.KindIsGoing(r.discovery, model.ClickHouse.GroupVersionKind()); going || apierrors.IsNotFound(cause) {
			err = nil
		}
	}
	return object, client.IgnoreNotFound(err)
}

// surround finds an installation, and opens a store unless s3 is nil. Begun is set once servers are at work.
func (r *reconciler) surround(ctx context.Context, resource client.Object, installation string, s3 *backupv1.S3, begun bool) (surroundings, error) {
	key := types.NamespacedName{Namespace: resource.GetNamespace(), Name: installation}
	s := surroundings{Environment: backup.Environment{Now: time.Now}}
	entry, known := r.directory.Find(key)
	object, err := r.installationOf(ctx, resource, installation)
	switch {
	case err != nil:
		return s, err
	case object == nil:
		s.Unknown = &backup.Obstacle{Reason: backup.AwaitingInstallation, Final: begun, Message: fmt.Sprintf("there is no ClickHouseInstallation %s in this namespace", key.Name)}
	case known && entry.Installation.UID == object.GetUID():
		s.Site = siteOf(entry)
	case begun && r.warmingUp():
		// A time limit that ran out while no operator did must not be judged before the servers are asked.
		return s, scope.ErrUnavailable
	default:
		s.Unknown = backup.Wait(backup.AwaitingInstallation, "the layout of %s is not known yet; if this lasts, it is suspended or its spec is invalid", key.Name)
	}
	if s3 == nil {
		return s, nil
	}
	if s.Place = (bucket.Place{S3: *s3}); s3.CredentialsSecret != nil {
		return s, r.openDirectly(ctx, key.Namespace, &s)
	}
	if object == nil {
		s.lost = fmt.Sprintf("ClickHouseInstallation %s, whose pods' identity it uses,", key.Name)
	}
	if s.Unready = s.Unknown; s.Site != nil {
		s.Store, s.Unready = relay(s.Place, entry)
	}
	return s, nil
}

// warmingUp reports whether installations may still be waiting for this leader's first pass.
func (r *reconciler) warmingUp() bool {
	return time.Since(r.leadingSince()) < 30*time.Second
}

func (r *reconciler) openDirectly(ctx context.Context, namespace string, s *surroundings) error {
	ref, secret := s.Place.CredentialsSecret, &corev1.Secret{}
	if ref.Name == "" {
		s.Unready = backup.Wait(backup.AwaitingSecret, "no Secret is named")
		return nil
	}
	err := r.view.Client().Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, secret)
	if apierrors.IsNotFound(err) {
		s.lost, s.Unready = "Secret "+ref.Name, backup.Wait(backup.AwaitingSecret, "there is no Secret %s in this namespace", ref.Name)
		return nil
	} else if err != nil {
		s.Unready = backup.Wait(backup.AwaitingSecret, "read Secret %s: %v", ref.Name, err)
		return ctx.Err()
	}
	read := func(key string) string {
		// A line end from echo or an editor is part of no key.
		value := strings.TrimSpace(string(secret.Data[key]))
		if value == "" && s.Unready == nil {
			s.Unready = backup.Wait(backup.AwaitingSecret, "Secret %s has no key %s; add it, or name another in s3.credentialsSecret", ref.Name, key)
		}
		return value
	}
	s.Place.KeyID, s.Place.Secret = read(cmp.Or(ref.AccessKeyIDKey, "AWS_ACCESS_KEY_ID")), read(cmp.Or(ref.SecretAccessKeyKey, "AWS_SECRET_ACCESS_KEY"))
	if s.Place.CA = secret.Data["ca.crt"]; s.Unready == nil {
		s.Store, s.Unready = bucket.Direct(s.Place)
	}
	return nil
}

func relay(place bucket.Place, entry controller.Entry) (bucket.Store, error) {
	var refusal error
	able := false
	for _, shard := range siteOf(entry).Shards {
		for _, host := range shard.Hosts {
			if err := host.RelayRefusal(); err != nil {
				refusal = err
				continue
			}
			able = true
			if client, err := entry.Fleet.SQL(host.Name + "-0"); err == nil && host.Serves() {
				return bucket.Relayed(place, client), nil
			}
		}
	}
	if !able && refusal != nil {
		return nil, refusal
	}
	return nil, backup.Wait(backup.AwaitingInstallation, "no server of %s is in service, and only they have the identity that opens the store", entry.Installation.Name)
}

func siteOf(entry controller.Entry) *backup.Site {
	inst := entry.Installation
	site := &backup.Site{Leaving: entry.Status.HostsDelete, Mask: func(text string) string { return plan.Mask(text, inst) }}
	states := map[string]chiv1.HostStatus{}
	for _, state := range entry.Status.HostStates {
		states[state.Name] = state
	}
	for _, cluster := range inst.Clusters {
		for _, shard := range cluster.Shards {
			replicas := backup.Shard{Cluster: cluster.Name, Name: shard.Name, Keeper: keeperOf(cluster.Zookeeper), MaxLag: cluster.Rollout.MaxLag}
			for _, host := range shard.Hosts {
				replicas.Hosts = append(replicas.Hosts, hostOf(entry, host, states[host.Name]))
			}
			site.Shards = append(site.Shards, replicas)
		}
	}
	return site
}

func hostOf(entry controller.Entry, host *model.Host, state chiv1.HostStatus) backup.Host {
	h := backup.Host{Name: host.Name, Version: state.Version, Restarting: state.PendingRestart != "" && state.Released}
	pod := entry.Pods[host.PodName()]
	switch {
	case state.State != "Serving" || pod == nil:
		h.Standing = strings.ToLower(cmp.Or(state.State, "Absent"))
	case pod.Labels[model.ClickHouse.Label("ready")] != "yes":
		h.Standing = "not in service"
	}
	if pod == nil || snapshot.ServerStatus(pod).State.Running == nil {
		return h
	}
	h.Container = snapshot.ServerStatus(pod).ContainerID
	if client, err := entry.Fleet.SQL(pod.Name); err == nil {
		h.Server = backup.Connect(client)
	}
	return h
}

func keeperOf(zookeeper *model.Zookeeper) string {
	if zookeeper == nil {
		return ""
	}
	var members []string
	for _, node := range zookeeper.Nodes {
		members = append(members, fmt.Sprint(node.Host, ":", node.Port))
	}
	slices.Sort(members)
	return strings.Join(members, ",") + "/" + strings.Trim(zookeeper.Root, "/")
}
