package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/model"
)

func restoreCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "restore INSTALLATION BACKUP",
		Short: "Restore a backup into an installation, and show the progress",
		Long: `Create a ClickHouseRestore and follow it. The operator does the work, so it goes on if the command is interrupted.

BACKUP names a ClickHouseBackup or, with --from, a folder in the bucket. Nothing is changed unless every check passes.`,
		Example: `  hearth restore events before-upgrade --table analytics.visits
  hearth restore rebuilt nightly-20260301-0200 --from https://s3.eu-west-1.amazonaws.com/backups/events --secret s3`,
		Args: cobra.ExactArgs(2),
	}
	command.ValidArgsFunction = onlyFirst(completeInstallations(cluster, model.ClickHouse))
	store, patience := addStoreFlags(command, "from"), addPatienceFlags(command)
	name := command.Flags().String("name", "", "the restore's name; by default the installation's and the time")
	nonEmpty := command.Flags().Bool("allow-non-empty-tables", false, "add the rows to tables that hold some, even if they are then there twice")
	command.RunE = func(command *cobra.Command, args []string) error {
		s3, err := store.s3("from")
		selection, badTable := store.selection()
		if err := cmp.Or(err, badTable); err != nil {
			return err
		}
		r := &backupv1.ClickHouseRestore{
			ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(*name, timed(args[0]))},
			Spec:       backupv1.RestoreSpec{Installation: args[0], Backup: args[1], S3: s3, Selection: selection, AllowNonEmptyTables: *nonEmpty},
		}
		if err := backup.Invalid(backup.CheckRestore(r)); err != nil {
			return err
		}
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		// The operator would wait for it, which suits a manifest but not a slip of the finger.
		if r.Namespace = namespace; s3 == nil {
			if err := c.Get(command.Context(), client.ObjectKey{Namespace: namespace, Name: args[1]}, &backupv1.ClickHouseBackup{}); apierrors.IsNotFound(err) {
				return fmt.Errorf("there is no ClickHouseBackup %s in namespace %s; to read it from the bucket, give --from", args[1], namespace)
			}
		}
		w := &run{client: c, object: r, noun: "restore", out: command.OutOrStdout(), read: func() course { return restoreCourse(r) }}
		return w.follow(command.Context(), args[0], *patience)
	}
	return command
}

func restoreCourse(r *backupv1.ClickHouseRestore) course {
	c := course{Report: r.Status.Report, Run: r.Status.Run, warnings: r.Status.Warnings}
	for _, shard := range r.Status.Shards {
		doing := ""
		i := slices.IndexFunc(shard.Hosts, func(h backupv1.HostRestore) bool { return h.Step != backupv1.Done })
		if i >= 0 && shard.Phase == backupv1.Running {
			doing = fmt.Sprintf("step %s on %s", shard.Hosts[i].Step, shard.Hosts[i].Name)
		}
		c.shards = append(c.shards, shardCourse{shard.Cluster + "/" + shard.Shard, shard.Run, doing})
	}
	return c
}
