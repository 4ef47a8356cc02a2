package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

func pod(uid types.UID, version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uid, ResourceVersion: version}}
}

func holding(pod *corev1.Pod) snapshot.Objects {
	return snapshot.Objects{Pods: map[string]*corev1.Pod{pod.Name: pod}}
}

func TestCacheIsStaleUntilItShowsAWrite(t *testing.T) {
	var writes Writes
	writes.wrote(pod("1", ""), "10")
	assert.False(t, writes.Shown(snapshot.Objects{}))
	assert.False(t, writes.Shown(holding(pod("1", "9"))))
	assert.True(t, writes.Shown(holding(pod("1", "11"))))
}

func TestCacheIsStaleUntilItShowsADeletion(t *testing.T) {
	terminating := pod("1", "6")
	terminating.DeletionTimestamp = &metav1.Time{}
	for _, after := range []snapshot.Objects{{}, holding(terminating), holding(pod("2", "7"))} {
		var writes Writes
		writes.deleted(pod("1", "5"))
		assert.False(t, writes.Shown(holding(pod("1", "5"))))
		assert.True(t, writes.Shown(after))
	}
}

func TestWriteToAnObjectThatIsGoneIsNotAwaitedForEver(t *testing.T) {
	var writes Writes
	writes.wrote(pod("1", ""), "10")
	writes.Settle(holding(pod("1", "10")))
	assert.False(t, writes.Shown(snapshot.Objects{}), "it exists, so the cache must still show it")
	writes.Settle(snapshot.Objects{})
	assert.True(t, writes.Shown(snapshot.Objects{}))
}

func TestFailedStepPausesUntilAnInputChanges(t *testing.T) {
	step := plan.Step{Actions: []plan.Action{plan.Delete{Object: pod("1", "1")}}}
	var next plan.Plan
	next.Stages[plan.Act] = []plan.Step{step}
	failure := plan.Wait{Reason: plan.RequestFailed, Message: "no"}
	var backoff Backoff
	backoff.begin("first", &next)
	assert.True(t, backoff.failed(step, failure))
	for range 10 {
		assert.False(t, backoff.failed(step, failure), "the same failure is no news")
	}

	backoff.begin("first", &next)
	assert.Equal(t, &failure, backoff.pausing(step))
	assert.LessOrEqual(t, backoff.Next(), LastRetry)
	backoff.begin("second", &next)
	assert.Nil(t, backoff.pausing(step))
	assert.Zero(t, backoff.Next())
}
