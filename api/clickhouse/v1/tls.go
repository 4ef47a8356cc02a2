package v1

// TLS names the certificate that every server presents.
type TLS struct {
	// A Secret of this namespace with tls.crt, tls.key and ca.crt, as cert-manager writes it.
	// +required
	// +kubebuilder:validation:MinLength=1
	SecretName string `json:"secretName"`
}
