package manifest

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	files := fstest.MapFS{}
	for _, name := range []string{"d/b.YML", "d/a.yaml", "d/c.json", "d/notes.txt", "d/._a.yaml", "d/sub/e.yaml", "d/.git/f.yaml", "top/sub/g.yaml"} {
		files[name] = &fstest.MapFile{Data: []byte(`{"kind": "A"}`)}
	}
	require.NoError(t, os.CopyFS(".", files))

	load := func(recursive bool, paths ...string) (got []string) {
		documents, findings := Loader{Stdin: strings.NewReader("kind: A"), Recursive: recursive}.Load(paths...)
		for _, document := range documents {
			got = append(got, document.File)
		}
		for _, finding := range findings {
			got = append(got, finding.String())
		}
		return got
	}
	assert.Equal(t, []string{"d/a.yaml", "d/b.YML", "d/c.json", "<stdin>", "d/notes.txt"}, load(false, "d", "-", "./d/a.yaml", "d/notes.txt"))
	assert.Equal(t, []string{"d/a.yaml", "d/b.YML", "d/c.json", "d/sub/e.yaml"}, load(true, "d"))
	assert.Equal(t, []string{
		"d/a.yaml",
		"gone.yaml: error: cannot read it: no such file or directory",
		"top: error: cannot read it: the folder has no .yaml, .yml or .json file; add -R to look in its subfolders",
	}, load(false, "gone.yaml", "top", "d/a.yaml"))
}
