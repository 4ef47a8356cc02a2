// Package config builds the operator's effective configuration from its sources.
package config

import (
	"time"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// Config is the effective operator configuration. It is read-only: a change makes a new one.
type Config struct {
	// Namespace is the operator's own.
	Namespace string
	// Include and Exclude are patterns that match whole namespace names.
	Include, Exclude []string
	// SecretNamespaces and TemplateNamespaces are patterns of further namespaces from which any
	// installation may read Secrets, and receive auto templates.
	SecretNamespaces, TemplateNamespaces []string

	ClickHouseFiles, KeeperFiles Folders
	// Templates are those of the templates.d folder.
	Templates []chiv1.ClickHouseInstallationTemplate
	Addons    []Addon

	Users   UserDefaults
	Access  Access
	Metrics Metrics

	// Reconcile holds only what a source sets; resolve supplies the defaults.
	Reconcile chiv1.Reconcile
	// RestartRules are those that a source sets, in order. They override Hearth's own table.
	RestartRules []model.RestartRule
	// RollHeld lets restarts that no owner asked for go out by themselves.
	RollHeld bool
	// Workers and KeeperWorkers are how many installations of each kind are reconciled at once.
	Workers, KeeperWorkers int

	Labels, Annotations    Filter
	AppendScopeLabels      bool
	StatusFields           StatusFields
	RevisionHistoryLimit   int32
	TerminationGracePeriod int64
	// Verbosity is the log's, on glog's scale.
	Verbosity int

	// These say where further parts of the configuration are read from.
	paths               paths
	credentials, rootCA secretRef
}

// MaxWorkers bounds Workers and KeeperWorkers.
const MaxWorkers = 100

type paths struct {
	clickHouse, keeper folderPaths
	templates          string
}

type folderPaths struct {
	common, host, users string
}

type secretRef struct {
	namespace, name, key string
}

// Folders holds the files that the operator adds to every installation of a kind.
type Folders struct {
	Common, Host, Users model.Files
}

// Addon is configuration for installations whose oldest server matches a version constraint.
type Addon struct {
	Versions      string
	Configuration chiv1.Configuration
}

// UserDefaults fill in what a user's entry leaves out.
type UserDefaults struct {
	Profile, Quota, Password string
	Networks                 []string
	// HostRegexp may hold {chi} and {namespace}.
	HostRegexp string
}

// Access describes how the operator reaches servers, and the user that Altinity's operator had.
type Access struct {
	// Scheme is auto, http or https.
	Scheme string
	// Username and Password are those of Altinity's operator user.
	Username, Password string
	// Named is set where a source names that user or its password, so that it must be kept.
	Named bool
	// RootCA holds PEM certificates against which servers are verified.
	RootCA                       string
	ConnectTimeout, QueryTimeout time.Duration
}

// Filter picks the label or annotation keys that propagate. An empty Include admits all.
type Filter struct {
	Include, Exclude []string
}

// StatusFields switches the optional fields of status.
type StatusFields struct {
	Action, Actions, Error, Errors bool
}
