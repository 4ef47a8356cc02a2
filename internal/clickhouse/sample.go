package clickhouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// State is what a server says of itself.
type State struct {
	Version string   `json:"version"`
	Markers []string `json:"markers"`
	// Foreign counts the statements that others than this client have sent since the server started.
	Foreign int64 `json:"statements"`
	// Doubt is how far Foreign may be off either way: the server may or may not have counted those
	// of this client's statements, such as a scrape's, that were under way meanwhile.
	Doubt   int64   `json:"-"`
	Running int     `json:"running"`
	Oldest  float64 `json:"oldest"`

	// LoadError is why some table could not be opened; the counts below are then unknown.
	LoadError  string `json:"-"`
	Loading    int    `json:"loading"`
	Tables     int    `json:"tables"`
	Replicated int    `json:"replicated"`
	ReadOnly   int    `json:"read_only"`
	Backlog    int    `json:"backlog"`
	LagSeconds int64  `json:"lag"`

	// Backups counts the backups and restores under way, and BackupAge is the seconds since the first began.
	Backups   int   `json:"backups"`
	BackupAge int64 `json:"backup_age"`
}

// Lag returns how far the most delayed replicated table is behind.
func (s State) Lag() time.Duration {
	return time.Duration(s.LagSeconds) * time.Second
}

// UserTables is the condition that picks, in system.tables, the tables that users keep on a server.
// Databases that only mirror another system are left out: listing them means calling that system.
const UserTables = "database IN (SELECT name FROM system.databases WHERE name NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')" +
	" AND engine IN ('Atomic', 'Ordinary', 'Replicated', 'Memory', 'Lazy', 'Overlay'))"

var (
	activityQuery = fmt.Sprintf(`SELECT version() AS version,
  arrayConcat((SELECT groupArray(substitution) FROM system.macros WHERE position(macro, '%[1]s') = 1),
    (SELECT groupArray(value) FROM system.settings WHERE name = '%[2]s')) AS markers,
  (SELECT sum(value) FROM system.events WHERE event = 'Query') AS statements,
  count() AS running, max(elapsed) AS oldest FROM system.processes WHERE user NOT IN ('%[3]s', '')`,
		revision.MarkerMacroPrefix, revision.MarkerSetting, model.OperatorUser)

	// These columns cost no request to Keeper.
	tablesQuery = `SELECT (SELECT count() FROM system.tables WHERE ` + UserTables + `) AS tables,
  count() AS replicated, countIf(is_readonly OR is_session_expired) AS read_only,
  sum(inserts_in_queue) AS backlog, max(absolute_delay) AS lag FROM system.replicas`
)

const (
	backupsQuery = `SELECT count() AS backups, max(dateDiff('second', start_time, now())) AS backup_age FROM system.backups
  WHERE toString(status) IN ('CREATING_BACKUP', 'RESTORING')`
	loadingQuery = `SELECT *, (SELECT count() FROM system.asynchronous_loader WHERE status = 'PENDING') AS loading FROM (` + backupsQuery + `)`
)

// State asks the server how it is.
func (c *Client) State(ctx context.Context) (State, error) {
	ended := c.ended.Load()
	state, err := SelectOne[State](ctx, c, activityQuery)
	if err != nil {
		return State{}, err
	}
	state.Foreign -= c.sent.Load()
	state.Doubt = c.begun.Load() - ended - 1
	slices.Sort(state.Markers)
	if version, _ := model.ParseVersion(state.Version); version.AtLeast(model.Oldest.Major, model.Oldest.Minor) {
		query := backupsQuery
		// From this release on, ports open while tables still load, and listing those would block.
		if version.AtLeast(24, 1) {
			query = loadingQuery
		}
		work, err := SelectOne[State](ctx, c, query)
		if err != nil {
			return State{}, err
		}
		if state.Loading, state.Backups, state.BackupAge = work.Loading, work.Backups, work.BackupAge; state.Loading > 0 {
			return state, nil
		}
	}
	tables, err := SelectOne[State](ctx, c, tablesQuery)
	// ASYNC_LOAD_FAILED, ASYNC_LOAD_WAIT_FAILED: the server stays up without the table.
	if Code(err) == 695 || Code(err) == 722 {
		state.LoadError = err.Error()
		return state, nil
	}
	state.Tables, state.Replicated, state.ReadOnly = tables.Tables, tables.Replicated, tables.ReadOnly
	state.Backlog, state.LagSeconds = tables.Backlog, tables.LagSeconds
	return state, err
}

// Reload makes the server read its configuration again. The objection is what it has against that
// configuration; an error means that nothing was learnt.
func (c *Client) Reload(ctx context.Context) (objection string, err error) {
	err = c.Exec(ctx, "SYSTEM RELOAD CONFIG", nil)
	if err == nil || !aboutConfig(err) {
		return "", err
	}
	return err.Error(), nil
}

// Trial makes a throwaway server read the settings that it otherwise reads only when first needed.
func (c *Client) Trial(ctx context.Context) (objection string, err error) {
	for _, statement := range []string{
		"CREATE DATABASE IF NOT EXISTS hearth_preflight",
		"CREATE TABLE IF NOT EXISTS hearth_preflight.t (x UInt8) ENGINE = MergeTree ORDER BY x",
		"SELECT count() FROM system.merge_tree_settings",
	} {
		if err := c.Exec(ctx, statement, nil); err != nil && aboutConfig(err) {
			return err.Error(), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// ForgetAddresses makes the server look its peers up again.
func (c *Client) ForgetAddresses(ctx context.Context) error {
	return c.Exec(ctx, "SYSTEM DROP DNS CACHE", nil)
}

// Denied reports whether the server refused the login.
func Denied(err error) bool {
	// UNKNOWN_USER, WRONG_PASSWORD, REQUIRED_PASSWORD, IP_ADDRESS_NOT_ALLOWED, AUTHENTICATION_FAILED.
	return slices.Contains([]int{192, 193, 194, 195, 516}, Code(err))
}

var unresolved = regexp.MustCompile(`Host not found|No address found|DNS error`)

// aboutConfig tells a refusal from a passing fault of the network, of Keeper or of load.
func aboutConfig(err error) bool {
	// TIMEOUT_EXCEEDED, DNS_ERROR, TOO_MANY_SIMULTANEOUS_QUERIES, SOCKET_TIMEOUT, NETWORK_ERROR,
	// MEMORY_LIMIT_EXCEEDED, KEEPER_EXCEPTION.
	passing := []int{0, 159, 198, 202, 209, 210, 241, 999}
	// Old servers resolve every peer when they reload, and report a miss without a code of its own.
	return !slices.Contains(passing, Code(err)) && !Denied(err) && !unresolved.MatchString(err.Error())
}
