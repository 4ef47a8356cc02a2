package resolve

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/model"
)

const clusterSecretVariable = "CLICKHOUSE_INTERNODE_CLUSTER_SECRET"

// fetched is the answer to one look-up. Both fields are nil where the Secret does not exist.
type fetched struct {
	secret *corev1.Secret
	err    error
}

func (r *resolver) fetch(namespace, name string) fetched {
	key := namespace + "/" + name
	f, ok := r.secrets[key]
	if !ok && r.in.Secret != nil {
		if f.secret, f.err = r.in.Secret(namespace, name); f.err != nil {
			f.secret = nil
		}
		if apierrors.IsNotFound(f.err) {
			f.err = nil
		}
		r.secrets[key] = f
	}
	return f
}

// secretKey returns the value of a key. Where there is none it reports why, unless ref is optional.
func (r *resolver) secretKey(at place, namespace string, ref *chiv1.SecretKeyRef) (string, bool) {
	if r.fragment {
		return "", false
	}
	name := namespace + "/" + ref.Name
	if namespace != r.inst.Namespace && !config.Matches(r.config.SecretNamespaces, namespace) {
		r.unavailable(at, fmt.Sprintf("Secret %s is in another namespace", name),
			"copy it to "+r.inst.Namespace+", or allow its namespace in the operator configuration")
		return "", false
	}
	f := r.fetch(namespace, ref.Name)
	if f.secret != nil {
		// A Secret from a file, unlike one from the API server, may still have stringData.
		if value, ok := f.secret.StringData[ref.Key]; ok {
			return value, true
		}
		if value, ok := f.secret.Data[ref.Key]; ok {
			return string(value), true
		}
	}
	switch {
	case f.err != nil:
		r.fail(at, fmt.Sprintf("reading Secret %s: %v", name, f.err), "check that the operator may read it")
	case orZero(ref.Optional):
	case f.secret == nil:
		r.unavailable(at, fmt.Sprintf("Secret %s is not found", name), fmt.Sprintf("create it with the key %q", ref.Key))
	default:
		keys := append(sortedKeys(f.secret.Data), sortedKeys(f.secret.StringData)...)
		r.fail(at, fmt.Sprintf("Secret %s has no key %q", name, ref.Key), suggest(ref.Key, keys, "add that key"))
	}
	return "", false
}

// unavailable reports an input that is missing, which offline may only mean that it was not given.
func (r *resolver) unavailable(at place, message, fix string) {
	if r.in.Offline {
		r.warn(at, message+", so a placeholder stands in", fix)
	} else {
		r.fail(at, message, fix)
	}
}

// readSecret is secretKey for a value that shapes the result, and so is one of the owner's inputs.
func (r *resolver) readSecret(at place, namespace string, ref *chiv1.SecretKeyRef) (string, bool) {
	value, ok := r.secretKey(at, namespace, ref)
	if ok {
		version := r.fetch(namespace, ref.Name).secret.ResourceVersion
		r.identities = append(r.identities, fmt.Sprintf("secret %s/%s %s", namespace, ref.Name, version))
	}
	return value, ok
}

// fromSecret returns the value of a setting that a Secret holds.
func (r *resolver) fromSecret(source string, at place, ref *chiv1.SecretKeyRef) model.Value {
	if text, unfit := r.unfitForVariable(at, ref); unfit {
		return model.Value{Texts: []string{text}}
	}
	return model.Value{FromEnv: r.variable(source, at, ref)}
}

// unfitForVariable returns a Secret's value if it would stop a server, which parses variables as
// XML. Such a value goes into the configuration as text instead, which is a Secret too.
func (r *resolver) unfitForVariable(at place, ref *chiv1.SecretKeyRef) (string, bool) {
	text, _ := r.readSecret(at, r.inst.Namespace, ref)
	if xml.Unmarshal([]byte("<value>"+text+"</value>"), &struct{}{}) == nil {
		return "", false
	}
	r.checkText(at, text)
	r.hide(text)
	r.hide(strings.TrimSpace(text))
	return text, true
}

// variable returns the name of the variable that carries a Secret's key into every server.
func (r *resolver) variable(source string, at place, ref *chiv1.SecretKeyRef) string {
	name := variableName(source)
	if other := r.envSource(name); other != nil && (other.Name != ref.Name || other.Key != ref.Key) {
		// Hosts may take one setting from different Secrets, and different paths may spell alike.
		name += "_" + strings.ToUpper(digest([]string{ref.Name + "/" + ref.Key}))
	}
	if r.envSource(name) == nil {
		r.addVariable(name, ref)
		r.readVariable(name, at, ref)
	}
	return name
}

