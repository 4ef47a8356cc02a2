package revision_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

var current = model.Version{Major: 25, Minor: 8}

func policy(rules ...model.RestartRule) *revision.Policy {
	return revision.NewPolicy(&model.Installation{Kind: model.ClickHouse, RestartRules: rules}, current)
}

// file returns a folder with one generated file, from paths and values in turn.
func file(name string, pairs ...string) model.Files {
	settings := model.Settings{}
	for i := 0; i < len(pairs); i += 2 {
		settings[pairs[i]] = model.Text(pairs[i+1])
	}
	return model.Files{name: xmlconf.Write("clickhouse", settings)}
}

func settings(pairs ...string) model.Files { return file(render.SettingsFile, pairs...) }

func zookeeper(host, root string) model.Files {
	return model.Files{render.ZookeeperFile: "<yandex><zookeeper><node><host>" + host + "</host></node><root>" + root + "</root></zookeeper></yandex>"}
}

func TestWhatNeedsARestart(t *testing.T) {
	keeper := revision.NewPolicy(&model.Installation{Kind: model.Keeper}, current)
	old := revision.NewPolicy(&model.Installation{Kind: model.ClickHouse}, model.Oldest)
	for name, c := range map[string]struct {
		policy   *revision.Policy
		folder   revision.Folder
		files    model.Files
		restarts bool
	}{
		"an unknown setting":            {policy(), revision.Common, settings("novel", "1"), true},
		"a reloadable setting":          {policy(), revision.Common, settings("mark_cache_size", "1"), false},
		"the same before it reloaded":   {old, revision.Common, settings("mark_cache_size", "1"), true},
		"a path in a reloaded section":  {policy(), revision.Common, settings("macros/zone", "a"), false},
		"a log's level":                 {policy(), revision.Common, settings("logger/level", "trace"), false},
		"a log's place":                 {policy(), revision.Common, settings("logger/log", "/x"), true},
		"a user":                        {policy(), revision.Users, file(render.UsersFile, "users/a/password", "x"), false},
		"a quota":                       {policy(), revision.Users, file(render.QuotasFile, "quotas/q/interval/duration", "1"), false},
		"a profile":                     {policy(), revision.Users, file(render.ProfilesFile, "profiles/default/max_threads", "1"), false},
		"a profile's pool size":         {policy(), revision.Users, file(render.ProfilesFile, "profiles/default/background_move_pool_size", "1"), true},
		"compatibility":                 {policy(), revision.Users, file(render.ProfilesFile, "profiles/default/compatibility", "24.8"), true},
		"a file that is merged":         {policy(), revision.Common, model.Files{"mine.yaml": "a: b"}, true},
		"a file that is not":            {policy(), revision.Common, model.Files{"ca.pem": "x"}, false},
		"any of a Keeper's settings":    {keeper, revision.Common, settings("logger/level", "trace"), true},
		"a rule that asks for one":      {policy(model.RestartRule{Versions: "*", Pattern: "profiles/*", Restart: true}), revision.Users, file(render.ProfilesFile, "profiles/p/a", "1"), true},
		"a rule that spares one":        {policy(model.RestartRule{Versions: "25.*", Pattern: "settings/nov*"}), revision.Common, settings("novel", "1"), false},
		"a rule for other versions":     {policy(model.RestartRule{Versions: "24.*", Pattern: "settings/*"}), revision.Common, settings("novel", "1"), true},
		"the later of two rules counts": {policy(model.RestartRule{Versions: "*", Pattern: "*"}, model.RestartRule{Versions: "*", Pattern: "*/novel", Restart: true}), revision.Common, settings("novel", "1"), true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.restarts, len(c.policy.Restarts(c.folder, nil, c.files)) > 0)
			assert.Equal(t, c.restarts, c.policy.Digest(c.folder, nil) != c.policy.Digest(c.folder, c.files), "the digest")
		})
	}
}

func TestKeepersAddressesReloadAndItsRootDoesNot(t *testing.T) {
	old, wanted := zookeeper("a", "/old"), zookeeper("b", "/new")
	assert.Equal(t, []string{"zookeeper/root"}, policy().Restarts(revision.Host, old, wanted))
	assert.Equal(t, zookeeper("b", "/old"), revision.Essentials(revision.Host, old, wanted))
	assert.Equal(t, zookeeper("b", "/old"), policy().Reloadable(revision.Host, old, wanted))
	assert.Equal(t, old, revision.Essentials(revision.Host, old, nil), "a running server keeps its Keeper")
}

func TestAFrozenRevisionGetsCredentialsAndNothingElse(t *testing.T) {
	old := file(render.UsersFile, "users/a/password", "old", "users/a/profile", "p", "users/gone/password", "x")
	wanted := file(render.UsersFile, "users/a/password", "new", "users/a/profile", "q", "users/a/networks/ip", "::1", "users/added/password", "x")
	assert.Equal(t, file(render.UsersFile, "users/a/password", "new", "users/a/profile", "p", "users/a/networks/ip", "::1"),
		revision.Essentials(revision.Users, old, wanted))
}

