package operator

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/problem"
)

// Bounds on what is written back about one resource, whatever its size.
const (
	mostProblems = 50
	longestText  = 8000
)

// report is what the leader has in force. It holds no credential, and nothing that a restart changes.
type report struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	// Scope is empty while no configuration is in force.
	Scope    string                             `json:"scope,omitempty"`
	Values   []chiv1.OperatorConfigurationValue `json:"values,omitempty"`
	Problems problem.List                       `json:"problems,omitempty"`
	// Include and Exclude are the patterns that Scope describes.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Inaccessible says which parts of the scope cannot be read, and why.
	Inaccessible []string `json:"inaccessible,omitempty"`
	// Releasing lists the namespaces that left the scope and are not released yet.
	Releasing []string `json:"releasing,omitempty"`
}

func newReport(identity controller.Identity, e config.Effective, faults, leaving []string) report {
	r := report{
		Namespace: identity.Namespace, Name: identity.Name, Version: identity.Version,
		Values: e.Values, Inaccessible: faults, Releasing: leaving,
	}
	if e.Config != nil {
		r.Scope, r.Include, r.Exclude = e.Config.Scope(), e.Config.Include, e.Config.Exclude
	}
	listed := map[string]int{}
	for _, p := range slices.Concat(e.Problems.Only(problem.Error), e.Problems.Only(problem.Warning)) {
		if listed[p.Object]++; listed[p.Object] <= mostProblems {
			r.Problems = append(r.Problems, p)
		}
	}
	return r
}

// notable picks the values that are shown unasked.
func notable(value chiv1.OperatorConfigurationValue) bool {
	return value.Source != config.DefaultSource || value.Key == "watch.namespaces.include"
}

// status describes a resource. Of the status that it has now, only the times of transitions carry over.
func (r report) status(resource *unstructured.Unstructured, now chiv1.OperatorConfigurationStatus) chiv1.OperatorConfigurationStatus {
	status := chiv1.OperatorConfigurationStatus{
		ObservedGeneration: resource.GetGeneration(), Namespaces: r.Scope, Conditions: slices.Clone(now.Conditions),
	}
	for _, value := range r.Values {
		if notable(value) {
			status.Values = append(status.Values, value)
		}
	}
	for _, p := range r.Problems {
		if p.Object != config.ObjectName(resource) {
			continue
		}
		if p.Object = ""; p.Severity == problem.Error {
			status.Errors = append(status.Errors, p.String())
		} else {
			status.Warnings = append(status.Warnings, p.String())
		}
	}

	set := func(kind string, holds bool, reason, message string) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason, ObservedGeneration: status.ObservedGeneration,
			Message: strings.ToValidUTF8(message[:min(len(message), longestText)], ""),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	switch {
	case len(status.Errors) > 0:
		set(chiv1.ConfigurationReady, false, chiv1.ConfigurationRejected,
			"The last valid version of this resource, if any, stays in force. "+status.Errors[0])
	case r.Scope == "":
		set(chiv1.ConfigurationReady, false, chiv1.ConfigurationWaiting, "No configuration is in force. "+r.Problems[0].String())
	default:
		set(chiv1.ConfigurationReady, true, chiv1.ConfigurationInForce, "The spec is in force.")
	}
	if len(r.Inaccessible) > 0 {
		set(chiv1.ConfigurationWatching, false, chiv1.ConfigurationInaccessible, strings.Join(r.Inaccessible, "\n"))
	} else {
		set(chiv1.ConfigurationWatching, true, chiv1.ConfigurationAccessible, "Namespaces watched: "+cmp.Or(r.Scope, "none"))
	}
	return status
}
