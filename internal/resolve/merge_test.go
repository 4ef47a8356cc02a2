package resolve

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
)

const auto = `templating: {policy: Auto}, `

func TestWinners(t *testing.T) {
	layer := func(who, extra string) string {
		return fmt.Sprintf(`taskID: %[1]s, defaults: {distributedDDL: {profile: %[1]s}, templates: {podTemplate: p, serviceTemplate: s}},
			configuration: {settings: {both: %[1]s, %[1]s: 1}, zookeeper: {nodes: [{host: %[1]s}, {host: both}], root: /%[1]s}, clusters: [{name: %[1]s}]},
			templates: {
				podTemplates: [{name: p, spec: {containers: [{name: c, image: "%[1]s:25.3", env: [{name: %[1]s}]}%[2]s]}}],
				serviceTemplates: [{name: s, generateName: %[1]s, spec: {ports: [{name: %[1]s, port: 80}]}}]}`, who, extra)
	}
	inst, problems := run(t, chi(`useTemplates: [{name: t}], stop: no, `+layer("own", `, {name: side, image: s}`))+
		chit(`name: t, labels: {from: template}`, `stop: yes, `+layer("early", "")))
	require.NotNil(t, inst, describe(problems))

	assert.Equal(t, "early", inst.TaskID)
	assert.False(t, inst.Stopped)
	assert.Equal(t, "own", inst.DDLProfile)
	assert.Subset(t, inst.Settings, model.Settings{"both": model.Text("early"), "own": model.Text("1"), "early": model.Text("1")})
	assert.Equal(t, []string{"own-0-0"}, hostNames(inst))
	assert.Equal(t, "template", inst.Labels["from"])
	assert.Equal(t, []corev1.Container{
		{Name: "c", Image: "early:25.3", Env: []corev1.EnvVar{{Name: "early"}, {Name: "own"}}}, {Name: "side", Image: "s"},
	}, inst.Hosts[0].Pod.Spec.Containers)
	assert.Equal(t, "own", inst.Services[0].Name)
	assert.Equal(t, "early", inst.Services[0].Spec.Ports[0].Name)
	z := inst.Clusters[0].Zookeeper
	assert.Equal(t, []model.ZookeeperNode{{Host: "early", Port: 2181}, {Host: "both", Port: 2181}, {Host: "own", Port: 2181}}, z.Nodes)
	assert.Equal(t, "/own", z.Root)
	assert.Contains(t, describe(problems), "spec.templates.podTemplates[0].spec.containers[0].image: is overridden")
	assert.Contains(t, describe(problems), "spec.configuration.settings[both]: is overridden")
}

func TestWhichTemplatesApply(t *testing.T) {
	inst := mustRun(t, document("ClickHouseInstallation", `name: demo, labels: {tier: 1}`,
		`useTemplates: [{name: asked, namespace: elsewhere}, {name: file}, {name: picky}, {name: b}]`)+
		chit(`name: b`, auto)+chit(`name: a`, `templating: {policy: auto, chiSelector: {tier: 1}}`)+
		chit(`name: picky`, `templating: {policy: auto, chiSelector: {tier: 2}}`)+
		chit(`name: broken-but-unused`, `configuration: 7`)+chit(`name: file`, ``)+
		chit(`name: a, namespace: operator`, auto)+chit(`name: a, namespace: prod`, auto)+chit(`name: a, namespace: preprod`, auto)+
		chit(`name: asked, namespace: elsewhere`, ``),
		func(in *Inputs) {
			in.Config.TemplateNamespaces = []string{"prod"}
			in.Config.Templates = []chiv1.ClickHouseInstallationTemplate{{ObjectMeta: metav1.ObjectMeta{Name: "file"}}}
		})
	var used []string
	for _, ref := range inst.UsedTemplates {
		used = append(used, ref.Namespace+"/"+ref.Name)
	}
	assert.Equal(t, []string{"default/a", "default/b", "operator/a", "prod/a", "elsewhere/asked", "/file"}, used)
}

func TestInputsFollowOnlyWhatTheOwnerControls(t *testing.T) {
	inputs := func(edited string) string {
		version := func(name string) int {
			if name == edited {
				return 2
			}
			return 1
		}
		return mustRun(t, document("ClickHouseInstallation", fmt.Sprintf("name: demo, generation: %d", version("spec")*version("suspend")),
			fmt.Sprintf("taskID: t%d, suspend: %t, ", version("spec"), edited == "suspend")+
				`useTemplates: [{name: own}, {name: auto}, {name: far, namespace: far}], configuration: {users: {u/k8s_secret_password: s/k}}`)+
			chit(fmt.Sprintf("name: own, generation: %d", version("own")), ``)+
			chit(fmt.Sprintf("name: auto, generation: %d", version("auto")), auto)+
			chit(fmt.Sprintf("name: far, namespace: far, generation: %d", version("far")), ``)+
			secret(fmt.Sprintf(`name: s, resourceVersion: "%d"`, version("secret")), `k: v`)).Inputs
	}
	for edited, counts := range map[string]bool{"spec": true, "own": true, "secret": true, "suspend": false, "auto": false, "far": false} {
		assert.Equal(t, counts, inputs(edited) != inputs(""), edited)
	}
}

func TestAddonsFollowTheOldestHost(t *testing.T) {
	for image, added := range map[string]bool{"i:23.4": false, "i:23.5": true, "i:latest": true} {
		inst := mustRun(t, chi(`configuration: {clusters: [{name: a}, {name: b, templates: {podTemplate: p}}]},
			templates: {podTemplates: [{name: p, spec: {containers: [{name: c, image: "`+image+`"}]}}]}`))
		_, has := inst.Settings["display_secrets_in_show_and_select"]
		assert.Equal(t, added, has, image)
	}
}

func TestProblemsInATemplateNameIt(t *testing.T) {
	const spec = auto + `templates: {podTemplates: [{name: p, metadata: {labels: {path: /metrics}}}]},
		configuration: {users: {"{clickhouseOperatorUser}/k8s_secret_password": s/k}, settings: {x: {valueFrom: {secretKeyRef: {name: s, key: k}}}}}`
	_, problems := run(t, chi(``)+chit(`name: t`, spec)+secret(`name: s`, `k: v`))
	failures := problems.Only(problem.Error)
	require.Len(t, failures, 1)
	assert.Equal(t, "ClickHouseInstallationTemplate/default/t", failures[0].Object)
	assert.Equal(t, "spec.templates.podTemplates[0].metadata.labels[path]", failures[0].Path)

	failures[0].Object = ""
	assert.Equal(t, failures, Template(parseAll(t, chit(`name: t`, spec))[0]), "alone, it is not faulted for what others supply")
}
