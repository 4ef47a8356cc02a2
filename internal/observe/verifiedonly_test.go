package observe

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

func TestVerifiedOnlyRefusesUnverifiedTLS(t *testing.T) {
	connects := func(port string, verifiedOnly bool, trust model.Trust) bool {
		pod := &corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: port, ContainerPort: 8443}}}}},
			Status: corev1.PodStatus{PodIP: "127.0.0.1"},
		}
		return newTarget(model.ClickHouse, pod, Access{VerifiedOnly: verifiedOnly, Trust: map[string]model.Trust{pod.Name: trust}}, nil).sql != nil
	}
	assert.False(t, connects("https", true, model.Trust{}))
	assert.True(t, connects("https", true, model.Trust{RootCA: "a CA"}))
	assert.True(t, connects("https", true, model.Trust{Pinned: "a certificate"}))
	assert.True(t, connects("https", false, model.Trust{}))
	assert.True(t, connects("http", true, model.Trust{}))
}
