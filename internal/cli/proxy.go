package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/schema"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const inventoryTimeout = 30 * time.Second

var errNoProxy = errors.New("you may not get pods/proxy")

// proxiedInventory lists a server's tables through the API server, since a user's machine cannot reach pods.
func proxiedInventory(cluster clientcmd.ClientConfig) func(context.Context, *corev1.Pod, string) (*snapshot.Inventory, error) {
	return func(ctx context.Context, pod *corev1.Pod, password string) (*snapshot.Inventory, error) {
		connection, err := cluster.ClientConfig()
		if err != nil {
			return nil, err
		}
		server, _, err := rest.DefaultServerUrlFor(connection)
		if err != nil {
			return nil, err
		}
		transport, err := rest.TransportFor(connection)
		if err != nil {
			return nil, err
		}
		scheme := "http"
		if snapshot.ServerPort(pod, scheme) == 0 {
			scheme = "https"
		}
		target := fmt.Sprintf("%s:%s:%d", scheme, pod.Name, snapshot.ServerPort(pod, scheme))
		base := server.JoinPath("api/v1/namespaces", pod.Namespace, "pods", target, "proxy").String()
		ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
		defer cancel()
		return schema.Inventory(ctx, clickhouse.New(&http.Client{Transport: readOnly{transport}}, base, password))
	}
}

// readOnly sends statements by GET, which needs no right to write and makes the server refuse any that would.
type readOnly struct {
	next http.RoundTripper
}

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	statement, err := io.ReadAll(request.Body)
	if err := errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	get := request.Clone(request.Context())
	get.Method, get.Body, get.GetBody, get.ContentLength = http.MethodGet, nil, nil, 0
	query := get.URL.Query()
	query.Set("query", string(statement))
	get.URL.RawQuery = query.Encode()
	response, err := r.next.RoundTrip(get)
	// The API server refuses in JSON, and ClickHouse in text.
	if err == nil && response.StatusCode == http.StatusForbidden && response.Header.Get("Content-Type") == "application/json" {
		return nil, errors.Join(errNoProxy, response.Body.Close())
	}
	return response, err
}
