package revision

import (
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// Essentials returns old with only what must reach every revision in use: credentials, address
// allow-lists, the removal of users, and Keeper's addresses. Every version accepts these.
func Essentials(folder Folder, old, wanted model.Files) model.Files {
	return carry(folder, old, wanted, func(entry Entry, old, wanted parsed) bool {
		if entry == zookeeperNodes {
			return bothConnect(old, wanted)
		}
		user, setting, ok := userSetting(entry)
		if !ok || !hasUser(old, user) {
			return false // A new user may name a profile that this revision lacks.
		}
		return !hasUser(wanted, user) || strings.HasPrefix(setting, "password") || strings.HasPrefix(setting, "networks/")
	})
}

// Addresses returns old with only the pod addresses of wanted.
func Addresses(folder Folder, old, wanted model.Files) model.Files {
	return carry(folder, old, wanted, func(entry Entry, old, _ parsed) bool {
		return entry.IsAddress() && hasUser(old, "default")
	})
}

// Reloadable returns old with every change that needs no restart.
func (p *Policy) Reloadable(folder Folder, old, wanted model.Files) model.Files {
	return carry(folder, old, wanted, func(entry Entry, old, wanted parsed) bool {
		if entry.file == render.ZookeeperFile && entry.key != "" {
			return entry == zookeeperNodes && bothConnect(old, wanted)
		}
		return !p.restarts(entry)
	})
}

// NeedsTrial reports whether an entry could stop a server from starting, in a way that a preflight
// would show. Users and a host's identity skip preflight.
func (e Entry) NeedsTrial() bool {
	return !identityFiles[e.file]
}

// IsAddress reports whether an entry is part of the default user's allow-list, which follows pods.
func (e Entry) IsAddress() bool {
	return e.Path == "users/default/networks/ip"
}

var identityFiles = map[string]bool{
	render.UsersFile: true, render.MacrosFile: true, render.PortsFile: true,
	render.ZookeeperFile: true, render.ServerIDFile: true,
	render.RemoteServersFile: true, render.RaftFile: true, operatorFile: true,
}

// TrialDigest digests the files that a preflight vouches for.
func TrialDigest(files model.Files) string {
	tried := model.Files{}
	for name, text := range files {
		if !identityFiles[name] {
			tried[name] = text
		}
	}
	return DigestFiles(tried)
}

func bothConnect(old, wanted parsed) bool {
	_, had := old.values[zookeeperNodes]
	_, has := wanted.values[zookeeperNodes]
	return had && has
}

func userSetting(entry Entry) (user, setting string, ok bool) {
	rest, ok := strings.CutPrefix(entry.Path, "users/")
	user, setting, _ = strings.Cut(rest, "/")
	return user, setting, ok
}

func hasUser(file parsed, name string) bool {
	for entry := range file.values {
		if user, setting, ok := userSetting(entry); ok && user == name && setting != "" {
			return true
		}
	}
	return false
}