func TestAValueFromAVariableNeverReachesARunningPod(t *testing.T) {
	old := settings("max_concurrent_queries", "1")
	wanted := model.Files{render.SettingsFile: xmlconf.Write("clickhouse", model.Settings{"max_concurrent_queries": {FromEnv: "NEW"}})}
	assert.Equal(t, old, policy().Reloadable(revision.Common, old, wanted))
}

func wanted(runtime string, common, host model.Files) revision.Wanted {
	return revision.Wanted{
		Runtime: runtime, Policy: policy(), Shared: policy().Digest(revision.Common, common), Own: policy().Digest(revision.Host, host),
		Content: revision.Content{revision.Common: common, revision.Users: nil, revision.Host: host},
	}
}

func TestANameStaysUntilARestartIsNeeded(t *testing.T) {
	first := wanted("image", settings("novel", "1"), settings("own", "1"))
	running := revision.Choose(first, revision.Boot{}, nil)
	renamed := func(next revision.Wanted, running revision.Boot, stored revision.Content) [2]bool {
		boot := revision.Choose(next, running, stored)
		return [2]bool{boot.Group != running.Group, boot.Own != running.Own}
	}
	common, host := first.Content[revision.Common], first.Content[revision.Host]
	assert.Equal(t, [2]bool{}, renamed(wanted("image", settings("novel", "1", "logger/level", "trace"), host), running, first.Content))
	assert.Equal(t, [2]bool{false, true}, renamed(wanted("image", common, settings("own", "2")), running, first.Content))
	assert.Equal(t, [2]bool{true, true}, renamed(wanted("image", settings("novel", "2"), host), running, first.Content))
	assert.Equal(t, [2]bool{true, true}, renamed(wanted("other", common, host), running, first.Content))
	assert.Equal(t, [2]bool{}, renamed(first, running, nil), "deleted objects are made again under their names")

	// A release that computes digests otherwise restarts nothing, provided that it can read the content.
	inherited := revision.Boot{Group: "g", Own: "o", Runtime: "image", GroupDigest: "x", OwnDigest: "y"}
	assert.Equal(t, [2]bool{}, renamed(first, inherited, first.Content))
	assert.Equal(t, [2]bool{true, true}, renamed(first, inherited, nil))
}

// folders draws few enough paths and values that two draws overlap.
func folders(folder revision.Folder) *rapid.Generator[model.Files] {
	paths := map[string][]string{render.SettingsFile: {"novel", "logger/level", "logger/log", "max_concurrent_queries", "macros/a"}}
	if folder == revision.Users {
		paths = map[string][]string{
			render.UsersFile:    {"users/a/password", "users/a/profile", "users/default/networks/ip"},
			render.ProfilesFile: {"profiles/default/compatibility", "profiles/default/max_threads", "profiles/p/compatibility"},
		}
	}
	values := rapid.SampledFrom([]string{"1", "2", "<&>"})
	return rapid.Custom(func(t *rapid.T) model.Files {
		files := model.Files(rapid.MapOf(rapid.SampledFrom([]string{"mine.xml", "ca.pem"}), values).Draw(t, "files"))
		for _, name := range []string{render.SettingsFile, render.UsersFile, render.ProfilesFile} {
			if paths[name] == nil {
				continue
			}
			for path, value := range rapid.MapOf(rapid.SampledFrom(paths[name]), values).Draw(t, name) {
				_, all, _ := xmlconf.Read(files[name]) // An absent file has no settings.
				next := model.Settings{path: model.Text(value)}
				maps.Copy(next, all)
				files[name] = xmlconf.Write("clickhouse", next)
			}
		}
		return files
	})
}

func TestAnyChangeSplitsIntoAReloadAndARestart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		folder, p := rapid.SampledFrom(revision.Folders).Draw(t, "folder"), policy()
		old, wanted := folders(folder).Draw(t, "old"), folders(folder).Draw(t, "wanted")
		restarts, reloaded := p.Restarts(folder, old, wanted), p.Reloadable(folder, old, wanted)

		require.Empty(t, p.Restarts(folder, old, reloaded))
		require.Len(t, revision.Diff(folder, reloaded, wanted), len(restarts))
		require.Equal(t, reloaded, p.Reloadable(folder, reloaded, wanted))
		require.Equal(t, len(restarts) == 0, p.Digest(folder, old) == p.Digest(folder, wanted))
		for _, entry := range revision.Diff(folder, old, revision.Essentials(folder, old, wanted)) {
			require.False(t, entry.NeedsTrial(), "%s reaches a frozen revision", entry.Path)
		}
	})
}

func TestAMarkerShowsAnyEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]model.Kind{model.ClickHouse, model.Keeper}).Draw(t, "kind")
		folder := rapid.SampledFrom(revision.Folders).Draw(t, "folder")
		files := folders(folder).Draw(t, "files")
		secret := render.Secret(&model.Installation{}, "name", model.Scope{}, revision.Mark(kind, folder, 0, files))

		opened, intact := revision.Open(secret)
		require.True(t, intact)
		require.Equal(t, files, opened)
		require.Equal(t, revision.MarkerOf(files), revision.Marker(secret))

		secret.Data["mine.xml"] = append(secret.Data["mine.xml"], ' ')
		_, intact = revision.Open(secret)
		require.False(t, intact)
	})
}
