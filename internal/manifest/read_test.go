package manifest

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/problem"
)

const clean = `apiVersion: v1
kind: A
spec:
  big: 9007199254740993
  text: |
    é/
    😀
  list:
    - {a: 1, b: true}
`

const cleanJSON = `{
	"apiVersion": "v1", "kind": "A",
	"spec": {"big": 9007199254740993, "text": "\u00e9\/\n\ud83d\ude00\n", "list": [{"a": 1.0, "b": true}]}
}`

func read(text string) ([]*Document, []Finding) { return Read("f", strings.NewReader(text)) }

func readOne(t require.TestingT, text string) *Document {
	documents, findings := read(text)
	require.Empty(t, findings)
	require.Len(t, documents, 1)
	return documents[0]
}

func TestSavedFormsReadTheSame(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		return text
	}
	want := map[string]any{"apiVersion": "v1", "kind": "A", "spec": map[string]any{
		"big": int64(9007199254740993), "text": "é/\n😀\n", "list": []any{map[string]any{"a": int64(1), "b": true}},
	}}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\uFEFF" + clean,
		"joined BOM":      "---\n\uFEFF" + clean,
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n---\nkind: List\nitems: []\n...\n",
		"List":            "kind: List\nitems:\n- " + strings.ReplaceAll(clean, "\n", "\n  "),
		"typed list":      "apiVersion: v1\nkind: AList\nitems:\n- " + strings.ReplaceAll(strings.TrimPrefix(clean, "apiVersion: v1\nkind: A\n"), "\n", "\n  "),
		"JSON":            cleanJSON,
		"JSON with BOM":   "\uFEFF" + cleanJSON,
		"JSON stream":     `{"kind": "List", "items": []}` + cleanJSON,
		"JSON as YAML":    `{"kind": "List"}` + "\n---\n" + clean,
		"merge keys":      strings.Replace(clean, "{a: 1, b: true}", "{<<: [&x {a: 1}, {a: 2, b: no}, *x], b: yes}", 1),
	} {
		t.Run(name, func(t *testing.T) {
			document := readOne(t, text)
			assert.Equal(t, want, document.Object.Object)
			assert.Empty(t, document.Problems)
		})
	}
}

func TestScalarsMeanWhatKubectlTakesThemToMean(t *testing.T) {
	words := rapid.SampledFrom(strings.Fields(`y n Y yes No ON off oN true TRUE ~ null Null "yes" '1' 2024-01-02 2024-01-02T03:04:05Z
		0x1F 0o17 0644 08 0b11 1_000 1:30 1e3 1. .5 +1 -0 << = 9007199254740993`))
	rapid.Check(t, func(t *rapid.T) {
		scalar := rapid.OneOf(words, rapid.StringMatching(`[-+.]?[0-9][0-9_.exob]{0,4}`)).Draw(t, "scalar")
		text := fmt.Sprintf("kind: A\nvalue: %s\non: 1\n", scalar)
		var want map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(text), &want))
		wantJSON, _ := json.Marshal(want)
		gotJSON, _ := json.Marshal(readOne(t, text).Object.Object)
		assert.Equal(t, string(wantJSON), string(gotJSON))
	})
}

func TestTagsAndLateMergesMeanWhatKubectlTakesThemToMean(t *testing.T) {
	text := "kind: A\nv: [!!str 1, !!float 1.5, !!bool yes, !!binary aGk=, !x y1, {a: 1, <<: {a: 2}}]\n"
	var want map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &want))
	assert.Equal(t, want, readOne(t, text).Object.Object)
}

func TestLine(t *testing.T) {
	document := readOne(t, `# comment
kind: A
base: &base
  port: 1
spec:
  files:
    a: 1
    a.xml: 2
    "b[0]": 3
  settings:
    logger:
      level: x
  hosts:
    - name: a
    - <<: *base
      name: b
`)
	for path, line := range map[string]int{
		"": 2, "absent": 2, "spec": 5, "spec.absent.deeper": 5, "spec.files[a]": 7, "spec.files[a.xml]": 8, "spec.files[b[0]]": 9,
		"spec.settings[logger/level]": 12, "spec.settings[logger/size]": 11, "spec.settings[logger].level": 12,
		"spec.hosts[1].name": 16, "spec.hosts[1].port": 4, "spec.hosts[1].absent": 15, "spec.hosts[10]": 13,
	} {
		assert.Equal(t, line, document.Line(path), path)
	}
	for _, lineBreak := range []string{"\n", "\r\n", "\r"} {
		assert.Equal(t, 3, readOne(t, strings.ReplaceAll(cleanJSON, "\n", lineBreak)).Line("spec.list[0].a"))
	}
}

