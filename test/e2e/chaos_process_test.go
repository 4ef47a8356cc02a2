//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// process is an operator that runs as a child of the test, behind a proxy, with the service account
// that its manifests give it. Like a container, it is started again whenever it ends.
type process struct {
	*operator
	proxy   *apiProxy
	logFile string

	mu sync.Mutex
	// end kills the current process, and ended is closed once that is gone.
	end   context.CancelFunc
	ended chan struct{}
	// starts counts the processes, and exits those that ended by themselves.
	starts, exits int
}

// newProcessScenario makes a namespace that a process manages.
func newProcessScenario(t *testing.T, flags ...string) (*scenario, *process) {
	namespace, own, folder := newNamespace(t, "chaos"), newNamespace(t, "operator"), t.TempDir()
	p := &process{
		operator: &operator{name: "hearth-" + strings.TrimPrefix(own, "operator-"), namespace: own},
		proxy:    newAPIProxy(t, namespace), logFile: filepath.Join(folder, "log"),
	}
	p.installAccount(t, namespace)
	kubeconfig := filepath.Join(folder, "kubeconfig")
	p.writeKubeconfig(t, kubeconfig)
	output, err := os.Create(p.logFile)
	require.NoError(t, err)

	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		p.supervise(t.Context(), func(ctx context.Context) *exec.Cmd {
			cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("HEARTH_CHAOS_BINARY"), hearthBinary), slices.Concat([]string{
				"run", "--kubeconfig", kubeconfig, "--health-endpoint=0", "--metrics-endpoint=0", "--clickhouse-metrics-endpoint=0",
			}, flags)...)
			cmd.Env = []string{
				"HOME=" + folder, "WATCH_NAMESPACES=" + namespace,
				"OPERATOR_POD_NAMESPACE=" + own, "OPERATOR_DEPLOYMENT_NAME=" + p.name, "OPERATOR_POD_NAME=" + p.name,
			}
			cmd.Stdout, cmd.Stderr = output, output
			return cmd
		})
	})
	t.Cleanup(func() {
		supervisor.Wait()
		require.NoError(t, output.Close())
		p.checkLog(t)
	})
	return scenarioIn(t, namespace, p.operator), p
}

// installAccount applies the operator's manifests, but for its Deployment.
func (p *process) installAccount(t *testing.T, watched string) {
	manifests, err := p.manifests(t.Context(), "--crds=false", "--watch", watched)
	require.NoError(t, err)
	documents := strings.Split(manifests, "\n---\n")
	manifests = strings.Join(slices.DeleteFunc(documents, regexp.MustCompile(`(?m)^kind: Deployment$`).MatchString), "\n---\n")
	_, err = run(t.Context(), manifests, "kubectl", "apply", "--server-side", "-f", "-")
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := run(context.WithoutCancel(t.Context()), manifests, "kubectl", "delete", "--ignore-not-found", "--wait=false", "-f", "-")
		require.NoError(t, err)
	})
}

func (p *process) writeKubeconfig(t *testing.T, file string) {
	token := strings.TrimSpace(kubectl(t, "-n", p.namespace, "create", "token", p.name, "--duration", "48h"))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.proxy.Certificate().Raw})
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "proxy",
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy", AuthInfo: "operator"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: p.proxy.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"operator": {Token: token}},
	}, file))
}

func (p *process) supervise(ctx context.Context, command func(context.Context) *exec.Cmd) {
	for ctx.Err() == nil {
		life, end := context.WithCancel(ctx)
		ended := make(chan struct{})
		p.mu.Lock()
		p.end, p.ended = end, ended
		p.starts++
		p.mu.Unlock()
		_ = command(life).Run() // Its log says why it ended.
		p.mu.Lock()
		if life.Err() == nil {
			p.exits++
		}
		p.mu.Unlock()
		end()
		close(ended)
	}
}

// kill returns once the process is gone. It gets no chance to clean up.
func (p *process) kill() {
	p.mu.Lock()
	end, ended := p.end, p.ended
	p.mu.Unlock()
	end()
	<-ended
}

func (p *process) counts() (starts, exits int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.starts, p.exits
}

// checkLog fails the test after a data race or a panic, or an exit that was not for a lost Lease.
func (p *process) checkLog(t *testing.T) {
	content, err := os.ReadFile(p.logFile)
	require.NoError(t, err)
	text := string(content)
	_, exits := p.counts()
	assert.Empty(t, regexp.MustCompile(`(?i).*(DATA RACE|panic|fatal error).*`).FindAllString(text, 10), "in the operator's log")
	assert.LessOrEqual(t, exits, strings.Count(text, "leader election lost"), "times that the operator ended by itself")
	if t.Failed() {
		t.Logf("log of %s:\n%s", p.name, text)
	}
}
