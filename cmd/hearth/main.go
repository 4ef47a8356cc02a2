// Hearth is a Kubernetes operator for ClickHouse and ClickHouse Keeper, and its command line.
package main

import (
	"os"

	"github.com/hearth-operator/hearth/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
