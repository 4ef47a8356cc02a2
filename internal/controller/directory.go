package controller

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/observe"
)

// Directory tells other controllers what passes have learnt of ClickHouse installations.
type Directory struct {
	entries sync.Map
}

// Entry is one installation after its last pass. Nothing in it may be changed.
type Entry struct {
	Installation *model.Installation
	Status       chiv1.Status
	Pods         map[string]*corev1.Pod
	// Fleet hands out the only connections that a drain does not take for a client's.
	Fleet *observe.Fleet
}

// Find reports false unless this process manages the installation and has seen a valid spec of it.
func (d *Directory) Find(key types.NamespacedName) (Entry, bool) {
	stored, _ := d.entries.Load(key)
	entry, found := stored.(Entry)
	return entry, found
}

func (d *Directory) record(p *pass) {
	if p.kind == model.ClickHouse && p.resolved != nil && p.learnt.Pods != nil {
		d.entries.Store(p.key, Entry{Installation: p.resolved, Status: p.status, Pods: p.learnt.Pods, Fleet: p.fleet})
	}
}

func (d *Directory) forget(kind model.Kind, key types.NamespacedName) {
	if kind == model.ClickHouse {
		d.entries.Delete(key)
	}
}
