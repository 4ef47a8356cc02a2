//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/certificate"
	"github.com/hearth-operator/hearth/internal/certificate/certificatetest"
	"github.com/hearth-operator/hearth/internal/model"
)

const usingTLS = "spec: {tls: {secretName: tls}}"

// tlsSecret writes the Secret as cert-manager does.
func (s *scenario) tlsSecret(issued model.TLS) {
	s.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: tls}, stringData: {tls.crt: %q, tls.key: %q, ca.crt: %q}}",
		issued.Certificate, issued.Key, issued.CA))
}

// tlsSQL runs a statement over HTTPS, by the host's name, and requires it to present that certificate.
func (i *installation) tlsSQL(issued model.TLS, place, statement string) string {
	i.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(issued.CA))
	https := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		RootCAs: roots, ServerName: i.host(place) + "." + i.namespace + ".svc.cluster.local",
	}}}
	address := net.JoinHostPort(i.pod(i, place).Status.PodIP, "8443")
	request, err := http.NewRequestWithContext(i.Context(), http.MethodPost, "https://test:test@"+address, strings.NewReader(statement))
	require.NoError(i, err)
	response, err := https.Do(request)
	require.NoError(i, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(i, err)
	require.Equal(i, http.StatusOK, response.StatusCode, "%s", body)
	assert.True(i, certificate.Parse(issued.Certificate).Has(response.TLS.PeerCertificates[0]), "host %s presents another certificate", place)
	return strings.TrimSpace(string(body))
}

func tlsOnly(fields string) string {
	return `spec: {configuration: {clusters: [{name: main, insecure: "no", layout: {replicasCount: 2}, ` + fields + `}]}}`
}

func TestTLSFromASecret(t *testing.T) {
	s := newScenario(t)
	authority, name := certificatetest.NewAuthority(t), "*."+s.namespace+".svc.cluster.local"
	first := authority.Issue(name)
	s.tlsSecret(first)
	keeper := s.keeper(shape{})
	db := s.clickHouse(shape{replicas: 2, more: usingKeeper}).ready()
	db.everywhere(replicatedTable)
	tlsCheckPolicies(db, keeper)

	// Replicas on different schemes cannot fetch from each other, so the switch takes a stop.
	db.edit(usingTLS, tlsOnly(""))
	assert.Contains(t, db.waitsFor("ChangeRefused").Message, "spec.stop")
	assert.Equal(t, "0", db.sql("0-0", "SELECT count() FROM cluster('main', default, events)"))
	db.edit(`spec: {stop: "yes"}`)
	db.inCondition(chiv1.ConditionStopped, "Stopped")
	db.edit(`spec: {stop: null}`)
	db.ready().startedTimes(2)

	assert.Empty(t, db.status(t).Warnings)
	for _, port := range []string{"8123", "9000"} {
		_, err := new(net.Dialer).DialContext(t.Context(), "tcp", net.JoinHostPort(db.pod(t, "0-0").Status.PodIP, port))
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	}
	assert.Equal(t, "8443 9440", s.kubectl("get", "service/clickhouse-db", "-o", "jsonpath={.spec.ports[*].port}"))
	replicates := func(issued model.TLS, rows int) {
		db.tlsSQL(issued, "0-0", fmt.Sprintf("INSERT INTO events VALUES (%d)", rows))
		db.tlsSQL(issued, "0-1", "SYSTEM SYNC REPLICA default.events")
		assert.Equal(t, fmt.Sprint(2*rows), db.tlsSQL(issued, "0-1", "SELECT count() FROM cluster('all-sharded', default, events)"))
	}
	replicates(first, 1)
	assert.Contains(t, db.tlsSQL(first, "0-0", "SELECT value FROM system.zookeeper WHERE path = '/clickhouse/tables/0/events/replicas/"+
		db.host("0-1")+"' AND name = 'host'"), "scheme: https")

	// A botched renewal reaches no server. A good one rolls a release that cannot reload it.
	second := authority.Issue(name)
	s.tlsSecret(model.TLS{Certificate: second.Certificate, Key: first.Key, CA: first.CA})
	assert.Contains(t, db.waitsFor("InvalidSpec").Message, "not a certificate and its key")
	s.history.mu.Lock()
	s.history.moments = s.history.moments[len(s.history.moments)-1:]
	s.history.mu.Unlock()
	s.tlsSecret(second)
	db.ready().startedTimes(3)
	replicates(second, 2)
	assert.Equal(t, 1, db.fewestUp("0-0", "0-1"))

	db.edit(tlsOnly(fmt.Sprintf("security: {clickhouse: {tls: {rootCA: %q}}}", certificatetest.NewAuthority(t).PEM)))
	assert.Contains(t, db.waitsFor("Unreachable").Message, "unknown authority")
	db.edit(tlsOnly(fmt.Sprintf("security: {clickhouse: {tls: {rootCA: %q}}}", authority.PEM)))
	assert.Empty(t, db.ready().status(t).Warnings)
	db.edit(tlsOnly("security: {clickhouse: {tls: {verify: None}}}"))
	assert.Contains(t, fmt.Sprint(db.ready().status(t).Warnings), "are not verified")
	db.startedTimes(3)
	assert.Empty(t, s.history.crashes())
}

