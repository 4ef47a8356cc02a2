package resolve

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/certificate"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	caKey = "ca.crt"
	// unissued stands in for a certificate that an offline command was not given.
	unissued = "placeholder\n"
)

// resolveTLS reads the Secret of spec.tls. One that a server could not use is an error, so a
// botched renewal reaches no server.
func (r *resolver) resolveTLS() {
	if r.spec.TLS == nil {
		return
	}
	at, name := r.tlsAt, r.spec.TLS.SecretName
	r.inst.TLS = &model.TLS{Certificate: unissued, Key: unissued}
	if name == "" {
		r.fail(at, "is missing", "name a Secret with tls.crt, tls.key and ca.crt")
		return
	}
	chain, found := r.readSecret(at, r.inst.Namespace, &chiv1.SecretKeyRef{Name: name, Key: corev1.TLSCertKey})
	if !found {
		return
	}
	key, found := r.readSecret(at, r.inst.Namespace, &chiv1.SecretKeyRef{Name: name, Key: corev1.TLSPrivateKeyKey})
	if !found {
		return
	}
	r.hide(key)
	// The error is not quoted: it may repeat parts of the key's file.
	if _, err := tls.X509KeyPair([]byte(chain), []byte(key)); err != nil {
		r.fail(at, fmt.Sprintf("tls.crt and tls.key of Secret %s are not a certificate and its key", name),
			"store both in PEM form, the server's own certificate first and the key without a passphrase")
		return
	}
	r.inst.TLS = &model.TLS{Certificate: chain, Key: key, CA: r.authorityOf(certificate.Parse(chain))}
}

// authorityOf returns the CA by which servers verify each other.
func (r *resolver) authorityOf(chain certificate.List) string {
	at, name := r.tlsAt, r.spec.TLS.SecretName
	given, _ := r.readSecret(at, r.inst.Namespace, &chiv1.SecretKeyRef{Name: name, Key: caKey, Optional: new(true)})
	switch {
	case certificate.Parse(given).Issued(chain):
		return certificate.Bundle(given)
	case strings.TrimSpace(given) != "":
		r.fail(at, fmt.Sprintf("ca.crt of Secret %s did not issue its tls.crt, so servers would refuse each other", name),
			"put the issuer's root in ca.crt, and any intermediates in tls.crt")
	case certificate.Parse(r.config.Access.RootCA).Issued(chain):
		return certificate.Bundle(r.config.Access.RootCA)
	default:
		r.warn(at, fmt.Sprintf("Secret %s has no ca.crt, so the certificate is not verified against a CA, and servers accept it "+
			"from each other only if a public authority issued it", name), "add ca.crt")
	}
	return ""
}

// checkCertificate reports what keeps a host from using the certificate of spec.tls.
func (r *resolver) checkCertificate(h *host, leaf *x509.Certificate) {
	if leaf.VerifyHostname(h.Service.FQDN) != nil && leaf.VerifyHostname(h.Service.Name) != nil {
		_, domain, _ := strings.Cut(h.Service.FQDN, ".")
		r.warn(r.tlsAt, fmt.Sprintf("the certificate is not for %s, so clients that check names refuse that host", h.Service.FQDN),
			"add the name *."+domain)
	}
	allows := func(usage x509.ExtKeyUsage) bool {
		return len(leaf.ExtKeyUsage) == 0 || slices.Contains(leaf.ExtKeyUsage, usage) || slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageAny)
	}
	switch {
	case !allows(x509.ExtKeyUsageServerAuth):
		r.fail(r.tlsAt, "the certificate is not for servers", "add the usage server auth")
	case r.keeper() && r.inst.TLS.CA != "" && !allows(x509.ExtKeyUsageClientAuth):
		r.fail(r.tlsAt, "the certificate is not for clients, and members present it to each other", "add the usage client auth")
	}
}

// checkTLS reports what in a cluster is at odds with spec.tls, or lacks it.
func (r *resolver) checkTLS(c *cluster) {
	if r.inst.TLS == nil {
		secure := func(node model.ZookeeperNode) bool { return orZero(node.Secure) }
		if len(c.hosts) > 0 && slices.ContainsFunc(orZero(c.Zookeeper).Nodes, secure) && !r.configures(c.hosts[0], "openSSL") {
			r.warn(c.at, "reaches Keeper by TLS, but its servers trust only public authorities", "set spec.tls, with the ca.crt of Keeper's Secret")
		}
		return
	}
	chain := certificate.Parse(r.inst.TLS.Certificate)
	for _, h := range c.hosts {
		if len(chain) > 0 {
			r.checkCertificate(h, chain[0])
		}
		if !h.Secure {
			r.fail(h.at, "turns secure off for a host, but spec.tls is for all of them", "remove secure")
		}
		if e := r.setting(h, "interserver_http_port"); e != nil && !e.removed() {
			r.fail(e.at, "opens a plain replication port, and with spec.tls a server refuses to start with one", "set interserverHTTPPort on the host")
		}
		for _, path := range []string{"openSSL/server/certificateFile", "openSSL/server/privateKeyFile"} {
			if e := r.setting(h, path); e != nil {
				r.fail(e.at, "would replace the certificate of spec.tls", "keep only one of the two")
			}
		}
	}
}

// tlsPorts adapts the ports of a built-in Service to spec.tls.
func (r *resolver) tlsPorts(plain []corev1.ServicePort) []corev1.ServicePort {
	if r.inst.TLS == nil {
		return plain
	}
	if !r.keeper() {
		plain = append(plain, namedPort("https", 8443), namedPort("secureclient", 9440))
	}
	return slices.DeleteFunc(plain, func(listed corev1.ServicePort) bool {
		p := ports[slices.IndexFunc(ports, func(p port) bool { return p.name == listed.Name })]
		return len(r.inst.Hosts) > 0 && !slices.ContainsFunc(r.inst.Hosts, func(h *model.Host) bool { return *p.resolved(&h.Ports) != 0 })
	})
}
