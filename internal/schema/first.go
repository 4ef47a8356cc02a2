package schema

import (
	"context"
	"errors"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

func Inventory(context.Context, *clickhouse.Client) (*snapshot.Inventory, error) {
	return nil, errors.ErrUnsupported
}
func Copy(context.Context, *clickhouse.Client, *clickhouse.Client, Options) error {
	return errors.ErrUnsupported
}
func HandOver(context.Context, *clickhouse.Client, []*clickhouse.Client) error {
	return errors.ErrUnsupported
}
func DropReplicated(context.Context, *clickhouse.Client) error { return errors.ErrUnsupported }
func DropReplica(context.Context, *clickhouse.Client, string, Keeper) error {
	return errors.ErrUnsupported
}
func Restore(context.Context, *clickhouse.Client) error { return errors.ErrUnsupported }
