//go:build e2e

package corpus_test

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/test/corpus"
)

// hardened resolves an installation that is fit for a restricted namespace, and whose default
// profile has a limit.
func (s sandbox) hardened(t *testing.T) *model.Installation {
	t.Helper()
	installations, problems := s.adopt(corpus.Manifest{Objects: corpus.Read(t, "testdata/hardened.yaml")}).Resolve()
	require.Len(t, installations, 1, "%v", problems)
	return installations[0]
}

func TestRestrictedNamespaceAdmitsWhatHearthAdds(t *testing.T) {
	s := newSandbox(t, "restricted")
	set := only[*appsv1.StatefulSet](fresh([]*model.Installation{s.hardened(t)}))[0]
	require.Len(t, set.Spec.Template.Spec.Containers, 2, "the server and the log sidecar")
	require.NoError(t, s.Create(t.Context(), offspring(set)[0], client.DryRunAll))

	set.Spec.Template.Spec.Containers[1].SecurityContext = nil
	assert.ErrorContains(t, s.Create(t.Context(), offspring(set)[0], client.DryRunAll), "violates PodSecurity")
}

func TestDefaultProfileCannotStopTheOperator(t *testing.T) {
	for _, image := range []string{legacyImage, engineImage} {
		t.Run(model.ImageVersion(image).String(), func(t *testing.T) {
			s := newSandbox(t, "restricted")
			inst := s.hardened(t)
			host, version := inst.Hosts[0], model.ImageVersion(image)
			host.Pod.Spec.Containers[0].Image = image
			host.LogVolume = "" // The lab has no image for the sidecar.
			// The 26.7 image opens its ports by SQL under the default profile, which must allow that.
			readonly := image == legacyImage
			if readonly {
				inst.Profiles["default/readonly"], inst.Profiles["default/allow_ddl"] = model.Text("2"), model.Text("0")
			}

			sources := render.Sources{Common: "common", Users: "users", Host: "host", Topology: []string{"topology"}}
			for _, object := range []client.Object{
				render.Secret(inst, "common", inst.Scope, render.Common(inst, version)),
				render.Secret(inst, "users", inst.Scope, render.Users(inst, version, render.Access{Password: "generated"})),
				render.Secret(inst, "host", inst.Scope, render.HostFiles(inst, host)),
				render.Secret(inst, "topology", inst.Scope, render.RemoteServers(inst, func(*model.Host) render.Route { return render.Steered })[0]),
				render.StatefulSet(inst, host, render.PodTemplate(inst, host, sources)),
			} {
				require.NoError(t, s.Create(t.Context(), object))
			}
			address := s.awaitPod(t, host.PodName(), func(pod *corev1.Pod) bool {
				return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
					return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
				})
			}).Status.PodIP

			const count, create = "SELECT count() FROM (SELECT number FROM system.numbers LIMIT 100000)", "CREATE DATABASE made"
			assert.Contains(t, ask(t, address, "app", "app", count), "Code: 158", "the limit on rows")
			if readonly {
				assert.Contains(t, ask(t, address, "app", "app", create), "Code: 164")
			}
			assert.Contains(t, ask(t, address, model.OperatorUser, "wrong", count), "Code: ")

			assert.Equal(t, "100000\n", ask(t, address, model.OperatorUser, "generated", count))
			assert.Empty(t, ask(t, address, model.OperatorUser, "generated", create))
			assert.Equal(t, "a & <b>\r\"é\"\n", ask(t, address, model.OperatorUser, "generated",
				"SELECT substitution FROM system.macros WHERE macro = 'awkward' FORMAT TabSeparatedRaw"))
		})
	}
}

func ask(t *testing.T, address, user, password, query string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+net.JoinHostPort(address, "8123"), strings.NewReader(query))
	require.NoError(t, err)
	request.SetBasicAuth(user, password)
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := direct.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
