package resolve

import (
	"cmp"
	"slices"
	"strings"
	"time"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

const noTables = "a Keeper has no tables"

func (r *resolver) absorbReconcile(at place, spec *chiv1.Reconcile) {
	spec.Policy = r.enum(at.field("policy"), spec.Policy, "wait", "nowait")
	spec.ConfigMapPropagationTimeout = r.checkOptionalCount(at.field("configMapPropagationTimeout"), spec.ConfigMapPropagationTimeout)
	r.checkCleanup(at.field("cleanup"), orZero(spec.Cleanup))
	r.unused(r.keeper() && spec.Macros != nil, at.field("macros"), "macros are not expanded in a Keeper's settings")
	r.checkRollout(at, spec.Runtime, spec.StatefulSet, spec.Host)

	r.clusterHooks = joinHooks(r.clusterHooks, r.readHooks(at.field("cluster.hooks"), orZero(spec.Cluster).Hooks, clusterEvents))
	if spec.Host != nil {
		r.hostHooks = joinHooks(r.hostHooks, r.readHooks(at.field("host.hooks"), spec.Host.Hooks, hostEvents))
		spec.Host.Hooks = nil
	}
	r.combine(earliest, at, &r.reconcile, &chiv1.Reconcile{Host: spec.Host, Macros: spec.Macros})
	spec.Host, spec.Macros, spec.Cluster = nil, nil, nil
	r.combine(latest, at, &r.reconcile, spec)
}

func (r *resolver) checkCleanup(at place, cleanup chiv1.Cleanup) {
	fields := func(objects *chiv1.ObjectsCleanup) map[string]*string {
		return map[string]*string{"statefulSet": &objects.StatefulSet, "pvc": &objects.PVC, "configMap": &objects.ConfigMap, "service": &objects.Service}
	}
	unknown, failed := fields(ensure(&cleanup.UnknownObjects)), fields(ensure(&cleanup.ReconcileFailedObjects))
	for _, name := range sortedKeys(unknown) {
		*unknown[name] = r.strictEnum(at.field("unknownObjects."+name), *unknown[name], "Retain", "Delete")
		at := at.field("reconcileFailedObjects." + name)
		r.unused(r.enum(at, *failed[name], "Retain", "Delete") == "Delete", at, "an object is never deleted because its update failed")
	}
}

// checkRollout checks the sections that both the installation and a cluster have.
func (r *resolver) checkRollout(at place, runtime *chiv1.ReconcileRuntime, set *chiv1.ReconcileStatefulSet, host *chiv1.ReconcileHost) {
	if runtime != nil {
		threads, percent := &runtime.ReconcileShardsThreadsNumber, &runtime.ReconcileShardsMaxConcurrencyPercent
		*threads = r.checkCount(at.field("runtime.reconcileShardsThreadsNumber"), *threads)
		*percent = r.checkCount(at.field("runtime.reconcileShardsMaxConcurrencyPercent"), *percent)
		r.unused(r.keeper(), at.field("runtime"), "a Keeper's members restart one at a time")
	}
	if set != nil {
		at := at.field("statefulSet")
		onCreate := r.enum(at.field("create.onFailure"), set.Create.OnFailure, "abort", "delete", "ignore")
		r.unused(onCreate == "delete", at.field("create.onFailure"), "a new host that fails is kept and reported")
		r.unused(set.Update.PollInterval != 0, at.field("update.pollInterval"), "the operator is woken by events")
		set.Update.Timeout = r.checkCount(at.field("update.timeout"), set.Update.Timeout)
		set.Update.OnFailure = r.enum(at.field("update.onFailure"), set.Update.OnFailure, "abort", "rollback", "ignore")
		set.Recreate.OnDataLoss = r.strictEnum(at.field("recreate.onDataLoss"), set.Recreate.OnDataLoss, "abort", "recreate")
		set.Recreate.OnUpdateFailure = r.enum(at.field("recreate.onUpdateFailure"), set.Recreate.OnUpdateFailure, "abort", "recreate")
	}
	if host != nil {
		at := at.field("host")
		host.Wait.Replicas.Delay = r.checkOptionalCount(at.field("wait.replicas.delay"), host.Wait.Replicas.Delay)
		host.Wait.BackupTimeout = r.checkOptionalCount(at.field("wait.backupTimeout"), host.Wait.BackupTimeout)
		r.unused(r.keeper() && host.Wait.BackupTimeout != nil, at.field("wait.backupTimeout"), noTables)
		r.unused(!firstBool(true, host.Wait.Probes.Startup), at.field("wait.probes.startup"), "a host's start is always waited for")
		r.unused(r.keeper() && host.Drop != chiv1.HostDrop{}, at.field("drop"), noTables)
		r.unused(r.keeper() && host.Wait.Replicas != chiv1.WaitReplicas{}, at.field("wait.replicas"), noTables)
	}
}

func (r *resolver) retain() model.Retain {
	own, operator := orZero(orZero(r.reconcile.Cleanup).UnknownObjects), orZero(orZero(r.config.Reconcile.Cleanup).UnknownObjects)
	retained := func(policies ...string) bool { return strings.EqualFold(cmp.Or(policies...), "Retain") }
	return model.Retain{
		StatefulSets: retained(own.StatefulSet, operator.StatefulSet),
		Claims:       retained(own.PVC, operator.PVC),
		Config:       retained(own.ConfigMap, operator.ConfigMap),
		Services:     retained(own.Service, operator.Service),
	}
}

func (r *resolver) resolvePolicies(c *cluster) {
	c.PDBManaged = firstBool(true, c.spec.PDBManaged)
	c.PDBMaxUnavailable = (*int)(r.checkOptionalCount(c.at.field("pdbMaxUnavailable"), c.spec.PDBMaxUnavailable))
	r.unused(!c.PDBManaged && c.PDBMaxUnavailable != nil, c.at.field("pdbMaxUnavailable"), "pdbManaged is off")

	schema, at := orZero(c.spec.SchemaPolicy), c.at.field("schemaPolicy")
	all, distributed, none := string(model.SchemaAll), string(model.SchemaDistributed), string(model.SchemaNone)
	c.Schema = model.SchemaPolicy{
		Replica: model.SchemaScope(cmp.Or(r.enum(at.field("replica"), schema.Replica, all, none), all)),
		Shard:   model.SchemaScope(cmp.Or(r.enum(at.field("shard"), schema.Shard, all, distributed, none), all)),
	}

	own, at := orZero(c.spec.Reconcile), c.at.field("reconcile")
	r.checkRollout(at, own.Runtime, own.StatefulSet, own.Host)
	c.Rollout = rollout(len(c.Shards), chiv1.Reconcile{Runtime: own.Runtime, StatefulSet: own.StatefulSet, Host: own.Host},
		r.reconcile, r.config.Reconcile)

	c.Hooks = joinHooks(r.inst.ClusterHooks, r.readHooks(at.field("hooks"), own.Hooks, clusterEvents))
	c.HostHooks = joinHooks(r.inst.HostHooks, r.readHooks(at.field("host.hooks"), orZero(own.Host).Hooks, hostEvents))
}

// rollout takes each field from the first level that sets it.
func rollout(shards int, levels ...chiv1.Reconcile) model.Rollout {
	out := model.Rollout{
		WaitExclude: true, WaitQueries: true, WaitReadiness: true, CatchUpAll: true, CatchUpNew: true,
		MaxLag: 10 * time.Second, QueryTimeout: 300 * time.Second, BackupTimeout: time.Hour, RoutingTimeout: 10 * time.Second,
		OnFailure: model.Abort, Recreate: true, Rebuild: true, DropOnDelete: true, DropOnLostVolume: true,
	}
	threads, percent := chiv1.Int(5), chiv1.Int(50)
	for _, level := range slices.Backward(levels) {
		runtime := orZero(level.Runtime)
		threads = cmp.Or(runtime.ReconcileShardsThreadsNumber, threads)
		percent = cmp.Or(runtime.ReconcileShardsMaxConcurrencyPercent, percent)
		applyHostLevel(&out, level)

		set := orZero(level.StatefulSet)
		setSeconds(&out.RoutingTimeout, level.ConfigMapPropagationTimeout)
		if set.Update.Timeout > 0 {
			setSeconds(&out.QueryTimeout, &set.Update.Timeout)
		}
		out.OnFailure = cmp.Or(model.OnFailure(strings.ToLower(set.Update.OnFailure)), out.OnFailure)
		if answer := set.Recreate.OnUpdateFailure; answer != "" {
			out.Recreate = strings.EqualFold(answer, "recreate")
		}
		if answer := set.Recreate.OnDataLoss; answer != "" {
			out.Rebuild = strings.EqualFold(answer, "recreate")
		}
	}
	out.Shards = max(1, min(int(threads), (shards*int(min(percent, 100))+50)/100))
	return out
}

func applyHostLevel(out *model.Rollout, level chiv1.Reconcile) {
	wait, drop := orZero(level.Host).Wait, orZero(level.Host).Drop.Replicas
	if level.Policy != "" {
		all := chiv1.StringBool("no")
		if strings.EqualFold(level.Policy, "wait") {
			all = "yes"
		}
		wait.Exclude, wait.Queries, wait.Include = all, all, all
	}
	set := func(field *bool, value chiv1.StringBool) { *field = firstBool(*field, value) }
	set(&out.WaitExclude, wait.Exclude)
	set(&out.WaitQueries, wait.Queries)
	set(&out.WaitInclude, wait.Include)
	set(&out.WaitReadiness, wait.Probes.Readiness)
	set(&out.CatchUpAll, wait.Replicas.All)
	set(&out.CatchUpNew, wait.Replicas.New)
	set(&out.DropOnDelete, drop.OnDelete)
	set(&out.DropOnLostVolume, drop.OnLostVolume)
	set(&out.DropActive, drop.Active)
	setSeconds(&out.MaxLag, wait.Replicas.Delay)
	setSeconds(&out.BackupTimeout, wait.BackupTimeout)
}

func setSeconds(field *time.Duration, seconds *chiv1.Int) {
	const year = 365 * 24 * 60 * 60 // Far more would overflow.
	if seconds != nil {
		*field = time.Duration(min(*seconds, year)) * time.Second
	}
}
