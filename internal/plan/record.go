package plan

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// Annotations through which an installation's owner makes requests.
const (
	// RestartRequest asks for one safe roll each time that its value changes.
	RestartRequest = model.Prefix + "restart"
	// AllowDataLoss lists, with commas, the hosts whose rows may be deleted.
	AllowDataLoss = model.Prefix + "allow-data-loss"
	// ReplaceHost, as HOST=UID, has the host whose data claim has that UID rebuilt on new volumes.
	ReplaceHost = model.Prefix + "replace-host"
	// RestoreRequest has lost Keeper entries restored, once for each new value.
	RestoreRequest = model.Prefix + "restore-replicas"
	// Protect, when "true", makes volumes and Keeper entries outlive the installation and its hosts.
	Protect = model.Prefix + "protect"
)

// Labels and annotations in which progress lives.
const (
	// recordKey holds a host's record, on its StatefulSet.
	recordKey = model.Prefix + "host"
	// templateKey holds the template that Hearth last wrote, on the StatefulSet. Unlike the live
	// one, it has no defaults and no one else's edits.
	templateKey = model.Prefix + "template"
	// digestKey and bootKey hold that template's digest and revisions, on it and on its pods.
	digestKey = model.Prefix + "digest"
	bootKey   = model.Prefix + "boot"
	// configLabel names the folder of a configuration object.
	configLabel = model.Prefix + "config"

	restartedAtKey = "kubectl.kubernetes.io/restartedAt"
)

// record is what Hearth remembers about a host.
type record struct {
	// Founder marks a host that was created with its cluster, and so has nothing to wait for.
	Founder bool `json:"founder,omitempty"`
	// Volume identifies the data volume with which the host was last admitted to service.
	Volume string `json:"volume,omitempty"`
	// Schema is set once a volume that awaits admission has its tables.
	Schema *schemaMark `json:"schema,omitempty"`
	// Turn is set from when the host leaves service for a restart until it rejoins.
	Turn *turn `json:"turn,omitempty"`
	// Woken is set from the end of a stop until the host serves.
	Woken bool `json:"woken,omitempty"`
	// RolledBack identifies a change that failed on this host and was taken back.
	RolledBack string `json:"rolledBack,omitempty"`
	// Lost holds the task during which the host lost data that no replica had.
	Lost string `json:"lost,omitempty"`
	// Leaving is when a host that the spec no longer has left the Services.
	Leaving time.Time `json:"leaving,omitzero"`
	// Retired is set on a leaving host once no other host needs anything from it.
	Retired bool `json:"retired,omitempty"`
}

type schemaMark struct {
	Volume string `json:"volume"`
	// At is a time by which all tables existed.
	At time.Time `json:"at,omitzero"`
}

// turn is one host's part in a rollout.
type turn struct {
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
	// Left is set unless the host stays in the Services because no other could take its clients.
	Left bool `json:"left,omitempty"`
	// Healthy is set if the host served when its turn began, so that it must again.
	Healthy bool `json:"healthy,omitempty"`
	// Pod is the UID of the pod that is to be replaced.
	Pod    string        `json:"pod,omitempty"`
	Events []model.Event `json:"events,omitempty"`
	// Previous is the template to return to if the turn is called off.
	Previous *template `json:"previous,omitempty"`
}

// template is the part of a pod template that only a new pod applies.
type template struct {
	Digest string        `json:"digest"`
	Boot   revision.Boot `json:"boot"`
	// Annotations are the user's own, by which a roll may be asked for.
	Annotations map[string]string `json:"annotations,omitempty"`
	Spec        corev1.PodSpec    `json:"spec"`
}

// read decodes an annotation. One that is absent or garbled gives the zero value, which every
// caller takes as knowing nothing.
func read[T any](meta *metav1.ObjectMeta, key string) T {
	return decodeNote[T](meta.Annotations[key])
}

func decodeNote[T any](text string) T {
	var value, zero T
	if json.Unmarshal([]byte(text), &value) != nil {
		return zero
	}
	return value
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only plain data is encoded.
	}
	return string(data)
}

// Turn describes why a StatefulSet's host is out for a restart; empty if it is not.
func Turn(set *metav1.ObjectMeta) string {
	if turn := read[record](set, recordKey).Turn; turn != nil {
		return turn.Reason
	}
	return ""
}
