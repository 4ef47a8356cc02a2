package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

const (
	pollPeriod  = 250 * time.Millisecond
	retryPeriod = time.Second
	stepTimeout = 10 * time.Second
)

// configurator keeps the View configured. Every replica runs one, so that a standby's caches are
// warm; only the leader's writes anything.
type configurator struct {
	view     *scope.View
	loader   *config.Loader
	elected  <-chan struct{}
	log      logger
	journal  journal
	records  *records
	secrets  *namedSecrets
	watch    *mirror.Mirror
	stale    chan struct{}
	inForce  atomic.Bool
	releases sync.WaitGroup

	// restored and leading tell which of the two readings of the saved state are done.
	restored, leading bool
	// resources are those that effective was built from.
	resources []*unstructured.Unstructured
	effective *config.Effective
}

func newConfigurator(c client.WithWatch, view *scope.View, loader *config.Loader, identity controller.Identity, log logger, elected <-chan struct{}) *configurator {
	stale := make(chan struct{}, 1)
	reload := func() {
		select {
		case stale <- struct{}{}:
		default:
		}
	}
	options := mirror.Options{Client: c, OnState: reload, OnChange: func(_, _ client.Object) { reload() }}
	secrets := &namedSecrets{options: options}

	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(chiv1.GroupVersion.WithKind("ClickHouseOperatorConfigurationList"))
	options.List, options.Namespace = list, identity.Namespace
	return &configurator{
		view: view, loader: loader, elected: elected, log: log, journal: journal{log: log.Logger},
		records: &records{client: c, identity: identity, log: log.Logger}, secrets: secrets, watch: mirror.New(options), stale: stale,
	}
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (c *configurator) NeedLeaderElection() bool {
	return false
}

func (c *configurator) ready(*http.Request) error {
	if !c.inForce.Load() {
		return errors.New("no configuration is in force yet")
	}
	return nil
}

// Start implements manager.Runnable.
func (c *configurator) Start(ctx context.Context) error {
	defer c.releases.Wait()
	c.watch.Start(ctx, func(string) bool { return true })
	poll, audit := time.NewTicker(pollPeriod), time.NewTicker(auditPeriod)
	defer poll.Stop()
	defer audit.Stop()

	elected, isLeader, reload := c.elected, false, true
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
			// The View's news is taken up once a tick, since it comes in bursts.
			edited := c.loader.Poll()
			if reload = reload || edited; !c.view.Changed() && !edited {
				continue
			}
		case <-c.stale:
			reload = true
		case <-elected:
			elected, isLeader = nil, true
		case <-audit.C:
			c.records.distrust()
		case <-retry:
		}

		var err error
		if reload {
			err = c.load(ctx)
			reload = err != nil
		}
		faults := c.view.Faults()
		c.journal.faults(faults)
		if isLeader && c.effective != nil {
			err = errors.Join(err, c.lead(ctx, faults))
		}
		if retry = nil; err != nil {
			retry = time.After(retryPeriod)
		}
		if ctx.Err() == nil && !errors.Is(err, mirror.ErrSyncing) {
			c.journal.obstacle(err)
		}
	}
}

// load puts the sources in force, unless one of them cannot be read yet.
func (c *configurator) load(ctx context.Context) error {
	if err := c.watch.Complete(); err != nil {
		return fmt.Errorf("read the ClickHouseOperatorConfigurations: %w", err)
	}
	if !c.restored {
		saved, err := c.records.readState(ctx)
		if err != nil {
			return err
		}
		c.loader.Memory, c.restored = saved.Memory, true
	}

	var resources []*unstructured.Unstructured
	for _, object := range c.watch.List() {
		resources = append(resources, object.(*unstructured.Unstructured))
	}
	var effective config.Effective
	if err := c.secrets.during(ctx, func(read config.SecretReader) { effective = c.loader.Load(resources, read) }); err != nil {
		return err
	}
	c.resources, c.effective = resources, &effective
	c.journal.configuration(effective)
	if effective.Config == nil || c.inForce.Load() && reflect.DeepEqual(effective.Config, c.view.Config()) {
		return nil
	}
	c.log.setVerbosity(effective.Config.Verbosity)
	c.view.Configure(ctx, effective.Config)
	c.inForce.Store(true)
	return nil
}

// lead does the leader's part: it releases, saves the state and reports.
func (c *configurator) lead(ctx context.Context, faults []string) error {
	var err error
	if c.inForce.Load() {
		if !c.leading {
			// The previous leader may have written since this process started.
			saved, err := c.records.readState(ctx)
			if err != nil {
				return err
			}
			c.view.Inherit(saved.Held)
			c.releases.Go(func() { c.view.Release(ctx, c.records.announceRelease) })
			c.leading = true
		}
		err = c.records.writeState(ctx, state{Memory: c.loader.Memory, Held: c.view.Held()})
	}
	r := newReport(c.records.identity, *c.effective, faults, c.view.Leaving())
	err = errors.Join(err, c.records.writeReport(ctx, r))
	for _, resource := range c.resources {
		err = errors.Join(err, c.records.writeStatus(ctx, resource, r))
	}
	return err
}
