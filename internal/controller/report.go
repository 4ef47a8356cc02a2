package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/apply"
	"github.com/hearth-operator/hearth/internal/plan"
)

// StatusOf returns an installation's status. One that cannot be read counts as absent.
func StatusOf(object *unstructured.Unstructured) chiv1.Status {
	var status chiv1.Status
	fields, _ := object.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) != nil {
		return chiv1.Status{}
	}
	return status
}

// report stores a status if it differs from the stored one, and then emits its events.
func (p *pass) report(ctx context.Context, status chiv1.Status, events []plan.Event) error {
	status = p.signed(status, events)
	if !equality.Semantic.DeepEqual(status, p.status) {
		// Two operators may both find an installation unclaimed. Only one of them may win it.
		lock := map[string]any{"op": "test", "path": "/metadata/uid", "value": p.object.GetUID()}
		if p.status.Operator != status.Operator {
			lock = map[string]any{"op": "replace", "path": "/metadata/resourceVersion", "value": p.object.GetResourceVersion()}
		}
		patch, err := json.Marshal([]any{lock, map[string]any{"op": "add", "path": "/status", "value": status}})
		if err != nil {
			return fmt.Errorf("encode the status: %w", err)
		}
		err = p.view.Client().Status().Patch(ctx, p.object, client.RawPatch(types.JSONPatchType, patch), apply.Manager)
		if apierrors.IsNotFound(err) {
			return errGone
		} else if err != nil {
			return fmt.Errorf("store the status: %w", err)
		}
		p.status, p.version = status, p.object.GetResourceVersion()
	}
	for _, event := range events {
		p.emit(ctx, event)
	}
	return nil
}

// reportPanic says in status that a pass failed through a fault of Hearth's. The error has it tried again.
func (p *pass) reportPanic(ctx context.Context, cause any) error {
	p.memo, p.resolution = plan.Memo{}, nil
	text := plan.Mask(fmt.Sprint(cause), p.resolved)
	p.log.Error("A pass panicked", "cause", text, "stack", string(debug.Stack()))
	status, events := plan.Broken(p.status, p.object.GetGeneration(), time.Now())
	return errors.Join(fmt.Errorf("panic: %s", text), p.report(ctx, status, events))
}

// signed adds what only the running operator knows, and drops the fields that it is told to omit.
func (p *pass) signed(status chiv1.Status, events []plan.Event) chiv1.Status {
	status.Operator, status.CHOpIP = p.identity.String(), p.identity.PodIP
	status.CHOpVersion, status.CHOpCommit, status.CHOpDate = p.identity.Version, p.identity.Commit, p.identity.Date
	for _, event := range events {
		status.Action = event.Message
		status.Actions = slices.Concat([]string{event.Message}, status.Actions[:min(len(status.Actions), 9)])
	}
	fields := p.view.Config().StatusFields
	if !fields.Action {
		status.Action = ""
	}
	if !fields.Actions {
		status.Actions = nil
	}
	if !fields.Error {
		status.Error = ""
	}
	if !fields.Errors {
		status.Errors = nil
	}
	return status
}

func (p *pass) emit(ctx context.Context, event plan.Event) {
	Emit(ctx, p.view.Client(), p.log, p.kind.GroupVersionKind(), p.object, event)
}

// Emit logs an event and stores it. client-go's recorders would fold or drop the events of a
// rollout, which share their reasons and come in bursts.
func Emit(ctx context.Context, c client.Client, log *slog.Logger, gvk schema.GroupVersionKind, about metav1.Object, event plan.Event) {
	kind, level := corev1.EventTypeNormal, slog.LevelInfo
	if event.Warning {
		kind, level = corev1.EventTypeWarning, slog.LevelWarn
	}
	log.Log(ctx, level, event.Message, "reason", event.Reason)
	now := metav1.Now()
	err := c.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: about.GetNamespace(), Name: fmt.Sprintf("%s.%x", about.GetName(), time.Now().UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		Type: kind, Reason: event.Reason, Message: event.Message, Source: corev1.EventSource{Component: "hearth"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		log.Debug("Event not stored", "cause", err)
	}
}
