// Package render turns a resolved installation into configuration files and Kubernetes objects.
// It is pure and deterministic, and what it returns shares no memory that a caller could change
// with the installation.
package render

import (
	"maps"
	"strconv"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// The generated files. A server merges files in the order of their names, so these are Altinity's:
// other names would change which of a user's own files win over them.
const (
	UsersFile         = "chop-generated-users.xml"
	ProfilesFile      = "chop-generated-profiles.xml"
	QuotasFile        = "chop-generated-quotas.xml"
	SettingsFile      = "chop-generated-settings.xml"
	MacrosFile        = "chop-generated-macros.xml"
	PortsFile         = "chop-generated-hostname-ports.xml"
	ZookeeperFile     = "chop-generated-zookeeper.xml"
	ServerIDFile      = "chop-generated-server-id.xml"
	RaftFile          = "chop-generated-raft.xml"
	RemoteServersFile = "chop-generated-remote_servers.xml"
)

const (
	currentRoot = "clickhouse"
	// sharedRoot is read by every version, so files that reach mixed versions use it.
	sharedRoot = "yandex"
)

// Common returns the files of config.d, apart from remote_servers and the Raft membership.
func Common(inst *model.Installation, version model.Version) model.Files {
	var files model.Files
	root := currentRoot
	if inst.Kind == model.Keeper {
		files = keeperDefaults()
	} else {
		root = Root(version)
		files = serverDefaults(root)
	}
	if inst.TLS != nil {
		maps.Copy(files, tlsFiles(inst, root))
	}
	addSettings(files, SettingsFile, root, inst.Settings)
	maps.Copy(files, inst.CommonFiles)
	return files
}

// HostFiles returns the files of a host's conf.d.
func HostFiles(inst *model.Installation, host *model.Host) model.Files {
	files := model.Files{}
	root := currentRoot
	if inst.Kind == model.Keeper {
		addSettings(files, ServerIDFile, root, memberSettings(host))
	} else {
		version := model.ImageVersion(host.Pod.Image())
		root = Root(version)
		addSettings(files, MacrosFile, sharedRoot, macros(inst, host))
		addSettings(files, PortsFile, sharedRoot, requireTCPPort(portSettings(inst, host, version), version))
		if zk := host.Shard.Cluster.Zookeeper; zk != nil && len(zk.Nodes) > 0 {
			files[ZookeeperFile] = zookeeper(inst, zk)
		}
	}
	addSettings(files, SettingsFile, root, host.Settings)
	maps.Copy(files, host.Files)
	return files
}

func addSettings(files model.Files, name, root string, settings model.Settings) {
	if len(settings) > 0 {
		files[name] = xmlconf.Write(root, settings)
	}
}

// macros are part of every replicated table's path in Keeper, and so must never change.
func macros(inst *model.Installation, host *model.Host) model.Settings {
	return model.Settings{
		"macros/installation":      model.Text(inst.Name),
		"macros/all-sharded-shard": number(host.Index),
		"macros/cluster":           model.Text(host.Shard.Cluster.Name),
		"macros/shard":             model.Text(host.Shard.Name),
		"macros/replica":           model.Text(host.Service.Name),
	}
}

// portSettings leaves out a port that has its usual number. For the TLS ports that means that the
// server listens only once the user, who must supply a certificate too, names them.
func portSettings(inst *model.Installation, host *model.Host, version model.Version) model.Settings {
	if inst.TLS != nil {
		return tlsPortSettings(host)
	}
	settings := model.Settings{"interserver_http_host": model.Text(host.Peer)}
	for _, port := range []struct {
		path          string
		number, usual int32
	}{
		{"tcp_port", host.Ports.TCP, 9000},
		{"tcp_port_secure", host.Ports.TLS, 9440},
		{"http_port", host.Ports.HTTP, 8123},
		{"https_port", host.Ports.HTTPS, 8443},
		{"interserver_http_port", host.Ports.Interserver, 9009},
	} {
		switch port.number {
		case port.usual:
		case 0:
			settings[port.path] = closedPort(version)
		default:
			settings[port.path] = number(port.number)
		}
	}
	return settings
}

func zookeeper(inst *model.Installation, zk *model.Zookeeper) string {
	var b xmlconf.Builder
	optional := func(name, text string) {
		if text != "" {
			b.Text(name, text)
		}
	}
	b.Open(sharedRoot, "zookeeper")
	for _, node := range zk.Nodes {
		b.Open("node")
		b.Text("host", node.Host)
		b.Text("port", strconv.Itoa(node.Port))
		if node.Secure != nil {
			b.Text("secure", bit(*node.Secure))
		}
		optional("availability_zone", node.AvailabilityZone)
		b.Close()
	}
	if zk.SessionTimeoutMs > 0 {
		b.Value("session_timeout_ms", number(zk.SessionTimeoutMs))
	}
	if zk.OperationTimeoutMs > 0 {
		b.Value("operation_timeout_ms", number(zk.OperationTimeoutMs))
	}
	optional("root", zk.Root)
	optional("identity", zk.Identity)
	if zk.UseCompression != nil {
		b.Text("use_compression", strconv.FormatBool(*zk.UseCompression))
	}
	b.Close()

	b.Open("distributed_ddl")
	b.Text("path", "/clickhouse/"+inst.Name+"/task_queue/ddl")
	optional("profile", inst.DDLProfile)
	return b.Finish()
}

func number[T int | int32](n T) model.Value {
	return model.Text(strconv.Itoa(int(n)))
}

func bit(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
