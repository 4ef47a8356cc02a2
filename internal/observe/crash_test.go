package observe

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFatalErrorIsTheLastCauseWithoutItsNoise(t *testing.T) {
	for name, test := range map[string]struct{ log, expected string }{
		"current server": {
			"2026.01.01 00:00:00.1 [ 1 ] {} <Error> DNSResolver: Code: 198. DB::NetException: Not found\n" +
				"2026.01.01 00:00:01.2 [ 1 ] {} <Error> Application: Code: 115. DB::Exception: Unknown setting 'x'. (UNKNOWN_SETTING), Stack trace (when copying):\n\n" +
				"0. DB::Exception::Exception(DB::Exception::MessageMasked&&, int, bool) @ 0x0c\n" +
				" (version 25.8.1.1 (official build))\n" +
				"2026.01.01 00:00:01.3 [ 1 ] {} <Information> Application: shutting down\n",
			"Code: 115. DB::Exception: Unknown setting 'x'. (UNKNOWN_SETTING)",
		},
		"old server": {
			"2018.01.01 00:00:00.1 [ 1 ] {} <Error> Application: DB::Exception: Unknown setting x\n",
			"DB::Exception: Unknown setting x",
		},
		"no error": {"starting\nkilled\n", ""},
	} {
		assert.Equal(t, test.expected, fatalError(test.log), name)
	}
}
