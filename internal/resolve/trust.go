package resolve

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/certificate"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/model"
)

const verifyStrict, verifyNone = "Strict", "None"

// security is a cluster's form of the operator's TLS settings.
type security struct {
	ClickHouse struct {
		TLS struct {
			Verify          string     `json:"verify"`
			MinVersion      chiv1.Text `json:"minVersion"`
			ServerName      string     `json:"serverName"`
			RootCA          string     `json:"rootCA"`
			RootCASecretRef struct {
				Name string `json:"name"`
				Key  string `json:"key"`
			} `json:"rootCASecretRef"`
		} `json:"tls"`
	} `json:"clickhouse"`
	Zookeeper struct {
		TLS struct {
			Verify     string     `json:"verify"`
			MinVersion chiv1.Text `json:"minVersion"`
		} `json:"tls"`
	} `json:"zookeeper"`
}

func (r *resolver) readSecurity(c *cluster) security {
	var spec security
	if c.spec.Security == nil {
		return spec
	}
	at := c.at.field("security")
	var data map[string]any
	if json.Unmarshal(c.spec.Security.Raw, &data) != nil {
		r.fail(at, "is not a map", "give clickhouse.tls or zookeeper.tls")
	}
	for _, p := range decode.Into(data, &spec) {
		p.Object, p.Path = at.object, at.field(p.Path).path
		r.problems = append(r.problems, p)
	}
	return spec
}

// resolveTrust decides how the operator verifies a cluster's servers and its Keeper, and warns
// where it will use TLS without verifying.
func (r *resolver) resolveTrust(c *cluster) {
	spec, at := r.readSecurity(c), c.at.field("security.clickhouse.tls")
	own := spec.ClickHouse.TLS
	given := r.clusterAuthority(at, own.RootCA, own.RootCASecretRef.Name, own.RootCASecretRef.Key)
	authorities := cmp.Or(given, r.config.Access.RootCA)

	c.Trust = model.Trust{RootCA: authorities, ServerName: own.ServerName, MinVersion: r.tlsVersion(at, own.MinVersion), Explicit: given != ""}
	encrypted := slices.ContainsFunc(c.hosts, func(h *host) bool {
		plain, secure := h.Ports.HTTP, h.Ports.HTTPS
		if r.keeper() {
			plain, secure = h.Ports.ZK, h.Ports.TLS
		}
		return secure != 0 && (plain == 0 || r.config.Access.Scheme == "https")
	})
	r.unused(own != security{}.ClickHouse.TLS && !encrypted, at, "the operator uses the plain port while that is open, unless clickhouse.access.scheme is https")
	r.applyVerify(at, own.Verify, &c.Trust, encrypted, r.inst.TLS != nil, "servers")

	at = c.at.field("security.zookeeper.tls")
	encrypted = slices.ContainsFunc(orZero(c.Zookeeper).Nodes, func(node model.ZookeeperNode) bool { return orZero(node.Secure) })
	r.unused(spec.Zookeeper != security{}.Zookeeper && !encrypted, at, "the cluster reaches no Keeper by TLS")
	if encrypted {
		c.Zookeeper.Trust = model.Trust{
			RootCA: certificate.Bundle(authorities, orZero(r.inst.TLS).CA), MinVersion: r.tlsVersion(at, spec.Zookeeper.TLS.MinVersion),
		}
		r.applyVerify(at, spec.Zookeeper.TLS.Verify, &c.Zookeeper.Trust, true, false, "Keeper")
	}
}

func (r *resolver) applyVerify(at place, verify string, trust *model.Trust, encrypted, pinned bool, peers string) {
	const fix = "set spec.tls, the cluster's security.clickhouse.tls.rootCASecretRef, or the operator's clickhouse.access.rootCA"
	message := "the operator's TLS connections to the cluster's " + peers + " are not verified"
	verify = r.strictEnum(at.field("verify"), verify, verifyStrict, verifyNone)
	switch {
	case !encrypted:
	case verify == verifyNone:
		trust.RootCA, trust.Explicit = "", true
		r.warn(at.field("verify"), message, "remove it")
	case trust.RootCA != "" || pinned:
	case verify == verifyStrict && !r.in.Offline:
		r.fail(at.field("verify"), "is Strict, but no CA is configured", fix)
	default:
		r.warn(at, message+", because no CA is configured", fix)
	}
}

func (r *resolver) clusterAuthority(at place, text, secret, key string) string {
	r.unused(text != "" && secret != "", at.field("rootCASecretRef"), "rootCA comes first")
	if text != "" || secret == "" {
		at = at.field("rootCA")
	} else {
		at = at.field("rootCASecretRef")
		if key == "" {
			text, _ = r.secretKey(at, r.inst.Namespace, &chiv1.SecretKeyRef{Name: secret, Key: caKey, Optional: new(true)})
		}
		if text == "" {
			text, _ = r.secretKey(at, r.inst.Namespace, &chiv1.SecretKeyRef{Name: secret, Key: cmp.Or(key, corev1.TLSCertKey)})
		}
	}
	bundle := certificate.Bundle(text)
	if text != "" && bundle == "" {
		r.fail(at, "holds no certificate", "give the CA in PEM form")
	}
	return bundle
}

func (r *resolver) tlsVersion(at place, version chiv1.Text) uint16 {
	if r.strictEnum(at.field("minVersion"), string(version), "1.2", "1.3") == "1.3" {
		return tls.VersionTLS13
	}
	return 0
}
