package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/problem"
	"github.com/hearth-operator/hearth/internal/resolve"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/snapshot"
	"github.com/hearth-operator/hearth/internal/version"
)

// planner gathers what the operator would see, with some files laid over the cluster. It can only read.
type planner struct {
	client client.Reader
	files  *inputs
	// operatorNamespace and configFile describe the operator of installations that have none.
	operatorNamespace, configFile string
	inventory                     func(ctx context.Context, pod *corev1.Pod, password string) (*snapshot.Inventory, error)

	configurations map[client.ObjectKey]configuration
	templates      map[string][]*unstructured.Unstructured
}

func newPlanner(c client.Reader, files *inputs, operatorNamespace, configFile string) *planner {
	return &planner{
		client: c, files: files, operatorNamespace: operatorNamespace, configFile: configFile,
		configurations: map[client.ObjectKey]configuration{}, templates: map[string][]*unstructured.Unstructured{},
	}
}

// plan forecasts the installation that named stands for, which is a live one or one of the files.
func (p *planner) plan(ctx context.Context, named *unstructured.Unstructured) (installationPlan, error) {
	result := installationPlan{Kind: named.GetKind(), Namespace: named.GetNamespace(), Name: named.GetName(), title: title(named)}
	live, object, err := p.installation(ctx, kindOf(named), client.ObjectKeyFromObject(named))
	if err != nil {
		return result, err
	}
	if object.GetDeletionTimestamp() != nil {
		result.Refusals = []plan.Refusal{{Reason: plan.Removing, Message: "the installation is being deleted, so its spec no longer counts"}}
		return result, nil
	}
	settings, err := p.configurationOf(ctx, object)
	if err != nil {
		return result, err
	}
	result.Configuration = settings.source
	w, err := p.worldOf(ctx, object, settings)
	if err != nil {
		return result, err
	}
	snap, err := p.snapshot(ctx, object, w)
	if err != nil {
		return result, err
	}
	inst, problems := w.resolve(ctx, object, p.files)
	if w.blind && inst != nil && live != nil {
		before, _ := w.resolve(ctx, live, &inputs{})
		trusted := false
		if before != nil {
			seen := snap
			seen.Annotations = live.GetAnnotations()
			snap.Secrets, trusted = plan.PresumeSecrets(before, seen)
		}
		if !trusted {
			return result, errors.New("you may not read Secrets, and its pods cannot be worked out without them; get and list on Secrets are needed")
		}
	}
	if w.unread != nil {
		return result, w.unread
	}
	var notes []string
	if inst != nil {
		result.Forecast, notes = p.forecast(ctx, inst, snap)
	}
	for _, fault := range problems {
		if text := p.files.locate(object, fault); fault.Severity == problem.Error {
			result.Refusals = append(result.Refusals, plan.Refusal{Reason: plan.InvalidSpec, Message: text})
		} else if !w.blind || !strings.Contains(fault.Message, "placeholder") {
			result.Warnings = append(result.Warnings, text)
		}
	}
	result.Warnings = slices.Concat(settings.warnings, w.warnings(), circumstances(object, settings), notes, result.Warnings)
	return result, nil
}

// circumstances says what could make the operator do other than the forecast.
func circumstances(object *unstructured.Unstructured, settings configuration) []string {
	var warnings []string
	if controller.Suspended(object) {
		warnings = append(warnings, "spec.suspend is set, so nothing happens until it is lifted")
	}
	if !settings.watches(object.GetNamespace()) {
		warnings = append(warnings, fmt.Sprintf("this operator configuration does not watch namespace %s, so nothing happens until it does", object.GetNamespace()))
	}
	if status := controller.StatusOf(object); status.Operator != "" && status.CHOpVersion != version.Version {
		warnings = append(warnings, fmt.Sprintf("this is the plan of Hearth %s, but the operator is %s", version.Version, status.CHOpVersion))
	}
	return warnings
}

func (p *planner) snapshot(ctx context.Context, object *unstructured.Unstructured, w *world) (snapshot.Snapshot, error) {
	reader := &secretless{Reader: p.client}
	objects, err := scope.ListChildren(ctx, reader, kindOf(object), client.ObjectKeyFromObject(object))
	if err == nil {
		err = controller.FindOldKeeper(ctx, p.client, object, &objects)
	}
	w.blind = reader.denied
	return snapshot.Snapshot{Now: time.Now(), Objects: objects, Status: controller.StatusOf(object), Annotations: object.GetAnnotations()}, err
}

