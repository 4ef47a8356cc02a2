// Package apply carries out plans. It decides nothing: each action is one request, or one short
// conversation with a server.
package apply

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/observe"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/schema"
)

// parallel bounds the steps of one plan that run at once.
const parallel = 16

// errStale means that the cluster has moved on since the snapshot. It is no fault: plan again.
var errStale = errors.New("the snapshot is out of date")

// Executor carries out the plans of one installation.
type Executor struct {
	Client    client.Client
	Namespace string
	Fleet     *observe.Fleet
	Access    observe.Access
	Writes    *Writes
	Backoff   *Backoff
	Log       *slog.Logger
	// StepAside is called before waiting for a server.
	StepAside func(context.Context)
	// Emit publishes an event, and Mask hides credentials in an error's text.
	Emit func(context.Context, plan.Event)
	Mask func(string) string
}

// Run carries out a plan's stages until one has a failed step. Inputs identifies what it was made from.
func (e *Executor) Run(ctx context.Context, inputs string, p *plan.Plan) plan.Outcome {
	e.Backoff.begin(inputs, p)
	outcome := plan.Outcome{Unfinished: map[string]string{}}
	var mu sync.Mutex
	for _, stage := range p.Stages {
		var steps errgroup.Group
		steps.SetLimit(parallel)
		failures, blocked := make([]*plan.Wait, len(stage)), false
		for i, step := range stage {
			steps.Go(func() error {
				failure, remains, ok := e.runStep(ctx, step)
				mu.Lock()
				defer mu.Unlock()
				if ok {
					outcome.Succeeded = append(outcome.Succeeded, step)
				}
				if remains != "" {
					outcome.Unfinished[step.Host] = remains
				}
				failures[i] = failure
				blocked = blocked || !ok && !step.Optional
				return nil
			})
		}
		_ = steps.Wait() // Steps report through the outcome.
		for _, failure := range failures {
			if failure != nil {
				outcome.Failures = append(outcome.Failures, *failure)
			}
		}
		if blocked {
			outcome.Interrupted = true
			break
		}
	}
	return outcome
}

// runStep returns no failure for a step that merely has to be planned again. Remains says what
// a server has yet to do.
func (e *Executor) runStep(ctx context.Context, step plan.Step) (failure *plan.Wait, remains string, ok bool) {
	if failure := e.Backoff.pausing(step); failure != nil {
		return failure, "", false
	}
	for _, action := range step.Actions {
		err := e.do(ctx, action)
		if err == nil {
			e.Log.Debug("Done", "action", action.String())
			continue
		}
		message := e.Mask(fmt.Sprintf("%s: %s", action, err))
		if errors.Is(err, schema.ErrUnfinished) {
			return nil, e.Mask(err.Error()), false
		}
		if errors.Is(err, errStale) {
			e.Log.Debug("Put off", "cause", message)
			return nil, "", false
		}
		failure = &plan.Wait{Reason: reasonOf(action, err), Host: step.Host, Message: message}
		if e.Backoff.failed(step, *failure) {
			e.Log.Warn("Failed to " + message)
		}
		return failure, "", false
	}
	if step.Event != nil {
		e.Emit(ctx, *step.Event)
	}
	return nil, "", true
}

func (e *Executor) do(ctx context.Context, action plan.Action) (err error) {
	// This runs outside the reconciler's goroutine, where a panic would end the whole operator.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	switch action := action.(type) {
	case plan.Apply:
		return e.apply(ctx, action)
	case plan.Create:
		return e.create(ctx, action)
	case plan.Patch:
		return e.patch(ctx, action)
	case plan.Delete:
		return e.delete(ctx, action)
	case plan.TakeOver:
		return e.takeOver(ctx, action)
	case plan.Unchanged:
		return e.unchanged(ctx, action)
	default:
		e.StepAside(ctx)
		return e.converse(ctx, action)
	}
}

func reasonOf(action plan.Action, err error) plan.Reason {
	_, hook := action.(plan.RunHook)
	_, copying := action.(plan.CopySchema)
	_, root := action.(plan.CreateRoot)
	switch {
	case hook:
		return plan.HookFailed
	case copying:
		return plan.SchemaCopyFailed
	case root:
		return plan.AwaitingKeeper
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err),
		apierrors.IsRequestEntityTooLargeError(err), errors.Is(err, errTaken):
		return plan.ObjectRejected
	default:
		return plan.RequestFailed
	}
}
