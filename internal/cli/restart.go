package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/operator"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

func restartCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "restart NAME",
		Short: "Restart every host once, under the rules of a rollout",
		Long: `Ask the operator for one safe roll of a ClickHouse or Keeper installation, and follow it. Held changes go out with it;
hearth plan lists them. The roll goes on if the command is interrupted.`,
		Example:           "  hearth restart events -n analytics\n  hearth restart chk/events --wait=false",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: onlyFirst(completeInstallations(cluster, bothKinds...)),
	}
	patience := addPatienceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		s, err := selectInstallations(namespace, args, bothKinds...)
		if err != nil {
			return err
		}
		return restart(command.Context(), c, s, *patience, command.OutOrStdout())
	}
	return command
}

// roll is the request to restart every host.
type roll struct {
	*request
	value string
	// stall is what kept the installation from being ready before the request, which a restart may mend.
	stall     string
	restarted map[string]bool
}

func restart(ctx context.Context, c client.Client, s selection, patience patience, out io.Writer) error {
	object, err := s.one(ctx, c)
	if err != nil {
		return err
	}
	r := &roll{value: time.Now().UTC().Format(time.RFC3339Nano), restarted: map[string]bool{}}
	if r.request, err = newRequest(ctx, c, kindOf(object), client.ObjectKeyFromObject(object), plan.RestartRequest, out); err != nil {
		return err
	}
	// A request must not lie in wait for a time when nobody expects it.
	if obstacle := r.obstacle(ctx); obstacle != "" {
		return fmt.Errorf("%s cannot be restarted, since %s; nothing was asked for", title(object), obstacle)
	}
	r.stall = r.stalled()
	held := meta.IsStatusConditionTrue(r.status().Conditions, chiv1.ConditionRestartPending)
	if err := r.annotate(ctx, r.value); err != nil {
		return err
	}
	fmt.Fprintf(out, "Restarting %s\n", title(object))
	if held {
		fmt.Fprintln(out, "  The held changes go out with it")
	}
	if !patience.wait {
		return nil
	}
	if err := r.follow(ctx, patience.timeout, func(w chiv1.Wait) bool { return w.Reason != string(plan.Probing) }, r.done); err != nil {
		return err
	}
	fmt.Fprintf(out, "Every host of %s has restarted and serves\n", title(object))
	return nil
}

func (r *roll) obstacle(ctx context.Context) string {
	status := r.status()
	// One that cannot be seen is taken to run.
	absence, _ := operator.Absence(ctx, r.client, managerOf(r.object))
	switch {
	case controller.Suspended(r.object):
		return "it is suspended"
	case meta.IsStatusConditionTrue(status.Conditions, chiv1.ConditionStopped):
		return "it is stopped"
	case slices.ContainsFunc(status.Waits, func(w chiv1.Wait) bool { return w.Reason == string(plan.InvalidSpec) }):
		return "its spec is invalid"
	case absence != "":
		return fmt.Sprintf("operator %s is not running (%s)", status.Operator, absence)
	}
	return ""
}

func (r *roll) stalled() string {
	if condition := meta.FindStatusCondition(r.status().Conditions, chiv1.ConditionStalled); condition != nil {
		return condition.Reason + ": " + condition.Message
	}
	return ""
}

// done goes by the pods, since a status from before the request is Ready too.
func (r *roll) done(ctx context.Context) (bool, error) {
	if stall := r.stalled(); stall != "" && stall != r.stall {
		return false, fmt.Errorf("the roll has stalled, and goes on once this is mended: %s", stall)
	}
	if value := r.object.GetAnnotations()[plan.RestartRequest]; value != "" {
		r.value = value // A later request stands in for this one.
	}
	var pods corev1.PodList
	labels := client.MatchingLabels{kindOf(r.object).NameLabel(): r.object.GetName()}
	if err := r.client.List(ctx, &pods, client.InNamespace(r.object.GetNamespace()), labels); err != nil {
		return false, fmt.Errorf("list the pods of %s: %w", r.object.GetName(), err)
	}
	status, left := r.status(), 0
	for _, host := range status.HostStates {
		switch {
		case host.PendingRestart != "" || !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.Name == host.Name+"-0" && plan.Restarted(&pod, r.value) && snapshot.ServerStatus(&pod).Ready
		}):
			left++
		case !r.restarted[host.Name]:
			r.restarted[host.Name] = true
			fmt.Fprintf(r.out, "  %s has restarted (%d/%d)\n", host.Name, len(r.restarted), len(status.HostStates))
		}
	}
	return left == 0 && meta.IsStatusConditionTrue(status.Conditions, chiv1.ConditionReady), nil
}
