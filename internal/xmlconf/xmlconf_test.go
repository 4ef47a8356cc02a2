package xmlconf_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestWrite(t *testing.T) {
	assert.Equal(t, `<clickhouse>
    <a-b>1</a-b>
    <a>
        <b>
            <c>x &amp; &lt;y&gt;&#13;</c>
        </b>
        <empty></empty>
        <ip>::1</ip>
        <ip>127.0.0.1</ip>
    </a>
    <gone remove="1"/>
    <z>
        <b>
            <key from_env="KEY"/>
        </b>
    </z>
</clickhouse>
`, xmlconf.Write("clickhouse", model.Settings{
		"z/b/key":     {FromEnv: "KEY"},
		"gone":        {Remove: true},
		"a/ip":        model.Text("::1", "127.0.0.1"),
		"a/empty":     model.Text(""),
		"a/b/c":       model.Text("x & <y>\r"),
		"a-b":         model.Text("1"),
		"no/elements": model.Text(),
	}))
}

func TestCompactBuilder(t *testing.T) {
	b := xmlconf.Builder{Compact: true}
	b.Open("r", "list")
	b.OpenWith("item", "n", `"1"`)
	b.Text("name", "a")
	assert.Equal(t, `<r><list><item n="&quot;1&quot;"><name>a</name></item></list></r>`, b.Finish())
}

func TestReadRefusesWhatSettingsCannotHold(t *testing.T) {
	for text, want := range map[string]string{
		``:                                      "no root element",
		`<r/><r/>`:                              "a second root element",
		"<r>\n<p>hunter&two;</p></r>":           "line 2: malformed XML",
		`<r><a>`:                                "malformed XML",
		`<r><n><h>1</h></n><n><p>2</p></n></r>`: "n repeats",
		`<r><n><h>1</h></n><n>2</n></r>`:        "n repeats",
		`<r><n remove="1"/><n>2</n></r>`:        "n repeats",
		`<r><a>hunter<b/></a></r>`:              "a has more than one kind of content",
		`<r><a from_env="X">hunter</a></r>`:     "a has more than one kind of content",
		`<r><a><b replace="1"/></a></r>`:        "a/b has the attribute replace",
		strings.Repeat("<a>", 1000):             "nested more than 64 deep",
	} {
		_, _, err := xmlconf.Read(text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hunter")
		assert.NotContains(t, err.Error(), "two")
	}
}

func TestCheckPath(t *testing.T) {
	deepest := "a" + strings.Repeat("/a", xmlconf.MaxDepth-1)
	for _, path := range []string{"a", "_a/b-1/c.d", "пользователь/é", deepest} {
		assert.NoError(t, xmlconf.CheckPath(path), path)
	}
	for _, path := range []string{"", "a//b", "/a", "a/1b", "-a", "a b", "ns:a", "a>", `a x="1"`, "é x", "a×", "a\xff", deepest + "/a"} {
		assert.Error(t, xmlconf.CheckPath(path), path)
	}
}

func TestCheckText(t *testing.T) {
	require.NoError(t, xmlconf.CheckText("\t\r\n <&>]]> é 🙂 \uFFFD"))
	for _, text := range []string{"hunter\x00", "hunter\x1b", "hunter\xff", "hunter\uFFFE"} {
		err := xmlconf.CheckText(text)
		require.Error(t, err, "%q", text)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

// anyText favours what XML treats specially.
var anyText = rapid.Custom(func(t *rapid.T) string {
	awkward := rapid.SampledFrom([]string{"&", "<", ">", `"`, "'", "\r", "\n", "\r\n", "\t", " ", "]]>", "&amp;", "<!--", "é", "\u0085"})
	return strings.Join(rapid.SliceOfN(rapid.OneOf(awkward, rapid.String()), 0, 6).Draw(t, "pieces"), "")
})

var validText = anyText.Filter(func(text string) bool { return xmlconf.CheckText(text) == nil })

// checkSetting holds for any input: either a check refuses it, or another parser finds the text.
func checkSetting(t require.TestingT, path, text string) {
	if xmlconf.CheckPath(path) != nil || xmlconf.CheckText(text) != nil {
		return
	}
	file := xmlconf.Write("clickhouse", model.Settings{path: model.Text(text)})
	document := etree.NewDocument()
	require.NoError(t, document.ReadFromString(file))
	element := document.Root()
	for segment := range strings.SplitSeq(path, "/") {
		require.Len(t, element.ChildElements(), 1)
		element = element.ChildElements()[0]
		require.Equal(t, segment, element.FullTag())
		require.Empty(t, element.Attr)
	}
	require.Equal(t, text, element.Text())

	_, settings, err := xmlconf.Read(file)
	require.NoError(t, err)
	require.Equal(t, model.Settings{path: model.Text(text)}, settings)
}

func TestAnyTextComesBackUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkSetting(t, "a/b", validText.Draw(t, "text"))
	})
}

func TestAnyKeyIsWellFormedOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkSetting(t, rapid.OneOf(anyText, rapid.StringMatching(`[a-c_é\pL][a-c0-9./:<é·\pL-]{0,8}`)).Draw(t, "key"), "v")
	})
}

func TestReadInvertsWrite(t *testing.T) {
	value := rapid.OneOf(
		rapid.Map(rapid.SliceOfN(validText, 1, 3), func(texts []string) model.Value { return model.Text(texts...) }),
		rapid.Map(validText, func(name string) model.Value { return model.Value{FromEnv: "V" + name} }),
		rapid.Just(model.Value{Remove: true}),
	)
	// Sections and leaves have different letters, so that no path is the parent of another.
	path := rapid.StringMatching(`([ab][.-]?/){0,3}[ab]?[xy]`)
	rapid.Check(t, func(t *rapid.T) {
		want := model.Settings(rapid.MapOf(path, value).Draw(t, "settings"))
		root, got, err := xmlconf.Read(xmlconf.Write("yandex", want))
		require.NoError(t, err)
		assert.Equal(t, "yandex", root)
		assert.Equal(t, want, got)
	})
}

func FuzzSetting(f *testing.F) {
	f.Add("logger/level", " a & <b>\r\n")
	f.Add("é/a:b", "\x00")
	f.Fuzz(func(t *testing.T, path, text string) {
		checkSetting(t, path, text)
	})
}
