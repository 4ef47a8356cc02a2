package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	// stateLabel marks the Secret and the ConfigMap that an operator keeps in its namespace.
	stateLabel = model.Prefix + "operator-state"
	stateKey   = "state.json"
	reportKey  = "report.json"
	// auditPeriod is how often those two are checked for having been edited or deleted.
	auditPeriod = time.Minute

	fieldOwner = client.FieldOwner("hearth")
)

func stateName(operator string) string {
	return operator + "-state"
}

// state is what the next process must know. It is kept in a Secret, since sources may hold passwords.
type state struct {
	Memory config.Memory `json:"lastValid"`
	// Held lists the namespaces whose installations have not been released.
	Held []string `json:"held,omitempty"`
}

// records reads and writes the operator's own objects, and skips writes that would change nothing.
type records struct {
	client   client.Client
	identity controller.Identity
	log      *slog.Logger
	// state and report are the content that the API server is known to hold.
	state, report string
}

func (r *records) key() client.ObjectKey {
	return client.ObjectKey{Namespace: r.identity.Namespace, Name: stateName(r.identity.Name)}
}

func (r *records) distrust() {
	r.state, r.report = "", ""
}

func (r *records) readState(ctx context.Context) (state, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var secret corev1.Secret
	if err := r.client.Get(ctx, r.key(), &secret); client.IgnoreNotFound(err) != nil {
		return state{}, fmt.Errorf("read Secret %s: %w", r.key(), err)
	}
	var saved state
	if content := secret.Data[stateKey]; len(content) > 0 && utiljson.Unmarshal(content, &saved) != nil {
		// Starting without history is safe: a rejected source then restrains the scope the most.
		r.log.Warn("Ignoring the saved state, which is damaged", "secret", r.key().String())
		saved = state{}
	}
	return saved, nil
}

func (r *records) writeState(ctx context.Context, s state) error {
	var secret corev1.Secret
	return r.write(ctx, "Secret", s, &r.state, &secret,
		func() string { return string(secret.Data[stateKey]) },
		func(content string, labels map[string]string) runtime.ApplyConfiguration {
			return applycorev1.Secret(r.key().Name, r.key().Namespace).WithLabels(labels).WithData(map[string][]byte{stateKey: []byte(content)})
		})
}

func (r *records) writeReport(ctx context.Context, rep report) error {
	var configMap corev1.ConfigMap
	return r.write(ctx, "ConfigMap", rep, &r.report, &configMap,
		func() string { return configMap.Data[reportKey] },
		func(content string, labels map[string]string) runtime.ApplyConfiguration {
			return applycorev1.ConfigMap(r.key().Name, r.key().Namespace).WithLabels(labels).WithData(map[string]string{reportKey: content})
		})
}

// write stores value as JSON. Where the stored content is not known, it is read into live first.
func (r *records) write(ctx context.Context, kind string, value any, known *string, live client.Object,
	stored func() string, wanted func(content string, labels map[string]string) runtime.ApplyConfiguration,
) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	content, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s %s: %w", kind, r.key(), err)
	}
	if *known == "" {
		if err := r.client.Get(ctx, r.key(), live); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("read %s %s: %w", kind, r.key(), err)
		}
		*known = stored()
	}
	if *known == string(content) {
		return nil
	}
	*known = ""
	if err := r.client.Apply(ctx, wanted(string(content), map[string]string{stateLabel: "true"}), fieldOwner, client.ForceOwnership); err != nil {
		return fmt.Errorf("write %s %s: %w", kind, r.key(), err)
	}
	*known = string(content)
	return nil
}

func (r *records) writeStatus(ctx context.Context, resource *unstructured.Unstructured, rep report) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var now chiv1.OperatorConfigurationStatus
	if fields, ok := resource.Object["status"].(map[string]any); ok && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &now) != nil {
		now = chiv1.OperatorConfigurationStatus{}
	}
	status := rep.status(resource, now)
	if equality.Semantic.DeepEqual(status, now) {
		return nil
	}
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/status", "value": status}})
	if err == nil {
		err = r.client.Status().Patch(ctx, resource.DeepCopy(), client.RawPatch(types.JSONPatchType, patch), fieldOwner)
	}
	if err != nil {
		return fmt.Errorf("write the status of %s: %w", config.ObjectName(resource), err)
	}
	return nil
}

// announceRelease puts the event on the operator's Deployment, so that nothing follows the release
// in the namespace itself.
func (r *records) announceRelease(ctx context.Context, namespace string, installations []string) {
	const mostNames = 20
	names := strings.Join(installations[:min(len(installations), mostNames)], ", ")
	if more := len(installations) - mostNames; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: r.identity.Namespace, GenerateName: r.identity.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: r.identity.Namespace, Name: r.identity.Name},
		Type:           corev1.EventTypeWarning, Reason: "NamespaceReleased",
		Message: fmt.Sprintf("Namespace %s left the scope. These installations keep running unmanaged: %s", namespace, names),
		Source:  corev1.EventSource{Component: "hearth"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if err := r.client.Create(ctx, event); err != nil {
		r.log.Warn("Cannot record the release in an event", "namespace", namespace, "error", err)
	}
}
