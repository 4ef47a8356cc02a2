package config

import (
	"math"
	"slices"
	"strings"
	"time"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// Keys that the rules of precedence or the reading of folders and Secrets refer to.
const (
	includeKey   = "watch.namespaces.include"
	excludeKey   = "watch.namespaces.exclude"
	usernameKey  = "clickhouse.access.username"
	passwordKey  = "clickhouse.access.password"
	rootCAKey    = "clickhouse.access.rootCA"
	verbosityKey = "logger.v"
)

// keys lists every key, in the order in which values are shown.
var keys = slices.Concat(scopeKeys(), folderKeys(), serverKeys(), accessKeys(), reconcileKeys(), objectKeys(), metricsKeys(), inertKeys())

func scopeKeys() []*key {
	return []*key{
		set(includeKey, readNamespaces, func(c *Config) *[]string { return &c.Include }).formerly("watchNamespaces"),
		set(excludeKey, readNamespaces, func(c *Config) *[]string { return &c.Exclude }),
		set("security.secretNamespaces", readNamespaces, func(c *Config) *[]string { return &c.SecretNamespaces }),
		set("security.templateNamespaces", readNamespaces, func(c *Config) *[]string { return &c.TemplateNamespaces }),
	}
}

func folderKeys() []*key {
	const clickHouse, keeper = "clickhouse.configuration.file.path.", "keeper.configuration.file.path."
	return []*key{
		scalar(clickHouse+"common", readText, func(c *Config) *string { return &c.paths.clickHouse.common }).formerly("chCommonConfigsPath"),
		scalar(clickHouse+"host", readText, func(c *Config) *string { return &c.paths.clickHouse.host }).formerly("chHostConfigsPath"),
		scalar(clickHouse+"user", readText, func(c *Config) *string { return &c.paths.clickHouse.users }).formerly("chUsersConfigsPath"),
		scalar(keeper+"common", readText, func(c *Config) *string { return &c.paths.keeper.common }),
		scalar(keeper+"host", readText, func(c *Config) *string { return &c.paths.keeper.host }),
		scalar(keeper+"user", readText, func(c *Config) *string { return &c.paths.keeper.users }),
		scalar("template.chi.path", readText, func(c *Config) *string { return &c.paths.templates }).formerly("chiTemplatesPath"),
	}
}

func serverKeys() []*key {
	const user = "clickhouse.configuration.user.default."
	return []*key{
		scalar(user+"profile", readText, func(c *Config) *string { return &c.Users.Profile }).formerly("chConfigUserDefaultProfile"),
		scalar(user+"quota", readText, func(c *Config) *string { return &c.Users.Quota }).formerly("chConfigUserDefaultQuota"),
		set(user+"networksIP", readNetworks, func(c *Config) *[]string { return &c.Users.Networks }).formerly("chConfigUserDefaultNetworksIP"),
		scalar(user+"password", readText, func(c *Config) *string { return &c.Users.Password }).formerly("chConfigUserDefaultPassword").masked(),
		scalar("clickhouse.configuration.network.hostRegexpTemplate", readHostRegexp, func(c *Config) *string { return &c.Users.HostRegexp }).
			formerly("chConfigNetworksHostRegexpTemplate"),
		list("clickhouse.configurationRestartPolicy.rules", readRestartRules, func(c *Config) *[]model.RestartRule { return &c.RestartRules }),
		list("clickhouse.addons.rules", readAddons, func(c *Config) *[]Addon { return &c.Addons }),
	}
}

func accessKeys() []*key {
	const access, tls = "clickhouse.access.", "security.clickhouse.tls."
	return []*key{
		scalar(access+"scheme", oneOf("auto", "http", "https"), func(c *Config) *string { return &c.Access.Scheme }).formerly("chScheme"),
		scalar(usernameKey, readText, func(c *Config) *string { return &c.Access.Username }).formerly("chUsername"),
		scalar(passwordKey, readText, func(c *Config) *string { return &c.Access.Password }).formerly("chPassword").masked(),
		scalar(access+"secret.name", readObjectName, func(c *Config) *string { return &c.credentials.name }).formerly("chCredentialsSecretName"),
		scalar(access+"secret.namespace", readObjectName, func(c *Config) *string { return &c.credentials.namespace }).
			formerly("chCredentialsSecretNamespace"),
		scalar(rootCAKey, readCertificates, func(c *Config) *string { return &c.Access.RootCA }).formerly(tls + "rootCA").
			shownAs(func(c *Config) string {
				return count(strings.Count(c.Access.RootCA, "BEGIN CERTIFICATE"), "certificate")
			}),
		scalar(access+"rootCASecretRef.name", readObjectName, func(c *Config) *string { return &c.rootCA.name }).formerly(tls + "rootCASecretRef.name"),
		scalar(access+"rootCASecretRef.key", readText, func(c *Config) *string { return &c.rootCA.key }).formerly(tls + "rootCASecretRef.key"),
		scalar(access+"timeouts.connect", secondsUpTo(10), func(c *Config) *time.Duration { return &c.Access.ConnectTimeout }),
		scalar(access+"timeouts.query", secondsUpTo(600), func(c *Config) *time.Duration { return &c.Access.QueryTimeout }),
	}
}

func reconcileKeys() []*key {
	const runtime, sets, hosts = "reconcile.runtime.", "reconcile.statefulSet.", "reconcile.host."
	shards := func(c *Config) *chiv1.ReconcileRuntime { return made(&c.Reconcile.Runtime) }
	set := func(c *Config) *chiv1.ReconcileStatefulSet { return made(&c.Reconcile.StatefulSet) }
	host := func(c *Config) *chiv1.ReconcileHost { return made(&c.Reconcile.Host) }
	onOff := func(path, otherwise string, place func(*chiv1.ReconcileHost) *chiv1.StringBool) *key {
		return scalar(hosts+path, readSwitch, func(c *Config) *chiv1.StringBool { return place(host(c)) }).otherwise(otherwise)
	}
	return []*key{
		scalar("reconcile.heldRestarts", readRoll, func(c *Config) *bool { return &c.RollHeld }).shownAs(showRoll),
		scalar(runtime+"reconcileCHIsThreadsNumber", upTo(MaxWorkers), func(c *Config) *int { return &c.Workers }).
			formerly(runtime+"threadsNumber", "reconcileThreadsNumber"),
		scalar(runtime+"reconcileCHKsThreadsNumber", upTo(MaxWorkers), func(c *Config) *int { return &c.KeeperWorkers }),
		scalar(runtime+"reconcileShardsThreadsNumber", upTo[chiv1.Int](math.MaxInt32),
			func(c *Config) *chiv1.Int { return &shards(c).ReconcileShardsThreadsNumber }).otherwise("5"),
		scalar(runtime+"reconcileShardsMaxConcurrencyPercent", upTo[chiv1.Int](100),
			func(c *Config) *chiv1.Int { return &shards(c).ReconcileShardsMaxConcurrencyPercent }).otherwise("50"),

		scalar(sets+"update.timeout", upTo[chiv1.Int](math.MaxInt32), func(c *Config) *chiv1.Int { return &set(c).Update.Timeout }).
			formerly("statefulSetUpdateTimeout").otherwise("300"),
		scalar(sets+"update.onFailure", oneOf("abort", "rollback", "ignore"), func(c *Config) *string { return &set(c).Update.OnFailure }).
			formerly("onStatefulSetUpdateFailureAction").otherwise("abort"),
		scalar(sets+"recreate.onDataLoss", oneOf("recreate", "abort"), func(c *Config) *string { return &set(c).Recreate.OnDataLoss }).
			otherwise("recreate"),
		scalar(sets+"recreate.onUpdateFailure", oneOf("recreate", "abort"), func(c *Config) *string { return &set(c).Recreate.OnUpdateFailure }).
			otherwise("recreate"),

		onOff("wait.exclude", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Wait.Exclude }).formerly("reconcileWaitExclude"),
		onOff("wait.queries", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Wait.Queries }),
		onOff("wait.include", "no", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Wait.Include }).formerly("reconcileWaitInclude"),
		onOff("wait.replicas.all", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Wait.Replicas.All }),
		onOff("wait.replicas.new", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Wait.Replicas.New }),
		scalar(hosts+"wait.replicas.delay", readCount[chiv1.Int], func(c *Config) **chiv1.Int { return &host(c).Wait.Replicas.Delay }).otherwise("10s"),
		scalar(hosts+"wait.backupTimeout", readCount[chiv1.Int], func(c *Config) **chiv1.Int { return &host(c).Wait.BackupTimeout }).otherwise("3600s"),
		onOff("wait.probes.readiness", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Wait.Probes.Readiness }),
		onOff("drop.replicas.onDelete", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Drop.Replicas.OnDelete }),
		onOff("drop.replicas.onLostVolume", "yes", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Drop.Replicas.OnLostVolume }),
		onOff("drop.replicas.active", "no", func(h *chiv1.ReconcileHost) *chiv1.StringBool { return &h.Drop.Replicas.Active }),
		list(hosts+"hooks.pre", readHostHooks, func(c *Config) *[]chiv1.Hook { return &made(&host(c).Hooks).Pre }),
		list(hosts+"hooks.post", readHostHooks, func(c *Config) *[]chiv1.Hook { return &made(&host(c).Hooks).Post }),
	}
}

