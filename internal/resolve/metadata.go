package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
)

// propagated is a label or annotation that goes to every object.
type propagated struct {
	value string
	at    place
}

// trackingDomains own keys by which a deployment tool claims an object. On a child, such a key
// makes the tool prune it as something that it did not deploy.
var trackingDomains = []string{
	"argoproj.io", "fluxcd.io", "flux.weave.works", "helm.sh", "k14s.io", "kubectl.kubernetes.io",
	"applyset.kubernetes.io", "applyset.k8s.io", "config.k8s.io", strings.TrimSuffix(model.Prefix, "/"),
}

func isTracking(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	return key == "app.kubernetes.io/instance" || key == "app.kubernetes.io/managed-by" ||
		qualified && slices.ContainsFunc(trackingDomains, func(owner string) bool {
			return domain == owner || strings.HasSuffix(domain, "."+owner)
		})
}

func admits(filter config.Filter, key string) bool {
	return (len(filter.Include) == 0 || slices.Contains(filter.Include, key)) && !slices.Contains(filter.Exclude, key)
}

// scopeLabels are the labels that label.appendScope adds, and macros too.
func scopeLabels(kind model.Kind) []string {
	names := []string{"shardScopeIndex", "replicaScopeIndex"}
	for _, scope := range []string{string(kind), "cluster"} {
		names = append(names, scope+"ScopeIndex", scope+"ScopeCycleSize", scope+"ScopeCycleIndex", scope+"ScopeCycleOffset")
	}
	return names
}

var operatorLabels = wordSet("namespace app chi chk cluster shard replica ready Service ConfigMap reclaimPolicy object-version")

// reserved reports whether the operator sets this key itself.
func (r *resolver) reserved(key string) bool {
	name, ours := strings.CutPrefix(key, r.inst.Kind.Label(""))
	return ours && (operatorLabels[name] || slices.Contains(scopeLabels(r.inst.Kind), name)) || strings.HasPrefix(key, model.Prefix)
}

func (r *resolver) absorbMetadata(l *layer) {
	own := metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}}
	root := r.rootSelector()
	for key, value := range l.meta.Labels {
		if isTracking(key) {
			r.withheld[key] = value
		} else if same, ok := root[key]; admits(r.config.Labels, key) && (!ok || same != value) {
			own.Labels[key] = value
		}
	}
	for key, value := range l.meta.Annotations {
		if !isTracking(key) && admits(r.config.Annotations, key) {
			own.Annotations[key] = value
		}
	}
	at := l.at.field("metadata")
	r.checkMetadata(at, &own)
	for key, value := range own.Labels {
		r.labels[key] = propagated{value, at}
	}
	for key, value := range own.Annotations {
		r.annotations[key] = propagated{value, at}
	}
}

// checkMetadata refuses what Kubernetes would refuse on any host, and drops reserved keys.
func (r *resolver) checkMetadata(at place, meta *metav1.ObjectMeta) {
	sample := sampleMacros(r.inst.Kind)
	drop := func(field string, values map[string]string, key string) {
		if r.reserved(key) {
			r.warn(at.field(field).key(key), "is dropped: the operator sets this key itself", "remove it")
			delete(values, key)
		}
	}
	for _, key := range sortedKeys(meta.Labels) {
		r.checkLabel(at, key, sample.expand(key), sample.expand(meta.Labels[key]))
		drop("labels", meta.Labels, key)
	}
	for _, key := range sortedKeys(meta.Annotations) {
		r.checkAnnotation(at, key, sample.expand(key))
		drop("annotations", meta.Annotations, key)
	}
	if meta.Name != "" || meta.GenerateName != "" || len(meta.Finalizers) > 0 {
		r.warn(at, "only labels and annotations have an effect here", "remove the rest; to name the object, set generateName beside metadata")
	}
}

const keyFix = "use up to 63 letters, digits, _, - and dots, after an optional DOMAIN/"

func (r *resolver) checkLabel(at place, written, key, value string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		r.fail(at.field("labels").key(written), "is not a valid label key", keyFix)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		r.fail(at.field("labels").key(written), fmt.Sprintf("%q is not a valid label value", value),
			"use up to 63 letters, digits, _, - and dots that begin and end with a letter or digit, or make it an annotation")
	}
}

func (r *resolver) checkAnnotation(at place, written, key string) {
	if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
		r.fail(at.field("annotations").key(written), "is not a valid annotation key", keyFix)
	}
}

// addLabel expands a label. One with macros is checked again, as they may be out of scope or long.
func (r *resolver) addLabel(into map[string]string, at place, m macros, key, value string) {
	finalKey, finalValue := m.expand(key), m.expand(value)
	if strings.Contains(key, "{") || strings.Contains(value, "{") {
		r.checkLabel(at, key, finalKey, finalValue)
	}
	if finalKey == key || !r.reserved(finalKey) {
		into[finalKey] = finalValue
	}
}

func (r *resolver) addAnnotation(into map[string]string, at place, m macros, key, value string) {
	finalKey := m.expand(key)
	if strings.Contains(key, "{") {
		r.checkAnnotation(at, key, finalKey)
	}
	into[finalKey] = m.expand(value)
}

// expandMetadata returns the labels and annotations of the template at the given place.
func (r *resolver) expandMetadata(at place, meta *metav1.ObjectMeta, m macros) (labels, annotations map[string]string) {
	labels, annotations, at = map[string]string{}, map[string]string{}, at.field("metadata")
	for _, key := range sortedKeys(meta.Labels) {
		r.addLabel(labels, at, m, key, meta.Labels[key])
	}
	for _, key := range sortedKeys(meta.Annotations) {
		r.addAnnotation(annotations, at, m, key, meta.Annotations[key])
	}
	return labels, annotations
}

func (r *resolver) rootSelector() map[string]string {
	kind := r.inst.Kind
	return map[string]string{
		kind.Label("namespace"): shorten(r.inst.Namespace, labelPart),
		kind.Label("app"):       "chop",
		kind.NameLabel():        shorten(r.inst.Name, labelPart),
	}
}

func (r *resolver) scope(selector map[string]string, m macros) model.Scope {
	scope := model.Scope{Selector: selector, Labels: maps.Clone(selector), Annotations: map[string]string{}}
	for _, key := range sortedKeys(r.labels) {
		r.addLabel(scope.Labels, r.labels[key].at, m, key, r.labels[key].value)
	}
	for _, key := range sortedKeys(r.annotations) {
		r.addAnnotation(scope.Annotations, r.annotations[key].at, m, key, r.annotations[key].value)
	}
	return scope
}

// narrow returns the scope one level below parent.
func (r *resolver) narrow(parent model.Scope, level, name string, m macros) model.Scope {
	selector := make(map[string]string, len(parent.Selector)+1)
	maps.Copy(selector, parent.Selector)
	selector[r.inst.Kind.Label(level)] = shorten(name, labelPart)
	return r.scope(selector, m)
}
