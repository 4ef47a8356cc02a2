package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/revision"
)

// restartReason names the fields for which a host needs a new pod. It quotes no values, which may
// be credentials.
func (p *pass) restartReason(h *host) string {
	from, to := h.applied, h.wanted
	if turn := h.record.Turn; turn != nil && from.Digest == to.Digest {
		return turn.Reason
	}
	if h.onZero() {
		return "taken over from Altinity's operator, it has yet to get Hearth's pod template and configuration" + colon(list(imageChanges(from, to)))
	}
	switch changed := p.restartFields(h); {
	case len(changed) > 0:
		return "changed " + list(changed)
	case from.Boot.Request != to.Boot.Request:
		return "a restart was requested"
	case from.Boot.Runtime != to.Boot.Runtime:
		return "changed a Secret that the server reads from its environment"
	case h.strayed():
		return "its pod was made from an edited StatefulSet"
	case h.restartAsked():
		return "kubectl rollout restart was run"
	default:
		return "its pod predates its template"
	}
}

// restartFields returns the changed parts of a host's pod, and the settings that only a restart applies.
func (p *pass) restartFields(h *host) []string {
	from, to := h.applied, h.wanted
	changed := specChanges(from, to)
	if from.Boot.Own != to.Boot.Own {
		names := from.Boot.Names(p.inst, h.Host)
		for _, folder := range revision.Folders {
			if stored := p.stored(names[folder]); stored.secret != nil {
				changed = append(changed, settingsFirst(h.group.policy.Restarts(folder, stored.files, h.content[folder]))...)
			}
		}
	}
	return changed
}

// imageChanges returns those of specChanges that a template with Kubernetes' defaults can be trusted for.
func imageChanges(from, to *template) []string {
	return slices.DeleteFunc(specChanges(from, to), func(path string) bool { return !strings.HasSuffix(path, ".image") })
}

// settingsFirst puts settings before files, among which are Hearth's own defaults for a new version.
func settingsFirst(paths []string) []string {
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Compare(b[:1], a[:1]) })
	return paths
}

// specChanges returns the paths in which two templates differ, revision names aside.
func specChanges(from, to *template) []string {
	generic := func(t *template) any {
		text := encode(map[string]any{"metadata": map[string]any{"annotations": merged(t.Annotations)}, "spec": t.Spec})
		for _, name := range []string{t.Boot.Group, t.Boot.Own} {
			text = strings.ReplaceAll(text, "-"+name+`"`, `"`)
		}
		var value any
		_ = json.Unmarshal([]byte(text), &value) // It was just encoded.
		return value
	}
	return differences("podTemplate", generic(from), generic(to), 0)
}

func differences(path string, from, to any, depth int) []string {
	// Below a container's own fields the detail only distracts.
	const deepest = 4
	if reflect.DeepEqual(from, to) {
		return nil
	}
	old, isOld := children(from)
	wanted, isWanted := children(to)
	if !isOld || !isWanted || depth == deepest {
		return []string{path}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(wanted))
	slices.Sort(keys)
	var paths []string
	for _, key := range slices.Compact(keys) {
		paths = append(paths, differences(path+key, old[key], wanted[key], depth+1)...)
	}
	if len(paths) == 0 {
		return []string{path}
	}
	return paths
}

// children returns the fields of an object, or the items of a list by name.
func children(value any) (map[string]any, bool) {
	result := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			result["."+key] = child
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(map[string]any)
			if fields["name"] == nil {
				return nil, false
			}
			result[fmt.Sprintf("[%v]", fields["name"])] = item
		}
	default:
		return nil, false
	}
	return result, true
}
