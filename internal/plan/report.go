package plan

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// report is the status that a plan leads to, before its steps' outcome is known.
type report struct {
	last, status chiv1.Status
	// events are emitted once the status is stored, so that they are not repeated.
	events  []Event
	stopped bool
	// held describes the restarts that nobody asked for; empty for none.
	held string
}

func newReport(inst *model.Installation, snap snapshot.Snapshot) report {
	last := snap.Status
	status := chiv1.Status{
		ObservedGeneration: inst.Generation,
		Progress:           chiv1.Progress{Inputs: inst.Inputs, TaskID: inst.TaskID},
		Clusters:           len(inst.Clusters),
		Hosts:              len(inst.Hosts),
		TaskID:             inst.TaskID,
		UsedTemplates:      inst.UsedTemplates,
	}
	if status.TaskID == "" {
		status.TaskID = fmt.Sprintf("auto-%d", inst.Generation)
	}
	if last.ObservedGeneration == inst.Generation {
		status.HostsAdded, status.HostsUpdated, status.HostsDeleted = last.HostsAdded, last.HostsUpdated, last.HostsDeleted
	}
	for _, cluster := range inst.Clusters {
		status.Shards += len(cluster.Shards)
	}
	for _, service := range inst.Services {
		status.Endpoints = append(status.Endpoints, service.FQDN)
		status.Endpoint = status.Endpoints[0]
	}
	return report{last: last, status: status, stopped: inst.Stopped}
}

func (r *report) warn(warning string) {
	r.status.Warnings = append(r.status.Warnings, warning)
}

func (r *report) keepDone(key string) bool {
	done := slices.Contains(r.last.Progress.Done, key)
	if done {
		r.markDone(key)
	}
	return done
}

func (r *report) markDone(key string) {
	if !slices.Contains(r.status.Progress.Done, key) {
		r.status.Progress.Done = append(r.status.Progress.Done, key)
	}
}

// keepProgress forgets nothing in a pass that stopped before it looked at everything.
func (r *report) keepProgress() {
	r.status.Progress.Preflights = r.last.Progress.Preflights
	for _, key := range r.last.Progress.Done {
		r.markDone(key)
	}
}

// describe fills in what status says of each host.
func (p *pass) describe() {
	r := &p.out.report
	last := previous(r.last)
	var held []string
	for _, h := range p.hosts {
		state := p.hostStatus(h, last[h.Name])
		r.status.HostStates = append(r.status.HostStates, state)
		r.status.Pods = append(r.status.Pods, h.PodName())
		r.status.FQDNs = append(r.status.FQDNs, h.Service.FQDN)
		if h.admits(h.next.record) && p.inst.Kind == model.ClickHouse {
			r.status.HostsWithTablesCreated = append(r.status.HostsWithTablesCreated, h.Service.FQDN)
		}
		if h.admits(h.next.record) && h.next.record.Turn == nil && !h.due() || h.health.state == stateStopped {
			r.status.HostsCompleted++
		}
		if h.held() {
			held = append(held, h.Name)
			r.held = state.PendingRestart
		}
		if h.next.record.Lost != "" {
			r.warn(p.lossMessage(h))
		}
		if p.consents(h.Name) {
			r.warn(fmt.Sprintf("the annotation %s names %s, whose rows could be deleted without a further question; remove it", AllowDataLoss, h.Name))
		}
	}
	r.status.HostsWithReplicaCaughtUp = r.status.HostsWithTablesCreated
	r.fit()
	if len(held) > 0 {
		r.held = fmt.Sprintf("%s: %s. The installation's owner did not ask for this, so it waits for their next restart or change of taskID",
			list(held), r.held)
	}
	for i, wait := range p.out.Waits {
		p.out.Waits[i].Message = Mask(wait.Message, p.inst)
	}
}

func (p *pass) hostStatus(h *host, last chiv1.HostStatus) chiv1.HostStatus {
	state := chiv1.HostStatus{
		Name: h.Name, State: string(h.health.state), Version: h.server.Version, Role: h.server.Role, Synced: h.server.Synced,
		Wanted: h.wanted.Digest, Released: h.asked, LastRestart: last.LastRestart, Volume: h.next.record.Volume,
		LagSeconds: coarseLag(h.server.Lag),
	}
	if h.applied != nil && h.differs(h.wanted) {
		if state.PendingRestart = last.PendingRestart; state.PendingRestart == "" || last.Wanted != state.Wanted {
			state.PendingRestart = p.restartReason(h)
		}
	}
	if turn := h.next.record.Turn; turn != nil {
		state.LastRestart = turn.Reason
	}
	// Clients keep the members that they know while there is no leader to name others.
	committed := slices.Contains(p.ensemble.committed, h.ReplicaIndex) && (h.admits(h.next.record) || h.record.Founder)
	if p.inst.Kind == model.Keeper && (committed || last.Member != "") {
		state.Member, state.Secure = h.clientAddress(last)
	}
	return state
}

// coarseLag rounds down to a few values, so that the usual ups and downs cause no write.
func coarseLag(lag time.Duration) int {
	for _, seconds := range []int{86400, 21600, 3600, 900, 300, 60, 30} {
		if lag >= time.Duration(seconds)*time.Second {
			return seconds
		}
	}
	return 0
}

// clientAddress returns where a member takes clients now, by TLS if it can.
func (h *host) clientAddress(last chiv1.HostStatus) (address string, secure bool) {
	plainPort, tlsPort := h.Ports.ZK, h.Ports.TLS
	if h.pod != nil {
		plainPort, tlsPort = snapshot.ServerPort(h.pod, "zk"), snapshot.ServerPort(h.pod, "zk-secure")
	} else if last.Member != "" {
		return last.Member, last.Secure
	}
	return net.JoinHostPort(h.Service.FQDN, strconv.Itoa(int(cmp.Or(tlsPort, plainPort, h.Ports.ZK)))), tlsPort != 0
}

// Mask hides an installation's credentials in text that a server or Kubernetes may have quoted them in.
func Mask(text string, inst *model.Installation) string {
	// Anything shorter would mostly hit ordinary words, and the stock password is no secret.
	const shortest = 4
	if inst == nil {
		return text
	}
	for _, secret := range inst.Confidential {
		if len(secret) >= shortest && secret != "default" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}
