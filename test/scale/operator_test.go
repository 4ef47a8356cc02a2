//go:build e2e

package scale

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

const metricsAddress = "127.0.0.1:9999"

// operator is Hearth in a process of its own, so that the kernel keeps its accounts.
type operator struct {
	tb      testing.TB
	process procfs.Proc
}

func startOperator(tb testing.TB, namespace string) *operator {
	log, err := os.Create(filepath.Join(os.Getenv("HEARTH_LAB_DIR"), "log", namespace+".log"))
	require.NoError(tb, err)
	cmd := exec.CommandContext(tb.Context(), os.Getenv("HEARTH_E2E_BINARY"), "run", "--leader-elect=false",
		"--metrics-endpoint", metricsAddress, "--clickhouse-metrics-endpoint", "0", "--health-endpoint", "0", "--pprof-endpoint", "127.0.0.1:6060")
	cmd.Env, cmd.Stderr = append(os.Environ(), "OPERATOR_POD_NAMESPACE="+namespace), log
	require.NoError(tb, cmd.Start())
	tb.Cleanup(func() {
		require.ErrorContains(tb, cmd.Wait(), "killed", "the operator ended by itself; see %s", log.Name())
		require.NoError(tb, log.Close())
	})
	process, err := procfs.NewProc(cmd.Process.Pid)
	require.NoError(tb, err)
	o := &operator{tb, process}
	require.Eventually(tb, func() bool { _, err := o.counters(); return err == nil }, time.Minute, tick)
	return o
}

// cost is what the operator has used.
type cost struct {
	cpu      time.Duration
	requests float64
}

func (o *operator) cost() cost {
	stat, err := o.process.Stat()
	require.NoError(o.tb, err)
	counters, err := o.counters()
	require.NoError(o.tb, err)
	return cost{time.Duration(stat.CPUTime() * float64(time.Second)), counters["rest_client_requests_total"]}
}

// peakMiB returns the most memory that the process has had resident.
func (o *operator) peakMiB() float64 {
	status, err := o.process.NewStatus()
	require.NoError(o.tb, err)
	return float64(status.VmHWM) / (1 << 20)
}

// counters returns the sum of each of the operator's counters over its labels.
func (o *operator) counters() (map[string]float64, error) {
	request, err := http.NewRequestWithContext(o.tb.Context(), http.MethodGet, "http://"+metricsAddress+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	sums := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			sums[name] += metric.GetCounter().GetValue()
		}
	}
	return sums, err
}
