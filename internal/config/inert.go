package config

// inertKeys are Altinity's keys that Hearth accepts and does not act on.
func inertKeys() []*key {
	const (
		noGlog     = "the log always goes to standard error, and logger.v alone sets its detail"
		noIPC      = "Hearth runs as one process"
		noTemplate = "Keeper installations take no templates"
		verified   = "servers are verified whenever a CA is configured, unless a cluster's own security section says otherwise"
		recovers   = "an installation is looked at again whenever one of its pods changes"
	)
	on := []string{"1", "true", "yes", "on", "enable", "enabled"}
	off := []string{"0", "false", "no", "off", "disable", "disabled"}
	return []*key{
		inert("watch.configuration.onChange", "changes always apply at once, without a restart"),
		inert("clickhouse.access.port", "each host is reached on its own port", "8123").formerly("chPort"),

		inert("template.chi.policy", "a change to a template always applies", "ApplyOnNextReconcile"),
		inert("template.chk.policy", noTemplate),
		inert("template.chk.path", noTemplate),

		inert("reconcile.statefulSet.create.onFailure", "a new host that fails is always kept and reported", "ignore").
			formerly("onStatefulSetCreateFailureAction"),
		inert("reconcile.statefulSet.update.pollInterval", "the operator is woken by events").formerly("statefulSetUpdatePollPeriod"),
		inert("reconcile.host.wait.probes.startup", "the startup probe is always added and waited for", on...),
		inert("reconcile.coordination.keeper.readyTimeout", "new hosts wait for their Keeper however long it takes"),
		inert("reconcile.coordination.keeper.onKeeperResourceUpdate", "a change to a Keeper always reaches those that refer to it", "reconcile"),
		inert("reconcile.recovery.onStatus.aborted.onPodReady", recovers, "retry").formerly("reconcile.recovery.from.aborted.onPodReady"),
		inert("reconcile.recovery.onStatus.completed.onPodNotReady", recovers).formerly("reconcile.recovery.from.completed.onPodNotReady"),
		inert("reconcile.recovery.onStatus.completed.onPodNotReadyThreshold", recovers).
			formerly("reconcile.recovery.from.completed.onPodNotReadyThreshold"),

		inert("security.clickhouse.tls.verify", verified),
		inert("security.clickhouse.tls.minVersion", "TLS 1.2 is the oldest version used", "1.2"),
		inert("security.clickhouse.tls.serverName", "a server is verified under its own host name"),
		inert("security.zookeeper.tls.verify", "only a cluster's own security section sets it"),
		inert("security.zookeeper.tls.minVersion", "only a cluster's own security section sets it"),
		inert("security.kubernetes.tls.verify", "the service account or the kubeconfig says how the API server is verified"),
		inert("security.kubernetes.tls.minVersion", "TLS 1.2 is the oldest version used", "1.2"),
		inert("security.ipc.mode", noIPC),
		inert("security.ipc.bindHost", noIPC),
		inert("security.ipc.tokenPath", noIPC),
		inert("security.policy", "Hearth has no enforced security policy", "Permissive"),
		inert("security.fips.enforced", "Hearth does not enforce FIPS", off...),
		inert("security.images.policy", "Hearth does not restrict images", "Permissive"),

		inert("logger.logtostderr", noGlog, on...).formerly("logtostderr"),
		inert("logger.alsologtostderr", noGlog, off...).formerly("alsologtostderr"),
		inert("logger.stderrthreshold", noGlog).formerly("stderrthreshold"),
		inert("logger.vmodule", noGlog).formerly("vmodule"),
		inert("logger.log_backtrace_at", noGlog).formerly("log_backtrace_at"),
	}
}
