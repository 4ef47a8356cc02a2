package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/snapshot"
)

func TestOnlyALargeInstallationWaitsForTheRestOfAWave(t *testing.T) {
	old, successor := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "old"}}, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "new"}}
	for name, c := range map[string]struct {
		hosts       int
		pod         *corev1.Pod
		answers     bool
		age, waited time.Duration
	}{
		"few hosts":      {hosts: 250},
		"draining":       {hosts: 1000, pod: old, answers: true, waited: 2 * time.Minute},
		"without a pod":  {hosts: 1000, age: time.Minute, waited: time.Minute},
		"starting":       {hosts: 500, pod: successor, waited: time.Minute},
		"back":           {hosts: 1000, pod: successor, answers: true},
		"away very long": {hosts: 1000, age: 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Unix(1e9, 0)
			other := &host{pod: c.pod, server: snapshot.Server{Answers: c.answers}, record: record{Turn: &turn{Since: now.Add(-c.age), Pod: "old"}}}
			p := &pass{snap: snapshot.Snapshot{Now: now}, hosts: make([]*host, c.hosts), turns: turnState{out: []*host{other}}}
			assert.Equal(t, c.waited > 0, p.waveIsReturning())
			assert.Equal(t, c.waited, p.out.Wake)
		})
	}
}
