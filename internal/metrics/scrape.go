package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/hearth-operator/hearth/internal/model"
)

const (
	// scrapesAtOnce bounds the load that callers, who need no login, can put on the servers.
	scrapesAtOnce = 8
	// serversShare is the part of a scraper's own timeout that is spent waiting for servers. The
	// rest is for sending it what they said.
	serversShare = 0.8
)

// Handler serves the servers' metrics at /metrics, and the list of installations at /chi.
func (r *Registry) Handler() http.Handler {
	slots := make(chan struct{}, scrapesAtOnce)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /chi", r.serveList)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, request *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			http.Error(w, "too many scrapes are under way; try again later", http.StatusServiceUnavailable)
			return
		}
		gather := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return r.scrape(request), nil })
		promhttp.HandlerFor(gather, promhttp.HandlerOpts{}).ServeHTTP(w, request)
	})
	return mux
}

// patience returns how long each host has to answer a scrape.
func patience(request *http.Request, configured time.Duration) time.Duration {
	seconds, err := strconv.ParseFloat(request.Header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	if share := seconds * serversShare; err == nil && share > 0 && share < configured.Seconds() {
		return time.Duration(share * float64(time.Second))
	}
	return configured
}

// scrape asks every host at once: with a pool of workers, enough silent hosts would starve the rest.
func (r *Registry) scrape(request *http.Request) []*dto.MetricFamily {
	settings := r.config().Metrics
	// The configuration admits only patterns that compile.
	tables, excluded := regexp.MustCompile(settings.Tables), make([]*regexp.Regexp, len(settings.Exclude))
	for n, pattern := range settings.Exclude {
		excluded[n] = regexp.MustCompile(pattern)
	}
	ctx, cancel := context.WithTimeout(request.Context(), patience(request, settings.Timeout))
	defer cancel()

	var (
		hosts sync.WaitGroup
		mu    sync.Mutex
		all   = newFamilies(func(name string) bool {
			return slices.ContainsFunc(excluded, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
		})
	)
	for _, i := range r.running() {
		common := i.commonLabels(settings.ExcludeLabels)
		for _, h := range i.hosts() {
			hosts.Go(func() {
				log := slog.With(string(i.kind), i.String(), "host", h.Name)
				var samples []sample
				if i.kind == model.Keeper {
					samples = askKeeper(ctx, i.servers, h.pod, log)
				} else {
					samples = askClickHouse(ctx, i.servers, h.pod, tables, log)
				}
				mu.Lock()
				defer mu.Unlock()
				all.add(prefixes[i.kind], common, h.fqdn, samples)
			})
		}
	}
	hosts.Wait()
	return all.sorted()
}
