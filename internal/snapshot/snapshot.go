package snapshot

import (
	"time"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// Snapshot is everything that a pass knows about one running installation.
type Snapshot struct {
	Now time.Time
	Objects
	// Status is what the last pass reported.
	Status chiv1.Status
	// Annotations are the installation's own, through which its owner makes requests.
	Annotations map[string]string
	// Servers holds, by pod name, the latest sample of each pod's present container.
	Servers map[string]Server
	// Entropy is random text from which missing passwords are made.
	Entropy string
}

// Server is one sample of a ClickHouse or Keeper server.
type Server struct {
	// At is when the sample was begun, and Took how long it needed.
	At   time.Time
	Took time.Duration
	// Answers is set when the server answered. Otherwise Error says why not.
	Answers bool
	Error   string
	// Refused is set when nothing listened, and Denied when the login failed.
	Refused, Denied bool
	// Crash is the error with which the server last exited.
	Crash   string
	Version string

	// Markers are those of the configuration objects that the server has loaded.
	Markers []string
	// Reloaded is set when a reload succeeded after the server showed those markers.
	Reloaded bool
	// ReloadError is the server's objection to the files that it sees now.
	ReloadError string

	// Tried is set when a trial ran, and TrialError is what the server refused in it.
	Tried      bool
	TrialError string

	// Tables counts users' tables, Replicated those that replicate, and Loading those not yet open.
	Tables, Replicated, Loading int
	// LoadError is why some table could not be opened.
	LoadError string
	// ReadOnly counts replicated tables that take no writes, and Backlog the parts yet to fetch.
	ReadOnly, Backlog int
	Lag               time.Duration
	// Running counts clients' queries, and Oldest is the age of the first of them.
	Running int
	Oldest  time.Duration
	// Backups counts the backups and restores under way, and BackupAge is the age of the first of them.
	Backups   int
	BackupAge time.Duration
	// Quiet is how long no client's query is known to have arrived.
	Quiet time.Duration
	// Used is set when one was seen to arrive within the last minute.
	Used bool
	// Inventory is nil unless it was asked for.
	Inventory *Inventory

	// Role is a Keeper member's role; empty while it has no quorum.
	Role   string
	Synced bool
	// Members holds the ids of the committed membership, as this member knows it.
	Members []int
}

// Inventory lists the tables in which a server stores rows.
type Inventory struct {
	Tables []Table
}

// Table is one table that stores rows.
type Table struct {
	Database, Name string
	Rows           uint64
	// Path is a replicated table's place in Keeper.
	Path string
	// Inactive counts the table's registered replicas that have no session.
	Inactive int
	// Unregistered is set where Keeper answers but has lost this replica's entries.
	Unregistered bool
}

// Ask says what a sample must hold beyond the usual.
type Ask struct {
	// Reload has the server reload its configuration.
	Reload bool
	// Inventory lists its tables.
	Inventory bool
	// Trial makes a preflight's server read the settings that it otherwise reads late.
	Trial bool
}
