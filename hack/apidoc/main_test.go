package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPageIsCurrent(t *testing.T) {
	text, err := generate()
	require.NoError(t, err)
	committed, err := os.ReadFile("../../docs/api.md")
	require.NoError(t, err)
	if text != string(committed) {
		t.Error(`docs/api.md is out of date; run "go run ./hack/apidoc"`)
	}
}

func TestEveryLinkHasOneSection(t *testing.T) {
	text, err := generate()
	require.NoError(t, err)
	links := regexp.MustCompile(`\[(\w+)\]\(#`).FindAllStringSubmatch(text, -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		assert.Equal(t, 1, strings.Count(text, "\n### "+link[1]+"\n"), link[1])
	}
}
