package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/model"
)

func backupCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "backup INSTALLATION",
		Short: "Back an installation up to an S3-compatible store, and show the progress",
		Long: `Create a ClickHouseBackup and follow it. The operator does the work, so it goes on if the command is interrupted.

Without --to, the backup goes where the installation's schedule sends its own. Retention does not apply to it.`,
		Example: `  hearth backup events --to https://s3.eu-west-1.amazonaws.com/backups/events --secret s3
  hearth backup events --name before-upgrade --database analytics`,
		Args: cobra.ExactArgs(1),
	}
	command.ValidArgsFunction = onlyFirst(completeInstallations(cluster, model.ClickHouse))
	store, patience := addStoreFlags(command, "to"), addPatienceFlags(command)
	name := command.Flags().String("name", "", "the backup's name; by default the installation's and the time")
	base := command.Flags().String("base", "", "store only what this earlier backup lacks")
	schedule := command.Flags().String("like", "", "the schedule whose settings to use, if the installation has several")
	command.MarkFlagsMutuallyExclusive("to", "like")
	command.RunE = func(command *cobra.Command, args []string) error {
		s3, err := store.s3("to")
		selection, badTable := store.selection()
		if err := cmp.Or(err, badTable); err != nil {
			return err
		}
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		b := &backupv1.ClickHouseBackup{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cmp.Or(*name, timed(args[0]))}}
		if s3 != nil {
			b.Spec.S3 = *s3
		} else if b.Spec.BackupTemplate, err = templateOf(command.Context(), c, namespace, args[0], *schedule); err != nil {
			return err
		}
		if b.Spec.Installation, b.Spec.Base = args[0], *base; len(selection.Databases)+len(selection.Tables) > 0 {
			b.Spec.Selection = selection
		}
		if err := backup.Invalid(backup.CheckBackup(b)); err != nil {
			return err
		}
		w := &run{client: c, object: b, noun: "backup", out: command.OutOrStdout(), read: func() course { return backupCourse(b) }}
		return w.follow(command.Context(), args[0], *patience)
	}
	return command
}

// timed returns a name that sorts by time.
func timed(prefix string) string {
	return prefix + "-" + time.Now().UTC().Format("20060102-150405")
}

func templateOf(ctx context.Context, c client.Client, namespace, installation, name string) (backupv1.BackupTemplate, error) {
	var list backupv1.ClickHouseBackupScheduleList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return backupv1.BackupTemplate{}, fmt.Errorf("list the schedules: %w", err)
	}
	schedules := slices.DeleteFunc(list.Items, func(s backupv1.ClickHouseBackupSchedule) bool {
		return name == "" && s.Spec.Installation != installation || name != "" && s.Name != name
	})
	var names []string
	for _, s := range schedules {
		names = append(names, s.Name)
	}
	switch {
	case len(names) == 1:
		return schedules[0].Spec.BackupTemplate, nil
	case len(names) > 1:
		return backupv1.BackupTemplate{}, fmt.Errorf("%s has the schedules %s; choose one with --like, or give --to", installation, strings.Join(names, ", "))
	case name != "":
		return backupv1.BackupTemplate{}, fmt.Errorf("there is no schedule %s in namespace %s", name, namespace)
	default:
		return backupv1.BackupTemplate{}, errors.New(installation + " has no schedule to take a destination from; give --to, with --secret or --pod-identity")
	}
}

func backupCourse(b *backupv1.ClickHouseBackup) course {
	c := course{Report: b.Status.Report, Run: b.Status.Run, warnings: b.Status.Warnings}
	for _, shard := range b.Status.Shards {
		doing := ""
		if shard.Phase != backupv1.Pending {
			doing = "on " + shard.Host
		}
		c.shards = append(c.shards, shardCourse{shard.Cluster + "/" + shard.Shard, shard.Run, doing})
	}
	return c
}
