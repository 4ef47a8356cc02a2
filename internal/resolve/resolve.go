// Package resolve turns a ClickHouse or Keeper installation and its inputs into the model of what
// is wanted, and reports every problem on the way. It uses no client and no clock.
package resolve

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
)

// The limits of one installation.
const (
	// MaxHosts is the most hosts, over all clusters.
	MaxHosts = 10_000
	// MaxDepth is the most segments in the path of a setting.
	MaxDepth = 32
	// MaxFolderBytes is the most content in one configuration folder. A Secret holds 1 MiB, and
	// generated files need the rest.
	MaxFolderBytes = 900 << 10
	// maxHostBytes bounds the memory taken by what each host has its own copy of: configuration that
	// differs from host to host and, counted separately, templates and metadata.
	maxHostBytes = 256 << 20
)

// Inputs is everything besides the installation itself that decides what is wanted.
type Inputs struct {
	// Config is the operator's configuration; nil stands for the default.
	Config *config.Config
	// Templates holds every ClickHouseInstallationTemplate in scope.
	Templates []*unstructured.Unstructured
	// Secret and Keeper return an error for which apierrors.IsNotFound holds when there is none.
	// Nil finds nothing.
	Secret func(namespace, name string) (*corev1.Secret, error)
	Keeper func(namespace, name string) (*unstructured.Unstructured, error)
	// Offline turns a missing Secret or Keeper into a placeholder and a warning.
	Offline bool
}

// resolver holds the state of one resolution. Its steps go on after an error, with the best value
// at hand, so that one run finds every problem.
type resolver struct {
	report
	in     Inputs
	config *config.Config
	inst   *model.Installation
	// fragment is set where a template is checked without an installation.
	fragment bool

	merged
	macros macros
	// identities are those of the owner's inputs.
	identities []string

	secrets      map[string]fetched
	envValues    map[string]string
	confidential map[string]bool
	checkedFiles map[*entry]bool
	// hostFolder holds the installation's files for conf.d.
	hostFolder  section
	hostConfigs map[[3]*level]hostConfig
	hostBytes   int
	pods        map[string]*preparedPod
	keepers     map[chiv1.KeeperRef]ensemble
	// taken maps the names in use, by kind, to what has them.
	taken map[[2]string]place
}

func newResolver(kind model.Kind, in Inputs) *resolver {
	if in.Config == nil {
		in.Config = config.Default()
	}
	return &resolver{
		in:           in,
		config:       in.Config,
		inst:         &model.Installation{Kind: kind},
		merged:       newMerged(),
		secrets:      map[string]fetched{},
		envValues:    map[string]string{},
		confidential: map[string]bool{},
		checkedFiles: map[*entry]bool{},
		hostConfigs:  map[[3]*level]hostConfig{},
		pods:         map[string]*preparedPod{},
		keepers:      map[chiv1.KeeperRef]ensemble{},
		taken:        map[[2]string]place{},
	}
}

// Installation resolves a CHI or a CHK. The result is nil exactly when there are errors.
func Installation(object *unstructured.Unstructured, in Inputs) (*model.Installation, problem.List) {
	kind := model.ClickHouse
	if object.GetKind() == model.Keeper.GroupVersionKind().Kind {
		kind = model.Keeper
	}
	r := newResolver(kind, in)
	if object.GetKind() != kind.GroupVersionKind().Kind {
		r.fail(place{path: "kind"}, fmt.Sprintf("%q is not an installation", object.GetKind()),
			"use ClickHouseInstallation or ClickHouseKeeperInstallation")
		return nil, r.problems
	}
	r.resolve(object)
	if r.problems.HasErrors() {
		return nil, r.problems
	}
	return r.inst, r.problems
}

