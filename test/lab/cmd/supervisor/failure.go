package main

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var errorLine = regexp.MustCompile(`(?m)^(?:Poco::Exception\. )?Code: (\d+).*$`)

// engineError is why the engine exited, in its own words.
type engineError struct {
	code    int
	message string
}

func newEngineError(output string) *engineError {
	matches := errorLine.FindAllStringSubmatch(output, -1)
	if len(matches) == 0 {
		return &engineError{code: 1, message: "the engine exited: " + output[strings.LastIndexByte(output, '\n')+1:]}
	}
	last := matches[len(matches)-1]
	code, _ := strconv.Atoi(last[1])
	message, _, _ := strings.Cut(last[0], ", Stack trace")
	return &engineError{code: code, message: message}
}

func (e *engineError) Error() string { return e.message }

// exitStatus is the one a server gives for this error.
func (e *engineError) exitStatus() int { return cmp.Or(e.code%256, 255) }

// lastOutput keeps the end of what is written to it.
type lastOutput []byte

func (o *lastOutput) Write(p []byte) (int, error) {
	const limit = 16 << 10
	*o = append(*o, p...)
	*o = (*o)[max(0, len(*o)-limit):]
	return len(p), nil
}
