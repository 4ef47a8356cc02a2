//go:build e2e

package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

var (
	oldImage    = cmp.Or(os.Getenv("HEARTH_E2E_OLD_IMAGE"), "lab/clickhouse-server:18.16.1")
	newImage    = cmp.Or(os.Getenv("HEARTH_E2E_NEW_IMAGE"), "lab/clickhouse-server:26.7.2")
	keeperImage = cmp.Or(os.Getenv("HEARTH_E2E_KEEPER_IMAGE"), "lab/clickhouse-keeper:standin")
)

const (
	password   = "operator-password"
	keeperRoot = "/some/root"
	patience   = time.Minute
	tick       = 100 * time.Millisecond
)

// lab is a namespace of bare pods without volumes, so that a pod made anew has lost its data.
type lab struct {
	t         testing.TB
	api       *kubernetes.Clientset
	namespace string
	// keeperIP is a Service's, and outlives the Keeper's pod.
	keeperIP, keeperPod string
}

func newLab(t testing.TB) *lab {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	require.NoError(t, err, "run this through test/lab/lab exec, or set KUBECONFIG")
	config.QPS = -1
	l := &lab{t: t, api: kubernetes.NewForConfigOrDie(config)}
	namespace, err := l.api.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "schema-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	l.namespace = namespace.Name
	t.Cleanup(func() {
		assert.NoError(t, l.api.CoreV1().Namespaces().Delete(context.Background(), l.namespace, metav1.DeleteOptions{}))
	})
	return l
}

// start runs a pod with files by their paths, and returns its name and address.
func (l *lab) start(role, image string, files map[string]string) (name, ip string) {
	ctx, core := l.t.Context(), l.api.CoreV1()
	container := corev1.Container{Name: "server", Image: image, Env: []corev1.EnvVar{
		{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
	}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: role + "-", Labels: map[string]string{"role": role}},
		Spec:       corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(1)), AutomountServiceAccountToken: new(false)},
	}
	folders := map[string]map[string]string{}
	for file, text := range files {
		if folders[path.Dir(file)] == nil {
			folders[path.Dir(file)] = map[string]string{}
		}
		folders[path.Dir(file)][path.Base(file)] = text
	}
	for folder, data := range folders {
		secret, err := core.Secrets(l.namespace).Create(ctx,
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "files-"}, StringData: data}, metav1.CreateOptions{})
		require.NoError(l.t, err)
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: secret.Name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}},
		})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: secret.Name, MountPath: folder})
	}
	pod.Spec.Containers = []corev1.Container{container}
	l.eventually(func() error { // A new namespace takes pods once it has its service account.
		created, err := core.Pods(l.namespace).Create(ctx, pod, metav1.CreateOptions{})
		name = created.Name
		return err
	})
	l.eventually(func() error {
		live, err := core.Pods(l.namespace).Get(ctx, name, metav1.GetOptions{})
		if ip = live.Status.PodIP; ip == "" {
			return cmp.Or(err, errors.New(name+" has no address"))
		}
		return nil
	})
	return name, ip
}

func (l *lab) stop(pod string) {
	pods := l.api.CoreV1().Pods(l.namespace)
	require.NoError(l.t, pods.Delete(l.t.Context(), pod, metav1.DeleteOptions{}))
	l.eventually(func() error {
		if _, err := pods.Get(l.t.Context(), pod, metav1.GetOptions{}); err == nil {
			return errors.New(pod + " is still there")
		}
		return nil
	})
}

func (l *lab) eventually(check func() error) {
	l.t.Helper()
	require.EventuallyWithT(l.t, func(t *assert.CollectT) { assert.NoError(t, check()) }, patience, tick)
}

// finish calls again, as the controller does, while a call is unfinished. A failure ends the test.
func (l *lab) finish(call func(context.Context) error) {
	l.t.Helper()
	var err error
	require.Eventually(l.t, func() bool {
		ctx, cancel := context.WithTimeout(l.t.Context(), 10*time.Second)
		defer cancel()
		err = call(ctx)
		return !errors.Is(err, ErrUnfinished)
	}, patience, tick)
	require.NoError(l.t, err)
}