func readRoll(f field) (roll, set bool) {
	word, set := oneOf("hold", "roll")(f)
	return word == "roll", set
}

func showRoll(c *Config) string {
	if c.RollHeld {
		return "roll"
	}
	return "hold"
}

func objectKeys() []*key {
	return []*key{
		set("annotation.include", readTexts, func(c *Config) *[]string { return &c.Annotations.Include }).formerly("includeIntoPropagationAnnotations"),
		set("annotation.exclude", readTexts, func(c *Config) *[]string { return &c.Annotations.Exclude }).formerly("excludeFromPropagationAnnotations"),
		set("label.include", readTexts, func(c *Config) *[]string { return &c.Labels.Include }).formerly("includeIntoPropagationLabels"),
		set("label.exclude", readTexts, func(c *Config) *[]string { return &c.Labels.Exclude }).formerly("excludeFromPropagationLabels"),
		scalar("label.appendScope", readBool, func(c *Config) *bool { return &c.AppendScopeLabels }).formerly("appendScopeLabels"),
		scalar("status.fields.action", readBool, func(c *Config) *bool { return &c.StatusFields.Action }),
		scalar("status.fields.actions", readBool, func(c *Config) *bool { return &c.StatusFields.Actions }),
		scalar("status.fields.error", readBool, func(c *Config) *bool { return &c.StatusFields.Error }),
		scalar("status.fields.errors", readBool, func(c *Config) *bool { return &c.StatusFields.Errors }),
		scalar("statefulSet.revisionHistoryLimit", upTo[int32](math.MaxInt32), func(c *Config) *int32 { return &c.RevisionHistoryLimit }).
			formerly("revisionHistoryLimit"),
		scalar("pod.terminationGracePeriod", upTo[int64](math.MaxInt32), func(c *Config) *int64 { return &c.TerminationGracePeriod }).
			formerly("terminationGracePeriod"),
		scalar(verbosityKey, upTo(math.MaxInt32), func(c *Config) *int { return &c.Verbosity }).formerly("v"),
	}
}
