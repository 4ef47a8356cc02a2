package resolve

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

const (
	defaultUser       = "default"
	operatorUserMacro = "clickhouseOperatorUser"
	// legacyProfile is the profile of the user that Altinity's operator has.
	legacyProfile = "clickhouse_operator"
)

var loopback = []string{"::1", "127.0.0.1"}

// checkUsers reports what is wrong whatever other layers add.
func (r *resolver) checkUsers(users section) {
	for _, path := range sortedKeys(users) {
		e := users[path]
		name, key, _ := strings.Cut(path, "/")
		switch {
		case name == model.OperatorUser:
			r.fail(e.at, fmt.Sprintf("the user %s is reserved for the operator", name), "choose another name")
		case e.removed():
		case key == "":
			r.fail(e.at, "names a user but none of its settings", fmt.Sprintf("write a key such as %s/password", name))
		case key == "networks/ip":
			for _, address := range e.texts {
				if !isNetwork(address) {
					r.fail(e.at, fmt.Sprintf("%q is not an IP address or range", address),
						"list ranges such as 10.0.0.0/8 or ::/0 one by one, and names under networks/host")
				}
			}
		case hashLengths[key] > 0 && len(e.texts) > 0:
			r.checkHash(e.at, key, e.texts[0])
		}
	}
}

func isNetwork(text string) bool {
	address, mask, masked := strings.Cut(strings.TrimSpace(text), "/")
	if _, err := netip.ParseAddr(address); err != nil {
		return text == ""
	}
	_, notPrefix := netip.ParsePrefix(address + "/" + mask)
	_, notMask := netip.ParseAddr(mask)
	return !masked || notPrefix == nil || notMask == nil
}

// user is one user's entries, keyed by the path below its name.
type user struct {
	name string
	// at is the first of its entries that someone wrote.
	at      place
	entries section
}

func (u *user) fill(key, text string) {
	if u.entries[key] == nil && text != "" {
		u.entries[key] = textEntry(text)
	}
}

// has reports whether the user has an entry at or below key.
func (u *user) has(key string) bool {
	for path, e := range u.entries {
		if (path == key || strings.HasPrefix(path, key+"/")) && !e.removed() {
			return true
		}
	}
	return false
}

func (r *resolver) resolveUsers() {
	if r.keeper() {
		return
	}
	sections := orZero(r.reconcile.Macros).Sections
	m := r.macrosFor(sections.Users, r.macros).with(operatorUserMacro, r.config.Access.Username)
	users := r.groupUsers(expanded(r.users, m))
	all := section{}
	for _, name := range sortedKeys(users) {
		u := users[name]
		if whole := u.entries[""]; whole != nil {
			all[name] = whole
			delete(u.entries, "")
		} else {
			r.resolvePassword(u)
			r.fillUser(u)
		}
		for key, e := range u.entries {
			all[name+"/"+key] = e
		}
	}
	r.users = all
	r.inst.Users = r.values(all, "CONFIGURATION_USERS_")
	r.inst.Profiles = r.values(expanded(r.profiles, r.macrosFor(sections.Profiles, r.macros)), "CONFIGURATION_PROFILES_")
	r.inst.Quotas = r.values(expanded(r.quotas, r.macrosFor(sections.Quotas, r.macros)), "CONFIGURATION_QUOTAS_")
}

func (r *resolver) groupUsers(entries section) map[string]*user {
	legacy := r.config.Access.Username
	users := map[string]*user{defaultUser: {name: defaultUser, entries: section{}}}
	if r.config.Access.Named && legacy != "" {
		users[legacy] = &user{name: legacy, entries: section{}}
	}
	named := r.config.Access.Named || legacy == defaultUser
	for _, path := range sortedKeys(entries) {
		e := entries[path]
		name, key, _ := strings.Cut(path, "/")
		if users[name] == nil {
			users[name] = &user{name: name, entries: section{}}
		}
		u := users[name]
		u.entries[key] = e
		if u.at == (place{}) || u.at.object == operatorConfiguration {
			u.at = e.at
		}
		named = named || name == legacy && e.at.object != operatorConfiguration
	}
	if !named {
		delete(users, legacy)
	}
	delete(users, model.OperatorUser)
	return users
}

func (r *resolver) fillUser(u *user) {
	defaults := r.config.Users
	if u.name == r.config.Access.Username && u.name != defaultUser {
		u.fill("profile", legacyProfile)
		// ClickHouse lets a user without networks in from anywhere.
		if !u.has("networks") {
			u.entries["networks/ip"] = textEntry(loopback...)
		}
		return
	}
	u.fill("profile", defaults.Profile)
	u.fill("quota", defaults.Quota)
	u.fill("networks/host_regexp", r.macros.expand(defaults.HostRegexp))
	own := orZero(u.entries["networks/ip"])
	if own.secret != nil || own.removed() {
		return
	}
	seen := map[string]bool{}
	own.texts = slices.DeleteFunc(slices.Concat(defaults.Networks, own.texts), func(address string) bool {
		defer func() { seen[address] = true }()
		return seen[address]
	})
	if len(own.texts) > 0 {
		u.entries["networks/ip"] = &own
	}
}

// checkUserReferences warns of profiles and quotas that nothing in sight defines. It may be wrong
// about an image or a mount that brings its own, so it is no error.
func (r *resolver) checkUserReferences() {
	profiles := topNames(r.inst.Profiles, "default", "readonly", legacyProfile)
	quotas := topNames(r.inst.Quotas, "default")
	check := func(at place, name, kind string, known []string) {
		if at != (place{}) && !slices.Contains(known, name) && !mentions(r.inst.UsersFiles, name) {
			r.warn(at, fmt.Sprintf("%s %q is not defined, and a server does not start without it", kind, name),
				suggest(name, known, fmt.Sprintf("define it under spec.configuration.%ss", kind)))
		}
	}
	for _, path := range sortedKeys(r.users) {
		if e := r.users[path]; len(e.texts) == 1 && !e.removed() {
			switch _, key, _ := strings.Cut(path, "/"); key {
			case "profile":
				check(e.at, e.texts[0], key, profiles)
			case "quota":
				check(e.at, e.texts[0], key, quotas)
			}
		}
	}
	if name := r.inst.DDLProfile; name != "" {
		check(place{path: "spec.defaults.distributedDDL.profile"}, name, "profile", profiles)
	}
}

func topNames(settings model.Settings, builtIn ...string) []string {
	names := map[string]bool{}
	for _, path := range slices.AppendSeq(builtIn, maps.Keys(settings)) {
		name, _, _ := strings.Cut(path, "/")
		names[name] = true
	}
	return sortedKeys(names)
}
