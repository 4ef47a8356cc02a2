package bucket

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"
)

const (
	// largest bounds what is read into memory. The list of a million tables would fit.
	largest = 128 << 20
	// removers is how many objects are removed at once. Not every store can remove many in one request.
	removers = 16
)

type direct struct {
	Place
	client *minio.Client
}

// Direct returns a Store that the operator reaches by itself. It makes no request.
func Direct(place Place) (Store, error) {
	endpoint, err := url.Parse(place.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("read the endpoint: %w", errors.Unwrap(err))
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, fmt.Errorf("prepare a connection: %w", err)
	}
	// A Store lasts for one pass, and nothing else would close its connections.
	transport.IdleConnTimeout, transport.ResponseHeaderTimeout = time.Second, 20*time.Second
	if secure && len(place.CA) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil || !roots.AppendCertsFromPEM(place.CA) {
			return nil, errors.New("the Secret's ca.crt holds no certificate in PEM")
		}
		transport.TLSClientConfig.RootCAs = roots
	}
	options := &minio.Options{
		Creds: credentials.NewStaticV4(place.KeyID, place.Secret, ""), Secure: secure, Transport: transport,
		BucketLookup: minio.BucketLookupPath, MaxRetries: 3,
	}
	if place.VirtualHosted {
		options.BucketLookup = minio.BucketLookupDNS
	}
	client, err := minio.New(endpoint.Host, options)
	if err != nil {
		return nil, fmt.Errorf("use the endpoint: %w", err)
	}
	return direct{place, client}, nil
}

func (d direct) Check(ctx context.Context) error {
	// Unlike asking for the bucket, this needs no right beyond the prefix.
	for object := range d.client.ListObjectsIter(ctx, d.Bucket, minio.ListObjectsOptions{Prefix: d.folder(""), MaxKeys: 1}) {
		return explain(object.Err)
	}
	return ctx.Err()
}

func (d direct) Get(ctx context.Context, key string) ([]byte, error) {
	object, err := d.client.GetObject(ctx, d.Bucket, d.object(key), minio.GetObjectOptions{})
	if err != nil {
		return nil, explain(err)
	}
	defer func() { _ = object.Close() }()
	data, err := io.ReadAll(io.LimitReader(object, largest))
	return data, explain(err)
}

func (d direct) Has(ctx context.Context, key string) (bool, error) {
	_, err := d.client.StatObject(ctx, d.Bucket, d.object(key), minio.StatObjectOptions{})
	if err = explain(err); errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (d direct) Put(ctx context.Context, key string, data []byte) error {
	_, err := d.client.PutObject(ctx, d.Bucket, d.object(key), bytes.NewReader(data), int64(len(data)),
		minio.PutObjectOptions{ContentType: "application/json", SendContentMd5: true, DisableContentSha256: true})
	return explain(err)
}

func (d direct) Walk(ctx context.Context, folder string, visit func(string, int64)) error {
	return d.list(ctx, folder, true, func(key string, size int64) {
		if !strings.HasSuffix(key, "/") {
			visit(key, size)
		}
	})
}

func (d direct) Folders(ctx context.Context, _ string) (folders []string, err error) {
	err = d.list(ctx, "", false, func(key string, _ int64) {
		if name, isFolder := strings.CutSuffix(key, "/"); isFolder && name != "" {
			folders = append(folders, name)
		}
	})
	return folders, err
}

func (d direct) list(ctx context.Context, folder string, recursive bool, visit func(string, int64)) error {
	for object := range d.client.ListObjectsIter(ctx, d.Bucket, minio.ListObjectsOptions{Prefix: d.folder(folder), Recursive: recursive}) {
		if object.Err != nil {
			return explain(object.Err)
		}
		visit(strings.TrimPrefix(object.Key, d.folder("")), object.Size)
	}
	// The listing ends without a word when its context does.
	return ctx.Err()
}

func (d direct) Remove(ctx context.Context, keys ...string) error {
	return removeEach(ctx, keys, func(ctx context.Context, key string) error {
		return explain(d.client.RemoveObject(ctx, d.Bucket, d.folder("")+key, minio.RemoveObjectOptions{}))
	})
}

func removeEach(ctx context.Context, keys []string, remove func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removers)
	for _, key := range keys {
		group.Go(func() error {
			if err := remove(ctx, key); !errors.Is(err, ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

var (
	errorCode = regexp.MustCompile(`^\w{1,64}$`)
	// sourcePort would make every error a new one.
	sourcePort = regexp.MustCompile(`\S+:\d+->`)
)

// explain never quotes an answer's text: the endpoint is a user's choice, and may be anything that
// the operator can reach.
func explain(err error) error {
	if err == nil {
		return nil
	}
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	if failure, unsent := errors.AsType[*url.Error](err); unsent {
		cause, _, _ := strings.Cut(sourcePort.ReplaceAllString(failure.Err.Error(), ""), `"`)
		return fmt.Errorf("the operator cannot reach the store: %s", strings.TrimSpace(cause))
	} else if !answered {
		return fmt.Errorf("ask the store: %w", err)
	}
	code := answer.Code
	if !errorCode.MatchString(code) {
		code = fmt.Sprint("HTTP ", answer.StatusCode)
	}
	switch {
	case code == minio.NoSuchBucket:
		return ErrNoBucket
	case code == minio.NoSuchKey:
		return ErrNotFound
	case answer.StatusCode == http.StatusForbidden, answer.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%w (%s)", ErrDenied, code)
	default:
		return fmt.Errorf("the store answers with %s", code)
	}
}
