package metrics

import (
	"encoding/json"
	"net/http"

	"github.com/hearth-operator/hearth/internal/model"
)

// listed is an entry of /chi, in the shape that Altinity's exporter gives it.
type listed struct {
	Namespace   string            `json:"namespace"`
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Clusters    []listedCluster   `json:"clusters"`
}

type listedCluster struct {
	Name  string       `json:"name"`
	Hosts []listedHost `json:"hosts"`
}

type listedHost struct {
	Name      string `json:"name"`
	Hostname  string `json:"hostname"`
	TCPPort   int32  `json:"tcpPort,omitempty"`
	TLSPort   int32  `json:"tlsPort,omitempty"`
	HTTPPort  int32  `json:"httpPort,omitempty"`
	HTTPSPort int32  `json:"httpsPort,omitempty"`
}

func listClusters(inst *model.Installation) []listedCluster {
	clusters := make([]listedCluster, len(inst.Clusters))
	for n, cluster := range inst.Clusters {
		clusters[n].Name = cluster.Name
		for _, shard := range cluster.Shards {
			for _, h := range shard.Hosts {
				place := h.Selector[inst.Kind.Label("shard")] + "-" + h.Selector[inst.Kind.Label("replica")]
				clusters[n].Hosts = append(clusters[n].Hosts, listedHost{place, h.Service.FQDN, h.Ports.TCP, h.Ports.TLS, h.Ports.HTTP, h.Ports.HTTPS})
			}
		}
	}
	return clusters
}

func (r *Registry) serveList(w http.ResponseWriter, _ *http.Request) {
	list := []listed{}
	for _, i := range r.running() {
		if i.kind == model.ClickHouse {
			excluded := r.config().Metrics.ExcludeLabels
			clusters := append([]listedCluster{}, i.clusters...)
			list = append(list, listed{i.Namespace, i.Name, without(i.labels, excluded), without(i.annotations, excluded), clusters})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list) // It fails only if the client has gone.
}
