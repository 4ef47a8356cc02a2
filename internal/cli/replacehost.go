package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

func replaceHostCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "replace-host HOST",
		Short: "Delete a host's volumes, and rebuild it from a healthy replica",
		Long: `Delete the volumes of a ClickHouse host or Keeper member, whatever their reclaim policy, and rebuild it from a
healthy replica. Use it for a dead node with a local disk, or to move to another storage class.

HOST is the name of the StatefulSet or of its pod. A host that answers is replaced only if a replica has all its
rows. One that is down loses the rows that it alone had.`,
		Example: "  hearth replace-host chi-events-main-0-1 -n analytics",
		Args:    cobra.ExactArgs(1),
	}
	command.ValidArgsFunction = onlyFirst(completeHosts(cluster, bothKinds...))
	patience := addPatienceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		return replaceHost(command.Context(), c, client.ObjectKey{Namespace: namespace, Name: args[0]}, *patience, command.OutOrStdout())
	}
	return command
}

// replacement is the request to rebuild one host.
type replacement struct {
	*request
	kind  model.Kind
	host  string
	pod   *corev1.Pod
	claim *corev1.PersistentVolumeClaim
}

func replaceHost(ctx context.Context, c client.Client, key client.ObjectKey, patience patience, out io.Writer) error {
	r, err := findHost(ctx, c, key, out)
	if err != nil {
		return err
	}
	if err := cmp.Or(r.checkPeers(ctx), r.findClaim(ctx)); err != nil {
		return fmt.Errorf("%s cannot be replaced: %w", r.host, err)
	}
	value := r.host + "=" + string(r.claim.UID)
	if err := r.annotate(ctx, value); err != nil {
		return err
	}
	fmt.Fprintf(out, "Replacing the volumes of %s\n", r.host)
	if !patience.wait {
		return nil
	}
	// A host waits for its Keeper's quorum too, which is no one host's matter.
	err = r.follow(ctx, patience.timeout, func(w chiv1.Wait) bool { return w.Host == r.host || w.Host == "" }, r.done)
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	// A refused request must not lie in wait for a time when nobody expects it.
	if err := errors.Join(err, r.withdraw(ctx, value)); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s is back in service on new volumes\n", r.host)
	return nil
}

func findHost(ctx context.Context, c client.Client, key client.ObjectKey, out io.Writer) (*replacement, error) {
	r := &replacement{kind: model.ClickHouse, pod: &corev1.Pod{}}
	err := c.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name + "-0"}, r.pod)
	if apierrors.IsNotFound(err) {
		err = c.Get(ctx, key, r.pod)
	}
	if r.pod.Labels[model.Keeper.NameLabel()] != "" {
		r.kind = model.Keeper
	}
	installation := r.pod.Labels[r.kind.NameLabel()]
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, fmt.Errorf("look for the pod of %s: %w", key.Name, err)
	case installation == "":
		return nil, fmt.Errorf("namespace %s has no pod of a host named %s; kubectl get statefulsets lists the hosts", key.Namespace, key.Name)
	}
	r.host, key.Name = strings.TrimSuffix(r.pod.Name, "-0"), installation
	if r.request, err = newRequest(ctx, c, r.kind, key, plan.ReplaceHost, out); err != nil {
		return nil, err
	}
	if r.state(r.host).Name == "" {
		return nil, fmt.Errorf("%s is not among the hosts of %s %s", r.host, r.kind, installation)
	}
	return r, nil
}

func (r *replacement) state(host string) chiv1.HostStatus {
	for _, state := range r.status().HostStates {
		if state.Name == host {
			return state
		}
	}
	return chiv1.HostStatus{}
}

// checkPeers says early what the operator would. That checks again, with fresh samples.
func (r *replacement) checkPeers(ctx context.Context) error {
	shard := maps.Clone(r.pod.Labels)
	maps.DeleteFunc(shard, func(key, _ string) bool {
		return !slices.Contains([]string{r.kind.NameLabel(), r.kind.Label("cluster"), r.kind.Label("shard")}, key)
	})
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.InNamespace(r.pod.Namespace), client.MatchingLabels(shard)); err != nil {
		return fmt.Errorf("list its replicas: %w", err)
	}
	var others []string
	for _, pod := range pods.Items {
		switch peer := r.state(strings.TrimSuffix(pod.Name, "-0")); {
		case peer.Name == "" || peer.Name == r.host:
		case peer.State != "Serving":
			others = append(others, peer.Name+" is "+peer.State)
		case pod.Labels[r.kind.Label("ready")] != "yes":
			others = append(others, peer.Name+" is out of service")
		default:
			return nil
		}
	}
	return fmt.Errorf("no healthy replica could refill it (%s); nothing was changed", cmp.Or(strings.Join(others, ", "), "no other is running"))
}

// findClaim also makes sure that the request would not displace one that is under way.
func (r *replacement) findClaim(ctx context.Context) error {
	var claims corev1.PersistentVolumeClaimList
	if err := r.client.List(ctx, &claims, client.InNamespace(r.pod.Namespace), client.MatchingLabels{r.kind.NameLabel(): r.object.GetName()}); err != nil {
		return fmt.Errorf("list the claims: %w", err)
	}
	other, uid, _ := strings.Cut(r.object.GetAnnotations()[plan.ReplaceHost], "=")
	for i, claim := range claims.Items {
		if string(claim.UID) == uid && other != r.host {
			return fmt.Errorf("%s is being replaced; wait for that, or remove the annotation %s", other, plan.ReplaceHost)
		}
		if claim.Name == plan.DataClaim(r.kind, r.pod) {
			r.claim = &claims.Items[i]
		}
	}
	if r.claim == nil {
		return errors.New("its data is on no volume claim of Hearth's; once its volume is empty, it is rebuilt unasked")
	}
	return nil
}

var errRefused = errors.New("the operator refuses")

func (r *replacement) done(ctx context.Context) (bool, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(r.claim), claim); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("read claim %s: %w", r.claim.Name, err)
	}
	if claim.UID != r.claim.UID {
		return r.state(r.host).Volume == string(claim.UID), nil
	}
	for _, w := range r.status().Waits {
		refusal := w.Reason == string(plan.DataLossRefused) || w.Reason == string(plan.ChangeRefused)
		if refusal && w.Host == r.host && claim.DeletionTimestamp == nil {
			return false, fmt.Errorf("%w: %s: %s", errRefused, w.Host, w.Message)
		}
	}
	return false, nil
}
