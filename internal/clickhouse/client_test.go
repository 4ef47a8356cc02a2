package clickhouse

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyARefusalOfConfigurationIsBlamedOnIt(t *testing.T) {
	for text, blamed := range map[string]bool{
		"Code: 115. DB::Exception: Unknown setting x. (UNKNOWN_SETTING) (version 25.8.1.1)":         true,
		"Poco::Exception. Code: 1000, e.code() = 0, SAXParseException: Tag mismatch":                true,
		"Poco::Exception. Code: 1000, e.code() = 0, e.displayText() = Host not found: chi-a-0-1":    false,
		"Code: 999. Coordination::Exception: All connection tries failed":                           false,
		"Code: 516. DB::Exception: hearth_operator: Authentication failed. (AUTHENTICATION_FAILED)": false,
		"": false,
	} {
		assert.Equal(t, blamed, aboutConfig(parseError("502 Bad Gateway", text)), text)
	}
	assert.False(t, aboutConfig(errors.New("connection reset")))
}

func TestErrorKeepsTheCauseAlone(t *testing.T) {
	refusal := parseError("", "Code: 115, e.displayText() = DB::Exception: Unknown\nsetting x, e.what() = DB::Exception\n")
	assert.Equal(t, &Error{Code: 115, Message: "Code: 115. Unknown setting x"}, refusal)
}
