package problem

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStringLeavesOutWhatIsEmpty(t *testing.T) {
	assert.Equal(t, "bad", Problem{Message: "bad"}.String())
	assert.Equal(t, "Kind/a/b: spec: bad; mend it", Problem{Object: "Kind/a/b", Path: "spec", Message: "bad", Fix: "mend it"}.String())
}

func TestOnlyLeavesTheListAlone(t *testing.T) {
	list := List{{Severity: Error}, {Severity: Warning}}
	assert.False(t, list.Only(Warning).HasErrors())
	assert.True(t, list.HasErrors())
}
