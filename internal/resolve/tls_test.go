package resolve

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hearth-operator/hearth/internal/certificate/certificatetest"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	wildcard = "*.default.svc.cluster.local"
	aboutTLS = `error|tls|secur|certificate`
	withTLS  = `tls: {secretName: tls}, `
	closed   = `configuration: {clusters: [{name: c, insecure: "no"}]}`
)

func tlsSecret(issued model.TLS) string {
	return secret(`name: tls`, fmt.Sprintf(`tls.crt: %q, tls.key: %q, ca.crt: %q`, issued.Certificate, issued.Key, issued.CA))
}

func TestTLSFromASecret(t *testing.T) {
	issued := certificatetest.NewAuthority(t).Issue(wildcard)
	for document, want := range map[string]struct {
		ports   model.Ports
		service []int32
	}{
		chi(withTLS):          {model.Ports{TCP: 9000, TLS: 9440, HTTP: 8123, HTTPS: 8443, Interserver: 9009}, []int32{8123, 9000, 8443, 9440}},
		chi(withTLS + closed): {model.Ports{TLS: 9440, HTTPS: 8443, Interserver: 9009}, []int32{8443, 9440}},
		chk(withTLS):          {model.Ports{ZK: 2181, TLS: 2281, Raft: 9444, Control: 9182}, []int32{2181, 2281, 9444}},
		chk(withTLS + closed): {model.Ports{TLS: 2281, Raft: 9444, Control: 9182}, []int32{2281, 9444}},
	} {
		inst, problems := run(t, document+tlsSecret(issued))
		assert.NotRegexp(t, aboutTLS, describe(problems))
		assert.Equal(t, &issued, inst.TLS)
		assert.Contains(t, inst.Confidential, issued.Key)
		assert.Equal(t, want.ports, inst.Hosts[0].Ports)
		var service []int32
		for _, port := range inst.Services[0].Spec.Ports {
			service = append(service, port.Port)
		}
		assert.Equal(t, want.service, service)
	}
}

func TestKeeperReferenceFollowsTLS(t *testing.T) {
	issued := certificatetest.NewAuthority(t).Issue(wildcard)
	inst, problems := run(t, chi(withTLS+`configuration: {zookeeper: {keeper: {name: zk}}}`)+chk(withTLS+closed)+tlsSecret(issued))
	assert.NotRegexp(t, aboutTLS, describe(problems))
	zookeeper := inst.Clusters[0].Zookeeper
	assert.Equal(t, []model.ZookeeperNode{{Host: "chk-zk-c-0-0.default.svc.cluster.local", Port: 2281, Secure: new(true)}}, zookeeper.Nodes)
	assert.Equal(t, issued.CA, zookeeper.Trust.RootCA)
}

func TestTLSProblems(t *testing.T) {
	authority := certificatetest.NewAuthority(t)
	good, foreign := authority.Issue(wildcard), certificatetest.NewAuthority(t).Issue(wildcard)
	usableAs := func(usage x509.ExtKeyUsage) string {
		return tlsSecret(authority.Issue(wildcard, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{usage} }))
	}
	byHand := func(security string) string {
		return withCluster(`secure: "yes", insecure: "no", settings: {openSSL/server/x: y}, security: {` + security + `}`)
	}
	for _, test := range [][2]string{
		{chi(withTLS), `error: .*secretName.*is not found`},
		{chi(withTLS) + secret(`name: tls`, `tls.crt: x`), `error: .*no key "tls.key"`},
		{chi(withTLS) + tlsSecret(model.TLS{Certificate: good.Certificate, Key: foreign.Key}), `error: .*not a certificate and its key`},
		{chi(withTLS) + tlsSecret(model.TLS{Certificate: good.Certificate, Key: good.Key, CA: foreign.CA}), `error: .*did not issue`},
		{chi(withTLS) + tlsSecret(model.TLS{Certificate: good.Certificate, Key: good.Key}), `warning: .*not verified against a CA`},
		{chi(withTLS) + tlsSecret(authority.Issue("elsewhere")), `warning: .*is not for chi-demo`},
		{chi(withTLS) + usableAs(x509.ExtKeyUsageClientAuth), `error: .*server auth`},
		{chk(withTLS) + usableAs(x509.ExtKeyUsageServerAuth), `error: .*client auth`},
		{chi(withTLS+`configuration: {clusters: [{name: c, secure: "no"}]}`) + tlsSecret(good), `error: .*turns secure off`},
		{chi(withTLS+`configuration: {settings: {interserver_http_port: 1}}`) + tlsSecret(good), `error: .*plain replication port`},
		{chi(withTLS+`configuration: {settings: {openSSL/server/certificateFile: a}}`) + tlsSecret(good), `error: .*would replace`},
		{chi(`configuration: {zookeeper: {keeper: {name: zk}}}`) + chk(withTLS), `warning: .*trust only public authorities`},
		{byHand(``), `warning: .*servers are not verified, because no CA`},
		{byHand(`clickhouse: {tls: {verify: Strict}}`), `error: .*is Strict, but no CA`},
		{byHand(`clickhouse: {tls: {verify: Strikt}}`), `error: .*did you mean "Strict"`},
		{byHand(`clickhouse: {tls: {rootCA: junk}}`), `error: .*holds no certificate`},
		{byHand(`clickhouse: {tls: {rootCa: x}}`), `clusters\[0\].security.clickhouse.tls.rootCa`},
		{withCluster(`security: {clickhouse: {tls: {verify: None}}}`), `warning: .*has no effect`},
	} {
		_, problems := run(t, test[0])
		assert.Regexp(t, test[1], describe(problems))
		assert.NotContains(t, describe(problems), "PRIVATE KEY")
	}

	inst, problems := run(t, byHand(`clickhouse: {tls: {rootCASecretRef: {name: tls}, serverName: db, minVersion: 1.3}}`)+tlsSecret(good))
	assert.NotRegexp(t, aboutTLS, describe(problems))
	assert.Equal(t, model.Trust{RootCA: good.CA, ServerName: "db", MinVersion: tls.VersionTLS13, Explicit: true}, inst.Clusters[0].Trust)
	inst, problems = run(t, byHand(``), func(in *Inputs) { in.Config.Access.RootCA = good.CA })
	assert.NotRegexp(t, aboutTLS, describe(problems))
	assert.Equal(t, model.Trust{RootCA: good.CA}, inst.Clusters[0].Trust)
}
