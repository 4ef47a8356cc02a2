package revision

import (
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

const (
	// markerPrefix sorts a marker's file after users' files, which could otherwise replace it.
	markerPrefix = "zz-hearth-marker-"
	// MarkerMacroPrefix begins the names of the macros that hold markers.
	MarkerMacroPrefix = "hearth_"
	// MarkerSetting holds the marker of users.d, in the operator's profile. Macros cannot be set
	// there, and this limit exists in every version and is harmless at a marker's size.
	MarkerSetting = "max_rows_to_sort"
)

var markerPattern = regexp.MustCompile(`\d{19}`)

// Mark returns files with a marker: a digest of them that a server shows once it has loaded them.
// The part tells apart several objects of one folder.
func Mark(kind model.Kind, folder Folder, part int, files model.Files) model.Files {
	name := markerName(folder, part)
	marker := MarkerOf(files)
	var text string
	switch {
	case kind == model.Keeper:
		text = fmt.Sprintf("<clickhouse><!-- %s --></clickhouse>\n", marker)
	case folder == Users:
		text = fmt.Sprintf("<yandex><profiles><%[1]s><%[2]s>%[3]s</%[2]s></%[1]s></profiles></yandex>\n",
			model.OperatorUser, MarkerSetting, marker)
	default:
		text = fmt.Sprintf("<yandex><macros><%[1]s>%[2]s</%[1]s></macros></yandex>\n", MarkerMacroPrefix+name, marker)
	}
	marked := make(model.Files, len(files)+1)
	maps.Copy(marked, files)
	marked[MarkerFile(folder, part)] = text
	return marked
}

// MarkerFile names the file that Mark adds.
func MarkerFile(folder Folder, part int) string {
	return markerPrefix + markerName(folder, part) + ".xml"
}

func markerName(folder Folder, part int) string {
	return fmt.Sprintf("%s%d", strings.TrimSuffix(string(folder), ".d"), part)
}

// Marker returns the marker that a stored object carries; empty if it has none.
func Marker(secret *corev1.Secret) string {
	if secret == nil {
		return ""
	}
	for name, text := range secret.Data {
		if strings.HasPrefix(name, markerPrefix) {
			return string(markerPattern.Find(text))
		}
	}
	return ""
}

// Open returns a stored object's files without the marker, and whether they are as Hearth wrote them.
func Open(secret *corev1.Secret) (files model.Files, intact bool) {
	files = make(model.Files, len(secret.Data))
	for name, text := range secret.Data {
		if !strings.HasPrefix(name, markerPrefix) {
			files[name] = string(text)
		}
	}
	return files, Marker(secret) == MarkerOf(files)
}

// BackupName names the object that keeps the last good content while an edit is unconfirmed.
func BackupName(name string) string {
	return name + "-good"
}

// MarkerOf returns the marker that files get: a number between 2^61 and 2^62, which has 19 digits.
func MarkerOf(files model.Files) string {
	return fmt.Sprint(binary.BigEndian.Uint64(sum(flatten(files)))>>3 | 1<<61)
}
