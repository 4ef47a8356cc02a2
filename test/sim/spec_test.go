package sim

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

const installationUID types.UID = "installation"

const (
	dataVolume   = "data"
	missingClass = "no-such-priority-class"
)

// Versions. Only those from newVersion on know newSetting and newProfile.
const (
	oldVersion     = "24.8.1"
	middleVersion  = "25.3.1"
	newVersion     = "25.8.1"
	missingVersion = "25.9.1"
	// strayVersion is what someone writes into a StatefulSet behind the operator's back.
	strayVersion = "26.1.1"
)

// Settings that the modelled servers care about.
const (
	restartSetting = "max_thread_pool_size"
	reloadSetting  = "max_concurrent_queries"
	newSetting     = "write_marks_for_substreams_in_compact_parts"
	newProfile     = "enable_shared_storage_snapshot_in_query"
)

// flaw is a mistake in a spec. Those that are settings bear the setting's name.
type flaw string

// A preflight or a dry run catches the first four.
const (
	unknownSetting flaw = "no_such_setting"
	unknownProfile flaw = "no_such_profile_setting"
	missingImage   flaw = "missing image"
	rejectedPod    flaw = "rejected pod"
	// fatalWithData stops every real server from starting, and fatalInShard those of shard 1.
	fatalWithData flaw = "fatal_with_data"
	fatalInShard  flaw = "fatal_in_shard"
	// fatalReload is reloadable, fails a real server's reload, and stops it from starting.
	fatalReload flaw = "max_table_size_to_drop"
)

func (f flaw) catchable() bool {
	return f != "" && f != fatalWithData && f != fatalInShard && f != fatalReload
}

// boot is the part of a spec that a server reads only at start.
type boot struct {
	Version    string
	Restart    int
	NewSetting bool
}

// spec is what an installation's owner writes.
type spec struct {
	Keeper           bool
	Shards, Replicas int
	boot
	NewProfile bool
	Flaw       flaw
	// These count edits.
	Reload, Password, Label, PodAnnotation, Task, Size int

	Stop, Retain, Rollback, Ignore, Include, Serial, Reconfiguration bool
}

func (s spec) kind() model.Kind {
	if s.Keeper {
		return model.Keeper
	}
	return model.ClickHouse
}

// mismatched reports whether the spec has a setting that its version lacks.
func (s spec) mismatched() bool {
	return (s.NewSetting || s.NewProfile) && s.Version < newVersion
}

// restarting returns the spec without what needs no restart.
func (s spec) restarting() spec {
	rest := spec{boot: s.boot, PodAnnotation: s.PodAnnotation, Task: s.Task}
	if s.Flaw != fatalReload && s.Flaw != unknownProfile || s.Keeper {
		rest.Flaw = s.Flaw
	}
	if s.Keeper {
		rest.Reload = s.Reload
	}
	return rest
}

type fields = map[string]any

func (s spec) object(generation int64) *unstructured.Unstructured {
	claim := fields{"name": dataVolume, "spec": fields{
		"accessModes": []any{"ReadWriteOnce"}, "resources": fields{"requests": fields{"storage": fmt.Sprint(1+s.Size, "Gi")}},
	}}
	if s.Retain {
		claim["reclaimPolicy"] = "Retain"
	}
	reconcile := fields{}
	if s.Rollback {
		reconcile["statefulSet"] = fields{"update": fields{"onFailure": "rollback"}}
	}
	if s.Ignore {
		reconcile["statefulSet"] = fields{"update": fields{"onFailure": "ignore"}}
	}
	if s.Include {
		reconcile["host"] = fields{"wait": fields{"include": "yes"}}
	}
	if s.Serial {
		reconcile["runtime"] = fields{"reconcileShardsThreadsNumber": int64(1)}
	}
	object := &unstructured.Unstructured{Object: fields{"spec": fields{
		"taskID": fmt.Sprint("task-", s.Task), "stop": fmt.Sprint(s.Stop), "reconcile": reconcile,
		"configuration": s.configuration(),
		"defaults":      fields{"templates": fields{"podTemplate": "server", "dataVolumeClaimTemplate": dataVolume}},
		"templates":     fields{"podTemplates": []any{s.podTemplate()}, "volumeClaimTemplates": []any{claim}},
	}}}
	object.SetGroupVersionKind(s.kind().GroupVersionKind())
	object.SetNamespace("sim")
	object.SetName("a")
	object.SetUID(installationUID)
	object.SetGeneration(generation)
	if s.Label > 0 {
		object.SetLabels(map[string]string{fmt.Sprint("team-", s.Label%2): fmt.Sprint(s.Label)})
	}
	return object
}

func (s spec) configuration() fields {
	settings := fields{restartSetting: fmt.Sprint(s.Restart), reloadSetting: fmt.Sprint(s.Reload)}
	profiles := fields{}
	if s.NewSetting {
		settings["merge_tree/"+newSetting] = "1"
	}
	if s.NewProfile {
		profiles["default/"+newProfile] = "1"
	}
	switch s.Flaw {
	case unknownSetting, fatalWithData, fatalInShard, fatalReload:
		settings[string(s.Flaw)] = "1"
	case unknownProfile:
		profiles["default/"+string(s.Flaw)] = "1"
	}
	layout := fields{"replicasCount": int64(s.Replicas)}
	configuration := fields{"settings": settings, "clusters": []any{fields{"name": "c", "layout": layout}}}
	if s.Keeper {
		settings["keeper_server/enable_reconfiguration"] = fmt.Sprint(s.Reconfiguration)
		return configuration
	}
	layout["shardsCount"] = int64(s.Shards)
	configuration["profiles"] = profiles
	configuration["users"] = fields{"app/password": s.password(), fmt.Sprint("guest", s.Password%2, "/password"): "guest"}
	configuration["zookeeper"] = fields{"nodes": []any{fields{"host": "keeper"}}, "root": "/a"}
	return configuration
}

func (s spec) password() string {
	return fmt.Sprint("password-", s.Password)
}

func (s spec) podTemplate() fields {
	name, version := "clickhouse", s.Version
	if s.Keeper {
		name = "clickhouse-keeper"
	}
	if s.Flaw == missingImage {
		version = missingVersion
	}
	pod := fields{"containers": []any{fields{"name": name, "image": "server:" + version}}}
	if s.Flaw == rejectedPod {
		pod["priorityClassName"] = missingClass
	}
	return fields{"name": "server", "spec": pod, "metadata": fields{"annotations": fields{"checksum": fmt.Sprint(s.PodAnnotation)}}}
}

// consentToAll is the annotation that lets any host's rows go.
func consentToAll() map[string]string {
	var hosts []string
	for shard := range maxShards {
		for replica := range maxReplicas {
			hosts = append(hosts, fmt.Sprintf("chi-a-c-%d-%d", shard, replica))
		}
	}
	return map[string]string{plan.AllowDataLoss: strings.Join(hosts, ",")}
}

const maxShards, maxReplicas = 3, 3

// Hosts are named PREFIX-SHARD-REPLICA, with one digit each.

func hostOf(pod string) string       { return strings.TrimSuffix(pod, "-0") }
func shardOf(host string) int        { return int(host[len(host)-3] - '0') }
func replicaOf(host string) int      { return int(host[len(host)-1] - '0') }
func claimOf(host string) string     { return dataVolume + "-" + host + "-0" }
func podOfClaim(claim string) string { return strings.TrimPrefix(claim, dataVolume+"-") }

// has reports whether the spec has a host.
func (s spec) has(host string) bool {
	return shardOf(host) < s.Shards && replicaOf(host) < s.Replicas
}
