package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/hearth-operator/hearth/internal/bucket"
	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/schema"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Server is what backups need of a ClickHouse.
type Server interface {
	State(ctx context.Context) (clickhouse.State, error)
	Describe(ctx context.Context) (schema.Contents, error)
	Inventory(ctx context.Context) (*snapshot.Inventory, error)
	Members(ctx context.Context, place string) ([]schema.Member, error)

	// Start returns once the server has taken an operation, or if it is running it already.
	Start(ctx context.Context, op Operation) error
	Progress(ctx context.Context, id string) (Progress, error)
	Cancel(ctx context.Context, id string) error
	// Restoring reports whether any restore is under way.
	Restoring(ctx context.Context) (bool, error)

	// These may return schema.ErrUnfinished. CopySchema and CatchUp take from another replica.
	Lay(ctx context.Context, objects []schema.Object, seed string) error
	CopySchema(ctx context.Context, from Server, objects []schema.Object) error
	CatchUp(ctx context.Context, from Server) error
}

// Operation is one BACKUP or RESTORE.
type Operation struct {
	ID      string
	Restore bool
	// Objects is SQL, such as ALL.
	Objects string
	Place   bucket.Place
	// Folder is the backup's, and Base that of the one that it builds on, if any.
	Folder, Base          string
	StructureOnly, Append bool
	// Bandwidth is in bytes per second; zero for no limit.
	Bandwidth int64
}

// Progress is what a server remembers of an operation. It forgets all when it restarts.
type Progress struct {
	// Status is empty if the server knows of no such operation.
	Status string
	Error  string
	Bytes  int64
	// ServerStart is in seconds of the server's clock, give or take one.
	ServerStart int64 `json:"server_start"`
}

func (p Progress) running() bool {
	return p.Status == "CREATING_BACKUP" || p.Status == "RESTORING"
}

func (p Progress) succeeded() bool {
	return p.Status == "BACKUP_CREATED" || p.Status == "RESTORED"
}

// cause says why an operation ended badly.
func (p Progress) cause() string {
	if text := clickhouse.Summarize(p.Error); text != "" {
		return schema.Redact(text)
	}
	return "the server reports " + p.Status
}

const (
	// question bounds what a server answers at once, and conversation what is resumed by the next call.
	question, conversation = 10 * time.Second, 30 * time.Second
	// storeRetries lets a server outlast some minutes without its store. Its own default is over an hour.
	storeRetries = "60"
)

// Connect returns the Server behind a client.
func Connect(client *clickhouse.Client) Server {
	return server{client}
}

type server struct {
	client *clickhouse.Client
}

func (s server) State(ctx context.Context) (clickhouse.State, error) {
	ctx, cancel := context.WithTimeout(ctx, question)
	defer cancel()
	return s.client.State(ctx)
}

func (s server) Describe(ctx context.Context) (schema.Contents, error) {
	ctx, cancel := context.WithTimeout(ctx, conversation)
	defer cancel()
	return schema.Describe(ctx, s.client)
}

func (s server) Inventory(ctx context.Context) (*snapshot.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, conversation)
	defer cancel()
	return schema.Inventory(ctx, s.client)
}

func (s server) Members(ctx context.Context, place string) ([]schema.Member, error) {
	return schema.Members(ctx, s.client, place)
}

func (s server) Lay(ctx context.Context, objects []schema.Object, seed string) error {
	ctx, cancel := context.WithTimeout(ctx, conversation)
	defer cancel()
	return schema.Lay(ctx, s.client, objects, seed)
}

func (s server) CopySchema(ctx context.Context, from Server, objects []schema.Object) error {
	ctx, cancel := context.WithTimeout(ctx, conversation)
	defer cancel()
	return schema.Copy(ctx, from.(server).client, s.client, schema.Options{Scope: model.SchemaAll, Only: objects})
}

func (s server) CatchUp(ctx context.Context, from Server) error {
	ctx, cancel := context.WithTimeout(ctx, question)
	defer cancel()
	return schema.CatchUp(ctx, from.(server).client, s.client)
}

func (s server) Start(ctx context.Context, op Operation) error {
	ctx, cancel := context.WithTimeout(ctx, conversation)
	defer cancel()
	wanted := op.Place.Settings()
	wanted["max_query_size"], wanted["max_ast_elements"], wanted["backup_restore_s3_retry_attempts"] = "268435456", "5000000", storeRetries
	if op.Bandwidth > 0 {
		wanted["max_backup_bandwidth"] = strconv.FormatInt(op.Bandwidth, 10)
	}
	settings, err := s.client.Known(ctx, wanted)
	if err != nil {
		return err
	}
	if op.Restore {
		lenient, err := schema.Lenient(ctx, s.client)
		if err != nil {
			return err
		}
		maps.Copy(settings, lenient)
	}
	if err = s.client.Exec(ctx, op.statement(), settings); clickhouse.Code(err) != 0 {
		// The refusal may be for an earlier request of this id, whose answer was lost.
		if progress, unknown := s.Progress(ctx, op.ID); unknown != nil || progress.Status != "" {
			return unknown
		}
	}
	return err
}

func (op Operation) statement() string {
	text := fmt.Sprintf("BACKUP %s TO", op.Objects)
	if op.Restore {
		text = fmt.Sprintf("RESTORE %s FROM", op.Objects)
	}
	text += fmt.Sprintf(" S3(%s) SETTINGS id = %s", op.Place.Arguments(op.Folder), clickhouse.Literal(op.ID))
	if op.Base != "" {
		// The base's arguments are stored in the backup, so they must hold no credentials.
		text += fmt.Sprintf(", base_backup = S3(%s)", clickhouse.Literal(op.Place.URL(op.Base)))
		if !op.Place.PodIdentity {
			text += ", use_same_s3_credentials_for_base_backup = 1"
		}
	}
	if op.StructureOnly {
		text += ", structure_only = 1"
	}
	if op.Append {
		text += ", allow_non_empty_tables = 1"
	}
	return text + " ASYNC"
}

func (s server) Progress(ctx context.Context, id string) (Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, question)
	defer cancel()
	return clickhouse.SelectOne[Progress](ctx, s.client, `SELECT any(toString(b.status)) AS status, any(b.error) AS error,
  any(if(startsWith(toString(b.status), 'RESTOR'), bytes_read, compressed_size)) AS bytes, toUnixTimestamp(now()) - uptime() AS server_start
FROM system.backups AS b WHERE id = `+clickhouse.Literal(id))
}

func (s server) Cancel(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, question)
	defer cancel()
	return s.client.Exec(ctx, fmt.Sprintf("KILL QUERY WHERE query_id IN (SELECT query_id FROM system.backups WHERE id = %s) ASYNC", clickhouse.Literal(id)), nil)
}

func (s server) Restoring(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, question)
	defer cancel()
	row, err := clickhouse.SelectOne[struct{ N int }](ctx, s.client, "SELECT count() AS n FROM system.backups WHERE toString(status) = 'RESTORING'")
	return row.N > 0, err
}

// refused reports whether a server has turned a statement down, as opposed to not answering.
func refused(err error) bool {
	return clickhouse.Code(err) != 0 && !clickhouse.Denied(err) && !errors.Is(err, context.DeadlineExceeded)
}