// secretless finds no Secrets where it may list none.
type secretless struct {
	client.Reader
	denied bool
}

func (s *secretless) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := s.Reader.List(ctx, list, options...)
	if _, secrets := list.(*corev1.SecretList); secrets && apierrors.IsForbidden(err) {
		s.denied = true
		return nil
	}
	return err
}

// forecast asks servers for their tables only where the plan depends on them.
func (p *planner) forecast(ctx context.Context, inst *model.Installation, snap snapshot.Snapshot) (forecast plan.Forecast, warnings []string) {
	forecast = plan.Preview(inst, snap, nil)
	inventories := map[string]*snapshot.Inventory{}
	for _, pod := range forecast.Unasked {
		inventory, err := p.inventory(ctx, snap.Pods[pod], plan.Password(snap.Objects))
		if err != nil {
			warnings = append(warnings, plan.Mask(fmt.Sprintf("the tables of %s cannot be listed: %s", pod, err), inst))
			break
		}
		inventories[pod] = inventory
	}
	if len(inventories) > 0 {
		forecast = plan.Preview(inst, snap, inventories)
	}
	forecast.Changes = slices.DeleteFunc(forecast.Changes, func(change plan.Change) bool {
		class := p.fixedClass(ctx, change, snap)
		if class != "" {
			forecast.Refusals = append(forecast.Refusals, plan.Refusal{
				Reason: plan.ObjectRejected, Host: change.Host, Fields: change.Fields,
				Message: fmt.Sprintf("%s cannot grow, since storage class %s does not allow volume expansion", change.Object, class),
			})
		}
		return class != ""
	})
	return forecast, warnings
}

// fixedClass returns the storage class that is seen to forbid a resize; empty for none.
func (p *planner) fixedClass(ctx context.Context, change plan.Change, snap snapshot.Snapshot) string {
	if change.Action != plan.VerbResize {
		return ""
	}
	_, claim, _ := strings.Cut(change.Object, "/")
	name := ptr.Deref(snap.Claims[claim].Spec.StorageClassName, "")
	var class storagev1.StorageClass
	if name == "" || p.client.Get(ctx, client.ObjectKey{Name: name}, &class) != nil || ptr.Deref(class.AllowVolumeExpansion, false) {
		return ""
	}
	return name
}

// world is what one installation is resolved against.
type world struct {
	*planner
	settings configuration
	// live are the templates in the cluster, and hidden the namespaces whose templates may not be read.
	live   []*unstructured.Unstructured
	hidden []string
	// blind is set where Secrets may not be read, and unread where a look-up failed otherwise.
	blind  bool
	unread error
}

func (w *world) warnings() []string {
	var warnings []string
	if w.blind {
		warnings = append(warnings, "you may not read Secrets, so the live configuration is taken to be as the live spec describes, "+
			"and passwords from Secrets are not compared")
	}
	for _, namespace := range w.hidden {
		warnings = append(warnings, fmt.Sprintf("you may not list the templates of namespace %s, so the plan lacks any that apply from there", namespace))
	}
	return warnings
}

func (w *world) resolve(ctx context.Context, object *unstructured.Unstructured, files *inputs) (*model.Installation, problem.List) {
	note := func(err error) {
		if err != nil && !apierrors.IsNotFound(err) {
			w.unread = err
		}
	}
	return resolve.Installation(object, resolve.Inputs{
		Config: w.settings.Config, Templates: files.layOver(kindTemplate, w.live), Offline: w.blind,
		Secret: func(namespace, name string) (*corev1.Secret, error) {
			secret, err := files.secretOver(ctx, w.client, namespace, name)
			if w.blind && apierrors.IsForbidden(err) {
				return files.secret(namespace, name)
			}
			note(err)
			return secret, err
		},
		Keeper: func(namespace, name string) (*unstructured.Unstructured, error) {
			_, keeper, err := w.installation(ctx, model.Keeper, client.ObjectKey{Namespace: namespace, Name: name})
			note(err)
			return keeper, err
		},
	})
}
