package plan

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryReasonIsExplainedInTheRightSection(t *testing.T) {
	source, err := os.ReadFile("reason.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/troubleshooting.md")
	require.NoError(t, err)
	stalling, passing, _ := strings.Cut(string(page), "## Safety rules")
	matches := regexp.MustCompile(`Reason = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, matches)
	for _, match := range matches {
		section := passing
		switch reason := Reason(match[1]); {
		case reason == FrozenRevision:
			continue // It holds back content, and nothing waits for it.
		case reason.Stalls():
			section = stalling
		}
		assert.Contains(t, section, "`"+match[1]+"`")
	}
}
