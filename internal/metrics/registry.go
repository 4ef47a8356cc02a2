// Package metrics exports what the operator knows of its installations, and what their servers say
// of themselves. The first is kept as passes report it; the second is asked for at each scrape.
package metrics

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

// Servers hands out the controller's connections, by pod name. A scrape must use no others: a drain
// takes every statement that did not go through them for a client's.
type Servers interface {
	SQL(pod string) (*clickhouse.Client, error)
	Member(pod string) (*keeper.Member, error)
}

// Pass is what one pass learnt of an installation that this operator manages.
type Pass struct {
	Object metav1.Object
	// Before and After are the stored status at its start and at its end.
	Before, After chiv1.Status
	Suspended     bool
	Servers       Servers
	// Resolved and Pods are nil where the pass did not get as far.
	Resolved *model.Installation
	Pods     map[string]*corev1.Pod
	// Done holds the steps that succeeded.
	Done []plan.Step
}

// Registry holds the installations that this operator manages. It is a prometheus.Collector of the
// operator's metrics, and its Handler serves those of the servers.
type Registry struct {
	config func() *config.Config
	pods   podEvents

	mu            sync.Mutex
	installations map[identity]installation
}

type identity struct {
	kind model.Kind
	types.NamespacedName
}

// installation is replaced as a whole, so that a scrape can work on a copy without a lock.
type installation struct {
	identity
	uid                          types.UID
	labels, annotations          map[string]string
	status                       chiv1.Status
	stopped, suspended, deleting bool
	servers                      Servers
	// clusters is the layout of the last valid spec.
	clusters []listedCluster
	pods     map[types.UID]string
	work     *work
}

// New returns an empty registry that follows the configuration in force.
func New(config func() *config.Config) *Registry {
	return &Registry{config: config, pods: newPodEvents(), installations: map[identity]installation{}}
}

// Record takes in the result of a pass.
func (r *Registry) Record(kind model.Kind, pass Pass) {
	object := pass.Object
	id := identity{kind, types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}}
	r.mu.Lock()
	defer r.mu.Unlock()
	i, known := r.installations[id]
	if !known || i.uid != object.GetUID() {
		// Until a spec resolves, its credentials are unknown, and annotations may quote them.
		i = installation{identity: id, uid: object.GetUID(), labels: publishable(object.GetLabels(), nil), work: newWork()}
	}
	i.status, i.servers = pass.After, pass.Servers
	i.suspended, i.deleting = pass.Suspended, object.GetDeletionTimestamp() != nil
	if inst := pass.Resolved; inst != nil {
		i.stopped, i.clusters = inst.Stopped, listClusters(inst)
		i.labels, i.annotations = publishable(object.GetLabels(), inst), publishable(plainNotes(object.GetAnnotations()), inst)
	} else if i.clusters == nil {
		i.stopped = plan.IsStopped(i.status)
	}
	if kind == model.ClickHouse {
		i.work.count(pass, time.Now())
		if pass.Pods != nil {
			i.pods = r.pods.count(i.pods, pass.Pods)
		}
	}
	r.installations[id] = i
}

// Forget drops an installation that is gone or no longer this operator's.
func (r *Registry) Forget(kind model.Kind, key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := identity{kind, key}
	if r.installations[id].deleting {
		r.pods.count(r.installations[id].pods, nil)
	}
	delete(r.installations, id)
}

func (r *Registry) all() []installation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.installations), func(a, b installation) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// running returns the installations whose servers are meant to answer.
func (r *Registry) running() []installation {
	return slices.DeleteFunc(r.all(), func(i installation) bool { return i.stopped || i.deleting })
}

// Describe sends nothing, since each installation brings label names of its own.
func (*Registry) Describe(chan<- *prometheus.Desc) {}

// Collect sends the operator's metrics.
func (r *Registry) Collect(out chan<- prometheus.Metric) {
	r.pods.collect(out)
	for _, i := range r.all() {
		i.collectStatus(out)
		if i.kind == model.ClickHouse {
			i.work.collect(out, i.commonLabels(r.config().Metrics.ExcludeLabels))
		}
	}
}

// host is one host as status lists it, which it does while the spec is invalid too.
type host struct {
	chiv1.HostStatus
	pod, fqdn string
}

func (i installation) hosts() []host {
	status := i.status
	hosts := make([]host, min(len(status.HostStates), len(status.Pods), len(status.FQDNs)))
	for n := range hosts {
		hosts[n] = host{status.HostStates[n], status.Pods[n], status.FQDNs[n]}
	}
	return hosts
}
