package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

const (
	clientProgram    = "clickhouse-client"
	clientFile       = "/client.xml"
	passwordVariable = "CLICKHOUSE_PASSWORD"
	cleanupTimeout   = 10 * time.Second
)

func sqlCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "sql NAME [QUERY] [-- CLIENT_FLAG...]",
		Short: "Run a query, or open a client, on a host",
		Long: `Run clickhouse-client in a serving host's pod. Without QUERY it opens a session on a terminal, and otherwise runs the
statements on standard input. The exit status is the client's.

It logs in as default, or as Hearth's own user where default needs a password that is not given. A password comes from
` + passwordVariable + ` or --ask-password, and appears on no command line.`,
		Example: `  hearth sql events "SELECT count() FROM hits"
  hearth sql events --host chi-events-main-0-1 --db-user analyst --ask-password
  hearth sql events "INSERT INTO hits FORMAT CSV" < hits.csv
  hearth sql events "SELECT * FROM system.replicas" -- --format Vertical`,
		ValidArgsFunction: onlyFirst(completeInstallations(cluster, model.ClickHouse)),
	}
	host := command.Flags().String("host", "", "the host or pod to connect to (default: the first that serves)")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("host", completeHosts(cluster, model.ClickHouse)))
	user := command.Flags().String("db-user", "", "the ClickHouse user; --user is kubectl's")
	ask := command.Flags().Bool("ask-password", false, "ask for that user's password")
	command.RunE = func(command *cobra.Command, args []string) error {
		var clientFlags []string
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			args, clientFlags = args[:dash], args[dash:]
		}
		if len(args) < 1 || len(args) > 2 {
			return errors.New("sql takes a NAME and at most one QUERY; put the query in quotes")
		}
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		s, err := selectInstallations(namespace, args, model.ClickHouse)
		if err != nil {
			return err
		}
		object, err := s.one(command.Context(), c)
		if err != nil {
			return err
		}
		pod, err := choosePod(command.Context(), c, object, *host)
		if err != nil {
			return err
		}
		session := &session{client: c, pod: pod, exec: podExec(cluster, pod), user: *user, password: os.Getenv(passwordVariable),
			streams: streams{in: command.InOrStdin(), out: command.OutOrStdout(), errors: command.ErrOrStderr()}}
		if *ask {
			if err := session.askPassword(); err != nil {
				return err
			}
		}
		// An interrupt must still remove the client's configuration from the pod.
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return session.run(ctx, args[1:], clientFlags)
	}
	return command
}

// choosePod takes the named host whatever its state, since a sick one is often the one to look at.
func choosePod(ctx context.Context, c client.Reader, object *unstructured.Unstructured, host string) (*corev1.Pod, error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(object.GetNamespace()), client.MatchingLabels{model.ClickHouse.NameLabel(): object.GetName()}); err != nil {
		return nil, fmt.Errorf("list the pods of %s: %w", title(object), err)
	}
	states := map[string]string{}
	for _, state := range controller.StatusOf(object).HostStates {
		states[state.Name+"-0"] = state.State
	}
	var names []string
	for i, pod := range pods.Items {
		status := snapshot.ServerStatus(&pod)
		serves := status.Ready && pod.DeletionTimestamp == nil && pod.Labels[model.ClickHouse.Label("ready")] == "yes" && cmp.Or(states[pod.Name], "Serving") == "Serving"
		named := host != "" && (pod.Name == host || pod.Name == host+"-0")
		switch {
		case named && status.State.Running == nil:
			return nil, fmt.Errorf("the server of %s is not running; hearth status says why", host)
		case named, host == "" && serves:
			return &pods.Items[i], nil
		}
		names = append(names, strings.TrimSuffix(pod.Name, "-0"))
	}
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no pods; hearth status says why", title(object))
	case host == "":
		return nil, fmt.Errorf("no host of %s serves; try one with --host: %s", title(object), strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("%s has no pod of a host named %s; it has %s", title(object), host, strings.Join(names, ", "))
}

// session is one run of the client in a pod.
type session struct {
	client client.Reader
	pod    *corev1.Pod
	exec   executor
	streams
	user, password string
}

func (s *session) askPassword() error {
	descriptor, ok := terminal(s.in)
	if !ok {
		return errors.New("--ask-password needs a terminal; set " + passwordVariable + " instead")
	}
	fmt.Fprintf(s.errors, "Password of %s: ", cmp.Or(s.user, "default"))
	password, err := term.ReadPassword(descriptor)
	fmt.Fprintln(s.errors)
	s.password = string(password)
	return err
}

