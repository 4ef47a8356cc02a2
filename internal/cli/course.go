package cli

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/model"
)

// sizeInterval is the time between lines that report only a new size.
const sizeInterval = 5 * time.Second

// course is what the statuses of a backup and of a restore have in common.
type course struct {
	backupv1.Report
	backupv1.Run
	warnings []string
	shards   []shardCourse
}

type shardCourse struct {
	name string
	backupv1.Run
	doing string
}

// run is a backup or a restore that a command makes and follows.
type run struct {
	client client.Client
	object client.Object
	noun   string
	// read returns the course that object now has.
	read func() course
	out  io.Writer

	// said holds the last line about each subject, and sized when a size was last reported.
	said  map[string]string
	sized time.Time
}

func (r *run) follow(ctx context.Context, installation string, patience patience) error {
	key := client.ObjectKeyFromObject(r.object)
	if _, err := newRequest(ctx, r.client, model.ClickHouse, client.ObjectKey{Namespace: key.Namespace, Name: installation}, "", r.out); err != nil {
		return err
	}
	if err := r.client.Create(ctx, r.object); meta.IsNoMatchError(err) {
		return fmt.Errorf("the cluster does not know Hearth's kinds for backups; install them with %q", "hearth crds --apply")
	} else if err != nil {
		return fmt.Errorf("create %s %s: %w", r.noun, key.Name, err)
	}
	fmt.Fprintf(r.out, "Created %s %s\n", r.noun, key.Name)
	if !patience.wait {
		return nil
	}
	began := time.Now()
	r.said = map[string]string{}
	return wait.PollUntilContextCancel(ctx, progressInterval, false, func(ctx context.Context) (bool, error) {
		// Decoding over the last reading would keep the fields that have since gone.
		reflect.ValueOf(r.object).Elem().SetZero()
		if err := r.client.Get(ctx, key, r.object); err != nil {
			return false, fmt.Errorf("read %s %s: %w", r.noun, key.Name, err)
		}
		c := r.read()
		switch r.show(c, time.Now()); {
		case c.Phase == backupv1.Failed:
			return false, fmt.Errorf("%s %s failed: %s: %s", r.noun, key.Name, c.Reason, c.Message)
		case c.Phase == backupv1.Completed:
			fmt.Fprintf(r.out, "Completed %s: %s\n", joined(" in ", c.Size, c.Duration), c.Message)
			return true, nil
		case patience.timeout > 0 && time.Since(began) > patience.timeout:
			return false, fmt.Errorf("not done after %s; %s %s goes on until it is deleted", patience.timeout, r.noun, key.Name)
		}
		return false, nil
	})
}

// show prints what has changed.
func (r *run) show(c course, now time.Time) {
	say := func(subject, line string) {
		if r.said[subject] != line {
			r.said[subject] = line
			fmt.Fprintln(r.out, "  "+line)
		}
	}
	for _, warning := range c.warnings {
		say(warning, "warning: "+warning)
	}
	for _, shard := range c.shards {
		switch shard.Phase {
		case backupv1.Pending:
		case backupv1.Running:
			say(shard.name, fmt.Sprintf("%s: %s", shard.name, joined(" ", string(shard.Phase), shard.doing)))
		default:
			say(shard.name, fmt.Sprintf("%s: %s", shard.name, joined(", ", joined(" ", string(shard.Phase), shard.doing), shard.Size, shard.Duration)))
		}
	}
	if backup.Finished(c.Phase) || c.Reason == "" {
		return
	}
	if c.Reason != string(backup.InProgress) {
		say("", c.Reason+": "+c.Message)
	} else if say("", c.Message); c.Size != "" && now.Sub(r.sized) >= sizeInterval {
		r.sized = now
		say("size", c.Size+" so far")
	}
}

func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
