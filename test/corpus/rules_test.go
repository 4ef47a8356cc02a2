package corpus_test

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

// rule is one deliberate difference from Altinity's operator. It sees a difference and the object
// around it, never which manifest that came from.
type rule struct {
	name     string
	kind     string
	path     *regexp.Regexp
	explains func(d difference) bool
}

func explain(d difference) (name string, ok bool) {
	for _, r := range rules {
		if (r.kind == anyKind || r.kind == d.kind) && r.path.MatchString(d.path) && r.explains(d) {
			return r.name, true
		}
	}
	return "", false
}

func whole(pattern string) *regexp.Regexp {
	return regexp.MustCompile("^(?:" + pattern + ")$")
}

func always(difference) bool    { return true }
func added(d difference) bool   { return d.altinity == absent }
func dropped(d difference) bool { return d.hearth == absent }

func becomes(from, to string) func(difference) bool {
	return func(d difference) bool { return d.altinity == from && d.hearth == to }
}

const (
	anyKind = ""

	pod       = `spec\.template\.spec\.`
	container = pod + `containers\[\d+\]\.`
	password  = `users\.xml/users/[^/]+/password(_sha256_hex|_double_sha1_hex)?`

	// recordedOperatorIP is where Altinity's operator ran when its output was recorded.
	recordedOperatorIP = "192.0.2.1"
)

var rules = []rule{
	// Objects.
	{"no configuration is in ConfigMaps", "ConfigMap", whole(""), dropped},
	{"the recording leaves out the generated cluster secret", "Secret", whole(""), func(d difference) bool {
		return added(d) && strings.HasSuffix(d.name, "-auto-secret")
	}},
	{"configuration and the operator's password are in Secrets", "Secret", whole(""), added},
	{"Hearth keeps its records in annotations", anyKind, whole(`(spec\.template\.)?metadata\.annotations\.` + regexp.QuoteMeta(model.Prefix) + `.*`), added},
	{"ClickHouse has a budget for each shard that can spare a replica; a small Keeper has none", "PodDisruptionBudget", whole(""), always},
	{"budgets count what must stay", "PodDisruptionBudget", whole(`spec\.(maxUnavailable|minAvailable)`), func(d difference) bool {
		return d.ours.at("spec.maxUnavailable") == absent && d.ours.at("spec.minAvailable") != absent
	}},
	{"a mount without a volume is an error", "Error", whole(`.*\.volumeMounts\[\d+\]\.name`), altinityLacksTheVolumeToo},

	// StatefulSets.
	{"Hearth replaces pods itself", "StatefulSet", whole(`spec\.updateStrategy\.type`), becomes("RollingUpdate", "OnDelete")},
	{"a new host is not ready until it is admitted", "StatefulSet", whole(`spec\.template\.metadata\.labels\..*altinity\.com/ready`), becomes("yes", "no")},
	{"claim templates carry only the selector's labels", "StatefulSet", whole(`spec\.volumeClaimTemplates\[\d+\]\.metadata\.(labels|annotations)\..*`), func(d difference) bool {
		return dropped(d) && !strings.Contains(d.path, "altinity.com/")
	}},
	{"configuration volumes project Secrets", "StatefulSet", whole(pod + `volumes\[.*-(common-configd|common-usersd|deploy-confd-.*)\]\.(configMap\..*|projected\.(defaultMode|sources\[\d+\]\.secret\.name))`), always},
	{"the default probes have no fixed delay and need no shell", "StatefulSet", whole(container + `(liveness|readiness)Probe\..*`), isDefaultProbe},
	{"a startup probe protects a loading server", "StatefulSet", whole(container + `startupProbe\..*`), func(d difference) bool {
		return len(d.theirs.under(probeOf(d))) == 0
	}},
	{"a crashed server's log is in the pod's status", "StatefulSet", whole(container + `terminationMessagePolicy`), becomes(absent, "FallbackToLogsOnError")},
	{"added ports spell out the default protocol", "StatefulSet", whole(container + `ports\[\d+\]\.protocol`), becomes(absent, "TCP")},
	{"CircularReplication has a topology key", "StatefulSet", whole(pod + `affinity\..*\.topologyKey`), becomes("", "kubernetes.io/hostname")},
	{"passwords need no variables", "StatefulSet", whole(container + `env\[CONFIGURATION_USERS_\w*_PASSWORD\w*\]\..*`), dropped},

	// What the server ends up with.
	{"Hearth has a user, profile and quota of its own", "Config", whole(`users\.xml/(users|profiles|quotas)/hearth_operator/.*`), added},
	{"clickhouse_operator exists only where the spec names it", "Config", whole(`users\.xml/users/clickhouse_operator/.*`), func(d difference) bool {
		const user = "users.xml/users/clickhouse_operator/"
		// Altinity gives an operator user that the spec leaves alone these seven settings.
		return len(d.ours.under(user)) == 0 && len(d.theirs.under(user)) == 7
	}},
	{"no user is tied to the operator's address", "Config", whole(`users\.xml/users/clickhouse_operator/networks/ip(\[\d+\])?`), func(d difference) bool {
		const list = "users.xml/users/clickhouse_operator/networks/ip"
		return slices.Equal(d.ours.under(list), slices.DeleteFunc(d.theirs.under(list), func(ip string) bool { return ip == recordedOperatorIP }))
	}},
	{"passwords from Secrets are hashed into the file", "Config", whole(password + `(@from_env)?`), func(d difference) bool {
		prefix := path.Dir(d.path) + "/password"
		fromEnv := slices.ContainsFunc(d.theirs.under(prefix), func(value string) bool { return strings.HasPrefix(value, "CONFIGURATION_USERS_") })
		hashes := d.ours.under(prefix + "_")
		return fromEnv && len(d.ours.under(prefix)) == 1 && len(hashes) == 1 && len(hashes[0]) >= 40
	}},
	{"a missing Secret gives a hash that nothing matches, not a well-known password", "Config", whole(password), func(d difference) bool {
		return d.hearth == strings.Repeat("0", 64) && len(d.theirs.under(path.Dir(d.path)+"/k8s_secret_")) > 0
	}},
	{"the address of a password's Secret stays out of the file", "Config", whole(`users\.xml/users/[^/]+/k8s_secret_\w+`), dropped},
	{"internal_replication is spelt in lower case", "Config", whole(`config\.xml/remote_servers/.*/internal_replication`), func(d difference) bool {
		return strings.ToLower(d.altinity) == d.hearth
	}},
}

