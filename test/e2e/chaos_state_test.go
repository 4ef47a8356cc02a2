//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
)

// incidentals are what differs between any two namespaces: identifiers, times, addresses, and digests of those.
var incidentals = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`), "TIME"},
	{regexp.MustCompile(`\b10(\.\d+){3}\b`), "IP"},
	{regexp.MustCompile(`\b[0-9a-f]{8,}\b`), "DIGEST"},
}

// state describes all that an operation leaves behind: the children, status, how often each host
// got a new pod, the rows, and Keeper's entries for them.
func (l *life) state(t require.TestingT) map[string]string {
	state := map[string]string{}
	add := func(name string, value any) {
		// YAML would quote only those digests that look like numbers.
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		require.NoError(t, encoder.Encode(value))
		state[l.masked(name)] += l.masked(strings.ReplaceAll(text.String(), `\n`, "\n"))
	}
	for _, list := range []client.ObjectList{
		&appsv1.StatefulSetList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{},
		&corev1.ServiceList{}, &corev1.SecretList{}, &policyv1.PodDisruptionBudgetList{},
	} {
		l.list(t, list)
		require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
			child := item.(client.Object)
			require.Nil(t, child.GetDeletionTimestamp(), "%s is still being deleted", child.GetName())
			add(fmt.Sprintf("%T %s", child, child.GetName()), l.essence(child))
			return nil
		}))
	}
	add("status of the Keeper", l.quorum.outcome(t))
	add("replicas in Keeper", l.quorum.znodes("0-0", "/clickhouse/tables/0/events/replicas"))
	if l.deleted {
		return state
	}
	add("status of the cluster", l.db.outcome(t))
	if l.filled {
		for _, place := range l.db.places() {
			add("rows on "+place, l.db.checksum(t, place, "events"))
		}
	}
	return state
}

func (l *life) masked(text string) string {
	text = strings.ReplaceAll(text, l.namespace, "NAMESPACE")
	for _, incidental := range incidentals {
		text = incidental.pattern.ReplaceAllString(text, incidental.mask)
	}
	return text
}

// essence is what Hearth decides about a child.
func (l *life) essence(child client.Object) map[string]any {
	// These tell of the way there: whether a pod started before a change, and when that was made.
	for _, note := range []string{"reload", "edited", "attempt"} {
		delete(child.GetAnnotations(), model.Prefix+note)
	}
	essence := map[string]any{"labels": child.GetLabels(), "owners": child.GetOwnerReferences()}
	for key, value := range child.GetAnnotations() {
		essence["annotation "+key] = value
	}
	switch child := child.(type) {
	case *appsv1.StatefulSet:
		essence["spec"] = child.Spec
	case *corev1.Pod:
		delete(child.Labels, appsv1.ControllerRevisionHashLabelKey)
		l.history.mu.Lock()
		defer l.history.mu.Unlock()
		essence["image"], essence["pods of this name"] = child.Spec.Containers[0].Image, len(l.history.restarts[child.Name])
	case *corev1.PersistentVolumeClaim:
		essence["spec"] = child.Spec
	case *corev1.Service:
		essence["spec"] = child.Spec
	case *policyv1.PodDisruptionBudget:
		essence["spec"] = child.Spec
	case *corev1.Secret:
		for file, content := range child.Data {
			essence["file "+file] = string(content)
		}
	}
	return essence
}

// outcome is the part of status that does not depend on the way there.
func (i *installation) outcome(t require.TestingT) []any {
	status := i.status(t)
	outcome := []any{status.Status, status.Waits, status.Warnings, status.Error, status.Pods, status.HostsCompleted}
	for _, condition := range status.Conditions {
		outcome = append(outcome, fmt.Sprint(condition.Type, "=", condition.Status))
	}
	for _, host := range status.HostStates {
		outcome = append(outcome, []string{host.Name, host.State, host.Version, host.PendingRestart, host.LastRestart})
	}
	return outcome
}

func sameState(t require.TestingT, calm, disturbed map[string]string) {
	require.Equal(t, slices.Sorted(maps.Keys(calm)), slices.Sorted(maps.Keys(disturbed)))
	for name, expected := range calm {
		assert.Equal(t, expected, disturbed[name], name)
	}
}
