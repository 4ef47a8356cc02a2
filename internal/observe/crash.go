package observe

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Logs reads a container's log.
type Logs func(ctx context.Context, pod *corev1.Pod, options *corev1.PodLogOptions) (string, error)

// lastWords returns the error with which a server last exited. The termination message alone is
// often not enough: it is the end of the log, which a stack trace fills.
func (t *target) lastWords(ctx context.Context, status corev1.ContainerStatus) string {
	exit := snapshot.Exit(status)
	if exit == nil || exit.ExitCode == 0 || t.crash != "" {
		return t.crash
	}
	log, err := t.logs(ctx, t.pod, &corev1.PodLogOptions{
		Container: status.Name, Previous: status.State.Running != nil, TailLines: ptr.To[int64](300), LimitBytes: ptr.To[int64](1 << 20),
	})
	if t.crash = fatalError(log); err != nil || t.crash == "" {
		t.crash = fatalError(exit.Message)
	}
	return t.crash
}

var (
	errorLine = regexp.MustCompile(`Code: \d+|Exception|<Error>|<Fatal>`)
	// stackFrame matches lines that mention exceptions only by a function's name.
	stackFrame = regexp.MustCompile(`^\s*\d+\. `)
	// logPrefix is the time, thread, level and logger, which differ from one crash to the next.
	logPrefix = regexp.MustCompile(`^.*?<(Error|Fatal)> (Application: )?|^\d{4}[./-]\d\d[./-]\d\d[ T][\d:.]+Z? `)
)

// fatalError picks from a log the error that ended the process: the last one, if possible with a code.
func fatalError(log string) string {
	var fallback string
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if !errorLine.MatchString(line) || stackFrame.MatchString(line) {
			continue
		}
		summary := clickhouse.Summarize(logPrefix.ReplaceAllString(line, ""))
		if strings.Contains(line, "Code: ") || strings.Contains(line, "Application: ") {
			return summary
		}
		if fallback == "" {
			fallback = summary
		}
	}
	return fallback
}
