package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/problem"
)

// Bool reads a string-boolean; ok is false when it is empty or not one of the known words.
func Bool(b chiv1.StringBool) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(string(b))) {
	case "1", "true", "yes", "on", "enable", "enabled":
		return true, true
	case "0", "false", "no", "off", "disable", "disabled":
		return false, true
	}
	return false, false
}

// spell returns a scalar as text; ok is false for a map or a list.
func spell(data any) (text string, ok bool) {
	switch data := data.(type) {
	case string:
		return data, true
	case json.Number:
		return data.String(), true
	case bool:
		return strconv.FormatBool(data), true
	case int64:
		return strconv.FormatInt(data, 10), true
	case int:
		return strconv.Itoa(data), true
	case float64:
		return strconv.FormatFloat(data, 'f', -1, 64), true
	}
	return "", false
}

// special decodes the types whose JSON form is not that of their Go kind, and reports whether out is one of them.
func (d *decoder) special(data any, out reflect.Value) bool {
	switch target := out.Addr().Interface().(type) {
	case *chiv1.StringBool:
		d.stringBool(data, target)
	case *chiv1.Text, *chiv1.Int:
		return false
	case *resource.Quantity:
		d.quantity(data, target)
	case *intstr.IntOrString:
		d.intOrString(data, target)
	case *[]byte:
		d.base64(data, target)
	case json.Unmarshaler:
		d.throughJSON(data, out)
	default:
		return false
	}
	return true
}

func (d *decoder) text(data any, out reflect.Value) {
	text, ok := spell(data)
	if !ok {
		d.mismatch("text", data)
	}
	out.SetString(text)
}

func (d *decoder) boolean(data any, out reflect.Value) {
	text, _ := spell(data)
	value, ok := Bool(chiv1.StringBool(text))
	if !ok && data != "" {
		d.report(problem.Error, "is not a boolean", "write true or false")
	}
	out.SetBool(value)
}

func (d *decoder) stringBool(data any, out *chiv1.StringBool) {
	text, ok := spell(data)
	if !ok {
		d.mismatch("yes or no", data)
	}
	*out = chiv1.StringBool(text)
	if _, known := Bool(*out); !known && text != "" {
		d.report(problem.Warning, "is neither yes nor no, so the default applies", `write "yes" or "no"`)
	}
}

func (d *decoder) integer(data any, out reflect.Value) {
	text, ok := spell(data)
	if !ok {
		d.mismatch("a whole number", data)
		return
	}
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	value, err := parseInt(text)
	switch {
	case errors.Is(err, strconv.ErrRange) || out.OverflowInt(value):
		d.report(problem.Error, "is out of range", "write a number that fits in "+strconv.Itoa(out.Type().Bits())+" bits")
	case err != nil:
		d.report(problem.Error, "is not a whole number", "write digits only, with no unit or separator")
	default:
		out.SetInt(value)
	}
}

// thousands matches 9.000, which is nine to some writers and nine thousand to others.
var thousands = regexp.MustCompile(`^\d{1,3}\.000$`)

// parseInt also takes 3.0 and 1e3, as long as a float holds them exactly.
func parseInt(text string) (int64, error) {
	value, err := strconv.ParseInt(text, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) && !thousands.MatchString(text) {
		if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return int64(f), nil
		}
	}
	return value, err
}

// hugeExponent matches quantities such as 1e999999999, over which the parser would spend minutes.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

func (d *decoder) quantity(data any, out *resource.Quantity) {
	const longest = 64
	text, ok := spell(data)
	if !ok {
		d.mismatch("a quantity", data)
		return
	}
	if len(text) <= longest && !hugeExponent.MatchString(text) {
		if value, err := resource.ParseQuantity(strings.TrimSpace(text)); err == nil {
			*out = value
			return
		}
	}
	d.report(problem.Error, "is not a quantity", "write a number and a Kubernetes suffix, such as 500m, 512Mi or 10Gi")
}

func (d *decoder) intOrString(data any, out *intstr.IntOrString) {
	// A port's name needs a letter, so quoted digits can only mean the number.
	if text, ok := data.(string); ok {
		*out = intstr.Parse(text)
		return
	}
	d.integer(data, reflect.ValueOf(&out.IntVal).Elem())
}

func (d *decoder) base64(data any, out *[]byte) {
	text, ok := spell(data)
	if !ok {
		d.mismatch("text", data)
		return
	}
	value, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		d.report(problem.Error, "is not base64", "encode it, or put the plain text under stringData")
		return
	}
	*out = value
}

// throughJSON leaves the work to the type's own decoding. Its error is dropped because it may quote the value.
func (d *decoder) throughJSON(data any, out reflect.Value) {
	// No API type contains itself, so only free-form values can be deep.
	if deeperThan(data, MaxDepth-len(d.steps)) {
		d.report(problem.Error, "is nested more than "+strconv.Itoa(MaxDepth)+" levels deep", "flatten it")
		return
	}
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(data) != nil || json.Unmarshal(raw.Bytes(), out.Addr().Interface()) != nil {
		d.report(problem.Error, "is not a valid "+out.Type().Name(), "correct or remove it")
	}
}
