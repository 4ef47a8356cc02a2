package observe

import (
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
)

// Access is how the operator reaches one installation's servers.
type Access struct {
	Password string
	// Scheme is auto, http or https.
	Scheme string
	// Trust says, by pod name, how each server is verified.
	Trust map[string]model.Trust
	// VerifiedOnly forgoes TLS to a server that Trust gives no way to verify.
	VerifiedOnly bool
	// Domain follows a host's Service name in its certificate.
	Domain                       string
	ConnectTimeout, QueryTimeout time.Duration
}

// of keeps only what concerns one pod, so that a change to another's does not disturb its sampling.
func (a Access) of(pod string) Access {
	a.Trust = map[string]model.Trust{pod: a.Trust[pod]}
	return a
}

// dial returns how to connect to a port, whose certificate must be for one of names if it is secure.
func (a Access) dial(secure bool, trust model.Trust, names ...string) keeper.Dial {
	dialer := &net.Dialer{Timeout: a.ConnectTimeout}
	if !secure {
		return dialer.DialContext
	}
	return (&tls.Dialer{NetDialer: dialer, Config: tlsConfig(trust, names)}).DialContext
}

// Ensemble returns a cluster's Keeper as the operator reaches it. The spec names members as the
// installation's pods do, so short names get its namespace.
func (a Access) Ensemble(namespace string, zookeeper *model.Zookeeper) keeper.Ensemble {
	if zookeeper == nil {
		return keeper.Ensemble{}
	}
	ensemble := keeper.Ensemble{Identity: zookeeper.Identity}
	for _, node := range zookeeper.Nodes {
		var hosts []string
		if strings.ContainsAny(node.Host, ".:") {
			hosts = append(hosts, node.Host)
		}
		if strings.Count(node.Host, ".") < 2 && !strings.Contains(node.Host, ":") {
			hosts = append(hosts, node.Host+"."+namespace)
		}
		for _, host := range hosts {
			ensemble.Members = append(ensemble.Members, keeper.Member{
				Address: net.JoinHostPort(host, strconv.Itoa(node.Port)),
				Dial:    a.dial(node.Secure != nil && *node.Secure, zookeeper.Trust, node.Host, host),
			})
		}
	}
	return ensemble
}

// httpClient leaves TLS to dial. Idle connections go soon, since a server waits for them when it
// shuts down.
func httpClient(dial keeper.Dial) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext:     dial,
		IdleConnTimeout: 100 * time.Millisecond, MaxIdleConnsPerHost: 8, DisableCompression: true,
	}}
}