// The new image opens no TLS port, so this shows only that the files arrive and are reloaded.
func TestRenewalIsReloadedByACurrentServer(t *testing.T) {
	s := newScenario(t)
	authority, name := certificatetest.NewAuthority(t), "*."+s.namespace+".svc.cluster.local"
	s.tlsSecret(authority.Issue(name))
	db := s.clickHouse(shape{image: newImage, more: usingTLS}).ready()
	renewed := authority.Issue(name)
	s.tlsSecret(renewed)
	s.eventually(func(c *assert.CollectT) {
		assert.Contains(c, fmt.Sprint(s.events()), "in place: files/config.d/hearth-tls.crt")
	})
	db.ready().startedTimes(1)
	assert.Equal(t, renewed.Certificate, s.kubectl("exec", db.host("0-0")+"-0", "--", "cat", "/etc/clickhouse-server/config.d/hearth-tls.crt"))
}

// tlsCheckPolicies reads the example's policies against real pods, since the lab does not enforce them.
func tlsCheckPolicies(db, keeper *installation) {
	example, err := os.ReadFile("../../examples/network-policies.yaml")
	require.NoError(db, err)
	db.apply(strings.NewReplacer("quickstart", db.name, "kube-system", db.operator.namespace).Replace(string(example)))
	var policies networkingv1.NetworkPolicyList
	db.list(db, &policies)
	selects := func(selector *metav1.LabelSelector, set map[string]string) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		require.NoError(db, err)
		return parsed.Matches(labels.Set(set))
	}
	open := func(from, to *corev1.Pod) (ports []string) {
		isSource := func(peer networkingv1.NetworkPolicyPeer) bool {
			return selects(peer.PodSelector, from.Labels) && (peer.NamespaceSelector == nil && from.Namespace == to.Namespace ||
				selects(peer.NamespaceSelector, map[string]string{corev1.LabelMetadataName: from.Namespace}))
		}
		at := slices.IndexFunc(policies.Items, func(policy networkingv1.NetworkPolicy) bool { return selects(&policy.Spec.PodSelector, to.Labels) })
		require.GreaterOrEqual(db, at, 0, "no policy selects %s", to.Name)
		for _, port := range to.Spec.Containers[0].Ports {
			isPort := func(listed networkingv1.NetworkPolicyPort) bool { return listed.Port.StrVal == port.Name }
			if slices.ContainsFunc(policies.Items[at].Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
				return (rule.From == nil || slices.ContainsFunc(rule.From, isSource)) && (rule.Ports == nil || slices.ContainsFunc(rule.Ports, isPort))
			}) {
				ports = append(ports, port.Name)
			}
		}
		return ports
	}
	var operators corev1.PodList
	require.NoError(db, kube.List(db.Context(), &operators, client.InNamespace(db.operator.namespace)))
	server, member, stranger := db.pod(db, "0-0"), keeper.pod(db, "0-0"), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: db.namespace}}
	assert.Equal(db, []string{"tcp", "http"}, open(stranger, server))
	assert.Contains(db, open(db.pod(db, "0-1"), server), "interserver")
	assert.Empty(db, open(stranger, member))
	assert.Equal(db, []string{"zk"}, open(server, member))
	assert.Equal(db, []string{"zk"}, open(&operators.Items[0], member))
	assert.Contains(db, open(member, member), "raft")
}
