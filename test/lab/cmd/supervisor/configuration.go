package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

// engineHost lets the engine keep the configured port numbers, by which it knows itself in a cluster.
const engineHost = "127.0.0.2"

// Repeated elements pair up by position, so each further listen_host needs its own removal.
var overrides = `<clickhouse><listen_host replace="1">` + engineHost + `</listen_host>` +
	strings.Repeat(`<listen_host remove="1"/>`, 8) +
	`<auth_use_forwarded_address>1</auth_use_forwarded_address></clickhouse>`

// configuration is the content of the configuration folder at one moment.
type configuration struct {
	mainFile string
	files    map[string][]byte
}

// ports are empty when the configuration does not open them.
type ports struct{ http, tcp string }

func (c configuration) equal(other configuration) bool {
	return maps.EqualFunc(c.files, other.files, bytes.Equal)
}

// ports finds none in malformed files, and leaves it to the engine to say what is wrong with them.
func (c configuration) ports() ports {
	merged, err := confmerge.Merge(c.files, c.mainFile)
	if err != nil {
		return ports{}
	}
	text := func(name string) string { return strings.TrimSpace(merged.Root().SelectElement(name).NotNil().Text()) }
	return ports{http: text("http_port"), tcp: text("tcp_port")}
}

// copyTo writes the engine's own copy of the files, and returns its main file.
func (c configuration) copyTo(folder string) (string, error) {
	source := filepath.Dir(c.mainFile)
	files := maps.Clone(c.files)
	// The tilde sorts after every other name, so this fragment has the last word.
	files[strings.TrimSuffix(c.mainFile, filepath.Ext(c.mainFile))+".d/~lab.xml"] = []byte(overrides)
	for name, content := range files {
		target := folder + strings.TrimPrefix(name, source)
		content = bytes.ReplaceAll(content, []byte(source+"/users.xml"), []byte(folder+"/users.xml"))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return "", fmt.Errorf("copy %s: %w", name, err)
		}
		if err := os.WriteFile(target, content, 0o600); err != nil {
			return "", fmt.Errorf("copy %s: %w", name, err)
		}
	}
	return filepath.Join(folder, filepath.Base(c.mainFile)), nil
}
