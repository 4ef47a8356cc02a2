package operator

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// maxVerbosity stays well below the levels at which client-go prints the bodies of requests, Secrets included.
const maxVerbosity = 5

// logger is the operator's log, whose detail follows the configuration unless a flag sets it.
type logger struct {
	*slog.Logger
	level   *slog.LevelVar
	flagged int
}

func newLog(out io.Writer, f flags) (logger, error) {
	l := logger{level: &slog.LevelVar{}, flagged: f.verbosity}
	if f.debug {
		l.flagged = maxVerbosity
	}
	l.setVerbosity(1)
	options := &slog.HandlerOptions{Level: l.level}
	switch f.logFormat {
	case "text":
		l.Logger = slog.New(slog.NewTextHandler(out, options))
	case "json":
		l.Logger = slog.New(slog.NewJSONHandler(out, options))
	default:
		return logger{}, fmt.Errorf("--log-format is %q; write text or json", f.logFormat)
	}
	return l, nil
}

// setVerbosity takes glog's scale, on which 1 is the usual detail.
func (l logger) setVerbosity(configured int) {
	if l.flagged > 0 {
		configured = l.flagged
	}
	l.level.Set(slog.Level(1 - min(max(configured, 1), maxVerbosity)))
}

// install sends the libraries' output here too.
func (l logger) install() {
	slog.SetDefault(l.Logger)
	klog.SetSlogLogger(l.Logger)
	ctrllog.SetLogger(logr.FromSlogHandler(l.Handler()))
}
