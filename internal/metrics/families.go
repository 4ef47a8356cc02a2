package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/hearth-operator/hearth/internal/model"
)

var prefixes = map[model.Kind]string{model.ClickHouse: "chi_clickhouse_", model.Keeper: "chk_keeper_"}

// sample is one number from a server.
type sample struct {
	// name may hold any text. A dot follows its group, as in metric.Uptime.
	name    string
	value   float64
	counter bool
	// labels holds names and values in turn.
	labels []string
}

// families gathers samples into an exposition that is valid whatever the servers said. A
// prometheus.Registry would refuse duplicates, and spend most of a scrape on looking for them.
type families struct {
	// byName holds nil for a name that is excluded.
	byName   map[string]*dto.MetricFamily
	excluded func(name string) bool
}

func newFamilies(excluded func(name string) bool) *families {
	return &families{byName: map[string]*dto.MetricFamily{}, excluded: excluded}
}

// add takes in one host's samples. Of those that come to the same series, the first is kept.
func (f *families) add(prefix string, common map[string]string, hostname string, samples []sample) {
	var shared []*dto.LabelPair
	for name, value := range common {
		shared = append(shared, &dto.LabelPair{Name: &name, Value: &value})
	}
	shared = withLabels(shared, []string{"hostname", hostname})
	seen := make(map[string]bool, len(samples))
	for _, s := range samples {
		name := prefix + legal(s.name)
		family, series := f.family(name, s), name+"\xff"+strings.Join(s.labels, "\xff")
		if family == nil || seen[series] {
			continue
		}
		seen[series] = true
		metric := &dto.Metric{Label: withLabels(shared, s.labels)}
		if family.GetType() == dto.MetricType_COUNTER {
			metric.Counter = &dto.Counter{Value: new(s.value)}
		} else {
			metric.Gauge = &dto.Gauge{Value: new(s.value)}
		}
		family.Metric = append(family.Metric, metric)
	}
}

func (f *families) family(name string, first sample) *dto.MetricFamily {
	family, known := f.byName[name]
	if known {
		return family
	}
	if !f.excluded(first.name) && !f.excluded(name) {
		family = &dto.MetricFamily{Name: &name, Type: dto.MetricType_GAUGE.Enum()}
		if first.counter {
			family.Type = dto.MetricType_COUNTER.Enum()
		}
	}
	f.byName[name] = family
	return family
}

// withLabels returns shared with further labels, which replace any of the same name.
func withLabels(shared []*dto.LabelPair, more []string) []*dto.LabelPair {
	if len(more) == 0 {
		return shared
	}
	labels := slices.Clone(shared)
	for pair := range slices.Chunk(more, 2) {
		labels = slices.DeleteFunc(labels, func(label *dto.LabelPair) bool { return label.GetName() == pair[0] })
		labels = append(labels, &dto.LabelPair{Name: &pair[0], Value: new(strings.ToValidUTF8(pair[1], "\uFFFD"))})
	}
	slices.SortFunc(labels, func(a, b *dto.LabelPair) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return labels
}

func (f *families) sorted() []*dto.MetricFamily {
	var sorted []*dto.MetricFamily
	for _, name := range slices.Sorted(maps.Keys(f.byName)) {
		if family := f.byName[name]; family != nil {
			sorted = append(sorted, family)
		}
	}
	return sorted
}

func oneIf(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
