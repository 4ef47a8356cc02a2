package plan

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// placeholder stands for a password that the operator generates.
const placeholder = "generated-by-the-operator"

// Fresh returns every object of a new installation, with placeholders for generated passwords.
func Fresh(inst *model.Installation) []client.Object {
	p := Planner{}.begin(inst, snapshot.Snapshot{})
	p.offline = true
	p.run()
	var objects []client.Object
	for _, step := range p.out.Steps() {
		for _, action := range step.Actions {
			switch action := action.(type) {
			case Apply:
				objects = append(objects, action.Object)
			case Create:
				objects = append(objects, action.Object)
			}
		}
	}
	return objects
}
