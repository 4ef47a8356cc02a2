package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"

	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

// ClickHouse's error codes.
const (
	codeNotImplemented = 48
	codeUnknownSetting = 115
	codeRaftError      = 568
)

// refusal is a configuration that Keeper would not start with.
type refusal struct {
	code    int
	message string
}

func refuse(code int, format string, arguments ...any) error {
	return &refusal{code: code, message: fmt.Sprintf(format, arguments...)}
}

func (r *refusal) Error() string {
	return fmt.Sprintf("Code: %d. DB::Exception: %s", r.code, r.message)
}

type settings struct {
	id                        int
	listenHost                string
	clientPort, readyPort     int
	readyPath                 string
	logFolder, snapshotFolder string
	minSessionMS              int
	maxSessionMS              int
	startupTimeout            time.Duration
	reconfiguration           bool
	verbose                   bool
	allowedCommands           []string
	members                   membership
	startAsFollower           bool
}

func readSettings(mainFile string) (settings, error) {
	files, err := confmerge.ReadFolder(filepath.Dir(mainFile))
	if err != nil {
		return settings{}, err
	}
	merged, err := confmerge.Merge(files, mainFile)
	if err != nil {
		return settings{}, err
	}
	return parseSettings(merged.Root())
}

func parseSettings(root *etree.Element) (settings, error) {
	var read reader
	keeper := root.SelectElement("keeper_server").NotNil()
	storage := cmp.Or(text(keeper, "storage_path"), text(root, "path"), "/var/lib/clickhouse-keeper")
	allowed := cmp.Or(text(keeper, "four_letter_word_allow_list"), text(keeper, "four_letter_word_white_list"), "*")
	s := settings{
		id:              read.number(keeper, "server_id", ""),
		listenHost:      listenHost(root),
		clientPort:      read.number(keeper, "tcp_port", ""),
		readyPort:       read.number(keeper, "http_control/port", "0"),
		readyPath:       cmp.Or(text(keeper, "http_control/readiness/endpoint"), "/ready"),
		logFolder:       cmp.Or(text(keeper, "log_storage_path"), filepath.Join(storage, "logs")),
		snapshotFolder:  cmp.Or(text(keeper, "snapshot_storage_path"), filepath.Join(storage, "snapshots")),
		minSessionMS:    read.number(keeper, "coordination_settings/min_session_timeout_ms", "10000"),
		maxSessionMS:    read.number(keeper, "coordination_settings/session_timeout_ms", "100000"),
		startupTimeout:  time.Duration(read.number(keeper, "coordination_settings/startup_timeout", "180000")) * time.Millisecond,
		reconfiguration: isTrue(text(keeper, "enable_reconfiguration")),
		verbose:         text(keeper, "coordination_settings/raft_logs_level") == "trace",
		allowedCommands: strings.Fields(strings.ReplaceAll(allowed, ",", " ")),
	}
	if read.err != nil {
		return s, read.err
	}
	for _, setting := range keeper.FindElements("coordination_settings/*") {
		if !slices.Contains(coordinationSettings, setting.Tag) {
			return s, refuse(codeUnknownSetting, "Unknown setting '%s': in Coordination settings config. (UNKNOWN_SETTING)", setting.Tag)
		}
	}
	err := s.parseServers(keeper.FindElements("raft_configuration/server"))
	return s, err
}

func (s *settings) parseServers(servers []*etree.Element) error {
	var read reader
	candidates := 0
	for _, server := range servers {
		m := member{ID: read.number(server, "id", ""), Host: text(server, "hostname"), Port: read.number(server, "port", "")}
		switch {
		case read.err != nil:
			return read.err
		case s.members.has(m.ID):
			return refuse(codeRaftError, "Raft config contains duplicate ids: id %d. (RAFT_ERROR)", m.ID)
		case s.members.hasEndpoint(m):
			return refuse(codeRaftError, "Raft config contains duplicate endpoints: %s. (RAFT_ERROR)", m.endpoint())
		case m.Port == s.clientPort:
			return refuse(codeRaftError, "Raft configuration contains port %d, which is the client port. (RAFT_ERROR)", m.Port)
		case !isTrue(cmp.Or(text(server, "can_become_leader"), "true")):
			return refuse(codeNotImplemented, "The stand-in has no learners, as id %d would be. (NOT_IMPLEMENTED)", m.ID)
		}
		s.members = s.members.with(m)
		if !isTrue(text(server, "start_as_follower")) {
			candidates++
		} else if m.ID == s.id {
			s.startAsFollower = true
		}
	}
	if candidates == 0 {
		return refuse(codeRaftError, "At least one of servers should be able to start as leader (without <start_as_follower>). (RAFT_ERROR)")
	}
	return nil
}

// listenHost is loopback unless the configuration says otherwise.
func listenHost(root *etree.Element) string {
	for _, element := range root.SelectElements("listen_host") {
		if host := text(element, "."); host == "::" || host == "0.0.0.0" {
			return ""
		}
	}
	return cmp.Or(text(root, "listen_host"), "127.0.0.1")
}

func text(parent *etree.Element, path string) string {
	element := parent.FindElement(path).NotNil()
	return strings.TrimSpace(cmp.Or(os.Getenv(element.SelectAttrValue("from_env", "")), element.Text()))
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}

// reader keeps the first error of a series of reads.
type reader struct{ err error }

func (r *reader) number(parent *etree.Element, path, fallback string) int {
	value, err := strconv.Atoi(cmp.Or(text(parent, path), fallback))
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("read %s/%s: %w", parent.GetPath(), path, err)
	}
	return value
}
