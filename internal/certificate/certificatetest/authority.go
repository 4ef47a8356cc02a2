// Package certificatetest issues certificates for tests.
package certificatetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
)

// Authority is a root CA.
type Authority struct {
	// PEM is its certificate.
	PEM  string
	t    testing.TB
	self *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewAuthority returns a CA that is unlike any other.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t}
	a.self, a.key = a.sign(&x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	a.PEM = encode("CERTIFICATE", a.self.Raw)
	return a
}

// Issue returns a certificate for a name, valid from an hour ago for a day unless an edit says otherwise.
func (a *Authority) Issue(name string, edits ...func(*x509.Certificate)) model.TLS {
	leaf, key := a.sign(&x509.Certificate{DNSNames: []string{name}, KeyUsage: x509.KeyUsageDigitalSignature}, edits...)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	return model.TLS{Certificate: encode("CERTIFICATE", leaf.Raw), Key: encode("PRIVATE KEY", der), CA: a.PEM}
}

func (a *Authority) sign(template *x509.Certificate, edits ...func(*x509.Certificate)) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	template.Subject, template.BasicConstraintsValid = pkix.Name{CommonName: rand.Text()}, true
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(23*time.Hour)
	for _, edit := range edits {
		edit(template)
	}
	issuer, signer := a.self, a.key
	if issuer == nil {
		issuer, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, &key.PublicKey, signer)
	require.NoError(a.t, err)
	signed, err := x509.ParseCertificate(der)
	require.NoError(a.t, err)
	return signed, key
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
