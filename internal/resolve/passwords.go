package resolve

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

const (
	plainKey  = "password"
	sha256Key = "password_sha256_hex"
	sha1Key   = "password_double_sha1_hex"

	secretPrefix    = "k8s_secret_"
	secretEnvPrefix = "k8s_secret_env_"
	// wellKnownPassword is what Altinity gives a user who has none.
	wellKnownPassword = "default"
)

var (
	hashLengths = map[string]int{sha256Key: 64, sha1Key: 40}
	// otherLogins are the ways in which a user may log in without one of the password keys.
	otherLogins = []string{
		"ssl_certificates", "ssh_keys", "ldap", "kerberos", "http_authentication", "jwt", "no_password",
		"password_scram_sha256_hex", "auth_methods",
	}
)

func (r *resolver) checkHash(at place, key, hash string) {
	hash = strings.TrimSpace(hash)
	if _, err := hex.DecodeString(hash); hash != "" && (err != nil || len(hash) != hashLengths[key]) {
		r.fail(at, fmt.Sprintf("is not a hash of %d hexadecimal digits", hashLengths[key]),
			"give the hash alone, or the password itself under password")
	}
}

// resolvePassword leaves the user with at most one password, as a hash.
func (r *resolver) resolvePassword(u *user) {
	key, value := r.takePassword(u)
	switch {
	case key != "" || slices.ContainsFunc(otherLogins, u.has):
	case u.name == r.config.Access.Username && (u.name != defaultUser || r.config.Access.Named):
		key, value = plainKey, r.config.Access.Password
	case u.name == defaultUser:
		r.checkOpenDefault(u)
	default:
		key, value = plainKey, r.config.Users.Password
		r.warn(u.at, fmt.Sprintf("user %q has no password, so it gets the operator's default one, which anyone can guess", u.name),
			fmt.Sprintf("set %s/password, best from a Secret", u.name))
	}
	if key == "" {
		return
	}
	if value != wellKnownPassword {
		r.hide(value)
	}
	if key == plainKey {
		sum := sha256.Sum256([]byte(value))
		key, value = sha256Key, hex.EncodeToString(sum[:])
	}
	u.entries[key] = &entry{at: u.at, texts: []string{value}}
	if u.name == defaultUser {
		// The image's users.xml gives it an empty password, and a user may have only one.
		u.entries[plainKey] = textEntry(removeMarker)
	}
}

// checkOpenDefault warns where the default user, who has no password, may connect from outside.
func (r *resolver) checkOpenDefault(u *user) {
	e := orZero(u.entries["networks/ip"])
	outside := func(address string) bool {
		address, _, _ = strings.Cut(address, "/")
		return !slices.Contains(loopback, address)
	}
	if !e.removed() && slices.ContainsFunc(e.texts, outside) {
		r.warn(e.at, `user "default" has no password and may connect from these addresses`, "set default/password, best from a Secret")
	}
}

// takePassword removes every password entry from the user, and returns the one that counts. The
// key is empty where there is none.
func (r *resolver) takePassword(u *user) (key, value string) {
	var chosen place
	for _, kind := range []string{sha1Key, sha256Key, plainKey} {
		for _, prefix := range []string{secretEnvPrefix, secretPrefix, ""} {
			e := u.entries[prefix+kind]
			if e == nil || e.removed() && prefix == "" {
				continue
			}
			delete(u.entries, prefix+kind)
			if e.secret == nil && (e.texts[0] == "" || e.removed()) {
				continue
			}
			if len(e.texts) > 1 {
				r.fail(e.at, "is a list, but a user has one password", "give a single value")
			}
			if key != "" {
				r.unused(true, e.at, fmt.Sprintf("%s comes first", chosen))
			} else {
				key, value = r.readPassword(e, prefix, kind)
				chosen = e.at
			}
		}
	}
	return key, value
}

// readPassword returns the key and value that an entry stands for, or no key where it is empty.
func (r *resolver) readPassword(e *entry, prefix, kind string) (key, value string) {
	namespace, ref := r.inst.Namespace, e.secret
	switch {
	case ref != nil:
	case prefix != "":
		if namespace, ref = r.secretAddress(e, prefix); ref == nil {
			return placeholder(kind)
		}
	case kind == plainKey:
		return kind, e.texts[0]
	default:
		return kind, strings.TrimSpace(e.texts[0])
	}
	value, ok := r.readSecret(e.at, namespace, ref)
	if !ok {
		return placeholder(kind)
	}
	if kind != plainKey {
		value = strings.TrimSpace(value)
		r.checkHash(e.at, kind, value)
	}
	if strings.HasSuffix(value, "\n") {
		r.warn(e.at, fmt.Sprintf("key %q of Secret %s ends with a line break, which is part of the password", ref.Key, ref.Name),
			"store it without one, as echo -n does")
	}
	if value == "" {
		r.warn(e.at, fmt.Sprintf("key %q of Secret %s is empty", ref.Key, ref.Name), "put the password there")
		// In the forms that Altinity passes by variable, an empty password is a password.
		if kind != plainKey || prefix == secretPrefix {
			return "", ""
		}
	}
	return kind, value
}

// secretAddress reads NAME/KEY or NAMESPACE/NAME/KEY. It never quotes the text, which may be a
// password put in the wrong place.
func (r *resolver) secretAddress(e *entry, prefix string) (string, *chiv1.SecretKeyRef) {
	parts := strings.Split(e.texts[0], "/")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 0, r.inst.Namespace)
	}
	if len(parts) != 3 || slices.Contains(parts, "") {
		r.fail(e.at, "does not name a key of a Secret", "write NAME/KEY or NAMESPACE/NAME/KEY")
		return "", nil
	}
	if prefix == secretEnvPrefix && parts[0] != r.inst.Namespace {
		r.warn(e.at, fmt.Sprintf("the namespace is ignored in this form, so the Secret is read from %s", r.inst.Namespace), "write NAME/KEY")
		parts[0] = r.inst.Namespace
	}
	return parts[0], &chiv1.SecretKeyRef{Name: parts[1], Key: parts[2]}
}

// placeholder stands in for a password that could not be read. No password has this hash, so
// rendered objects that get applied let nobody in.
func placeholder(kind string) (key, value string) {
	if kind == plainKey {
		kind = sha256Key
	}
	return kind, strings.Repeat("0", hashLengths[kind])
}
