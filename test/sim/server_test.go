package sim

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
)

// files is what a server makes of one version of a Secret.
type files struct {
	text    string
	marker  string
	users   bool
	members []render.Member
	// flaws are the flawed settings in it.
	flaws                  []flaw
	newSetting, newProfile bool
}

func (w *world) read(secret *corev1.Secret) *files {
	if known := w.opened[secret]; known != nil {
		return known
	}
	f := &files{text: string(bytes.Join(sorted(secret.Data), nil)), marker: revision.Marker(secret), users: secret.Data[render.UsersFile] != nil}
	for _, flaw := range []flaw{unknownSetting, unknownProfile, fatalWithData, fatalInShard, fatalReload} {
		if strings.Contains(f.text, string(flaw)) {
			f.flaws = append(f.flaws, flaw)
		}
	}
	f.newSetting, f.newProfile = strings.Contains(f.text, newSetting), strings.Contains(f.text, newProfile)
	if raft := secret.Data[render.RaftFile]; raft != nil {
		f.members, _ = render.ReadRaft(map[string]string{render.RaftFile: string(raft)})
	}
	w.opened[secret] = f
	return f
}

// setting returns the number that some file gives a setting.
func setting(all []*files, name string) int {
	for _, f := range all {
		if _, rest, found := strings.Cut(f.text, "<"+name+">"); found {
			number, _ := strconv.Atoi(rest[:strings.IndexByte(rest, '<')])
			return number
		}
	}
	return -1
}

func bootOf(version string, all []*files) boot {
	return boot{version, setting(all, restartSetting), slices.ContainsFunc(all, func(f *files) bool { return f.newSetting })}
}

func hash(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

// server is a ClickHouse or Keeper process.
type server struct {
	started, upAt  time.Time
	up             bool
	booted, loaded []*files
	// reloadError is its objection to the files that it sees now.
	reloadError flaw

	// listedAt is when the Service last named it, queryAt when a query last arrived, and queries
	// holds those that are running.
	listedAt, queryAt time.Time
	queries           []query
	// behindSince is when it first lacked rows that a sibling has.
	behindSince time.Time
	// backup is the last that it began.
	backup query

	member
}

type query struct {
	began, ends time.Time
}

func (s *server) admits(password string) bool {
	hashed := hash(password)
	return slices.ContainsFunc(s.loaded, func(f *files) bool { return strings.Contains(f.text, hashed) })
}

// disk is the content of a data volume.
type disk struct {
	schema bool
	// replicated and plain have a bit for each insert whose rows are in a table of that sort.
	replicated, plain uint64
	// log is the length of a Keeper's log, and members the last membership in it.
	log     int
	members []int
}

func (w *world) diskOf(n *node) *disk {
	return w.disks[claimOf(n.host)]
}

// objection returns what keeps a server from starting on its present files.
func (w *world) objection(n *node) flaw {
	for _, f := range n.files {
		if flaw := objectionTo(n, f); flaw != "" {
			return flaw
		}
	}
	if w.spec.Keeper && !n.preflight {
		return raftObjection(n)
	}
	return ""
}

func objectionTo(n *node, f *files) flaw {
	switch {
	case f.newSetting && n.version < newVersion:
		return newSetting
	case f.newProfile && n.version < newVersion:
		return newProfile
	}
	for _, flaw := range f.flaws {
		if flaw.catchable() || !n.preflight && (flaw != fatalInShard || shardOf(n.host) == 1) {
			return flaw
		}
	}
	return ""
}

func (w *world) runServer(n *node) {
	s := n.server
	switch {
	case s == nil, w.now.Before(s.upAt):
	case n.failure != "":
		w.exit(n)
	case !s.up:
		s.up = true
		w.logf("%s is up", n.pod.Name)
		delete(w.downed, n.host)
	case !w.dawdles():
		reload(n)
	}
}

// reload keeps the old users if the new are bad. Of a bad main configuration it applies the macros,
// and with them the marker. It does not look at what only a start reads.
func reload(n *node) {
	s := n.server
	if s.reloadError == "" && slices.Equal(s.loaded, n.files) {
		return
	}
	loaded := slices.Clone(n.files)
	s.reloadError = ""
	for i, f := range n.files {
		if flaw := objectionTo(n, f); flaw != "" && f.users {
			s.reloadError, loaded[i] = flaw, s.loaded[i]
		} else if slices.Contains(f.flaws, fatalReload) {
			s.reloadError = fatalReload
		}
	}
	s.loaded = loaded
}

// dnsLife is how long clients go on using an address that the Service no longer has.
const dnsLife = 5 * time.Second

// runClients sends queries and inserts through the Service, and lets replicas fetch from each other.
func (w *world) runClients() {
	hosts := w.hosts()
	for _, n := range hosts {
		if !n.up() {
			continue
		}
		s, d := n.server, w.diskOf(n)
		s.queries = slices.DeleteFunc(s.queries, func(q query) bool { return !q.ends.After(w.now) })
		if w.listed(n.pod) {
			s.listedAt = w.now
		}
		if w.Traffic && w.now.Sub(s.listedAt) <= dnsLife {
			s.queryAt, s.queries = w.now, append(s.queries, query{w.now, w.after(1, 4)})
			if d.schema && s.listedAt.Equal(w.now) && !w.readOnly() && w.rng.IntN(16) == 0 {
				d.replicated |= w.nextInsert()
			}
		}
		switch {
		case w.missing(n, hosts) == 0:
			s.behindSince = time.Time{}
		case !w.readOnly() && !w.now.Before(w.lagUntil) && !w.dawdles():
			d.replicated |= w.missing(n, hosts)
		case s.behindSince.IsZero():
			s.behindSince = w.now
		}
	}
}

// nextInsert returns the bit of a new insert; none once all are used.
func (w *world) nextInsert() uint64 {
	w.inserts++
	return 1 << (w.inserts - 1)
}

// missing returns the rows that a replica could fetch now.
func (w *world) missing(n *node, hosts []*node) uint64 {
	var rows uint64
	for _, other := range hosts {
		if other.up() && shardOf(other.host) == shardOf(n.host) && w.diskOf(n).schema {
			rows |= w.diskOf(other).replicated
		}
	}
	return rows &^ w.diskOf(n).replicated
}

func count(rows uint64) int {
	return bits.OnesCount64(rows)
}

func (w *world) readOnly() bool {
	return w.now.Before(w.readOnlyUntil)
}

func (w *world) labelled(pod *corev1.Pod) bool {
	return pod.Labels[w.readyLabel] == "yes"
}

// listed reports whether the client Service has a pod among its endpoints.
func (w *world) listed(pod *corev1.Pod) bool {
	return pod != nil && w.labelled(pod) && len(pod.Status.Conditions) > 0 && pod.DeletionTimestamp == nil
}

// createTables is the user's first act on a new installation.
func (w *world) createTables() {
	for _, n := range w.hosts() {
		if d := w.diskOf(n); d != nil && w.spec.has(n.host) {
			d.schema, w.registered[n.host] = true, true
		}
	}
}
