package apply

import (
	"fmt"
	"sync"
	"time"

	"github.com/hearth-operator/hearth/internal/plan"
)

// The bounds of the pause before a failed step is tried again.
const (
	FirstRetry = 100 * time.Millisecond
	LastRetry  = 15 * time.Second
)

// Backoff keeps a step that has failed from running again in every pass, of which there may be
// several a second while servers are being watched.
type Backoff struct {
	mu     sync.Mutex
	inputs string
	steps  map[string]setback
}

type setback struct {
	failure plan.Wait
	pause   time.Duration
	until   time.Time
}

// begin forgets the steps that are no longer planned, and all of them if the inputs have changed:
// a corrected spec is tried at once.
func (b *Backoff) begin(inputs string, p *plan.Plan) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := map[string]setback{}
	if inputs == b.inputs && len(b.steps) > 0 {
		for _, step := range p.Steps() {
			if last, failed := b.steps[signature(step)]; failed {
				kept[signature(step)] = last
			}
		}
	}
	b.inputs, b.steps = inputs, kept
}

// Next returns how soon a failed step is due again; zero if there is none.
func (b *Backoff) Next() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	var next time.Duration
	for _, last := range b.steps {
		left := time.Until(last.until)
		if left <= 0 {
			left = last.pause // An earlier stage kept it from running.
		}
		if next == 0 || left < next {
			next = left
		}
	}
	return next
}

// pausing returns a step's last failure while it is not due again.
func (b *Backoff) pausing(step plan.Step) *plan.Wait {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last, failed := b.steps[signature(step)]; failed && time.Now().Before(last.until) {
		return &last.failure
	}
	return nil
}

// failed records a failure, and reports whether it is news.
func (b *Backoff) failed(step plan.Step, failure plan.Wait) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := b.steps[signature(step)]
	pause := min(max(2*last.pause, FirstRetry), LastRetry)
	b.steps[signature(step)] = setback{failure: failure, pause: pause, until: time.Now().Add(pause)}
	return failure != last.failure
}

func signature(step plan.Step) string {
	return fmt.Sprint(step.Actions)
}
