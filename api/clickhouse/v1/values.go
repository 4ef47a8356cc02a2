package v1

import (
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// StringBool is a switch. 1, true, yes, on, enable and enabled turn it on; 0, false, no, off,
// disable and disabled turn it off. Case and quotes do not matter.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
type StringBool string

// UnmarshalJSON reads a string, a boolean or a number.
func (b *StringBool) UnmarshalJSON(data []byte) error {
	return unmarshalText(data, (*string)(b))
}

// Text is a string that may be written as a bare integer.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
type Text string

// UnmarshalJSON reads a string or a number.
func (t *Text) UnmarshalJSON(data []byte) error {
	return unmarshalText(data, (*string)(t))
}

// Int is an integer that may be written in quotes.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:Format=""
// +kubebuilder:validation:XIntOrString
type Int int

// UnmarshalJSON reads a number, quoted or not.
func (i *Int) UnmarshalJSON(data []byte) error {
	var text string
	if err := unmarshalText(data, &text); err != nil || text == "" {
		return err
	}
	return json.Unmarshal([]byte(text), (*int)(i))
}

// Settings maps a path such as logger/level to a scalar, a list of scalars, a nested map, or
// {valueFrom: {secretKeyRef: {name, key}}}.
type Settings map[string]apiextensionsv1.JSON

// unmarshalText keeps a scalar as it was spelled.
func unmarshalText(data []byte, text *string) error {
	var scalar any
	if err := json.Unmarshal(data, &scalar); err != nil {
		return err
	}
	switch scalar.(type) {
	case bool, float64:
		*text = string(data)
		return nil
	default:
		return json.Unmarshal(data, text)
	}
}
