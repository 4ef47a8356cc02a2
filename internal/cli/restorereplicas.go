package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

func restoreReplicasCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "restore-replicas NAME",
		Short: "Register an installation's replicated tables with a Keeper that has lost them",
		Long: `Register the replicated tables of the ClickHouseInstallation NAME again, from their local parts, after Keeper has
lost their entries. In each shard the replica with the most rows goes first, and the others take its rows.

First make sure that the installation points at the right Keeper and root: a wrong one looks the same.`,
		Example: "  hearth restore-replicas events -n analytics",
		Args:    cobra.ExactArgs(1),
	}
	command.ValidArgsFunction = onlyFirst(completeInstallations(cluster, model.ClickHouse))
	patience := addPatienceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		return restoreReplicas(command.Context(), c, client.ObjectKey{Namespace: namespace, Name: args[0]}, *patience, command.OutOrStdout())
	}
	return command
}

func restoreReplicas(ctx context.Context, c client.Client, key client.ObjectKey, patience patience, out io.Writer) error {
	r, err := newRequest(ctx, c, model.ClickHouse, key, plan.RestoreRequest, out)
	if err != nil {
		return err
	}
	waitsFor := func(reason plan.Reason) bool {
		return slices.ContainsFunc(r.status().Waits, func(w chiv1.Wait) bool { return w.Reason == string(reason) })
	}
	switch {
	case waitsFor(plan.KeeperMetadataLost), waitsFor(plan.Restoring):
	case waitsFor(plan.ReadOnly):
		return fmt.Errorf("nothing to restore yet: tables of %s are read-only, but Keeper is not seen to have lost them; "+
			"check that it has a quorum and that the servers reach it", key.Name)
	default:
		return fmt.Errorf("nothing to restore: the status of %s reports no table that Keeper has lost", key.Name)
	}
	value := time.Now().UTC().Format(time.RFC3339Nano)
	if err := r.annotate(ctx, value); err != nil {
		return err
	}
	fmt.Fprintf(out, "Restoring the replicas of %s\n", key.Name)
	if !patience.wait {
		return nil
	}
	// Whatever else is wrong with a host is not this request's to mend.
	done := func(context.Context) (bool, error) {
		return !slices.ContainsFunc([]plan.Reason{plan.KeeperMetadataLost, plan.Restoring, plan.ReadOnly, plan.CatchingUp}, waitsFor), nil
	}
	err = r.follow(ctx, patience.timeout, func(w chiv1.Wait) bool { return w.Reason != string(plan.KeeperMetadataLost) }, done)
	if err == nil {
		err = r.withdraw(ctx, value)
	}
	if err == nil {
		fmt.Fprintf(out, "The replicated tables of %s take writes again\n", key.Name)
	}
	return err
}
