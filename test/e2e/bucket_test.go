//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

const (
	storeNamespace = "hearth-store"
	keyID          = "HEARTHKEYID"
	// keySecret needs quoting in SQL, and escaping in an address.
	keySecret = `se'cr\et/k+ey`
)

// storeManifest is SeaweedFS, with one key that may do everything and one that may only read.
const storeManifest = `{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: store, namespace: %[1]s}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: keys, namespace: %[1]s}
data:
  s3.json: |
    {"identities": [
      {"name": "all", "credentials": [{"accessKey": %[3]q, "secretKey": %[4]q}], "actions": ["Admin", "Read", "Write", "List"]},
      {"name": "reader", "credentials": [{"accessKey": "READERKEYID", "secretKey": %[4]q}], "actions": ["Read", "List"]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: store, namespace: %[1]s}
spec:
  serviceAccountName: store
  containers:
    - name: store
      image: %[2]q
      command: [weed, server, -dir=/data, -ip=127.0.0.1, -ip.bind=0.0.0.0, -s3, -s3.config=/keys/s3.json,
        -master.telemetry=false, -master.volumeSizeLimitMB=64, -volume.max=200]
      readinessProbe: {tcpSocket: {port: 8333}, periodSeconds: 1}
      volumeMounts: [{name: data, mountPath: /data}, {name: keys, mountPath: /keys}]
  volumes: [{name: data, emptyDir: {}}, {name: keys, configMap: {name: keys}}]`

// storeAddress starts the one store that all tests share.
var storeAddress = sync.OnceValues(func() (string, error) {
	ctx, image := context.Background(), cmp.Or(os.Getenv("HEARTH_E2E_S3_IMAGE"), "lab/seaweedfs:1")
	_, err := run(ctx, fmt.Sprintf(storeManifest, storeNamespace, image, keyID, keySecret), "kubectl", "apply", "-f", "-")
	if err == nil {
		_, err = run(ctx, "", "kubectl", "-n", storeNamespace, "wait", "pod/store", "--for", "condition=Ready", "--timeout", "3m")
	}
	var pod corev1.Pod
	err = cmp.Or(err, kube.Get(ctx, client.ObjectKey{Namespace: storeNamespace, Name: "store"}, &pod))
	return pod.Status.PodIP + ":8333", err
})

// folder is a prefix of a scenario's own in the shared bucket.
type folder struct {
	backupv1.S3
	s      *scenario
	client *minio.Client
}

func (s *scenario) folder() *folder {
	address, err := storeAddress()
	require.NoError(s, err)
	f := &folder{s: s, S3: backupv1.S3{
		Endpoint: "http://" + address, Bucket: "backups", Prefix: s.namespace + "/v=1", CredentialsSecret: &backupv1.CredentialsSecret{Name: "s3"},
	}}
	f.client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(keyID, keySecret, "")})
	require.NoError(s, err)
	s.eventually(func(c *assert.CollectT) {
		_ = f.client.MakeBucket(s.Context(), f.Bucket, minio.MakeBucketOptions{}) // Another test may have.
		f.put(c, "ready", "")
	})
	f.remove("ready")
	s.key("s3", keyID, keySecret+"\n")
	return f
}

// key creates a Secret with an access key.
func (s *scenario) key(name, id, secret string) {
	s.kubectl("create", "secret", "generic", name, "--from-literal", "AWS_ACCESS_KEY_ID="+id, "--from-literal", "AWS_SECRET_ACCESS_KEY="+secret)
}

func (f *folder) url() string {
	return fmt.Sprintf("%s/%s/%s", f.Endpoint, f.Bucket, f.Prefix)
}

// keys lists the objects whose keys, within the folder, begin with a text.
func (f *folder) keys(t require.TestingT, beginning string) (keys []string) {
	for object := range f.client.ListObjectsIter(f.s.Context(), f.Bucket, minio.ListObjectsOptions{Prefix: f.Prefix + "/" + beginning, Recursive: true}) {
		require.NoError(t, object.Err)
		if !strings.HasSuffix(object.Key, "/") {
			keys = append(keys, strings.TrimPrefix(object.Key, f.Prefix+"/"))
		}
	}
	return keys
}

func (f *folder) read(key string) string {
	object, err := f.client.GetObject(f.s.Context(), f.Bucket, f.Prefix+"/"+key, minio.GetObjectOptions{})
	require.NoError(f.s, err)
	data, err := io.ReadAll(object)
	require.NoError(f.s, cmp.Or(err, object.Close()))
	return string(data)
}

func (f *folder) put(t require.TestingT, key, text string) {
	_, err := f.client.PutObject(f.s.Context(), f.Bucket, f.Prefix+"/"+key, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
	require.NoError(t, err)
}

func (f *folder) remove(key string) {
	require.NoError(f.s, f.client.RemoveObject(f.s.Context(), f.Bucket, f.Prefix+"/"+key, minio.RemoveObjectOptions{}))
}
