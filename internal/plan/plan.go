// Package plan decides what is safe to do now to bring an installation closer to its spec.
//
// It is pure: it compares what is wanted with a snapshot of what is running, and returns steps
// and the things that it waits for. All progress is read from the snapshot, so a plan may be
// abandoned after any action. One planner serves ClickHouse and Keeper.
package plan

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Plan is what one pass does, and what it then waits for.
type Plan struct {
	// Stages run in order, and only while no step has failed. A stage's steps run side by side.
	Stages [stages][]Step
	Waits  []Wait
	// Asks names the pods of which a new sample is needed soon.
	Asks map[string]snapshot.Ask
	// Wake is how soon time alone could change the plan; zero for never.
	Wake time.Duration
	// WriteAhead is set when status records a request that must be stored before any step runs.
	WriteAhead bool

	report report
}

// Stage orders the steps of a plan.
type Stage int

// The stages.
const (
	// Prepare writes what pods mount, before any template names it.
	Prepare Stage = iota
	// Act changes hosts and the objects around them.
	Act
	// Tidy removes what nothing needs any more.
	Tidy
	stages
)

// Step is a list of actions that run in order, until one fails.
type Step struct {
	// Host is the host that the step concerns, if one.
	Host    string
	Actions []Action
	// Event is emitted when the step succeeds.
	Event *Event
	// Done is remembered in status when the step succeeds.
	Done string
	// Optional marks a step whose failure holds nothing back.
	Optional bool
}

// Event is one line of an installation's story.
type Event struct {
	Reason, Message string
	Warning         bool
}

// Wait is one thing that keeps the installation from being ready.
type Wait struct {
	Reason        Reason
	Host, Message string
}

// Planner plans passes. The zero value keeps every rule.
type Planner struct {
	// Waived is a safety rule to ignore, so that the simulator can show why each one is needed.
	Waived Reason
	// Memo saves work from one pass over an installation to the next. It may be nil.
	Memo *Memo
}

// pass holds what the parts of one plan share.
type pass struct {
	Planner
	inst *model.Installation
	snap snapshot.Snapshot
	out  Plan

	// offline is set where there is no cluster: nothing is waited for, and nothing generated.
	offline bool
	// halted is set when the pass stopped before it planned any host.
	halted   bool
	password string
	hosts    []*host
	shards   map[*model.Shard][]*host
	// leaving holds the StatefulSets of hosts that the spec no longer has.
	leaving []*appsv1.StatefulSet
	// established holds the clusters of which some host has served.
	established map[*model.Cluster]bool
	removals    []*removal
	ensemble    ensemble
	config      configState
	trials      trialState
	turns       turnState
}

// Next returns the next steps towards inst.
func (pl Planner) Next(inst *model.Installation, snap snapshot.Snapshot) Plan {
	p := pl.begin(inst, snap)
	p.run()
	p.Memo.end()
	return p.out
}

func (pl Planner) begin(inst *model.Installation, snap snapshot.Snapshot) *pass {
	staged := stageTLS(inst, snap.Objects)
	if pl.Memo == nil {
		pl.Memo = &Memo{}
	}
	pl.Memo.begin(inst, staged.Inputs)
	return &pass{Planner: pl, inst: staged, snap: snap, out: Plan{Asks: map[string]snapshot.Ask{}, report: newReport(staged, snap)}}
}

func (p *pass) run() {
	p.viewZero()
	p.planCredentials()
	p.viewHosts()
	if p.yieldsToRival() || p.refusesLayout() || p.refusesTLSSwitch() || p.adoptsStrays() || p.refusesRemoval() || p.awaitsClusterHooks() {
		p.halted, p.out.Stages[Prepare] = true, nil
		p.out.report.keepProgress()
	} else {
		p.planZookeeperRoots()
		p.planMembership()
		p.planConfig()
		p.planHosts()
		p.planRestore()
		p.planTopology()
		p.planDelivery()
		p.planHostWrites()
		p.planServices()
		p.planBudgets()
		p.planRemoval()
		p.planStrayClaims()
		p.planTidying()
		p.planZero()
		p.planClusterHooks()
	}
	p.warnOfExpiry()
	p.describe()
}

// Steps returns the steps of all stages, in order.
func (p *Plan) Steps() []Step {
	var steps []Step
	for _, stage := range p.Stages {
		steps = append(steps, stage...)
	}
	return steps
}

func (p *Plan) add(stage Stage, step Step) {
	if len(step.Actions) > 0 {
		p.Stages[stage] = append(p.Stages[stage], step)
	}
}

func (p *Plan) do(stage Stage, actions ...Action) {
	p.add(stage, Step{Actions: actions})
}

func (p *Plan) wait(reason Reason, host, format string, args ...any) {
	p.Waits = append(p.Waits, Wait{Reason: reason, Host: host, Message: fmt.Sprintf(format, args...)})
}

// ask requests a new sample of a pod, adding to what was already asked.
func (p *Plan) ask(pod string, ask snapshot.Ask) {
	if pod == "" {
		return
	}
	old := p.Asks[pod]
	p.Asks[pod] = snapshot.Ask{
		Reload: old.Reload || ask.Reload, Inventory: old.Inventory || ask.Inventory, Trial: old.Trial || ask.Trial,
	}
}

// before reports whether deadline is still ahead, and has the next pass run when it is reached.
func (p *pass) before(deadline time.Time) bool {
	left := deadline.Sub(p.snap.Now)
	if left > 0 && (p.out.Wake == 0 || left < p.out.Wake) {
		p.out.Wake = left
	}
	return left > 0
}

// done reports whether a one-off step has run, and keeps that on record.
func (p *pass) done(key string) bool {
	return p.out.report.keepDone(key)
}

// previous returns what the last pass reported of each host.
func previous(status chiv1.Status) map[string]chiv1.HostStatus {
	states := make(map[string]chiv1.HostStatus, len(status.HostStates))
	for _, state := range status.HostStates {
		states[state.Name] = state
	}
	return states
}
