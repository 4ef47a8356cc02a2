package config

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/problem"
)

// field is a value as a source wrote it, and the place to report what is wrong with it.
type field struct {
	path     string
	raw      any
	problems *problem.List
}

// reader turns a field into a value. As for Altinity's operator, an empty value or a zero counts as
// not given, so set is false for those as well as after an error.
type reader[T any] func(f field) (value T, set bool)

func (f field) fail(fix, format string, args ...any) {
	*f.problems = append(*f.problems, problem.Problem{Severity: problem.Error, Path: f.path, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (f field) warn(fix, format string, args ...any) {
	*f.problems = append(*f.problems, problem.Problem{Severity: problem.Warning, Path: f.path, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// at returns the place of a part of f, such as "[0].version".
func (f field) at(suffix string, raw any) field {
	return field{path: f.path + suffix, raw: raw, problems: f.problems}
}

// decoded reads a field as leniently as those of installations are read.
func decoded[T any](f field) (T, bool) {
	var holder struct {
		Value T `json:"value"`
	}
	problems := decode.Into(map[string]any{"value": f.raw}, &holder)
	for _, p := range problems {
		p.Path = f.path + strings.TrimPrefix(p.Path, "value")
		p.Fix = strings.Replace(p.Fix, "under value", "under "+f.path, 1)
		*f.problems = append(*f.problems, p)
	}
	return holder.Value, !problems.HasErrors()
}

func readText(f field) (string, bool) {
	text, ok := decoded[string](f)
	return text, ok && text != ""
}

// readTexts takes a lone value for a list of one.
func readTexts(f field) ([]string, bool) {
	if _, lone := f.raw.(string); lone {
		f.raw = []any{f.raw}
	}
	items, ok := decoded[[]string](f)
	var texts []string
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			texts = append(texts, item)
		}
	}
	return texts, ok && len(texts) > 0
}

func readBool(f field) (value, set bool) {
	text, set := readText(f)
	if !set {
		return false, false
	}
	if value, set = decode.Bool(chiv1.StringBool(text)); !set {
		f.fail(`write "yes" or "no"`, "is neither yes nor no")
	}
	return value, set
}

func readSwitch(f field) (chiv1.StringBool, bool) {
	on, set := readBool(f)
	return chiv1.StringBool(show(on)), set
}

// readCount reads a number for which zero is a value like any other.
func readCount[T ~int | ~int32 | ~int64](f field) (*T, bool) {
	number, ok := decoded[*T](f)
	if !ok || number == nil {
		return nil, false
	}
	if *number < 0 {
		f.fail("write zero or more", "is negative")
		return nil, false
	}
	return number, true
}

func upTo[T ~int | ~int32 | ~int64](most T) reader[T] {
	return func(f field) (T, bool) {
		number, set := readCount[T](f)
		if !set {
			return 0, false
		}
		if *number > most {
			f.warn(fmt.Sprintf("write %d or less", most), "is above the limit, so %d applies", most)
		}
		return min(*number, most), *number > 0
	}
}

func secondsUpTo(most int) reader[time.Duration] {
	return func(f field) (time.Duration, bool) {
		seconds, set := upTo(most)(f)
		return time.Duration(seconds) * time.Second, set
	}
}

func oneOf(words ...string) reader[string] {
	return func(f field) (string, bool) {
		text, set := readText(f)
		if !set {
			return "", false
		}
		if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) }); i >= 0 {
			return words[i], true
		}
		f.fail("write one of "+strings.Join(words, ", "), "%q is not a known value", text)
		return "", false
	}
}

func readObjectName(f field) (string, bool) {
	name, set := readText(f)
	if set && len(validation.IsDNS1123Subdomain(name)) > 0 {
		f.fail("write lower case letters, digits, dashes and dots", "is not a Kubernetes name")
	}
	return name, set
}

func readNetworks(f field) ([]string, bool) {
	networks, set := readTexts(f)
	for _, network := range networks {
		// ClickHouse takes a mask after the slash as well as a length.
		address, _, _ := strings.Cut(network, "/")
		if _, err := netip.ParseAddr(address); err != nil {
			f.fail("write an address or a range, such as 10.0.0.0/8", "%q is not an IP address", network)
		}
	}
	return networks, set
}

func readHostRegexp(f field) (string, bool) {
	pattern, set := readText(f)
	if _, err := regexp.Compile(pattern); err != nil {
		// ClickHouse matches it with PCRE, which takes more than Go does.
		f.warn("check that ClickHouse accepts it", "may not be a valid pattern: %s", err)
	}
	return pattern, set
}

func readCertificates(f field) (string, bool) {
	text, set := readText(f)
	if set && !holdsCertificate(text) {
		f.fail("paste the whole PEM block, from its BEGIN line to its END line", "holds no certificate")
	}
	return text, set
}

func holdsCertificate(text string) bool {
	return x509.NewCertPool().AppendCertsFromPEM([]byte(text))
}