// run starts the client with the query, if there is one. No shell takes part.
func (s *session) run(ctx context.Context, query, clientFlags []string) (err error) {
	command := []string{clientProgram}
	if port := snapshot.ServerPort(s.pod, "tcp"); port != 0 {
		command = append(command, fmt.Sprint("--port=", port))
	} else {
		command = append(command, "--secure", fmt.Sprint("--port=", snapshot.ServerPort(s.pod, "secureclient")))
	}
	if err := s.chooseUser(ctx, command); err != nil {
		return err
	}
	if s.user != "" {
		command = append(command, "--user="+s.user)
	}
	if s.needsFile() {
		// Memory that every pod may write to, even with a read-only root.
		folder := "/dev/shm/hearth-" + rand.Text()
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
			defer cancel()
			if failure := s.quietly(ctx, nil, "rm", "-rf", folder); failure != nil {
				fmt.Fprintf(s.errors, "warning: %s may be left in pod %s: %s\n", folder, s.pod.Name, failure)
			}
		}()
		if err := s.writeFile(ctx, folder); err != nil {
			return err
		}
		command = append(command, "--config-file="+folder+clientFile)
	}
	attached := s.streams
	_, typed := terminal(s.in)
	_, watched := terminal(s.out)
	switch {
	case len(query) > 0 && typed:
		command, attached.in = append(command, "--query="+query[0]), nil
	case len(query) > 0:
		command = append(command, "--query="+query[0])
	case typed && watched:
		attached.tty = true
	default:
		command = append(command, "--multiquery")
	}
	return s.exec(ctx, append(command, clientFlags...), attached)
}

func (s *session) needsFile() bool {
	return s.password != "" || snapshot.ServerPort(s.pod, "tcp") == 0
}

// chooseUser turns to Hearth's own user if that is asked for, or if nobody is and default is refused.
func (s *session) chooseUser(ctx context.Context, command []string) error {
	if s.password != "" || s.user != "" && s.user != model.OperatorUser {
		return nil
	}
	if s.user == "" {
		var status exitStatus
		if err := s.exec(ctx, slices.Concat(command, []string{"--query=SELECT 1"}), streams{out: io.Discard, errors: io.Discard}); !errors.As(err, &status) {
			return err
		}
	}
	var secrets corev1.SecretList
	label := model.ClickHouse.NameLabel()
	err := s.client.List(ctx, &secrets, client.InNamespace(s.pod.Namespace), client.MatchingLabels{label: s.pod.Labels[label]})
	children := snapshot.Objects{Secrets: map[string]*corev1.Secret{}}
	for i, secret := range secrets.Items {
		children.Secrets[secret.Name] = &secrets.Items[i]
	}
	switch s.password = plan.Password(children); {
	case s.password == "" && s.user != "":
		return fmt.Errorf("read the password of %s: %w", s.user, cmp.Or(err, errors.New("the installation has none yet")))
	case s.password != "" && s.user == "":
		s.user = model.OperatorUser
		fmt.Fprintf(s.errors, "default cannot log in, so this runs as %s, who has no limits; --db-user picks another\n", s.user)
	}
	return nil
}

// writeFile gives the client its password on no command line, which the audit log and ps would show.
func (s *session) writeFile(ctx context.Context, folder string) error {
	if err := xmlconf.CheckText(s.password); err != nil {
		return errors.New("the password holds a character that the client's configuration cannot carry")
	}
	// The certificate is for the host's name, and the connection never leaves the pod.
	text := xmlconf.Write("config", model.Settings{"password": model.Text(s.password), "openSSL/client/verificationMode": model.Text("none")})
	err := s.quietly(ctx, nil, "mkdir", "-m", "700", folder)
	if err == nil {
		err = s.quietly(ctx, strings.NewReader(text), "dd", "of="+folder+clientFile)
	}
	return err
}

// quietly runs a command whose output matters only if it fails.
func (s *session) quietly(ctx context.Context, in io.Reader, command ...string) error {
	var complaint strings.Builder
	err := s.exec(ctx, command, streams{in: in, out: io.Discard, errors: &complaint})
	if _, exited := errors.AsType[exitStatus](err); exited {
		return fmt.Errorf("run %s in pod %s: %s", command[0], s.pod.Name, strings.TrimSpace(complaint.String()))
	}
	return err
}
