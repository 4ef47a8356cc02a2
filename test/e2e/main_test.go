//go:build e2e

// Package e2e runs Hearth as its users do: installed by its own manifests, with its real RBAC, on a
// real Kubernetes with real servers. Each scenario has a namespace, and they run side by side.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	chkv1 "github.com/hearth-operator/hearth/api/keeper/v1"
)

var (
	hearthBinary  = os.Getenv("HEARTH_E2E_BINARY")
	operatorImage = os.Getenv("HEARTH_E2E_OPERATOR_IMAGE")
	auditLog      = os.Getenv("HEARTH_E2E_AUDIT_LOG")
	// oldImage must be a full server, and lack the settings in newSettings. newImage knows them.
	oldImage    = cmp.Or(os.Getenv("HEARTH_E2E_OLD_IMAGE"), "lab/clickhouse-server:18.16.1")
	newImage    = cmp.Or(os.Getenv("HEARTH_E2E_NEW_IMAGE"), "lab/clickhouse-server:26.7.2")
	keeperImage = cmp.Or(os.Getenv("HEARTH_E2E_KEEPER_IMAGE"), "lab/clickhouse-keeper:standin")

	kube client.WithWatch
	// shared manages every namespace that newScenario makes.
	shared = &operator{name: "hearth", namespace: "hearth-e2e"}
)

func TestMain(m *testing.M) {
	if err := setUp(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "set up the end-to-end tests (run them with make e2e):", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func setUp(ctx context.Context) error {
	log.SetLogger(logr.Discard())
	rest, err := config.GetConfig()
	if err != nil {
		return err
	}
	if err := cmp.Or(chiv1.AddToScheme(scheme.Scheme), chkv1.AddToScheme(scheme.Scheme), backupv1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	if err := shared.install(ctx, "--watch", "scenario-.*"); err != nil {
		return err
	}
	kube, err = client.NewWithWatch(rest, client.Options{Scheme: scheme.Scheme})
	return err
}
