package observe

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/hearth-operator/hearth/internal/certificate"
	"github.com/hearth-operator/hearth/internal/model"
)

// tlsConfig accepts a server under any of its names. A pod that has none, such as a preflight's,
// only needs a certificate from the right authority.
func tlsConfig(trust model.Trust, names []string) *tls.Config {
	if trust.ServerName != "" {
		names = []string{trust.ServerName}
	}
	// The built-in check knows neither pins nor several names, so verify takes its place.
	config := &tls.Config{MinVersion: max(trust.MinVersion, tls.VersionTLS12), InsecureSkipVerify: true}
	if len(names) > 0 {
		config.ServerName = names[0]
	}
	if trust.RootCA != "" || trust.Pinned != "" {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if err := verify(trust, names, state.PeerCertificates); err != nil {
				return fmt.Errorf("verify its certificate: %w", err)
			}
			return nil
		}
	}
	return config
}

func verify(trust model.Trust, names []string, chain certificate.List) error {
	leaf := chain[0]
	if certificate.Parse(trust.Pinned).Has(leaf) {
		return nil
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: pool(certificate.Parse(trust.RootCA)), Intermediates: pool(chain[1:])}); err != nil {
		// The library's text has the present time, which would make every sample's error a new one.
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
			return errors.New("it has expired or is not valid yet")
		}
		return err
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return leaf.VerifyHostname(name) == nil }) {
		return nil
	}
	return leaf.VerifyHostname(names[0])
}

func pool(list certificate.List) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range list {
		pool.AddCert(c)
	}
	return pool
}
