package confmerge_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

func merge(main string, fragments map[string]string) (string, error) {
	files := map[string][]byte{"/etc/config.xml": []byte("<clickhouse>" + main + "</clickhouse>")}
	for name, content := range fragments {
		files["/etc/"+name] = []byte(content)
	}
	merged, err := confmerge.Merge(files, "/etc/config.xml")
	if err != nil {
		return "", err
	}
	return merged.WriteToString()
}

func TestMergeRules(t *testing.T) {
	for name, c := range map[string]struct{ main, fragment, want string }{
		"text is overridden":            {`<a>1</a><b>1</b>`, `<a>2</a>`, `<a>2</a><b>1</b>`},
		"empty text overrides too":      {`<a>1</a>`, `<a/>`, `<a/>`},
		"sections are merged":           {`<s><a>1</a></s>`, `<s><b>2</b></s>`, `<s><a>1</a><b>2</b></s>`},
		"siblings pair by position":     {`<n>1</n><n>2</n>`, `<n>3</n>`, `<n>3</n><n>2</n>`},
		"extra siblings are appended":   {`<n>1</n>`, `<n>2</n><n>3</n>`, `<n>2</n><n>3</n>`},
		"attributes tell apart":         {`<n k="a">1</n>`, `<n k="b">2</n>`, `<n k="a">1</n><n k="b">2</n>`},
		"substitutions do not":          {`<a>1</a>`, `<a from_env="A"/>`, `<a from_env="A"/>`},
		"replace drops old children":    {`<s><a/></s><z/>`, `<s replace="1"><b/></s>`, `<s><b/></s><z/>`},
		"remove acts by presence":       {`<a/><b/>`, `<a remove="false"/>`, `<b/>`},
		"removing nothing adds nothing": {`<b/>`, `<a remove="1"/><s replace="1"><c remove="1"/></s>`, `<b/><s/>`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := merge(c.main, map[string]string{"config.d/a.xml": "<yandex>" + c.fragment + "</yandex>"})
			require.NoError(t, err)
			require.Equal(t, "<clickhouse>"+c.want+"</clickhouse>", got)
		})
	}
}

func TestMergeTakesFragmentsInOrderOfPath(t *testing.T) {
	const skipped = "<clickhouse><skipped/></clickhouse>"
	got, err := merge("", map[string]string{
		"conf.d/z.xml":       "<clickhouse><a>conf.d</a><b>conf.d</b></clickhouse>",
		"config.d/10.xml":    "<clickhouse><a>10</a></clickhouse>",
		"config.d/9.conf":    "<clickhouse><a>9</a></clickhouse>",
		"config.d/other.xml": "<other><skipped/></other>",
		"config.d/.dot.xml":  skipped,
		"config.d/sub/a.xml": skipped,
		"config.d/a.txt":     skipped,
		"users.d/a.xml":      skipped,
	})
	require.NoError(t, err)
	require.Equal(t, "<clickhouse><a>9</a><b>conf.d</b></clickhouse>", got)
}

func TestMergeNamesTheFileItRefuses(t *testing.T) {
	for _, fragment := range []string{"", "<clickhouse>", "<clickhouse><a></b></clickhouse>", `<clickhouse><a remove="1" replace="1"/></clickhouse>`} {
		_, err := merge("", map[string]string{"conf.d/bad.xml": fragment})
		require.ErrorContains(t, err, "/etc/conf.d/bad.xml", fragment)
	}
	_, err := confmerge.Merge(nil, "/etc/config.xml")
	require.ErrorContains(t, err, "/etc/config.xml")
}

func TestReadFolderReadsAMountedConfigMapAsItsKeys(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "conf.d/..data"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "conf.d/..data/a.xml"), []byte("a"), 0o644))
	require.NoError(t, os.Symlink("..data/a.xml", filepath.Join(folder, "conf.d/a.xml")))

	files, err := confmerge.ReadFolder(folder)
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{filepath.Join(folder, "conf.d/a.xml"): []byte("a")}, files)
}
