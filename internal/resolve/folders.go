package resolve

import (
	"fmt"
	"maps"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
)

const settingsEnvPrefix = "CONFIGURATION_SETTINGS_"

func (r *resolver) operatorFolders() config.Folders {
	if r.keeper() {
		return r.config.KeeperFiles
	}
	return r.config.ClickHouseFiles
}

// macrosFor returns the macros to expand in a section: none unless they are turned on.
func (r *resolver) macrosFor(section chiv1.MacroSection, m macros) macros {
	if r.keeper() || !firstBool(false, section.Enabled) {
		return nil
	}
	return m
}

// resolveCommon fills the folders that all hosts share.
func (r *resolver) resolveCommon() {
	inst, sections := r.inst, orZero(r.reconcile.Macros).Sections
	r.settings = expanded(r.settings, r.macrosFor(sections.Settings, r.macros))
	inst.Settings = r.values(r.settings, settingsEnvPrefix)

	folders := r.sortFiles(expanded(r.files, r.macrosFor(sections.Files, r.macros)))
	r.unite(folders[commonFolder], folders[unprefixed])
	inst.CommonFiles = r.contents(folders[commonFolder], r.operatorFolders().Common)
	inst.UsersFiles = r.contents(folders[usersFolder], r.operatorFolders().Users)
	r.hostFolder = folders[hostFolder]

	r.checkSize(configurationPlace, "config.d", inst.CommonFiles, inst.Settings)
	r.checkSize(configurationPlace, "users.d", inst.UsersFiles, inst.Users, inst.Profiles, inst.Quotas)
	if !r.keeper() {
		r.checkUserReferences()
	}
}

func (r *resolver) checkSize(at place, folder string, files model.Files, settings ...model.Settings) {
	total := 0
	for name, content := range files {
		total += len(name) + len(content)
	}
	for _, values := range settings {
		total += size(values)
	}
	if total > MaxFolderBytes {
		r.fail(at, fmt.Sprintf("the content of %s takes %d KiB, and the limit is %d KiB", folder, total>>10, MaxFolderBytes>>10),
			fmt.Sprintf("move large files out of %s, to a volume of their own", folder))
	}
}

// hostConfig is the content of one conf.d.
type hostConfig struct {
	entries  section
	settings model.Settings
	files    model.Files
}

// resolveHostConfig lets hosts that inherit the same share one result, unless macros set them apart.
func (r *resolver) resolveHostConfig(h *host) {
	sections := orZero(r.reconcile.Macros).Sections
	settingMacros, fileMacros := r.macrosFor(sections.Settings, h.macros), r.macrosFor(sections.Files, h.macros)
	result, ok := r.hostConfigs[h.levels]
	if (!ok || settingMacros != nil || fileMacros != nil) && r.hostBytes <= maxHostBytes {
		settings, files := section{}, section{}
		for _, l := range h.levels {
			if l != nil {
				maps.Copy(settings, l.settings)
				maps.Copy(files, l.files)
			}
		}
		result.entries = r.expandForHost(settings, settingMacros)
		result.settings = r.values(result.entries, settingsEnvPrefix)
		result.files = r.hostFiles(r.expandForHost(files, fileMacros), r.expandForHost(r.hostFolder, fileMacros))
		r.checkSize(h.cluster.at, "conf.d", result.files, result.settings)
		r.hostConfigs[h.levels] = result
	}
	h.entries, h.Settings, h.Files = result.entries, result.settings, result.files
}

// expandForHost is expanded, charged to the budget for what differs from host to host.
func (r *resolver) expandForHost(values section, m macros) section {
	const entryOverhead = 128
	for _, e := range values {
		r.hostBytes += entryOverhead
		for _, text := range e.texts {
			if m != nil && strings.Contains(text, "{") {
				r.hostBytes += len(text)
			}
		}
	}
	if r.hostBytes > maxHostBytes {
		r.fail(r.clustersAt, fmt.Sprintf("the settings and files that differ from host to host take more than %d MiB", maxHostBytes>>20),
			"move what hosts share to spec.configuration")
	}
	return expanded(values, m)
}

func (r *resolver) hostFiles(own, installationWide section) model.Files {
	folders := r.sortFiles(own)
	for _, misplaced := range []section{folders[commonFolder], folders[usersFolder]} {
		for _, name := range sortedKeys(misplaced) {
			r.warn(misplaced[name].at, "is dropped: below spec.configuration, files can go only to conf.d",
				"move it to spec.configuration.files, or remove the prefix")
		}
	}
	r.unite(installationWide, folders[hostFolder])
	r.unite(installationWide, folders[unprefixed])
	return r.contents(installationWide, r.operatorFolders().Host)
}

// configures reports whether a host's settings or files seem to have a top-level element.
func (r *resolver) configures(h *host, name string) bool {
	for _, settings := range []model.Settings{r.inst.Settings, h.Settings} {
		for path := range settings {
			if first, _, _ := strings.Cut(path, "/"); first == name {
				return true
			}
		}
	}
	return mentions(r.inst.CommonFiles, name) || mentions(h.Files, name)
}

// setting returns a host's entry for a server setting: its own, else the installation's.
func (r *resolver) setting(h *host, path string) *entry {
	if e := h.entries[path]; e != nil {
		return e
	}
	return r.settings[path]
}
