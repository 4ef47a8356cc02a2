// Package sim drives the real resolver and planner through a model of Kubernetes, ClickHouse and
// Keeper, and checks Hearth's promises after every action.
//
// A scenario is a first spec, a list of edits and faults, and a seed for everything that takes
// time. It runs the same way every time, so a failure is shrunk and then printed as a trace.
//
//	go test ./test/sim                          # a fixed set of scenarios
//	HEARTH_SIM_RUNS=100000 go test ./test/sim   # a soak over new ones, of each kind
package sim
