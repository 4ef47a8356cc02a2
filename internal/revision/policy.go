package revision

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// Policy tells which entries one version of a server applies only at start.
type Policy struct {
	kind    model.Kind
	version model.Version
	// rules are the operator's, of those that apply to this version.
	rules []model.RestartRule
}

// NewPolicy returns Hearth's own table for a version, overridden by the operator's rules.
func NewPolicy(inst *model.Installation, version model.Version) *Policy {
	policy := &Policy{kind: inst.Kind, version: version}
	running := semver.New(uint64(version.Major), uint64(version.Minor), uint64(version.Patch), "", "")
	for _, rule := range inst.RestartRules {
		// A configuration with a bad constraint is rejected before it gets here.
		if constraint, err := semver.NewConstraint(rule.Versions); err == nil && constraint.Check(running) {
			policy.rules = append(policy.rules, rule)
		}
	}
	return policy
}

// Restarts returns the paths of the changes that only a restart applies.
func (p *Policy) Restarts(folder Folder, old, wanted model.Files) []string {
	var paths []string
	for _, entry := range Diff(folder, old, wanted) {
		if p.restarts(entry) {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// Digest digests the entries of a folder that only a restart applies.
func (p *Policy) Digest(folder Folder, files model.Files) string {
	var parts []string
	for name, text := range files {
		if p.reloadsWhole(folder, name, text) {
			continue
		}
		for entry, value := range parse(folder, name, text).values {
			if p.restarts(entry) {
				parts = append(parts, fmt.Sprintf("%s %s %q %s %t", name, entry.Path, value.Texts, value.FromEnv, value.Remove))
			}
		}
	}
	slices.Sort(parts)
	return Digest(parts...)
}

// reloadsWhole recognises files that hold nothing for a restart without parsing them, which is the
// dearest part of a pass.
func (p *Policy) reloadsWhole(folder Folder, name, text string) bool {
	if folder == Users && name == render.UsersFile {
		return true
	}
	if len(p.rules) > 0 || p.kind == model.Keeper || folder != Users {
		return false
	}
	return name == render.QuotasFile || name == render.ProfilesFile && !slices.ContainsFunc(readAtStart, func(pattern string) bool {
		return strings.Contains(text, pattern[strings.LastIndexAny(pattern, "/*")+1:])
	})
}

func (p *Policy) restarts(entry Entry) bool {
	switch {
	case strings.HasPrefix(entry.Path, "users/"), strings.HasPrefix(entry.Path, "files/"+string(Users)):
		return false
	case entry == zookeeperPaths:
		return true
	case p.kind == model.Keeper:
		// Keeper cannot be asked what it has loaded, so nothing is trusted to a reload.
		return true
	case entry.file == render.CAFile:
		return true
	case entry.file == render.CertificateFile, entry.file == render.KeyFile:
		// Earlier releases reload a certificate without its chain, or not at all.
		return !p.version.AtLeast(24, 8)
	}
	for _, rule := range slices.Backward(p.rules) {
		// The spec may name a file with or without its folder.
		if matches(rule.Pattern, entry.Path) || entry.key == "" && matches(rule.Pattern, "files/"+entry.file) {
			return rule.Restart
		}
	}
	return p.restartsByDefault(entry)
}

func (p *Policy) restartsByDefault(entry Entry) bool {
	section, rest, _ := strings.Cut(entry.Path, "/")
	switch section {
	case "settings":
		return !Reloads(rest, p.version)
	case "profiles":
		return slices.ContainsFunc(readAtStart, func(pattern string) bool { return matches(pattern, rest) })
	case "files":
		merged := slices.Contains([]string{".xml", ".conf", ".yaml", ".yml"}, path.Ext(entry.file))
		return merged && !strings.Contains(entry.file, "dict") && !strings.Contains(entry.file, "no_restart")
	default:
		return false
	}
}

// matches reports whether pattern, in which * stands for anything, covers the whole of text.
func matches(pattern, text string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, head)
	for i := 0; ok && i <= len(text); i++ {
		if matches(rest, text[i:]) {
			return true
		}
	}
	return false
}