func TestSurprisesAreReported(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\na: 2":                 "f:3: warning: a: duplicate key, so the one on line 2 is ignored",
		"x:\n- a/b: 1\n  'a/b': 2":   "f:4: warning: x[0][a/b]: duplicate key",
		"x:\n  a: 1\n  <<: {a: 2}":   `f:3: warning: x.a: is overridden by the "<<" on line 4`,
		"x: {<<: 1}":                 "f:2: error: x: \"<<\" on line 2 merges something that is not a map",
		"name: {{ .Values.name }}":   "f:2: error: name: the key on line 2 is not text",
		"max: 18446744073709551615":  "f:2: warning: max: is beyond 63 bits",
		"max: 118446744073709551615": "f:2: warning: max: is beyond 63 bits",
		"max: .inf":                  "f:2: error: max: is a number that JSON cannot hold",
		"max: !!int hunter2":         "f:2: error: max: does not fit its YAML tag",
		"password: !hunter2":         `f:2: warning: password: starts with "!"`,
		"u/password: 1.10":           "f:2: warning: [u/password]: is not text to YAML",
		"name: no":                   "f:2: warning: name: is not text to YAML",
		"mode: 0644\nport: 0123":     "f:3: warning: port: is not text to YAML",
	} {
		document := readOne(t, "kind: A\n"+text)
		if assert.Len(t, document.Problems, 1, text) {
			got := document.Locate(document.Problems[0]).String()
			assert.Contains(t, got, want)
			assert.NotContains(t, got, "hunter2")
		}
	}
}

func TestUnreadableInputNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: c: d\n":                   "f:4: error: not valid YAML: mapping values are not allowed",
		"a:\n\tb: 1\n":                      "f:4: error: not valid YAML: the line is indented with a tab",
		"a:\n  b: 1\n  c: 1\n d: 1\ne: 1\n": "f:6: error: not valid YAML: did not find expected key",
		"a:\u00a01\nb: 1\n":                 "f:3: error: not valid YAML: the line has a no-break space",
		"```yaml\na: 1\n":                   "f:3: error: not valid YAML: the line is a Markdown fence",
		"// note\n{\n\"a\": 1}":             "f:3: error: not valid YAML: the line is a comment",
		"a: 1\npassword: *hunter2\n":        "f:4: error: the alias has no anchor",
		"a: 1\nb: *earlier\n":               "f:4: error: the alias has no anchor",
		"a: 1\nb: caf\xe9\n":                "f:4: error: the text is not UTF-8",
		"a: \x1a\n":                         "f:3: error: the control character U+001A",
		"spec: {}\n":                        "f:3: error: the object has no kind",
		"kind: List\nitems: {a: b}\n":       "f:3: error: the items of a List must be a list",
		"- a\n":                             "f:3: warning: skipped a document",
	} {
		_, findings := read("kind: &earlier A\n---\n" + text)
		if assert.Len(t, findings, 1, text) {
			assert.Contains(t, findings[0].String(), want)
			assert.NotContains(t, findings[0].String(), "hunter2")
		}
	}
}

func aliasBomb() string {
	text := "kind: A\nl0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 9))
	}
	return text
}

func TestExcessIsRefusedInLittleMemory(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"alias bomb":   {aliasBomb(), "aliases expand to more than"},
		"long aliases": {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases expand to more than"},
		"alias cycle":  {"a: &a [*a]", "nested more than 100"},
		"merge cycle":  {"a: &a {<<: *a}", "nested more than 100"},
		"deep":         {"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100"},
		"deeper":       {"a: " + strings.Repeat("[", 400_000), "nested more than 100"},
		"deep block":   {strings.Repeat("- ", 400_000), "nested more than 100"},
		"deep JSON":    {strings.Repeat(`{"a":`, 400_000) + "1" + strings.Repeat("}", 400_000), "nested more than 100"},
		"many items":   {"a: [" + strings.Repeat("1,", 4<<20) + "]", "more than 500000 lines and items"},
		"huge":         {strings.Repeat("x", MaxFileBytes+1), "larger than 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			documents, findings := read(c.text)
			runtime.ReadMemStats(&after)
			assert.Empty(t, documents)
			require.Len(t, findings, 1)
			assert.Equal(t, problem.Error, findings[0].Severity)
			assert.Contains(t, findings[0].Message, c.want)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20))
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, cleanJSON, "kind: List\nitems: [{kind: A, spec: &a {stop: 1}, x: {<<: *a, ? [1]: !!binary aGk=}}]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := read(text)
		for _, document := range documents {
			_, err := json.Marshal(document.Object.DeepCopy())
			require.NoError(t, err)
			for _, p := range append(decode.Into(document.Object.Object, &chiv1.ClickHouseInstallation{}), document.Problems...) {
				require.Positive(t, document.Line(p.Path))
			}
		}
	})
}
