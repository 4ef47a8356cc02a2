//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// operator is one installed Hearth.
type operator struct {
	name, namespace string
}

// run returns a command's standard output, and an error that quotes the rest.
func run(ctx context.Context, input, command string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command, args...)
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", command, strings.Join(args, " "), err, complaints.String())
	}
	return string(output), err
}

// manifests returns what hearth manifests prints for this operator.
func (o *operator) manifests(ctx context.Context, flags ...string) (string, error) {
	return run(ctx, "", hearthBinary, slices.Concat(
		[]string{"manifests", "--image", operatorImage, "--namespace", o.namespace, "--name", o.name}, flags)...)
}

func (o *operator) install(ctx context.Context, flags ...string) error {
	manifests, err := o.manifests(ctx, flags...)
	if err == nil {
		_, err = run(ctx, manifests, "kubectl", "apply", "--server-side", "--force-conflicts", "-f", "-")
	}
	if err == nil {
		_, err = run(ctx, "", "kubectl", "-n", o.namespace, "rollout", "status", "deployment/"+o.name, "--timeout", "3m")
	}
	return err
}

// newOperator installs a Hearth that a test may stop and reconfigure.
func newOperator(t *testing.T, flags ...string) *operator {
	namespace := newNamespace(t, "operator")
	o := &operator{name: "hearth-" + namespace[strings.LastIndex(namespace, "-")+1:], namespace: namespace}
	flags = append(flags, "--crds=false")
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			t.Logf("log of %s:\n%s", o.name, o.log(ctx, ""))
		}
		manifests, err := o.manifests(ctx, flags...)
		require.NoError(t, err)
		_, err = run(ctx, manifests, "kubectl", "delete", "--ignore-not-found", "--wait=false", "-f", "-")
		require.NoError(t, err)
	})
	require.NoError(t, o.install(t.Context(), flags...))
	return o
}

// scale sets the number of the operator's pods, and waits until it has that many.
func (o *operator) scale(t *testing.T, replicas int) {
	t.Helper()
	kubectl(t, "-n", o.namespace, "scale", "deployment/"+o.name, fmt.Sprint("--replicas=", replicas))
	kubectl(t, "-n", o.namespace, "rollout", "status", "deployment/"+o.name, "--timeout", "3m")
	if replicas == 0 {
		kubectl(t, "-n", o.namespace, "wait", "pods", "--all", "--for", "delete", "--timeout", "2m")
	}
}

// log returns the lines of the operator's log that contain a text.
func (o *operator) log(ctx context.Context, containing string) string {
	output, err := run(ctx, "", "kubectl", "-n", o.namespace, "logs", "deployment/"+o.name)
	if err != nil {
		return err.Error()
	}
	return strings.Join(slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return !strings.Contains(line, containing) }), "\n")
}

// request is one entry of the API server's audit log.
type request struct {
	Verb, RequestURI, Stage  string
	User                     struct{ Username string }
	ObjectRef                struct{ Namespace, Resource, Subresource, Name string }
	RequestReceivedTimestamp time.Time
}

func (r request) writes() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// requests returns what the operator has asked of the API server since a time.
func (o *operator) requests(t testing.TB, since time.Time) []request {
	t.Helper()
	if auditLog == "" {
		t.Skip("HEARTH_E2E_AUDIT_LOG does not name the API server's audit log")
	}
	file, err := os.Open(auditLog)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	user := fmt.Sprintf("system:serviceaccount:%s:%s", o.namespace, o.name)
	var requests []request
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var r request
		// The last line may be half written.
		if bytes.Contains(lines.Bytes(), []byte(user)) && json.Unmarshal(lines.Bytes(), &r) == nil &&
			r.User.Username == user && !r.RequestReceivedTimestamp.Before(since) {
			requests = append(requests, r)
		}
	}
	require.NoError(t, lines.Err())
	return requests
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := run(t.Context(), "", "kubectl", args...)
	require.NoError(t, err)
	return output
}
