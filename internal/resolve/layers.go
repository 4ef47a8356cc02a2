package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	chkv1 "github.com/hearth-operator/hearth/api/keeper/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/decode"
)

// layer is the installation or one of its templates. It is a private copy, free to change.
type layer struct {
	at   place
	meta metav1.ObjectMeta
	spec chiv1.Spec
}

// decode reads a resource. A Keeper's spec is a subset of a ClickHouse one, and is widened to it.
func (r *resolver) decode(object *unstructured.Unstructured, name string) *layer {
	data := maps.Clone(object.Object)
	delete(data, "status")
	if meta, ok := data["metadata"].(map[string]any); ok {
		meta = maps.Clone(meta)
		delete(meta, "managedFields")
		data["metadata"] = meta
	}
	l := &layer{at: place{object: name}}
	if data["spec"] == nil {
		r.fail(l.at.field("spec"), "is missing", "add it; `spec: {}` asks for the defaults")
	}
	first := len(r.problems)
	if r.keeper() {
		var chk chkv1.ClickHouseKeeperInstallation
		r.problems = append(r.problems, decode.Into(data, &chk)...)
		l.meta, l.spec = chk.ObjectMeta, widen(chk.Spec)
	} else {
		var chi chiv1.ClickHouseInstallation
		r.problems = append(r.problems, decode.Into(data, &chi)...)
		l.meta, l.spec = chi.ObjectMeta, chi.Spec
	}
	for i := first; i < len(r.problems); i++ {
		r.problems[i].Object = name
	}
	return l
}

func widen(keeper chkv1.Spec) chiv1.Spec {
	spec := chiv1.Spec{
		TaskID: keeper.TaskID, Stop: keeper.Stop, Suspend: keeper.Suspend,
		NamespaceDomainPattern: keeper.NamespaceDomainPattern,
		Reconcile:              keeper.Reconcile, Reconciling: keeper.Reconciling,
		Defaults: keeper.Defaults, Templates: keeper.Templates, TLS: keeper.TLS,
	}
	if c := keeper.Configuration; c != nil {
		spec.Configuration = &chiv1.Configuration{Settings: c.Settings, Files: c.Files}
		for _, base := range c.Clusters {
			spec.Configuration.Clusters = append(spec.Configuration.Clusters, chiv1.Cluster{ClusterBase: base})
		}
	}
	return spec
}

// candidate is a template that may apply. Only those that do are decoded in full, so that a
// malformed one harms no other installation.
type candidate struct {
	namespace, name string
	templating      chiv1.Templating
	// Either live or file is set.
	live *unstructured.Unstructured
	file *chiv1.ClickHouseInstallationTemplate

	applied bool
}

func (c *candidate) auto() bool {
	return strings.EqualFold(c.templating.Policy, "auto")
}

func (c *candidate) selects(labels map[string]string) bool {
	for key, want := range c.templating.CHISelector {
		if got, ok := labels[key]; !ok || got != string(want) {
			return false
		}
	}
	return true
}

// candidates lists the templates by namespace and name. A live one comes before its namesake file.
func (r *resolver) candidates() []*candidate {
	var all []*candidate
	for _, object := range r.in.Templates {
		c := &candidate{namespace: object.GetNamespace(), name: object.GetName(), live: object}
		field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "templating")
		if data, ok := field.(map[string]any); ok {
			decode.Into(data, &c.templating) // Its problems are reported if the template applies.
		}
		all = append(all, c)
	}
	for i := range r.config.Templates {
		file := &r.config.Templates[i]
		all = append(all, &candidate{namespace: file.Namespace, name: file.Name, templating: orZero(file.Spec.Templating), file: file})
	}
	order := func(a, b *candidate) int {
		return cmp.Or(strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b *candidate) bool { return order(a, b) == 0 })
}

// templatesFor returns the templates that apply, in order: the auto ones, then those asked for.
func (r *resolver) templatesFor(own *layer) []*layer {
	if r.keeper() {
		return nil
	}
	all := r.candidates()
	var layers []*layer
	for _, c := range all {
		trusted := c.file != nil || c.namespace == r.inst.Namespace || c.namespace == r.config.Namespace
		if c.auto() && c.selects(own.meta.Labels) && (trusted || config.Matches(r.config.TemplateNamespaces, c.namespace)) {
			layers = append(layers, r.load(c))
		}
	}
	for i, ref := range own.spec.UseTemplates {
		at := own.at.field("spec.useTemplates").index(i)
		r.enum(at.field("useType"), ref.UseType, "merge")
		switch c := r.findTemplate(at, ref, all); {
		case c == nil || c.applied:
		case !c.selects(own.meta.Labels):
			r.warn(at, fmt.Sprintf("template %q is skipped: its chiSelector does not match this installation's labels", ref.Name),
				"add the labels that it asks for")
		default:
			layers = append(layers, r.load(c))
		}
	}
	return layers
}

func (r *resolver) findTemplate(at place, ref chiv1.TemplateRef, all []*candidate) *candidate {
	namespace := cmp.Or(ref.Namespace, r.inst.Namespace)
	var near []string
	// Files without a namespace sort first, and so are tried first.
	for _, c := range all {
		if c.namespace == namespace || c.namespace == ref.Namespace {
			if c.name == ref.Name {
				return c
			}
			near = append(near, c.name)
		}
	}
	r.warn(at.field("name"), fmt.Sprintf("there is no template %q in namespace %s, so it is skipped", ref.Name, namespace),
		suggest(ref.Name, near, "create the ClickHouseInstallationTemplate, or remove this entry"))
	return nil
}

func (r *resolver) load(c *candidate) *layer {
	c.applied = true
	r.inst.UsedTemplates = append(r.inst.UsedTemplates, chiv1.TemplateRef{Name: c.name, Namespace: c.namespace, UseType: "merge"})
	name := "ClickHouseInstallationTemplate/" + c.namespace + "/" + c.name
	if c.file != nil {
		file := c.file.DeepCopy()
		return &layer{at: place{object: name}, meta: file.ObjectMeta, spec: file.Spec}
	}
	l := r.decode(c.live, name)
	if !c.auto() && c.namespace == r.inst.Namespace {
		r.identities = append(r.identities, fmt.Sprintf("template %s %d", l.meta.UID, l.meta.Generation))
	}
	return l
}
