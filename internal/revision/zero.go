package revision

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// Zero is the revision of the ConfigMaps that Altinity's operator wrote, whose names have no suffix.
const Zero = "zero"

// operatorFile holds Hearth's own user in revision zero, apart from files that it may not understand.
const operatorFile = "zz-hearth-user.xml"

var zeroName = regexp.MustCompile(`^ch[ik]-.+-(common-configd$|common-usersd$|deploy-confd-)`)

// IsZero reports whether a ConfigMap's name is one that Altinity's operator gives to configuration.
func IsZero(name string) bool {
	return zeroName.MatchString(name)
}

// Normalize lays out Altinity's generated files as Hearth does, so that they can be taken apart.
// Their meaning stays.
func Normalize(files model.Files) model.Files {
	result := maps.Clone(files)
	for name, text := range files {
		if _, flat := sections[name]; flat {
			if root, settings, err := xmlconf.Read(text); err == nil {
				result[name] = xmlconf.Write(root, settings)
			}
		}
	}
	return result
}

// Held is what revision zero had other than wanted when it was adopted. Such a difference is not
// the owner's doing, so it stays until the owner changes that very thing, or restarts.
type Held struct {
	// Subjects maps each differing user, setting or file to a digest of what was wanted for it.
	Subjects map[string]string `json:"subjects,omitempty"`
	// Addresses are those from which the default user could connect, beyond the wanted ones.
	Addresses []string `json:"addresses,omitempty"`
}

const defaultUser = "users/default"

// Hold returns the differences between a folder as Altinity left it and as it is wanted.
func Hold(folder Folder, stored, wanted model.Files) Held {
	wanted, _ = withoutOperator(folder, wanted)
	held, digests := Held{Subjects: map[string]string{}}, subjectDigests(folder, wanted)
	for _, entry := range Diff(folder, stored, wanted) {
		if !followsCluster(entry.file) {
			held.Subjects[subject(entry)] = digests[subject(entry)]
		}
	}
	allowed := addressesIn(wanted)
	held.Addresses = slices.DeleteFunc(addressesIn(stored), func(address string) bool { return slices.Contains(allowed, address) })
	return held
}

// Goal returns what revision zero should hold. Advance says how much of wanted it could take
// anyway; of running, which is the folder as rendered for the running version, it takes Hearth's user.
func (h Held) Goal(folder Folder, stored, wanted, running model.Files, advance func(wanted model.Files) model.Files) model.Files {
	wanted, _ = withoutOperator(folder, wanted)
	digests := subjectDigests(folder, wanted)
	holds := func(subject string) bool {
		digest, held := h.Subjects[subject]
		return held && digest == digests[subject]
	}
	if holds(defaultUser) {
		wanted = withAddresses(wanted, h.Addresses)
	}
	goal := carry(folder, stored, advance(wanted), func(entry Entry, _, _ parsed) bool {
		return !followsCluster(entry.file) && (entry.IsAddress() || !holds(subject(entry)))
	})
	if _, operator := withoutOperator(folder, running); len(operator) > 0 {
		goal[operatorFile] = xmlconf.Write("yandex", operator)
	}
	return goal
}

// Differences lists where revision zero means something other than wanted.
func Differences(folder Folder, stored, wanted model.Files) []string {
	wanted, _ = withoutOperator(folder, wanted)
	var paths []string
	for _, entry := range Diff(folder, stored, wanted) {
		_, flat := sections[entry.file]
		laidOutAnew := !flat && gist(stored[entry.file]) == gist(wanted[entry.file])
		if !followsCluster(entry.file) && !laidOutAnew {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

var layout = regexp.MustCompile(`(?s)<!--.*?-->|<\?xml.*?\?>|</?(yandex|clickhouse)>|\s+`)

func gist(text string) string {
	return layout.ReplaceAllString(text, "")
}

// followsCluster reports whether Hearth keeps a file of revision zero current as a whole.
func followsCluster(file string) bool {
	return file == operatorFile || file == render.RemoteServersFile || file == render.RaftFile
}

// subject is what is held or released as one. A user is, since its kinds of password exclude each other.
func subject(entry Entry) string {
	if user, _, ok := userSetting(entry); ok {
		return "users/" + user
	}
	return entry.Path
}

func subjectDigests(folder Folder, files model.Files) map[string]string {
	parts := map[string][]string{}
	for name, text := range files {
		for entry, value := range parse(folder, name, text).values {
			if !entry.IsAddress() {
				parts[subject(entry)] = append(parts[subject(entry)], fmt.Sprintf("%s %q %s %t", entry.Path, value.Texts, value.FromEnv, value.Remove))
			}
		}
	}
	digests := make(map[string]string, len(parts))
	for subject, all := range parts {
		slices.Sort(all)
		digests[subject] = Digest(all...)
	}
	return digests
}

// withoutOperator splits a folder into the settings of Hearth's own user and all else.
func withoutOperator(folder Folder, files model.Files) (model.Files, model.Settings) {
	operator := model.Settings{}
	rest := carry(folder, files, nil, func(entry Entry, old, _ parsed) bool {
		_, path, _ := strings.Cut(entry.key, "/")
		own := folder == Users && strings.HasPrefix(path, model.OperatorUser+"/")
		if own {
			operator[entry.key] = old.values[entry]
		}
		return own
	})
	return rest, operator
}

var addressEntry = Entry{Path: "users/default/networks/ip", file: render.UsersFile, key: "users/default/networks/ip"}

func addressesIn(files model.Files) []string {
	return slices.Clone(parseIn(Users, files, render.UsersFile).values[addressEntry].Texts)
}

// AddressesDiffer reports whether the default user's allow-list changes in more than pods' addresses.
func AddressesDiffer(old, wanted model.Files, pods []string) bool {
	others := func(files model.Files) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(addressesIn(files), func(address string) bool { return slices.Contains(pods, address) }))))
	}
	return !slices.Equal(others(old), others(wanted))
}

func withAddresses(files model.Files, addresses []string) model.Files {
	if len(addresses) == 0 {
		return files
	}
	users := parseIn(Users, files, render.UsersFile)
	users.values = maps.Clone(users.values)
	users.values[addressEntry] = model.Text(append(addressesIn(files), addresses...)...)
	files = maps.Clone(files)
	files[render.UsersFile], _ = users.text()
	return files
}
