package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

func TestANewHostThatLagsWaitsForAStartingSibling(t *testing.T) {
	for name, c := range map[string]struct {
		sibling state
		age     time.Duration
		volume  string
		waits   bool
	}{
		"the sibling starts":     {sibling: stateStarting, waits: true},
		"it takes very long":     {sibling: stateStarting, age: siblingGrace},
		"it lags too":            {sibling: stateDegraded},
		"it fails":               {sibling: stateFailing},
		"the host served before": {sibling: stateStarting, volume: "claim"},
	} {
		t.Run(name, func(t *testing.T) {
			now, shard := time.Unix(1e9, 0), &model.Shard{}
			h := &host{
				Host: &model.Host{Shard: shard}, record: record{Volume: c.volume}, health: health{state: stateDegraded, reason: CatchingUp},
				pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-c.age))}},
			}
			p := &pass{snap: snapshot.Snapshot{Now: now}, shards: map[*model.Shard][]*host{shard: {h, {health: health{state: c.sibling}}}}}
			assert.Equal(t, c.waits, p.awaitsFresher(h))
		})
	}
}
