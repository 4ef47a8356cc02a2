//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// addRows inserts ids that no earlier call has, and returns the table's checksum on that host.
func (i *installation) addRows(place, table string) (checksum string) {
	i.Helper()
	// A server takes a moment to get a new session after its Keeper changed leaders.
	i.eventually(func(c *assert.CollectT) {
		next := i.sqlFor(c, place, "SELECT max(id) + 1 FROM "+table)
		i.sqlFor(c, place, fmt.Sprintf("INSERT INTO %s SELECT number + %s FROM numbers(1000)", table, next))
	})
	return i.checksum(i, place, table)
}

func (i *installation) checksum(t require.TestingT, place, table string) string {
	return i.sqlFor(t, place, "SELECT count(), sum(cityHash64(id)) FROM "+table)
}

// replicates shows that rows inserted on the first host reach the second, and returns their checksum.
func (i *installation) replicates(table string) string {
	i.Helper()
	const from, to = "0-0", "0-1"
	i.addRows(from, table)
	var checksum string
	i.eventually(func(c *assert.CollectT) {
		checksum = i.checksum(c, from, table)
		assert.Equal(c, checksum, i.checksum(c, to, table))
	})
	return checksum
}

func (i *installation) dataClaim(t require.TestingT, place string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{}
	i.get(t, "data-"+i.host(place)+"-0", claim)
	return claim
}

// loseVolume deletes a host's claim and pod, and waits until the host is in service on a new one.
func (i *installation) loseVolume(place string) {
	i.Helper()
	claim := i.dataClaim(i, place)
	i.kubectl("delete", "--wait=false", "pvc/"+claim.Name, "pod/"+i.host(place)+"-0")
	i.admittedWithout(place, claim.UID)
}

// admittedWithout waits until status has a host in service on another claim than the given one.
func (i *installation) admittedWithout(place string, old types.UID) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		claim, status := i.dataClaim(c, place), i.status(c)
		require.NotEqual(c, old, claim.UID)
		assert.Equal(c, string(claim.UID), status.HostStates[slices.Index(status.Pods, i.host(place)+"-0")].Volume, "%v", status.Waits)
	})
}

// claimTemplates is the part of a manifest that sets the claim templates, each given as its fields.
func claimTemplates(templates ...string) string {
	return "spec: {templates: {volumeClaimTemplates: [" + strings.Join(templates, ", ") + "]}}"
}

func claimTemplate(name, class, size string) string {
	return fmt.Sprintf("{name: %s, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}", name, class, size)
}

// warnsOf waits until a warning in status contains a text.
func (i *installation) warnsOf(text string) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) { assert.Contains(c, strings.Join(i.status(c).Warnings, "\n"), text) })
}

// toldOf waits until an event contains a text.
func (s *scenario) toldOf(text string) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, strings.Join(s.events(), "\n"), text) })
}

// mend runs one of Hearth's commands in the namespace.
func (s *scenario) mend(args ...string) (string, error) {
	output, err := run(s.Context(), "", hearthBinary, append(args, "-n", s.namespace, "--timeout", patience.String())...)
	s.Logf("hearth %s\n%s", strings.Join(args, " "), output)
	return output, err
}
