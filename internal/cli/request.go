package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
)

// progressInterval is the time between looks at an installation that works on a request.
const progressInterval = 500 * time.Millisecond

// patience says how long a command follows its request.
type patience struct {
	wait    bool
	timeout time.Duration
}

func addPatienceFlags(command *cobra.Command) *patience {
	p := &patience{}
	command.Flags().BoolVar(&p.wait, "wait", true, "show progress until the operator is done")
	command.Flags().DurationVar(&p.timeout, "timeout", 0, "how long to wait; 0 for no limit")
	return p
}

// request is something asked of the operator through an annotation of an installation. The
// operator does the work, so it goes on if the command is interrupted.
type request struct {
	client     client.Client
	object     *unstructured.Unstructured
	annotation string
	out        io.Writer
}

func newRequest(ctx context.Context, c client.Client, kind model.Kind, key client.ObjectKey, annotation string, out io.Writer) (*request, error) {
	r := &request{client: c, object: &unstructured.Unstructured{}, annotation: annotation, out: out}
	r.object.SetGroupVersionKind(kind.GroupVersionKind())
	if err := c.Get(ctx, key, r.object); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind, key, err)
	}
	switch {
	case r.object.GetDeletionTimestamp() != nil:
		return nil, fmt.Errorf("%s %s is being deleted", kind, key)
	case r.status().Operator == "":
		return nil, fmt.Errorf("no Hearth operator manages %s %s", kind, key)
	}
	return r, nil
}

func (r *request) status() chiv1.Status {
	return controller.StatusOf(r.object)
}

// withdraw removes the request, unless another has taken its place.
func (r *request) withdraw(ctx context.Context, value string) error {
	if r.object.GetAnnotations()[r.annotation] != value {
		return nil
	}
	return r.annotate(ctx, nil)
}

// annotate makes the request, or with nil removes it.
func (r *request) annotate(ctx context.Context, value any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]any{r.annotation: value}}})
	if err == nil {
		err = r.client.Patch(ctx, r.object, client.RawPatch(types.MergePatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("annotate %s: %w", r.object.GetName(), err)
	}
	return nil
}

// follow prints, once each, the waits that concern the request, until done says so or fails.
func (r *request) follow(ctx context.Context, timeout time.Duration, concerns func(chiv1.Wait) bool, done wait.ConditionWithContextFunc) error {
	var shown []chiv1.Wait
	began := time.Now()
	return wait.PollUntilContextCancel(ctx, progressInterval, false, func(ctx context.Context) (bool, error) {
		if err := r.client.Get(ctx, client.ObjectKeyFromObject(r.object), r.object); err != nil {
			return false, fmt.Errorf("read %s: %w", r.object.GetName(), err)
		}
		if over, err := done(ctx); over || err != nil {
			return over, err
		}
		for _, w := range r.status().Waits {
			if concerns(w) && !slices.Contains(shown, w) {
				shown = append(shown, w)
				fmt.Fprintf(r.out, "  %s: %s\n", strings.TrimSpace(w.Reason+" "+w.Host), w.Message)
			}
		}
		if timeout > 0 && time.Since(began) > timeout {
			return false, fmt.Errorf("not done after %s; the request stands until the annotation %s is removed", timeout, r.annotation)
		}
		return false, nil
	})
}
