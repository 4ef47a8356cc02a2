package plan

import (
	"crypto/sha256"
	"encoding/hex"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// PasswordKey is the key of the operator's password in the Secret that AccessSecret names.
const PasswordKey = "password"

// AccessSecret names the Secret with the password that Hearth generated for an installation.
func AccessSecret(inst *model.Installation) string {
	return inst.Prefix + "-hearth-access"
}

func (p *pass) planCredentials() {
	if p.inst.Kind == model.Keeper {
		return
	}
	p.password = p.generated(AccessSecret(p.inst), p.inst.Scope, PasswordKey)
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
	actions := converge(wanted, live)
	if live == nil {
		// An apply would overwrite one that the cache has not shown yet.
		actions = []Action{Create{Object: wanted}}
	}
	p.out.do(Prepare, actions...)
	return value
}