func (r *resolver) envSource(name string) *corev1.SecretKeySelector {
	if _, ok := r.envValues[name]; !ok {
		return nil
	}
	i := slices.IndexFunc(r.inst.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	return r.inst.Env[i].ValueFrom.SecretKeyRef
}

func (r *resolver) addVariable(name string, ref *chiv1.SecretKeyRef) {
	r.envValues[name] = ""
	r.inst.Env = append(r.inst.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key, Optional: ref.Optional,
		},
	}})
}

func (r *resolver) readVariable(name string, at place, ref *chiv1.SecretKeyRef) {
	r.envValues[name], _ = r.readSecret(at, r.inst.Namespace, ref)
	r.hideUnlessSwitch(r.envValues[name], strings.TrimSpace(r.envValues[name]))
}

// variableName spells a variable as Altinity does, since live pods have it under that name.
func variableName(source string) string {
	const longest = 63
	name := strings.Map(func(c rune) rune {
		switch {
		case c == '/':
			return '_'
		case c == '_' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9':
			return c
		}
		return -1
	}, strings.ToUpper(source))
	if len(name) <= longest {
		return strings.TrimRight(name, "_")
	}
	return fmt.Sprintf("%s_%X", strings.TrimRight(name[:longest], "_"), md5.Sum([]byte(source)))
}

// envDigest is keyed and short, because it ends up where those who cannot read the Secrets see it.
func (r *resolver) envDigest() string {
	if len(r.inst.Env) == 0 {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(r.inst.UID))
	for _, variable := range r.inst.Env {
		fmt.Fprintf(mac, "%s=%q\n", variable.Name, r.envValues[variable.Name])
	}
	return hex.EncodeToString(mac.Sum(nil)[:4])
}

// resolveClusterSecret gives all clusters one variable, as Altinity does. Every running pod reads
// the same remote_servers, so that file cannot begin to name a variable that they lack.
func (r *resolver) resolveClusterSecret(c *cluster) {
	at, spec := c.at.field("secret"), orZero(c.spec.Secret)
	ref, auto := orZero(spec.ValueFrom).SecretKeyRef, firstBool(false, spec.Auto)
	r.unused(ref != nil && spec.Value != "", at.field("valueFrom"), "secret.value comes first")
	r.unused(auto && (ref != nil || spec.Value != ""), at.field("auto"), "a secret that is given comes first")
	first := r.envSource(clusterSecretVariable)
	switch {
	case spec.Value != "":
		r.checkText(at.field("value"), string(spec.Value))
		r.checkMarkup(at.field("value"), string(spec.Value))
		r.hide(string(spec.Value))
		c.Secret = &model.Value{Texts: []string{string(spec.Value)}}
		return
	case ref != nil:
		at = at.field("valueFrom.secretKeyRef")
		switch {
		case ref.Name == "" || ref.Key == "":
			r.fail(at, "does not name a key of a Secret", "give both name and key")
		case first == nil:
			if text, unfit := r.unfitForVariable(at, ref); unfit {
				c.Secret = &model.Value{Texts: []string{text}}
				return
			}
			r.addVariable(clusterSecretVariable, ref)
			r.readVariable(clusterSecretVariable, at, ref)
		case first.Name != ref.Name || first.Key != ref.Key:
			r.warn(at, fmt.Sprintf("has no effect: all clusters share the first one's Secret, %s", first.Name), "name that Secret here too")
		}
	case auto:
		c.GeneratedSecret = r.inst.Name + "-" + c.Name + "-auto-secret"
		if first == nil {
			r.addVariable(clusterSecretVariable, &chiv1.SecretKeyRef{Name: c.GeneratedSecret, Key: "secret"})
		}
	default:
		return
	}
	c.Secret = &model.Value{FromEnv: clusterSecretVariable}
}

func (r *resolver) hide(credential string) {
	if credential != "" {
		r.confidential[credential] = true
	}
}

// hideUnlessSwitch is for what may be a credential. Masking every 1 or "true" would only garble text.
func (r *resolver) hideUnlessSwitch(texts ...string) {
	for _, text := range texts {
		if _, isSwitch := decode.Bool(chiv1.StringBool(text)); !isSwitch {
			r.hide(text)
		}
	}
}

var credentialEndings = []string{
	"password", "passwd", "passphrase", "secret", "token", "key", "key_id", "_hex", "key_base64",
	"identity", "superdigest", "credentials", "connection_string", "header", "signature",
}

func looksLikeCredential(path string) bool {
	name := strings.ToLower(leaf(path))
	return slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
