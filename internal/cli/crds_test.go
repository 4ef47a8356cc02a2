package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestApplyCRDNeverDowngrades(t *testing.T) {
	crd := func(release string) string {
		return `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition",
			"metadata":{"name":"a","annotations":{"` + crdVersionAnnotation + `":"` + release + `"}}}`
	}
	for name, c := range map[string]struct {
		status    int
		installed string
		applied   bool
	}{
		"absent":         {http.StatusNotFound, "", true},
		"another tool's": {http.StatusOK, "", true},
		"earlier":        {http.StatusOK, "1.1.0", true},
		"later":          {http.StatusOK, "1.10.0", false},
		"unreadable":     {http.StatusForbidden, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			patches := make(chan string, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if r.Method == http.MethodPatch {
					body, _ := io.ReadAll(r.Body)
					patches <- string(body)
				} else {
					w.WriteHeader(c.status)
				}
				_, _ = io.WriteString(w, crd(c.installed))
			}))
			defer server.Close()
			crds := dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL}).
				Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))

			err := applyCRD(t.Context(), crds, crd(""), "1.2.0", io.Discard)
			assert.Equal(t, c.status == http.StatusForbidden, err != nil, "%v", err)
			require.Equal(t, c.applied, len(patches) == 1)
			if c.applied {
				assert.JSONEq(t, crd("1.2.0"), <-patches)
			}
		})
	}
}
