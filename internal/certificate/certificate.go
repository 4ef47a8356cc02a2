// Package certificate reads PEM certificates. It uses no clock, so planning can rely on it.
package certificate

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
)

const blockType = "CERTIFICATE"

// List is a chain, leaf first, or a bundle of authorities.
type List []*x509.Certificate

// Parse returns the certificates of a PEM text, and passes over whatever else it holds.
func Parse(text string) List {
	var list List
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == blockType {
			list = append(list, parsed)
		}
	}
	return list
}

// Has reports whether the list holds that very certificate.
func (l List) Has(c *x509.Certificate) bool {
	return slices.ContainsFunc(l, c.Equal)
}

// Issued reports whether a chain leads to one of these authorities, whatever the date.
func (l List) Issued(chain List) bool {
	return slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
		return l.Has(c) || slices.ContainsFunc(l, func(authority *x509.Certificate) bool { return c.CheckSignatureFrom(authority) == nil })
	})
}

// Bundle joins PEM texts in an order of its own, with each certificate once.
func Bundle(texts ...string) string {
	var blocks []string
	for _, text := range texts {
		for _, c := range Parse(text) {
			blocks = append(blocks, string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: c.Raw})))
		}
	}
	slices.Sort(blocks)
	return strings.Join(slices.Compact(blocks), "")
}
