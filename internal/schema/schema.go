// Package schema copies, counts and retires what ClickHouse servers store. Every function is
// idempotent, and takes up its work where an interrupted call left it.
package schema

import (
	"errors"

	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
)

// ErrUnfinished means that nothing went wrong, but the work needs more time: call again.
var ErrUnfinished = errors.New("not finished yet")

// Keeper is the direct way to a replica's entries, for what the server cannot remove itself.
type Keeper struct {
	Ensemble keeper.Ensemble
	// Root is the node below which the servers keep their own.
	Root string
	// DropActive removes a replica even though it still has a session.
	DropActive bool
}

// Options say what Copy copies, and what it may clear away.
type Options struct {
	Scope model.SchemaScope
	// Only, if set, limits the copy to these databases and tables.
	Only []Object
	// DropStale removes what Keeper remembers of the receiving replica's earlier life.
	DropStale bool
	Keeper    Keeper
}
