package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/schema"
)

const (
	// conversationLimit keeps a pass short. Longer work is resumed by the next.
	conversationLimit = 10 * time.Second
	// hookLimit is longer, since a user's statement cannot be resumed.
	hookLimit = time.Minute
)

// converse carries out an action on a server.
func (e *Executor) converse(parent context.Context, action plan.Action) error {
	ctx, cancel := context.WithTimeout(parent, conversationLimit)
	defer cancel()
	// changing runs something that alters a server's tables, which the next pass must then see.
	changing := func(pod string, change func(*clickhouse.Client) error) error {
		defer e.Fleet.Refresh(parent, pod)
		return e.on(pod, change)
	}
	switch a := action.(type) {
	case plan.RunHook:
		return e.runHook(parent, a)
	case plan.ForgetAddresses:
		return e.forgetAddresses(ctx, a.Pods)
	case plan.CreateRoot:
		return e.Access.Ensemble(e.Namespace, a.Zookeeper).CreatePath(ctx, a.Zookeeper.Root)
	case plan.Yield:
		return e.Fleet.Yield(ctx, a.Pod)
	case plan.Reconfigure:
		return e.reconfigure(ctx, a)
	case plan.CopySchema:
		options := schema.Options{Scope: a.Scope, DropStale: a.Cluster.Rollout.DropOnLostVolume, Keeper: e.keeperOf(a.Cluster)}
		return e.on(a.From, func(from *clickhouse.Client) error {
			return changing(a.To, func(to *clickhouse.Client) error { return schema.Copy(ctx, from, to, options) })
		})
	case plan.HandOver:
		defer e.Fleet.Refresh(parent, a.From)
		return e.handOver(ctx, a)
	case plan.DropReplicated:
		return changing(a.Pod, func(c *clickhouse.Client) error { return schema.DropReplicated(ctx, c) })
	case plan.DropReplica:
		return e.on(a.Pod, func(c *clickhouse.Client) error { return schema.DropReplica(ctx, c, a.Replica, e.keeperOf(a.Cluster)) })
	case plan.RestoreReplicas:
		return changing(a.Pod, func(c *clickhouse.Client) error { return schema.Restore(ctx, c) })
	default:
		return fmt.Errorf("unknown action %T", action)
	}
}

func (e *Executor) on(pod string, use func(*clickhouse.Client) error) error {
	c, err := e.Fleet.SQL(pod)
	if err != nil {
		return err
	}
	return use(c)
}

func (e *Executor) keeperOf(cluster *model.Cluster) schema.Keeper {
	keeper := schema.Keeper{Ensemble: e.Access.Ensemble(e.Namespace, cluster.Zookeeper), DropActive: cluster.Rollout.DropActive}
	if cluster.Zookeeper != nil {
		keeper.Root = cluster.Zookeeper.Root
	}
	return keeper
}

// runHook reports a failed statement by its position and code: the server's text would quote it,
// and it may hold credentials.
func (e *Executor) runHook(ctx context.Context, a plan.RunHook) error {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	err := e.on(a.Pod, func(c *clickhouse.Client) error {
		for i, statement := range a.Hook.Queries {
			if err := c.Exec(ctx, statement, nil); clickhouse.Code(err) != 0 {
				return fmt.Errorf("queries[%d] failed with code %d; the server's log has the details", i, clickhouse.Code(err))
			} else if err != nil {
				return fmt.Errorf("queries[%d]: %w", i, err)
			}
		}
		return nil
	})
	if err != nil && a.Hook.IgnoreFailure {
		e.Emit(ctx, plan.Event{Reason: string(plan.HookFailed), Warning: true, Message: e.Mask(fmt.Sprintf("Going on despite a failure to %s: %s", a, err))})
		return nil
	}
	return err
}

// forgetAddresses is a courtesy: a server that misses it refreshes its cache by itself.
func (e *Executor) forgetAddresses(ctx context.Context, pods []string) error {
	ctx, cancel := context.WithTimeout(ctx, e.Access.ConnectTimeout)
	defer cancel()
	var all errgroup.Group
	all.SetLimit(parallel)
	for _, pod := range pods {
		all.Go(func() error {
			if err := e.on(pod, func(c *clickhouse.Client) error { return c.ForgetAddresses(ctx) }); err != nil {
				e.Log.Debug("DNS cache not dropped", "pod", pod, "cause", err)
			}
			return nil
		})
	}
	return all.Wait()
}

func (e *Executor) reconfigure(ctx context.Context, a plan.Reconfigure) error {
	member, err := e.Fleet.Member(a.Pod)
	if err != nil {
		return err
	}
	if a.Remove {
		return member.Remove(ctx, a.Member.ID)
	}
	return member.Add(ctx, a.Member.ID, a.Member.Host, a.Member.Port)
}

func (e *Executor) handOver(ctx context.Context, a plan.HandOver) error {
	survivors := make([]*clickhouse.Client, len(a.To))
	var missing error
	for i, pod := range a.To {
		var err error
		survivors[i], err = e.Fleet.SQL(pod)
		missing = errors.Join(missing, err)
	}
	if missing != nil {
		return missing
	}
	return e.on(a.From, func(from *clickhouse.Client) error { return schema.HandOver(ctx, from, survivors) })
}
