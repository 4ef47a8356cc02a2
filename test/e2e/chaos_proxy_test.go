//go:build e2e

package e2e

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

// apiProxy stands between an operator and the API server, on loopback. It adds no credentials, so
// the operator has only the rights of its own token.
type apiProxy struct {
	*httptest.Server
	interceptor atomic.Pointer[interceptor]
}

// interceptor decides what becomes of a call. Watches, and requests in other namespaces, bypass it.
type interceptor func(call *apiCall)

// apiCall is one request of the operator.
type apiCall struct {
	resource, name string
	request        *http.Request
	response       http.ResponseWriter
	upstream       http.Handler
}

func newAPIProxy(t *testing.T, namespace string) *apiProxy {
	admin, err := config.GetConfig()
	require.NoError(t, err)
	target, err := url.Parse(admin.Host)
	require.NoError(t, err)
	upstream := httputil.NewSingleHostReverseProxy(target)
	upstream.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(admin))
	require.NoError(t, err)
	silent := log.New(io.Discard, "", 0)
	upstream.FlushInterval, upstream.ErrorLog = -1, silent

	p := &apiProxy{}
	p.intercept((*apiCall).forward)
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, path, inside := strings.Cut(r.URL.Path, "/namespaces/"+namespace+"/")
		if !inside || r.URL.Query().Has("watch") {
			upstream.ServeHTTP(w, r)
			return
		}
		resource, name, _ := strings.Cut(path, "/")
		(*p.interceptor.Load())(&apiCall{resource: resource, name: name, request: r, response: w, upstream: upstream})
	}))
	p.EnableHTTP2, p.Config.ErrorLog = true, silent
	p.StartTLS()
	t.Cleanup(p.Close)
	return p
}

func (p *apiProxy) intercept(with interceptor) {
	p.interceptor.Store(&with)
}

func (c *apiCall) String() string {
	return strings.TrimSuffix(c.request.Method+" "+c.resource+"/"+c.name, "/")
}

func (c *apiCall) writes() bool {
	return c.request.Method != http.MethodGet
}

func (c *apiCall) forward() {
	c.upstream.ServeHTTP(c.response, c.request)
}

// carryOut lets the API server act, and keeps its answer from the operator.
func (c *apiCall) carryOut() {
	c.upstream.ServeHTTP(httptest.NewRecorder(), c.request)
}

// fail answers with an error that client-go does not retry by itself.
func (c *apiCall) fail() {
	status := apierrors.NewServiceUnavailable("the test failed this request").Status()
	status.APIVersion, status.Kind = "v1", "Status"
	c.response.Header().Set("Content-Type", "application/json")
	c.response.WriteHeader(int(status.Code))
	_ = json.NewEncoder(c.response).Encode(status) // The operator may be gone.
}
