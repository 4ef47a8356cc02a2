package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/schema"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// fake is a Server whose operations take two ticks of its world. It stands in for the order of steps;
// the end-to-end tests prove the SQL.
type fake struct {
	w           *world
	name, shard string
	version     string
	state       clickhouse.State
	boots       int
	// silent fails every request, and mute only loses the answer to Start.
	silent, mute bool
	// failure, if set, ends each of its operations.
	failure string

	objects []schema.Object
	// rows goes by an object's name.
	rows    map[string]int
	jobs    map[string]*job
	started []Operation
}

type job struct {
	Operation
	Progress
	ticks int
}

// saved is one object in a fake's backup.
type saved struct {
	Object schema.Object
	Rows   int
}

var errSilent = errors.New("no answer")

func (f *fake) lock() (unlock func(), err error) {
	f.w.mu.Lock()
	if f.silent {
		err = errSilent
	}
	return f.w.mu.Unlock, err
}

func (f *fake) macros() map[string]string {
	return map[string]string{"shard": f.shard}
}

func (f *fake) find(o schema.Object) (schema.Object, bool) {
	if i := slices.IndexFunc(f.objects, func(held schema.Object) bool { return nameOf(held) == nameOf(o) }); i >= 0 {
		return f.objects[i], true
	}
	return schema.Object{}, false
}

// create keeps the place of an object that another replica has defined.
func (f *fake) create(o schema.Object, place string) {
	if _, exists := f.find(o); exists {
		return
	}
	if o.Path != "" {
		o.Place, o.Replica = cmp.Or(place, o.PlaceOn(f.macros(), f.name)), f.name
		f.w.keeper[o.Place] = append(f.w.keeper[o.Place], schema.Member{Name: f.name, Active: true})
	}
	f.objects = append(f.objects, o)
}

func (f *fake) restart() {
	f.boots++
	clear(f.jobs)
}

func (f *fake) State(context.Context) (clickhouse.State, error) {
	unlock, err := f.lock()
	defer unlock()
	return f.state, err
}

func (f *fake) Describe(context.Context) (schema.Contents, error) {
	unlock, err := f.lock()
	defer unlock()
	return schema.Contents{Objects: slices.Clone(f.objects), Macros: f.macros()}, err
}

func (f *fake) Inventory(context.Context) (*snapshot.Inventory, error) {
	unlock, err := f.lock()
	defer unlock()
	inventory := &snapshot.Inventory{}
	for _, o := range f.objects {
		inventory.Tables = append(inventory.Tables, snapshot.Table{Database: o.Database, Name: o.Table, Rows: uint64(f.rows[o.String()])})
	}
	return inventory, err
}

func (f *fake) Members(_ context.Context, place string) ([]schema.Member, error) {
	unlock, err := f.lock()
	defer unlock()
	return slices.Clone(f.w.keeper[place]), err
}

func (f *fake) Start(_ context.Context, op Operation) error {
	unlock, err := f.lock()
	defer unlock()
	if err != nil {
		return err
	}
	j := &job{Operation: op, Progress: Progress{Status: "CREATING_BACKUP"}}
	f.jobs[op.ID], f.started = j, append(f.started, op)
	switch {
	case op.Restore:
		j.Status = "RESTORING"
	case len(f.w.store.keys(op.Folder+"/")) > 0:
		j.Status, j.Error = "BACKUP_FAILED", "Code: 598. Backup already exists"
	default:
		f.w.store.set(path.Join(op.Folder, lockFile), []byte("lock"))
	}
	if f.mute {
		return errSilent
	}
	return nil
}

func (f *fake) Progress(_ context.Context, id string) (progress Progress, err error) {
	unlock, err := f.lock()
	defer unlock()
	if err != nil {
		return progress, err
	}
	if j := f.jobs[id]; j != nil {
		progress = j.Progress
	}
	progress.ServerStart = int64(100 * f.boots)
	return progress, nil
}

func (f *fake) Cancel(_ context.Context, id string) error {
	unlock, err := f.lock()
	defer unlock()
	if j := f.jobs[id]; err == nil && j != nil && j.running() {
		j.Status = "BACKUP_CANCELLED"
	}
	return err
}