var quoted = regexp.MustCompile(`"([^"]+)"`)

func altinityLacksTheVolumeToo(d difference) bool {
	name := quoted.FindStringSubmatch(d.hearth)
	if name == nil {
		return false
	}
	mounted := false
	for at, value := range d.theirs {
		if value != name[1] || !strings.HasSuffix(at, ".name") {
			continue
		}
		if !strings.Contains(at, ".volumeMounts[") {
			return false
		}
		mounted = true
	}
	return mounted
}

// probeOf returns the prefix of the paths of the probe that differs.
func probeOf(d difference) string {
	before, _, _ := strings.Cut(d.path, "Probe.")
	return before + "Probe."
}

// isDefaultProbe tells Altinity's own probes from a user's, which must stay as written.
func isDefaultProbe(d difference) bool {
	field := func(name string) string { return d.theirs.at(probeOf(d) + name) }
	timing := []string{field("initialDelaySeconds"), field("periodSeconds"), field("failureThreshold"), field("timeoutSeconds")}
	isDefault := slices.Contains([]string{"60 3 10 " + absent, "10 3 " + absent + " " + absent, "5 5 12 " + absent}, strings.Join(timing, " "))
	// Where Altinity asks over HTTP, Hearth must ask the same.
	return isDefault && !strings.HasSuffix(d.path, "httpGet.path") && !strings.HasSuffix(d.path, "httpGet.port")
}
