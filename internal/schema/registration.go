package schema

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// The servers' error codes that call for something other than giving up.
const (
	badArguments         = 36
	syntaxError          = 62
	fileDoesNotExist     = 107
	incorrectData        = 117
	timeoutExceeded      = 159
	replicaAlreadyExists = 253
	tableTooLargeToDrop  = 359
	keeperException      = 999
)

// keeperPatience is how long a server may take over one question to Keeper. Without a quorum it
// would take a session's timeout.
const keeperPatience = 3 * time.Second

// briefly makes SYSTEM SYNC give up on the server too, where it would otherwise outlive its client.
var briefly = clickhouse.Settings{"receive_timeout": "2"}

// registration is one replica's entry in Keeper.
type registration struct {
	// auxiliary names the Keeper, unless it is the server's main one.
	auxiliary string
	// path is the table's or the database's. A database's replica has the name shard|replica.
	path, name string
	database   bool
}

func parseRegistration(place, name string) registration {
	r := registration{path: cleanPath(place), name: name}
	if keeper, rest, ok := strings.Cut(place, ":/"); ok && !strings.Contains(keeper, "/") {
		r.path = cleanPath(rest)
		if keeper != "default" {
			r.auxiliary = keeper
		}
	}
	return r
}

func cleanPath(text string) string {
	return path.Clean("/" + text)
}

// place tells one set of replicas from all others.
func (r registration) place() string {
	if r.auxiliary != "" {
		return r.auxiliary + ":" + r.path
	}
	return r.path
}

func (r registration) node() string {
	return r.path + "/replicas/" + r.name
}

// sessionNode exists for as long as the replica has a session.
func (r registration) sessionNode() string {
	if r.database {
		return r.node() + "/active"
	}
	return r.node() + "/is_active"
}

func (r registration) byPath() string {
	return "ZKPATH " + clickhouse.Literal(r.place())
}

func (r registration) String() string {
	return fmt.Sprintf("replica %s of %s", r.name, r.place())
}

type presence int

const (
	// unknowable is for a Keeper that the server has no way to show.
	unknowable presence = iota
	registered
	lost
)

var errKeeperSilent = errors.New("the server gets no answer from Keeper")

func (s *server) shows(r registration) bool {
	return s.has("zookeeper") && (r.auxiliary == "" || s.has("zookeeper.zookeeperName"))
}

// children lists a node of r's Keeper through the server. One that does not exist has none.
func (s *server) children(ctx context.Context, r registration, node string) ([]string, error) {
	text := "SELECT name FROM system.zookeeper WHERE path = " + clickhouse.Literal(node)
	if r.auxiliary != "" {
		text += " AND zookeeperName = " + clickhouse.Literal(r.auxiliary)
	}
	brief, cancel := context.WithTimeout(ctx, keeperPatience)
	defer cancel()
	names, err := s.texts(brief, text)
	switch {
	case clickhouse.Code(err) == keeperException && strings.Contains(err.Error(), "No node"):
		return nil, nil
	case err != nil && brief.Err() != nil && ctx.Err() == nil:
		err = errKeeperSilent
	}
	return names, about(err, "read %s", node)
}

func (s *server) lookUp(ctx context.Context, r registration) (presence, error) {
	if !s.shows(r) {
		return unknowable, nil
	}
	switch children, err := s.children(ctx, r, r.node()); {
	case err != nil:
		return unknowable, err
	case len(children) == 0:
		return lost, nil
	}
	return registered, nil
}

var stillActive = regexp.MustCompile(`because it's active|is active`)

// unregister removes another replica's entries. From is the statement's FROM clause.
func (s *server) unregister(ctx context.Context, r registration, from string, k Keeper) error {
	if s.legacy() {
		return about(k.removeReplica(ctx, r), "remove %s", r)
	}
	text := "SYSTEM DROP REPLICA "
	if r.database {
		text = "SYSTEM DROP DATABASE REPLICA "
	}
	text += clickhouse.Literal(r.name) + " FROM " + from
	err := s.client.Exec(ctx, text, nil)
	if clickhouse.Code(err) != 0 && stillActive.MatchString(err.Error()) {
		if !k.DropActive || r.auxiliary != "" {
			return stillHasSession(r)
		}
		// No statement removes an active replica, so it is first made to look inactive.
		err = k.session(ctx, func(conn *zk.Conn) error { return ignoreAbsent(conn.Delete(k.node(r.sessionNode()), -1)) })
		if err == nil {
			err = s.client.Exec(ctx, text, nil)
		}
	}
	return about(redact(err, statement{}), "remove %s", r)
}

func stillHasSession(r registration) error {
	return unfinished("%s still has a session in Keeper", r)
}

func (k Keeper) node(node string) string {
	return cleanPath(k.Root + "/" + node)
}

func (k Keeper) session(ctx context.Context, use func(*zk.Conn) error) error {
	err := k.Ensemble.Session(ctx, use)
	if ctx.Err() != nil && (errors.Is(err, zk.ErrClosing) || errors.Is(err, zk.ErrConnectionClosed)) {
		return ctx.Err()
	}
	return err
}

func ignoreAbsent(err error) error {
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}
