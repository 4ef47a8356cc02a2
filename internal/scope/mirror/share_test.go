package mirror

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAVersionSharesWhatIsUnchangedAndKeepsWhatIsNot(t *testing.T) {
	before := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"ready": "no"}, Annotations: map[string]string{"a": "1", "gone": ""}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Image: "one"}}},
	}
	after := before.DeepCopy()
	after.Labels["ready"], after.Annotations = "yes", map[string]string{"a": "1", "b": "2"}
	wanted := after.DeepCopy()
	share(before, after)
	assert.Equal(t, wanted, after)
	assert.Same(t, &before.Spec.Containers[0], &after.Spec.Containers[0])

	after = before.DeepCopy()
	after.Spec.Containers[0].Image = "two"
	share(before, after)
	assert.Equal(t, "two", after.Spec.Containers[0].Image)
}
