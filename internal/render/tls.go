package render

import (
	"maps"

	"github.com/hearth-operator/hearth/internal/model"
)

// The files of spec.tls. They are copies in config.d rather than a mount of the user's Secret, so a
// renewal is checked, tried, confirmed and taken back like any other change of configuration.
const (
	CertificateFile = "hearth-tls.crt"
	KeyFile         = "hearth-tls.key"
	CAFile          = "hearth-ca.crt"
	// TLSFile sorts before the user's settings, which may add to it.
	TLSFile = "01-hearth-tls.xml"
)

// tlsFiles returns the certificate and the settings that use it.
func tlsFiles(inst *model.Installation, root string) model.Files {
	folder := foldersOf[inst.Kind].common
	files := model.Files{CertificateFile: inst.TLS.Certificate, KeyFile: inst.TLS.Key}
	settings := model.Settings{}
	both := func(name, text string) {
		settings["openSSL/server/"+name], settings["openSSL/client/"+name] = model.Text(text), model.Text(text)
	}
	both("disableProtocols", "sslv2,sslv3,tlsv1,tlsv1_1")
	both("verificationMode", "relaxed")
	both("invalidCertificateHandler/name", "RejectCertificateHandler")
	// A server also calls public services, such as S3.
	both("loadDefaultCAFile", "true")
	if inst.TLS.CA != "" {
		files[CAFile] = inst.TLS.CA
		both("caConfig", folder+CAFile)
	}
	both("certificateFile", folder+CertificateFile)
	both("privateKeyFile", folder+KeyFile)

	if inst.Kind == model.Keeper {
		// Older releases take both ends of a Raft connection from the server section.
		settings["keeper_server/raft_configuration/secure"] = model.Text("true")
	} else {
		// Servers log in to each other by other means, and older ones never reload a client's certificate.
		settings["openSSL/server/verificationMode"] = model.Text("none")
		delete(settings, "openSSL/client/certificateFile")
		delete(settings, "openSSL/client/privateKeyFile")
	}
	addSettings(files, TLSFile, root, settings)
	return files
}

// tlsPortSettings names every open port and removes every closed one, for which 0 would pick any.
func tlsPortSettings(host *model.Host) model.Settings {
	settings := model.Settings{"interserver_https_host": model.Text(host.Peer)}
	ports := map[string]int32{
		"tcp_port": host.Ports.TCP, "tcp_port_secure": host.Ports.TLS,
		"http_port": host.Ports.HTTP, "https_port": host.Ports.HTTPS,
		"interserver_http_port": 0, "interserver_https_port": host.Ports.Interserver,
	}
	if host.Ports.TCP == 0 && host.Ports.HTTP == 0 {
		// The official image opens these, and they take passwords without TLS.
		maps.Copy(ports, map[string]int32{"mysql_port": 0, "postgresql_port": 0})
	}
	for path, port := range ports {
		if settings[path] = number(port); port == 0 {
			settings[path] = model.Value{Remove: true}
		}
	}
	return settings
}
