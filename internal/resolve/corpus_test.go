package resolve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/problem"
)

// TestPublicManifests holds the rule that what runs under Altinity is a warning at most.
func TestPublicManifests(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/corpus/*/*.yaml")
	if len(files) == 0 {
		t.Skip("the folder of public manifests is absent")
	}
	refused := map[string]string{
		"99-clickhouseinstallation-max.yaml":                "gives the host name",
		"13-distribution-03-3x3-distribution-detailed.yaml": "which Kubernetes refuses",
		"02-templates-06-syncUser.yaml":                     "no volume or claim template",
		"05-settings-09-projected-configmap.yaml":           "no volume or claim template",
		"19-pod-generate-name.yaml":                         "no volume or claim template",
	}
	for _, file := range files {
		if strings.HasSuffix(file, ".objects.yaml") {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			objects := parseAll(t, string(text))
			in := inputsFrom(t, objects)
			in.Offline = true
			var problems problem.List
			for _, object := range objects {
				switch object.GetKind() {
				case "ClickHouseInstallation", "ClickHouseKeeperInstallation":
					_, found := Installation(object, in)
					problems = append(problems, found...)
				case "ClickHouseInstallationTemplate":
					problems = append(problems, Template(object)...)
				}
			}
			t.Log("\n" + describe(problems))
			if cause, ok := refused[filepath.Base(file)]; ok {
				assert.Contains(t, describe(problems.Only(problem.Error)), cause)
			} else {
				assert.False(t, problems.HasErrors())
			}
		})
	}
}
