// Package bucket reads and writes a folder of an S3-compatible store: directly where a Secret gives
// a key, and through a ClickHouse server where only its pod has an identity. The operator never
// uses an identity of its own, which would lend it to everyone who can create a backup.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// The faults that callers tell apart.
var (
	ErrNotFound = errors.New("no such object")
	ErrNoBucket = errors.New("the bucket does not exist")
	ErrDenied   = errors.New("the store refuses the credentials")
)

// Store holds objects, whose keys are relative to a Place.
type Store interface {
	// Check finds out whether the bucket exists and may be read, and changes nothing.
	Check(ctx context.Context) error
	Get(ctx context.Context, key string) ([]byte, error)
	Has(ctx context.Context, key string) (bool, error)
	Put(ctx context.Context, key string, data []byte) error
	// Walk visits every object in a folder and below.
	Walk(ctx context.Context, folder string, visit func(key string, size int64)) error
	// Folders lists the folders at the top that may hold a file of this name.
	Folders(ctx context.Context, holding string) ([]string, error)
	// Remove takes an object that does not exist for removed.
	Remove(ctx context.Context, keys ...string) error
}

// Place is a folder in a store, with the key that opens it.
type Place struct {
	backupv1.S3
	// KeyID and Secret are empty where the pods' identity is used.
	KeyID, Secret string
	// CA is PEM; empty for the system's roots alone.
	CA []byte
}

// object returns a key's name in the bucket.
func (p Place) object(key string) string {
	return strings.TrimPrefix(path.Join("/", p.Prefix, key), "/")
}

// folder returns what the names of a folder's objects begin with.
func (p Place) folder(key string) string {
	return strings.TrimPrefix(p.object(key)+"/", "/")
}

// URL returns a key's address. Validation keeps out every character that would need escaping.
func (p Place) URL(key string) string {
	scheme, host, _ := strings.Cut(strings.TrimSuffix(p.Endpoint, "/"), "://")
	if p.VirtualHosted {
		return fmt.Sprintf("%s://%s.%s/%s", scheme, p.Bucket, host, p.object(key))
	}
	return fmt.Sprintf("%s://%s/%s/%s", scheme, host, p.Bucket, p.object(key))
}

// Arguments returns a key's address and the credentials, as ClickHouse's S3 and s3 take them.
func (p Place) Arguments(key string) string {
	if p.PodIdentity {
		return clickhouse.Literal(p.URL(key))
	}
	return strings.Join([]string{clickhouse.Literal(p.URL(key)), clickhouse.Literal(p.KeyID), clickhouse.Literal(p.Secret)}, ", ")
}

// Settings returns what a server needs to be told for these arguments, if it knows such settings.
func (p Place) Settings() clickhouse.Settings {
	if p.PodIdentity {
		return clickhouse.Settings{"s3_allow_server_credentials_in_user_queries": "1"}
	}
	return clickhouse.Settings{}
}

// Mask hides the credentials, in every form in which a server or a store may repeat them.
func (p Place) Mask(text string) string {
	for _, secret := range []string{p.Secret, p.KeyID} {
		quoted := clickhouse.Literal(secret)
		for _, form := range []string{quoted[1 : len(quoted)-1], url.QueryEscape(secret), secret} {
			if form != "" {
				text = strings.ReplaceAll(text, form, "[hidden]")
			}
		}
	}
	return text
}

// Same reports whether two descriptions mean one folder. A store may have several addresses, but
// then nothing shows that it is the same.
func Same(a, b backupv1.S3) bool {
	a.VirtualHosted, b.VirtualHosted = false, false
	return Place{S3: a}.URL("") == Place{S3: b}.URL("")
}

// Fault returns the one of this package's errors that a server's message is about, or nil.
func Fault(message string) error {
	for _, known := range []struct {
		fault error
		signs []string
	}{
		{ErrNoBucket, []string{"NoSuchBucket", "NO_SUCH_BUCKET", "bucket does not exist"}},
		{ErrDenied, []string{
			"InvalidAccessKeyId", "INVALID_ACCESS_KEY_ID", "SignatureDoesNotMatch", "SIGNATURE_DOES_NOT_MATCH",
			"AccessDenied", "Access Denied", "code: 403", "access key ID you provided",
		}},
		{ErrNotFound, []string{"NoSuchKey", "NO_SUCH_KEY", "key does not exist", "code: 404"}},
	} {
		for _, sign := range known.signs {
			if strings.Contains(message, sign) {
				return known.fault
			}
		}
	}
	return nil
}
