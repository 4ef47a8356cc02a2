package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// The Secret with the password that Hearth generated for an installation.
const (
	accessSuffix = "-hearth-access"
	passwordKey  = "password"
)

// Password returns the password of the operator's user, from among an installation's children.
func Password(objects snapshot.Objects) string {
	for name, secret := range objects.Secrets {
		if strings.HasSuffix(name, accessSuffix) {
			return string(secret.Data[passwordKey])
		}
	}
	return ""
}

func (p *pass) planCredentials() {
	if p.inst.Kind == model.Keeper {
		return
	}
	p.password = p.generated(p.inst.Prefix+accessSuffix, p.inst.Scope, passwordKey)
	for _, cluster := range p.inst.Clusters {
		if cluster.GeneratedSecret != "" {
			p.generated(cluster.GeneratedSecret, cluster.Scope, "secret")
		}
	}
}

// generated returns a random credential, which is made once and never changed.
func (p *pass) generated(name string, scope model.Scope, key string) string {
	live := p.snap.Secrets[name]
	value := ""
	if live != nil {
		value = string(live.Data[key])
	}
	if p.offline {
		value = placeholder
	} else if value == "" {
		sum := sha256.Sum256([]byte(p.snap.Entropy + name))
		value = hex.EncodeToString(sum[:16])
	}
	wanted := render.Secret(p.inst, name, scope, model.Files{key: value})
	wanted.Type = corev1.SecretTypeOpaque
	recordKeys(&wanted.ObjectMeta)
	if live == nil {
		// An apply would overwrite one that the cache has not shown yet.
		p.out.do(Prepare, Create{Object: wanted})
		return value
	}
	next := live.DeepCopy()
	next.ObjectMeta = overlay(live.ObjectMeta, wanted.ObjectMeta)
	if len(live.Data[key]) == 0 {
		next.Data = wanted.Data
	}
	if len(live.Data[key]) == 0 || !sameMeta(next.ObjectMeta, live.ObjectMeta) {
		p.out.do(Prepare, Patch{Old: live, New: next})
	}
	return value
}
