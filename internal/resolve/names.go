package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hearth-operator/hearth/internal/model"
)

// The lengths to which the parts of a name are cut.
const (
	longPart  = 60
	shortPart = 15
	labelPart = validation.LabelValueMaxLength
)

const (
	defaultDomain = "%s.svc.cluster.local"
	// longestStatefulSet leaves room in the pod's controller-revision-hash label for a dash and ten
	// characters.
	longestStatefulSet = validation.LabelValueMaxLength - 11
)

func shorten(name string, length int) string {
	return strings.Trim(name[:min(len(name), length)], "-_.")
}

// macros maps names such as chi or shard to their values.
type macros map[string]string

// with returns a copy with further names and values, given in turn.
func (m macros) with(pairs ...string) macros {
	out := make(macros, len(m)+len(pairs)/2)
	maps.Copy(out, m)
	for pair := range slices.Chunk(pairs, 2) {
		out[pair[0]] = pair[1]
	}
	return out
}

// expand replaces the macros that it knows, and leaves the rest as written.
func (m macros) expand(text string) string {
	if len(m) == 0 {
		return text
	}
	var out strings.Builder
	copied, open := 0, -1
	for i := range len(text) {
		switch {
		case text[i] == '{':
			open = i
		case text[i] == '}' && open >= 0:
			if value, ok := m[text[open+1:i]]; ok {
				out.WriteString(text[copied:open])
				out.WriteString(value)
				copied = i + 1
			}
			open = -1
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func (m macros) expandAll(texts []string) []string {
	out := slices.Clone(texts)
	for i := range out {
		out[i] = m.expand(out[i])
	}
	return out
}

// sampleMacros has every macro, to check text whose host is not known.
func sampleMacros(kind model.Kind) macros {
	return samples[kind]
}

var samples = func() map[model.Kind]macros {
	all := map[model.Kind]macros{}
	for _, kind := range []model.Kind{model.ClickHouse, model.Keeper} {
		m := macros{}
		for _, name := range append(scopeLabels(kind), "namespace", string(kind), "cluster", "clusterIndex",
			"shard", "shardIndex", "replica", "replicaIndex", "host", previousTailMacro) {
			m[name] = "x"
		}
		all[kind] = m
	}
	return all
}()

func isDomain(name string) bool {
	return len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(name, ".")))) == 0
}

func (r *resolver) fqdn(service string) string {
	return service + "." + strings.Replace(cmp.Or(r.spec.NamespaceDomainPattern, defaultDomain), "%s", r.inst.Namespace, 1)
}

// isNameText reports whether text has only the characters of a DNS label.
func isNameText(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c != '-' && (c < 'a' || c > 'z') && (c < '0' || c > '9') })
}

// checkName refuses a name that Kubernetes would refuse.
func (r *resolver) checkName(at place, kind, name string, longest int) bool {
	switch {
	case name == "" || !isNameText(name) || name[0] == '-' || name[len(name)-1] == '-':
		r.fail(at, fmt.Sprintf("gives the %s name %q, which Kubernetes refuses", kind, name),
			"use only lower-case letters, digits and inner dashes")
	case len(name) > longest:
		r.fail(at, fmt.Sprintf("gives the %s name %q, which has %d characters where %d fit", kind, name, len(name), longest),
			"shorten the names that it is made of")
	default:
		return true
	}
	return false
}

// takeName refuses a name that another object of the kind has.
func (r *resolver) takeName(at place, kind, name, fix string) bool {
	other, taken := r.taken[[2]string{kind, name}]
	switch {
	case !taken:
		r.taken[[2]string{kind, name}] = at
	case other == at:
		r.fail(at, fmt.Sprintf("gives more than one %s the name %q", kind, name), fix)
	default:
		r.fail(at, fmt.Sprintf("gives the %s name %q, as %s does", kind, name, other), fix)
	}
	return !taken
}

const (
	hostNameFix = "make the names of a cluster's hosts, which default to SHARD-REPLICA, differ within their first 15 characters"
	patternFix  = "give each a generateName that tells them apart, with macros such as {cluster} and {host}"
)

// blame returns the field to change when a name built from a host's parts is invalid.
func (r *resolver) blame(h *host) place {
	switch {
	case !isNameText(h.macros["cluster"]):
		return h.cluster.at.field("name")
	case !isNameText(h.macros["host"]):
		return h.namedAt
	default:
		return namePlace
	}
}

func (r *resolver) defaultHostName(h *host) string {
	return r.inst.Prefix + "-" + h.macros["cluster"] + "-" + h.macros["host"]
}

// resolveHostNames stops at a host's first bad name, since the others are made of the same parts.
func (r *resolver) resolveHostNames(h *host, serviceAt place) {
	h.Name, h.ConfigName = r.defaultHostName(h), r.configName(h)
	sound := r.checkName(r.blame(h), "volume", h.ConfigName, validation.DNS1123LabelMaxLength) &&
		r.takeName(h.namedAt, "host", h.Name, hostNameFix)

	at := namePlace
	if pattern := h.pod.generateName; pattern != "" {
		at, h.Name = h.pod.generateNameAt, h.macros.expand(pattern)
	}
	if sound && r.checkName(at, "StatefulSet", h.Name, longestStatefulSet) && r.takeName(at, "StatefulSet", h.Name, patternFix) &&
		r.checkName(namePlace, "volume", r.inst.Prefix+"-common-configd", validation.DNS1123LabelMaxLength) {
		r.claimServiceName(serviceAt, h.Service.Name)
	}
}

// configName ends in a digest where it would be too long for a volume. No running pod can have
// the long name, so nothing depends on it.
func (r *resolver) configName(h *host) string {
	name := r.inst.Prefix + "-deploy-confd-" + h.macros["cluster"] + "-" + h.macros["host"]
	if len(name) <= validation.DNS1123LabelMaxLength || !isNameText(name) {
		return name
	}
	suffix := "-" + digest([]string{name})
	return shorten(name, validation.DNS1123LabelMaxLength-len(suffix)) + suffix
}
