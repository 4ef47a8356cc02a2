package bucket

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

type relayed struct {
	Place
	server *clickhouse.Client

	mu       sync.Mutex
	settings clickhouse.Settings
}

// Relayed returns a Store that a server reaches on the operator's behalf.
func Relayed(place Place, server *clickhouse.Client) Store {
	return &relayed{Place: place, server: server}
}

func (r *relayed) known(ctx context.Context) (_ clickhouse.Settings, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settings == nil {
		wanted := r.Settings()
		maps.Copy(wanted, clickhouse.Settings{
			"s3_truncate_on_insert": "1", "s3_create_new_file_on_insert": "0", "s3_throw_on_zero_files_match": "0",
			"s3_ignore_file_doesnt_exist": "0", "s3_skip_empty_files": "0", "use_hive_partitioning": "0", "async_insert": "0",
		})
		r.settings, err = r.server.Known(ctx, wanted)
	}
	return maps.Clone(r.settings), err
}

type listed struct {
	Path, Data string
	Size       int64
}

func (r *relayed) read(ctx context.Context, columns, key, format string) ([]listed, error) {
	settings, err := r.known(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := clickhouse.Select[listed](ctx, r.server, fmt.Sprintf("SELECT %s FROM s3(%s, %s)", columns, r.Arguments(key), format), settings)
	for i := range rows {
		rows[i].Path = strings.TrimPrefix(rows[i].Path, r.Bucket+"/"+r.folder(""))
	}
	return rows, relay(err)
}

const (
	// blob reads an object as one value, and names reads none of it.
	blob  = "'RawBLOB', 'data String'"
	names = "'One'"
)

func (r *relayed) Check(ctx context.Context) error {
	_, err := r.read(ctx, "_path AS path", "hearth-check-*", names)
	return err
}

func (r *relayed) Get(ctx context.Context, key string) ([]byte, error) {
	rows, err := r.read(ctx, "hex(data) AS data", key, blob)
	if len(rows) == 0 {
		return nil, err
	}
	return hex.DecodeString(rows[0].Data)
}

func (r *relayed) Has(ctx context.Context, key string) (bool, error) {
	// A pattern is answered from a listing, where a missing object is no error.
	rows, err := r.read(ctx, "_path AS path", key+"*", names)
	for _, row := range rows {
		if row.Path == key {
			return true, nil
		}
	}
	return false, err
}

func (r *relayed) Put(ctx context.Context, key string, data []byte) error {
	settings, err := r.known(ctx)
	if err != nil {
		return err
	}
	return relay(r.server.Exec(ctx, fmt.Sprintf("INSERT INTO FUNCTION s3(%s, %s) FORMAT RawBLOB\n%s", r.Arguments(key), blob, data), settings))
}

func (r *relayed) Walk(ctx context.Context, folder string, visit func(string, int64)) error {
	rows, err := r.read(ctx, "_path AS path, _size AS size", folder+"/**", names)
	for _, row := range rows {
		visit(row.Path, row.Size)
	}
	return err
}

func (r *relayed) Folders(ctx context.Context, holding string) (folders []string, err error) {
	rows, err := r.read(ctx, "_path AS path", "*/"+holding, names)
	for _, row := range rows {
		folders = append(folders, path.Dir(row.Path))
	}
	return folders, err
}

// Remove truncates a table over each object, which is the only way that SQL has to delete one.
func (r *relayed) Remove(ctx context.Context, keys ...string) error {
	return removeEach(ctx, keys, func(ctx context.Context, key string) error {
		session, err := r.known(ctx)
		if err != nil {
			return err
		}
		session["session_id"], session["session_timeout"] = rand.Text(), "5"
		// A server writes odd characters of a table's name as %2E, which an address would decode.
		address := r.Arguments(strings.ReplaceAll(key, "%", "%25"))
		if err := r.server.Exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE doomed (data String) ENGINE = S3(%s, 'RawBLOB')", address), session); err != nil {
			return relay(err)
		}
		return relay(r.server.Exec(ctx, "TRUNCATE TABLE doomed", session))
	})
}

func relay(err error) error {
	switch fault := Fault(fmt.Sprint(err)); {
	case err == nil:
		return nil
	case errors.Is(fault, ErrDenied):
		return fmt.Errorf("%w of the server's pod", fault)
	case fault != nil:
		return fault
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the server gets no answer from the store")
	default:
		return fmt.Errorf("ask the store through a server: %w", err)
	}
}