func (f *fake) Restoring(context.Context) (busy bool, err error) {
	unlock, err := f.lock()
	defer unlock()
	for _, j := range f.jobs {
		busy = busy || j.Status == "RESTORING"
	}
	return busy, err
}

func (f *fake) Lay(_ context.Context, objects []schema.Object, seed string) error {
	unlock, err := f.lock()
	defer unlock()
	for _, o := range objects {
		if o.Groundwork != nil && err == nil {
			f.create(o, o.PlaceOn(f.macros(), seed))
		}
	}
	return err
}

func (f *fake) CopySchema(_ context.Context, from Server, objects []schema.Object) error {
	unlock, err := f.lock()
	defer unlock()
	for _, o := range objects {
		if original, found := from.(*fake).find(o); found && err == nil {
			f.create(original, original.Place)
		}
	}
	return err
}

func (f *fake) CatchUp(_ context.Context, from Server) error {
	unlock, err := f.lock()
	defer unlock()
	if err == nil && len(f.lacking(from.(*fake))) > 0 {
		return schema.ErrUnfinished
	}
	return err
}

// lacking names the replicated tables of which another server has more rows.
func (f *fake) lacking(other *fake) (names []string) {
	for _, o := range f.objects {
		if theirs, _ := other.find(o); o.Place != "" && o.Place == theirs.Place && f.rows[o.String()] < other.rows[o.String()] {
			names = append(names, o.String())
		}
	}
	return names
}

func (f *fake) work() {
	for _, j := range f.jobs {
		if !j.running() {
			continue
		}
		switch j.ticks++; {
		case f.failure != "":
			j.Status, j.Error = "FAILED", f.failure
		case j.Restore:
			f.read(j)
		case len(those(f.objects, j.names)) == 0:
			j.Status, j.Error = "BACKUP_FAILED", "Code: 606. Backup must not be empty"
		case j.ticks == 2:
			var all []saved
			for _, o := range those(f.objects, j.names) {
				all = append(all, saved{o, f.rows[o.String()]})
			}
			data, _ := json.Marshal(all)
			f.w.store.set(path.Join(j.Folder, "data"), data)
			f.w.store.set(path.Join(j.Folder, indexFile), []byte("index"))
			f.w.store.set(path.Join(j.Folder, lockFile), nil)
			j.Status = "BACKUP_CREATED"
		}
	}
}

// read adds half of the rows at each tick, so that a restart can leave a table half full.
func (f *fake) read(j *job) {
	var all []saved
	data, _ := f.w.store.peek(path.Join(j.Folder, "data"))
	_ = json.Unmarshal(data, &all)
	all = slices.DeleteFunc(all, func(s saved) bool { return !j.names(s.Object) })
	for _, s := range all {
		if _, exists := f.find(s.Object); !exists && strings.Contains(s.Object.Path, "{uuid}") {
			j.Status, j.Error = "RESTORE_FAILED", "Code: 36. Macro 'uuid' in engine arguments is only supported when the UUID is explicitly specified"
			return
		}
		f.create(s.Object, "")
		if j.ticks == 1 && !j.Append && !j.StructureOnly && s.Rows > 0 && f.rows[s.Object.String()] > 0 {
			j.Status, j.Error = "RESTORE_FAILED", fmt.Sprintf("Cannot restore the table %s because it already contains some data", s.Object)
			return
		}
	}
	for _, s := range all {
		if !j.StructureOnly && s.Rows > 0 {
			f.rows[s.Object.String()] += s.Rows / 2
		}
	}
	if j.ticks == 2 {
		j.Status = "RESTORED"
	}
}

// names reads the SQL that chooses objects.
func (j *job) names(o schema.Object) bool {
	if strings.HasPrefix(j.Objects, "TABLE ") {
		return o.Table != "" && strings.Contains(j.Objects, o.String())
	}
	databases, tables, _ := strings.Cut(j.Objects, " EXCEPT TABLES ")
	return !strings.Contains(databases, clickhouse.Name(o.Database)) && (o.Table == "" || !strings.Contains(tables, o.String()))
}
