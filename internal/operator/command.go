// Package operator runs the operator: its flags, log, leadership and live configuration.
package operator

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hearth-operator/hearth/internal/version"
)

type flags struct {
	config, kubeconfig, master     string
	metricsEndpoint, metricsPath   string
	serversEndpoint, pprofEndpoint string
	healthEndpoint, logFormat      string
	leaderElect, debug, version    bool
	verbosity                      int
}

// Command returns `hearth run`.
func Command() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the operator",
		Long: `Run the operator, in a pod or with a kubeconfig.

Its configuration is, from weakest to strongest: the built-in defaults, the file, the environment, and the
ClickHouseOperatorConfiguration resources in its namespace. Changes to the file and the resources apply at once.

Environment:
  OPERATOR_POD_NAMESPACE           its own namespace (default: that of the kubeconfig's context)
  OPERATOR_DEPLOYMENT_NAME         its name, and that of its Lease (default "hearth")
  OPERATOR_POD_NAME                its identity in that Lease
  OPERATOR_POD_IP                  shown as status.chop-ip
  WATCH_NAMESPACE, WATCH_NAMESPACES, WATCH_NAMESPACES_EXCLUDE
                                   names or patterns, separated by "," or ":"
  CHOP_CONFIG                      the file, unless --config is given
  OPERATOR_K8S_CLIENT_QPS_LIMIT, OPERATOR_K8S_CLIENT_BURST_LIMIT
                                   requests to the API server (default 200 a second, in bursts of 400)`,
		// Altinity's manifests spell long flags with one dash, which cobra would refuse.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmd.Flags().Parse(withLongFlags(cmd.Flags(), args)); err != nil {
				return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
			}
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if cmd.Flags().NArg() > 0 {
				return fmt.Errorf("%s takes no arguments, but was given %q", cmd.CommandPath(), cmd.Flags().Arg(0))
			}
			if f.version {
				fmt.Fprintln(cmd.OutOrStdout(), version.Version)
				return nil
			}
			log, err := newLog(cmd.ErrOrStderr(), f)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return run(ctx, f, log, os.LookupEnv)
		},
	}
	f.bind(cmd.Flags())
	return cmd
}

func (f *flags) bind(set *pflag.FlagSet) {
	set.StringVar(&f.config, "config", "", "configuration file (default: $CHOP_CONFIG, ~/.clickhouse-operator/config.yaml or /etc/clickhouse-operator/config.yaml)")
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, ~/.kube/config or the pod's service account)")
	set.StringVar(&f.master, "master", "", "address of the API server, in place of the kubeconfig's")
	set.StringVar(&f.metricsEndpoint, "metrics-endpoint", ":9999", "address of the operator's metrics; 0 for none")
	set.StringVar(&f.metricsPath, "metrics-path", "/metrics", "path of the operator's metrics")
	set.StringVar(&f.serversEndpoint, "clickhouse-metrics-endpoint", ":8888", "address of the servers' /metrics and of /chi; 0 for none")
	set.StringVar(&f.healthEndpoint, "health-endpoint", ":8081", "address of /healthz and /readyz; 0 for none")
	set.StringVar(&f.pprofEndpoint, "pprof-endpoint", "0", "address of Go's profiles at /debug/pprof, without authentication; 0 for none")
	set.BoolVar(&f.leaderElect, "leader-elect", true, "act only while holding the Lease")
	set.StringVar(&f.logFormat, "log-format", "text", "text or json")
	set.IntVarP(&f.verbosity, "v", "v", 0, "detail of the log, from 1 to 5 (default: logger.v of the configuration)")
	set.BoolVar(&f.debug, "debug", false, "the same as -v 5")
	set.BoolVar(&f.version, "version", false, "print the version and exit")

	glog := pflag.NewFlagSet("glog", pflag.ContinueOnError)
	for _, name := range []string{"logtostderr", "alsologtostderr"} {
		glog.Bool(name, false, "")
	}
	for _, name := range []string{"stderrthreshold", "vmodule", "log_backtrace_at", "log_dir", "log_link", "logbuflevel"} {
		glog.String(name, "", "")
	}
	glog.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden, flag.Deprecated = true, "it has no effect, since the log always goes to standard error"
		set.AddFlag(flag)
	})
}

// withLongFlags rewrites -name as --name.
func withLongFlags(set *pflag.FlagSet, args []string) []string {
	rewritten := make([]string, len(args))
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if long, dashed := strings.CutPrefix(name, "-"); dashed && set.Lookup(long) != nil {
			arg = "-" + arg
		}
		rewritten[i] = arg
	}
	return rewritten
}