// startKeeper starts an empty Keeper, at the address of the last one if there was one.
func (l *lab) startKeeper() Keeper {
	if l.keeperIP == "" {
		service, err := l.api.CoreV1().Services(l.namespace).Create(l.t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "keeper"},
			Spec:       corev1.ServiceSpec{Selector: map[string]string{"role": "keeper"}, Ports: []corev1.ServicePort{{Port: 9181}}},
		}, metav1.CreateOptions{})
		require.NoError(l.t, err)
		l.keeperIP = service.Spec.ClusterIP
	}
	l.keeperPod, _ = l.start("keeper", keeperImage, map[string]string{"/etc/clickhouse-keeper/keeper_config.d/test.xml": `<clickhouse>
		<listen_host>0.0.0.0</listen_host>
		<keeper_server><coordination_settings><min_session_timeout_ms>4000</min_session_timeout_ms></coordination_settings></keeper_server>
	</clickhouse>`})
	dialer := net.Dialer{Timeout: time.Second}
	k := Keeper{Root: keeperRoot, Ensemble: keeper.Ensemble{Members: []keeper.Member{{Address: l.keeperIP + ":9181", Dial: dialer.DialContext}}}}
	l.eventually(func() error { return k.Ensemble.CreatePath(l.t.Context(), keeperRoot) })
	return k
}

// host is a ClickHouse server with the operator's user as Hearth renders it.
type host struct {
	*clickhouse.Client
	t       testing.TB
	pod, ip string
}

const revealing = "<display_secrets_in_show_and_select>1</display_secrets_in_show_and_select>"

func (l *lab) host(image, shard, replica string, config ...string) *host {
	if l.keeperIP != "" {
		config = append(config, fmt.Sprintf(`<zookeeper><node><host>%s</host><port>9181</port></node><root>%s</root>
			<session_timeout_ms>6000</session_timeout_ms></zookeeper><interserver_http_host from_env="POD_IP"/>`, l.keeperIP, keeperRoot))
	}
	files := map[string]string{"/etc/clickhouse-server/config.d/test.xml": fmt.Sprintf(`<yandex>
		<listen_host>0.0.0.0</listen_host>
		<macros><cluster>c</cluster><shard>%s</shard><replica>%s</replica></macros>
		<remote_servers><c><shard><replica><host>127.0.0.1</host><port>9000</port></replica></shard></c></remote_servers>
		%s</yandex>`, shard, replica, strings.Join(config, ""))}
	for name, text := range render.Users(&model.Installation{Kind: model.ClickHouse}, model.ImageVersion(image), render.Access{Password: password}) {
		files["/etc/clickhouse-server/users.d/"+name] = text
	}
	h := &host{t: l.t}
	h.pod, h.ip = l.start("server", image, files)
	h.Client = h.through(&http.Transport{IdleConnTimeout: time.Second, MaxIdleConnsPerHost: workers})
	l.eventually(func() error { return h.Exec(l.t.Context(), "SELECT 1", nil) })
	return h
}

func (h *host) through(transport http.RoundTripper) *clickhouse.Client {
	return clickhouse.New(&http.Client{Transport: transport}, "http://"+h.ip+":8123", password)
}

// run executes statements in which " stands for a backtick.
func (h *host) run(statements ...string) {
	h.t.Helper()
	for _, text := range statements {
		require.NoError(h.t, h.Exec(h.t.Context(), ticks(text), nil), text)
	}
}

// values returns a query's one column of text.
func (h *host) values(text string) []string {
	h.t.Helper()
	texts, err := (&server{client: h.Client}).texts(h.t.Context(), ticks(text))
	require.NoError(h.t, err, text)
	return texts
}

func (h *host) checksum(table string) string {
	h.t.Helper()
	return h.values("SELECT toString((count(), sum(cityHash64(*)))) FROM " + table)[0]
}

func (h *host) tableNames() []string {
	return h.values("SELECT concat(database, '.', name) AS n FROM system.tables WHERE " + clickhouse.UserTables + " ORDER BY n")
}
