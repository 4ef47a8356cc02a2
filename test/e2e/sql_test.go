//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var plainHTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// query runs a statement on the server at an IP address, and returns its trimmed output.
func query(ctx context.Context, ip, user, password, statement string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+net.JoinHostPort(ip, "8123")+"/?wait_end_of_query=1", strings.NewReader(statement))
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(user, password)
	response, err := plainHTTP.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s on %s: %.400s", statement, ip, body)
	}
	return strings.TrimSpace(string(body)), err
}

// sql runs a statement on a host as the user test.
func (i *installation) sql(place, statement string) string {
	i.Helper()
	return i.sqlFor(i, place, statement)
}

// sqlFor is sql within a check that is retried.
func (i *installation) sqlFor(t require.TestingT, place, statement string) string {
	output, err := query(i.Context(), i.pod(t, place).Status.PodIP, "test", "test", statement)
	require.NoError(t, err)
	return output
}

// everywhere runs a statement on every host.
func (i *installation) everywhere(statement string) {
	i.Helper()
	for _, place := range i.places() {
		i.sql(place, statement)
	}
}

// allAnswer asserts that every host gives the same answer now.
func (i *installation) allAnswer(statement, expected string) {
	i.Helper()
	for _, place := range i.places() {
		assert.Equal(i, expected, i.sql(place, statement), "on host %s", place)
	}
}

// login reports whether a host accepts a user's password.
func (i *installation) login(t require.TestingT, place, user, password string) error {
	_, err := query(i.Context(), i.pod(t, place).Status.PodIP, user, password, "SELECT 1")
	return err
}

// endpoints returns the addresses that a Service's name resolves to.
func (s *scenario) endpoints(t require.TestingT, service string) []string {
	var all discoveryv1.EndpointSliceList
	s.list(t, &all, client.MatchingLabels{discoveryv1.LabelServiceName: service})
	var addresses []string
	for _, slice := range all.Items {
		for _, endpoint := range slice.Endpoints {
			if endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready {
				addresses = append(addresses, endpoint.Addresses...)
			}
		}
	}
	return addresses
}

const replicatedTable = "CREATE TABLE IF NOT EXISTS events (id UInt64) ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/events', '{replica}') ORDER BY id"

const plainTable = "CREATE TABLE IF NOT EXISTS plain (id UInt64) ENGINE = MergeTree ORDER BY id"