// Template checks a ClickHouseInstallationTemplate on its own.
func Template(object *unstructured.Unstructured) problem.List {
	r := newResolver(model.ClickHouse, Inputs{})
	r.fragment = true
	r.macros = sampleMacros(model.ClickHouse)
	r.absorb(r.decode(object, ""), true)
	for _, values := range []section{r.users, r.profiles, r.quotas, r.settings} {
		r.values(expanded(values, r.macros.with(operatorUserMacro, r.config.Access.Username)), "")
	}
	r.sortFiles(expanded(r.files, r.macros))
	r.layOut()
	return r.problems
}

func (r *resolver) resolve(object *unstructured.Unstructured) {
	own := r.decode(object, "")
	r.identify(own)
	for _, template := range r.templatesFor(own) {
		r.absorb(template, true)
	}
	r.absorb(own, false)
	r.resolveSwitches()
	r.resolveTLS()
	r.inst.Scope = r.scope(r.rootSelector(), r.macros)

	clusters := r.layOut()
	r.applyAddons(r.chooseTemplates(clusters))
	r.resolveUsers()
	r.resolveCommon()
	r.resolveCommonHooks()
	for _, c := range clusters {
		for _, h := range c.hosts {
			r.resolveHostConfig(h)
		}
	}
	// Pods may mount the Secret files of any host, so they come second.
	for _, c := range clusters {
		r.resolveCluster(c)
	}
	r.resolveCommonServices()

	r.inst.EnvDigest = r.envDigest()
	r.inst.Inputs = digest(r.identities)
	// Longest first, so that masking a short one cannot break up one that contains it.
	r.inst.Confidential = slices.SortedFunc(maps.Keys(r.confidential), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
}

func (r *resolver) identify(own *layer) {
	inst := r.inst
	inst.Namespace = cmp.Or(own.meta.Namespace, corev1.NamespaceDefault)
	inst.Name, inst.UID, inst.Generation = own.meta.Name, own.meta.UID, own.meta.Generation
	if inst.Name == "" {
		r.fail(namePlace, "the installation has no name", "give it one")
		inst.Name = "unnamed"
	}
	r.macros = macros{"namespace": shorten(inst.Namespace, longPart), string(inst.Kind): shorten(inst.Name, longPart)}
	inst.Prefix = string(inst.Kind) + "-" + r.macros[string(inst.Kind)]
	// Not the generation: lifting a suspension would then ask for every restart that came due meanwhile.
	spec := own.spec
	spec.Suspend = ""
	content, _ := json.Marshal(spec) // It was decoded from JSON.
	r.identities = append(r.identities, fmt.Sprintf("installation %s %s", inst.UID, content))
}

func (r *resolver) resolveSwitches() {
	inst := r.inst
	inst.TaskID = string(r.spec.TaskID)
	inst.Stopped = firstBool(false, r.spec.Stop)
	inst.Troubleshoot = firstBool(false, r.spec.Troubleshoot)
	inst.Restart = r.spec.Restart != ""
	inst.DDLProfile = orZero(r.defaults.DistributedDDL).Profile
	inst.Retain = r.retain()
	inst.RevisionHistoryLimit = r.config.RevisionHistoryLimit
	inst.RollHeld = r.config.RollHeld
	inst.RestartRules = r.config.RestartRules
}

func (r *resolver) resolveCluster(c *cluster) {
	r.resolveZookeeper(c)
	r.resolveClusterSecret(c)
	r.resolvePolicies(c)
	for _, h := range c.hosts {
		r.resolvePorts(h)
		r.resolveHostNames(h, r.resolveHostService(h))
		r.resolvePod(h)
		r.resolveClaims(h)
	}
	r.resolveGroupServices(c)
	r.checkTLS(c)
	r.resolveTrust(c)
}

func (r *resolver) keeper() bool {
	return r.inst.Kind == model.Keeper
}

func digest(identities []string) string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(identities))), "\n")))
	return hex.EncodeToString(sum[:6])
}

// orZero reads an optional section.
func orZero[T any](section *T) T {
	if section == nil {
		var zero T
		return zero
	}
	return *section
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}
