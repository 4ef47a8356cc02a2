package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/hearth-operator/hearth/internal/snapshot"
)

// resizeInterval is the time between looks at the terminal's size, for which not every system has a signal.
const resizeInterval = 250 * time.Millisecond

// streams are what a remote command is attached to. In may be nil.
type streams struct {
	in          io.Reader
	out, errors io.Writer
	tty         bool
}

// executor runs a command in a server's container. One that fails by itself gives an exitStatus.
type executor func(ctx context.Context, command []string, attached streams) error

func podExec(cluster clientcmd.ClientConfig, pod *corev1.Pod) executor {
	return func(ctx context.Context, command []string, attached streams) error {
		remote, err := dialExec(cluster, pod, &corev1.PodExecOptions{
			Container: snapshot.ServerContainer(&pod.Spec).Name, Command: command,
			Stdin: attached.in != nil, Stdout: true, Stderr: !attached.tty, TTY: attached.tty,
		})
		if err == nil {
			err = stream(ctx, remote, attached)
		}
		if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
			return exitStatus(exit.Code)
		} else if err != nil {
			return fmt.Errorf("run %s in pod %s: %w", command[0], pod.Name, err)
		}
		return nil
	}
}

// dialExec prefers WebSockets, as kubectl does, since many proxies do not pass SPDY.
func dialExec(cluster clientcmd.ClientConfig, pod *corev1.Pod, options *corev1.PodExecOptions) (remotecommand.Executor, error) {
	connection, err := cluster.ClientConfig()
	if err != nil {
		return nil, err
	}
	core, err := typedcorev1.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	websocket, err := remotecommand.NewWebSocketExecutor(connection, http.MethodGet, url.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(connection, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

func stream(ctx context.Context, remote remotecommand.Executor, attached streams) error {
	if !attached.tty {
		return remote.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: attached.in, Stdout: attached.out, Stderr: attached.errors})
	}
	keyboard, _ := terminal(attached.in)
	screen, _ := terminal(attached.out)
	state, err := term.MakeRaw(keyboard)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = remote.StreamWithContext(ctx, remotecommand.StreamOptions{
		Stdin: attached.in, Stdout: attached.out, Tty: true, TerminalSizeQueue: &sizes{done: ctx.Done(), screen: screen},
	})
	return errors.Join(err, term.Restore(keyboard, state))
}

// sizes reports a terminal's size at first, and whenever it changes.
type sizes struct {
	done   <-chan struct{}
	screen int
	last   remotecommand.TerminalSize
}

func (s *sizes) Next() *remotecommand.TerminalSize {
	for {
		width, height, err := term.GetSize(s.screen)
		if size := (remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}); err == nil && size != s.last {
			s.last = size
			return &size
		}
		select {
		case <-s.done:
			return nil
		case <-time.After(resizeInterval):
		}
	}
}
