package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// blameDelay is how long after an edit a reload error may still be about the content before it.
const blameDelay = 2 * time.Second

// edit brings an object in use closer to its goal. The last good content is stored first, and put
// back if a server refuses the new, because what fails a reload is fatal at the next start.
func (p *pass) edit(object *configObject) {
	h, stored := object.hosts[0], p.stored(object.name)
	if stored.secret == nil && object.reach != everything {
		p.out.wait(RevisionLost, h.Name, "Secret %s was deleted and cannot be made again, so the host cannot start until it takes its pending restart", object.name)
		return
	}
	backup := p.stored(revision.BackupName(object.name))
	notes := map[string]string{editedKey: stored.note(editedKey), attemptKey: stored.note(attemptKey)}
	if stored.zero {
		notes[heldKey] = encode(p.held(h, object.folder, stored))
	}
	files := p.nextContent(object, stored, notes)
	if files == nil {
		return
	}
	changes := revision.Diff(object.folder, stored.files, files)
	scope := p.scopeOf(h, object.folder)
	var before, after []Action
	var event *Event
	switch {
	case slices.ContainsFunc(changes, func(change revision.Entry) bool { return !change.IsAddress() }):
		notes[editedKey], notes[attemptKey] = p.snap.Now.Format(time.RFC3339Nano), p.editKey(object)
		if backup.secret == nil && stored.intact && p.inst.Kind == model.ClickHouse && len(object.readers) > 0 {
			before = p.store(revision.BackupName(object.name), object.folder, 0, scope, stored.files, nil)
		}
		p.config.kept[revision.BackupName(object.name)] = true
		p.config.unsettled[object.name] = true
		event = &Event{Reason: string(Reloading), Message: fmt.Sprintf("Updating %s in place: %s", object.name, listPaths(changes))}
	case backup.secret == nil:
	case p.objection(object) != "":
		files, after = backup.files, []Action{Delete{Object: backup.secret}}
		notes[editedKey] = p.snap.Now.Format(time.RFC3339Nano)
		// The spec may have been corrected since, and is not to blame for its predecessor.
		notes[rejectedKey], notes[rejectionKey] = stored.note(attemptKey), p.objection(object)
		p.config.kept[backup.secret.Name] = true
		p.rejected(object, notes[rejectionKey])
	case !p.confirmed(object):
		p.config.kept[backup.secret.Name] = true
		p.config.unsettled[object.name] = true
	}
	write := p.store(object.name, object.folder, 0, scope, files, notes)
	p.out.add(Prepare, Step{Actions: slices.Concat(before, write, after), Event: event})
}

// nextContent returns as much of an object's goal as may be written now; nil to leave it absent.
func (p *pass) nextContent(object *configObject, stored *storedObject, notes map[string]string) model.Files {
	h := object.hosts[0]
	goal := p.goalOf(h, object.folder, object.reach, stored)
	changes := revision.Diff(object.folder, stored.files, goal)
	switch {
	case len(changes) == 0 && stored.secret != nil:
		return stored.files
	case stored.note(rejectedKey) == p.editKey(object):
		notes[rejectedKey], notes[rejectionKey] = stored.note(rejectedKey), stored.note(rejectionKey)
		p.rejected(object, notes[rejectionKey])
		return revision.Addresses(object.folder, stored.files, goal)
	case !slices.ContainsFunc(changes, revision.Entry.NeedsTrial) || p.Waived == Preflight || p.wasLoaded(object, goal):
		return goal
	case p.inst.Stopped && stored.secret != nil:
		return stored.files // No pod may run, so it cannot be tried before the next start.
	}
	for _, user := range object.hosts {
		if wait := p.tried(user); wait != nil {
			p.out.Waits = append(p.out.Waits, *wait)
			if stored.secret == nil {
				return nil
			}
			return revision.Essentials(object.folder, stored.files, goal)
		}
	}
	return goal
}

// wasLoaded reports whether a server shows that it runs on files, which someone deleted or edited.
func (p *pass) wasLoaded(object *configObject, files model.Files) bool {
	marker := revision.MarkerOf(files)
	return slices.ContainsFunc(object.readers, func(h *host) bool { return slices.Contains(h.server.Markers, marker) })
}

// editKey identifies the edit that an object should get, until any input changes.
func (p *pass) editKey(object *configObject) string {
	h := object.hosts[0]
	files := h.content[object.folder]
	if object.folder == revision.Users {
		files = h.group.anonymous
	}
	return revision.Digest(p.inst.Inputs, revision.DigestFiles(files))
}

func (p *pass) rejected(object *configObject, why string) {
	p.config.unsettled[object.name] = true
	p.out.wait(ReloadFailed, "", "%s; the last good content of %s is back in force, so correct the spec", why, object.name)
}

// objection returns a server's complaint about an unconfirmed edit; empty if none has one.
func (p *pass) objection(object *configObject) string {
	stored := p.stored(object.name)
	for _, h := range object.readers {
		since := h.server.At.Sub(stored.editedAt())
		arrived := slices.Contains(h.server.Markers, stored.marker)
		if h.server.ReloadError != "" && (since > blameDelay || since > 0 && arrived) {
			return fmt.Sprintf("%s refused to reload: %s", h.Name, Mask(h.server.ReloadError, p.inst))
		}
	}
	return ""
}

// confirmed reports whether every server that can be asked has reloaded an object without error.
func (p *pass) confirmed(object *configObject) bool {
	marker, asked := p.stored(object.name).marker, 0
	for _, h := range object.readers {
		if h.server.Answers {
			asked++
			if !h.server.Reloaded || !slices.Contains(h.server.Markers, marker) {
				return false
			}
		}
	}
	return asked > 0 || len(object.readers) == 0
}

func listPaths(entries []revision.Entry) string {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	return list(paths)
}

// list names the first few of some things.
func list(things []string) string {
	const shown = 4
	if len(things) <= shown {
		return strings.Join(things, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(things[:shown], ", "), len(things)-shown)
}

func colon(text string) string {
	if text == "" {
		return ""
	}
	return ": " + text
}
