package plan

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// appliedKey digests what was last applied. It shows that a field was withdrawn; that nobody edited
// the object is shown by comparing the fields themselves.
const appliedKey = model.Prefix + "applied"

// converge returns the write that makes live as wanted; none if it is so already.
func converge[T any, P interface {
	*T
	client.Object
}](wanted, live P) []Action {
	digest := revision.DigestJSON(wanted)
	wanted.SetAnnotations(merged(wanted.GetAnnotations(), map[string]string{appliedKey: digest}))
	if live != nil && covers(wanted, live) {
		return nil
	}
	return []Action{Apply{Object: wanted}}
}

// covers reports whether live has every field that wanted sets. Defaults and what others have
// added make no difference.
func covers[T any](wanted, live T) bool {
	return coversValue(reflect.ValueOf(wanted), reflect.ValueOf(live))
}

var (
	quantityType = reflect.TypeFor[resource.Quantity]()
	typeMetaType = reflect.TypeFor[metav1.TypeMeta]()
	timeType     = reflect.TypeFor[metav1.Time]()
)

func coversValue(wanted, live reflect.Value) bool {
	switch wanted.Kind() {
	case reflect.Pointer:
		if wanted.IsNil() || live.IsNil() {
			return wanted.IsNil()
		}
		if wanted.Elem().Kind() != reflect.Struct {
			return wanted.Elem().Equal(live.Elem()) // A pointer to zero is a set field.
		}
		return coversValue(wanted.Elem(), live.Elem())
	case reflect.Struct:
		return coversStruct(wanted, live)
	case reflect.Map:
		for entries := wanted.MapRange(); entries.Next(); {
			value := live.MapIndex(entries.Key())
			if !value.IsValid() || !coversValue(entries.Value(), value) || value.Kind() == reflect.String && !value.Equal(entries.Value()) {
				return false
			}
		}
		return true
	case reflect.Slice:
		return coversList(wanted, live)
	default:
		return wanted.IsZero() || wanted.Equal(live)
	}
}

func coversStruct(wanted, live reflect.Value) bool {
	switch wanted.Type() {
	case typeMetaType, timeType:
		return true
	case quantityType:
		quantity, _ := reflect.TypeAssert[resource.Quantity](wanted)
		other, _ := reflect.TypeAssert[resource.Quantity](live)
		return quantity.MilliValue() == other.MilliValue()
	}
	for i := range wanted.NumField() {
		if !coversValue(wanted.Field(i), live.Field(i)) {
			return false
		}
	}
	return true
}

func coversList(wanted, live reflect.Value) bool {
	if wanted.Type().Elem().Kind() != reflect.Struct {
		return wanted.Len() == 0 || reflect.DeepEqual(wanted.Interface(), live.Interface())
	}
next:
	for i := range wanted.Len() {
		// Items usually keep their place, so the search starts there.
		for offset := range live.Len() {
			if coversValue(wanted.Index(i), live.Index((i+offset)%live.Len())) {
				continue next
			}
		}
		return false
	}
	return true
}
