package observe

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/certificate/certificatetest"
	"github.com/hearth-operator/hearth/internal/model"
)

func TestServersAreVerified(t *testing.T) {
	authority := certificatetest.NewAuthority(t)
	good, foreign := authority.Issue("db"), certificatetest.NewAuthority(t).Issue("db")
	expired := authority.Issue("db", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	for name, test := range map[string]struct {
		presents model.TLS
		trust    model.Trust
		names    []string
		refusal  string
	}{
		"no CA":              {foreign, model.Trust{}, []string{"other"}, ""},
		"any of its names":   {good, model.Trust{RootCA: good.CA}, []string{"db.full", "db"}, ""},
		"no name":            {good, model.Trust{RootCA: good.CA}, nil, ""},
		"a given name":       {good, model.Trust{RootCA: good.CA, ServerName: "db"}, []string{"other"}, ""},
		"expired but pinned": {expired, model.Trust{Pinned: expired.Certificate}, nil, ""},
		"another name":       {good, model.Trust{RootCA: good.CA}, []string{"other"}, "not other"},
		"another CA":         {foreign, model.Trust{RootCA: good.CA}, nil, "unknown authority"},
		"not pinned":         {foreign, model.Trust{Pinned: good.Certificate}, nil, "unknown authority"},
		"expired":            {expired, model.Trust{RootCA: good.CA}, nil, "has expired"},
		"an old protocol":    {good, model.Trust{MinVersion: tls.VersionTLS13}, nil, "protocol version"},
	} {
		pair, err := tls.X509KeyPair([]byte(test.presents.Certificate), []byte(test.presents.Key))
		require.NoError(t, err)
		server := httptest.NewUnstartedServer(nil)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MaxVersion: tls.VersionTLS12}
		server.StartTLS()
		conn, err := Access{}.dial(true, test.trust, test.names...)(t.Context(), "tcp", server.Listener.Addr().String())
		if test.refusal != "" {
			assert.ErrorContains(t, err, test.refusal, name)
		} else if assert.NoError(t, err, name) {
			assert.NoError(t, conn.Close())
		}
		server.Close()
	}
}
