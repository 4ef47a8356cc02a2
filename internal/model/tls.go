package model

// TLS is what every server of an installation presents and trusts, in PEM form.
type TLS struct {
	Certificate, Key string
	// CA is empty where only the image's public authorities are trusted.
	CA string
}

// Trust is how the operator verifies a server. With neither RootCA nor Pinned, it does not.
type Trust struct {
	// RootCA holds the authorities, in PEM form.
	RootCA string
	// Pinned holds the certificates that Hearth gave the server. They pass even once expired, or
	// the server could not be restarted safely with their successor.
	Pinned string
	// ServerName stands in for the host's own names.
	ServerName string
	// MinVersion is one of crypto/tls's versions; zero for 1.2.
	MinVersion uint16
	// Explicit is set where the cluster names its authorities, or asks for no verification.
	Explicit bool
}
