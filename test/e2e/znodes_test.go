//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/keeper"
)

// zkSession runs use on a session with the Keeper member at an IP address.
func zkSession(ctx context.Context, ip string, use func(*zk.Conn) error) error {
	member := keeper.Member{Address: net.JoinHostPort(ip, "2181"), Dial: (&net.Dialer{Timeout: time.Second}).DialContext}
	return keeper.Ensemble{Members: []keeper.Member{member}}.Session(ctx, use)
}

// znodes returns the sorted children of a node, as one member has them. An absent node has none.
func (i *installation) znodes(place, node string) (children []string) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		require.NoError(c, zkSession(i.Context(), i.pod(c, place).Status.PodIP, func(conn *zk.Conn) error {
			_, err := conn.Sync("/")
			if err == nil {
				children, _, err = conn.Children(node)
			}
			if errors.Is(err, zk.ErrNoNode) {
				return nil
			}
			return err
		}))
	})
	slices.Sort(children)
	return children
}

// deleteZnodes removes a node with all that is below it.
func (i *installation) deleteZnodes(node string) {
	i.Helper()
	var remove func(conn *zk.Conn, node string) error
	remove = func(conn *zk.Conn, node string) error {
		children, _, err := conn.Children(node)
		for _, child := range children {
			err = errors.Join(err, remove(conn, node+"/"+child))
		}
		return errors.Join(err, conn.Delete(node, -1))
	}
	require.NoError(i, zkSession(i.Context(), i.pod(i, "0-0").Status.PodIP, func(conn *zk.Conn) error { return remove(conn, node) }))
}

// znodeWriter creates nodes in a Keeper for as long as the test runs, through whichever member answers.
type znodeWriter struct {
	keeper       *installation
	mu           sync.Mutex
	acknowledged []string
}

const writtenZnodes = "/written"

func (i *installation) writeZnodes() *znodeWriter {
	require.NoError(i, zkSession(i.Context(), i.pod(i, "0-0").Status.PodIP, func(conn *zk.Conn) error {
		_, err := conn.Create(writtenZnodes, nil, 0, zk.WorldACL(zk.PermAll))
		return err
	}))
	w, ctx, pace := &znodeWriter{keeper: i}, i.Context(), time.NewTicker(tick/2)
	write := func(conn *zk.Conn) error {
		for {
			node, err := conn.Create(writtenZnodes+"/n", nil, zk.FlagSequence, zk.WorldACL(zk.PermAll))
			if err != nil {
				return err
			}
			w.mu.Lock()
			w.acknowledged = append(w.acknowledged, path.Base(node))
			w.mu.Unlock()
			<-pace.C
		}
	}
	go func() {
		defer pace.Stop()
		for attempt := 0; ctx.Err() == nil; attempt++ {
			<-pace.C
			var pods corev1.PodList
			if kube.List(ctx, &pods, client.InNamespace(i.namespace), client.MatchingLabels{i.kind.NameLabel(): i.name}) != nil || len(pods.Items) == 0 {
				continue
			}
			if ip := pods.Items[attempt%len(pods.Items)].Status.PodIP; ip != "" {
				// A session ends with its member. What was not acknowledged may be lost.
				brief, cancel := context.WithTimeout(ctx, 5*time.Second)
				_ = zkSession(brief, ip, write)
				cancel()
			}
		}
	}()
	w.lostNothing()
	return w
}

func (w *znodeWriter) written() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.acknowledged)
}

// lostNothing waits for one more write, and asserts that every member has all that were acknowledged.
func (w *znodeWriter) lostNothing() {
	k, before := w.keeper, len(w.written())
	k.Helper()
	k.eventually(func(c *assert.CollectT) { assert.Greater(c, len(w.written()), before, "acknowledged writes") })
	written := w.written()
	// A Keeper that went back in time would give out a number twice.
	require.IsIncreasing(k, written)
	for _, place := range k.places() {
		held := k.znodes(place, writtenZnodes)
		lost := slices.DeleteFunc(slices.Clone(written), func(name string) bool { _, found := slices.BinarySearch(held, name); return found })
		require.Empty(k, lost, "acknowledged nodes that member %s lacks", place)
	}
}
