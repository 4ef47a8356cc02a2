package bucket

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

func TestAddresses(t *testing.T) {
	s3 := backupv1.S3{Endpoint: "https://s3.example.com/", Bucket: "backups", Prefix: "/a/b/"}
	hosted := backupv1.S3{Endpoint: "https://s3.example.com", Bucket: "backups", Prefix: "a/b", VirtualHosted: true}
	assert.Equal(t, "https://s3.example.com/backups/a/b/key", Place{S3: s3}.URL("key"))
	assert.Equal(t, "https://backups.s3.example.com/a/b/key", Place{S3: hosted}.URL("key"))
	assert.True(t, Same(s3, hosted))
	hosted.Prefix = "a/bb"
	assert.False(t, Same(s3, hosted))
}

func TestMaskHidesEveryFormOfAKey(t *testing.T) {
	place := Place{KeyID: "KEYID", Secret: `a'b\c/d+e`}
	assert.Equal(t, "[hidden] [hidden] [hidden]", place.Mask(`KEYID a'b\c/d+e a%27b%5Cc%2Fd%2Be`))
	assert.Contains(t, place.Mask(place.Arguments("key")), "/key', '[hidden]', '[hidden]'")
}

func answering(t *testing.T, start func(http.Handler) *httptest.Server, status int, body string) (*httptest.Server, Place) {
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("location") {
			fmt.Fprint(w, "<LocationConstraint/>")
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server, Place{S3: backupv1.S3{Endpoint: server.URL, Bucket: "backups"}, KeyID: "id", Secret: "secret"}
}

func check(t *testing.T, place Place) error {
	store, err := Direct(place)
	require.NoError(t, err)
	return store.Check(t.Context())
}

func TestWhatAnEndpointAnswersIsNotRepeated(t *testing.T) {
	for _, body := range []string{"private words", "<Error><Code>private words</Code><Message>private</Message></Error>", "<private-words>"} {
		for _, status := range []int{http.StatusOK, http.StatusTeapot, http.StatusForbidden} {
			_, place := answering(t, httptest.NewServer, status, body)
			assert.NotContains(t, fmt.Sprint(check(t, place)), "private")
		}
	}
}

func TestTheSecretsAuthorityIsTrusted(t *testing.T) {
	server, place := answering(t, httptest.NewTLSServer, http.StatusOK, "<ListBucketResult/>")
	assert.ErrorContains(t, check(t, place), "certificate")
	place.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, check(t, place))
	place.CA = []byte("no certificate")
	_, err := Direct(place)
	assert.ErrorContains(t, err, "ca.crt")
}
