package scope

import (
	"fmt"
	"net/http"
	"path"
	"strings"

	"k8s.io/client-go/rest"
)

// admission decides on a request to a namespace. If it admits it, done is called once it is answered.
type admission func(namespace string) (done func(), admitted bool)

// guard refuses requests before they leave the process. Being the transport, it lies beneath every
// verb and subresource of every client.
type guard struct {
	next http.RoundTripper
	// prefix is the path of the API server's root, which is not empty behind some proxies.
	prefix string
	admit  admission
}

// guarded returns a copy of base whose clients can reach discovery, and what admit allows.
func guarded(base *rest.Config, admit admission) (*rest.Config, error) {
	server, _, err := rest.DefaultServerUrlFor(base)
	if err != nil {
		return nil, fmt.Errorf("read the API server's address: %w", err)
	}
	config := rest.CopyConfig(base)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &guard{next: next, prefix: strings.TrimSuffix(server.Path, "/"), admit: admit}
	})
	return config, nil
}

// RoundTrip implements http.RoundTripper.
func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	namespace, discovery := target(strings.TrimPrefix(path.Clean(request.URL.Path), g.prefix))
	if discovery && request.Method == http.MethodGet {
		return g.next.RoundTrip(request)
	}
	if namespace != everywhere {
		if done, admitted := g.admit(namespace); admitted {
			defer done()
			return g.next.RoundTrip(request)
		}
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, ErrOutside
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (g *guard) WrappedRoundTripper() http.RoundTripper {
	return g.next
}

// target returns the namespace of an API path, which is empty for anything cluster-wide.
func target(apiPath string) (namespace string, discovery bool) {
	parts := strings.Split(strings.Trim(apiPath, "/"), "/")
	var versionEnd int
	switch parts[0] {
	case "api":
		versionEnd = 2
	case "apis":
		versionEnd = 3
	default:
		return everywhere, parts[0] == "version"
	}
	if len(parts) <= versionEnd {
		return everywhere, true
	}
	// With nothing after its name, it is the Namespace object itself, as it is with these two.
	if rest := parts[versionEnd:]; len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		return rest[1], false
	}
	return everywhere, false
}
