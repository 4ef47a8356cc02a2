package resolve

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// server describes the stock image of one kind.
type server struct {
	container, image           string
	configDir, dataDir, logDir string
}

var servers = map[model.Kind]server{
	model.ClickHouse: {"clickhouse", "clickhouse/clickhouse-server:latest",
		"/etc/clickhouse-server", "/var/lib/clickhouse", "/var/log/clickhouse-server"},
	model.Keeper: {"clickhouse-keeper", "clickhouse/clickhouse-keeper:latest",
		"/etc/clickhouse-keeper", "/var/lib/clickhouse-keeper", "/var/log/clickhouse-keeper"},
}

// preparedPod is what all hosts of one pod template have in common.
type preparedPod struct {
	*template[chiv1.PodTemplate]
	spec           corev1.PodSpec
	server         int
	version        model.Version
	generateName   string
	generateNameAt place
}

// containerAt returns the place of a container in the earliest entry where it satisfies has.
func (p *preparedPod) containerAt(list string, index int, has func(*corev1.Container) bool) place {
	return p.where(func(t *chiv1.PodTemplate) bool {
		containers := containerList(&t.Spec, list)
		return index < len(containers) && has(&containers[index])
	}).field("spec." + list).index(index)
}

var containerLists = []string{"containers", "initContainers"}

func containerList(spec *corev1.PodSpec, list string) []corev1.Container {
	if list == "containers" {
		return spec.Containers
	}
	return spec.InitContainers
}

func (r *resolver) preparePod(ref reference) *preparedPod {
	t := lookUp(r, r.podTemplates, ref, "podTemplates", "the built-in pod is used")
	if t == nil {
		builtIn := &chiv1.PodTemplate{}
		t = &template[chiv1.PodTemplate]{value: builtIn, parts: []part[chiv1.PodTemplate]{{defaultsPlace.field("podTemplate"), builtIn}}}
	}
	if p := r.pods[t.value.Name]; p != nil {
		return p
	}
	p := &preparedPod{template: t, spec: t.value.Spec, generateName: t.value.GenerateName}
	p.generateNameAt = t.where(func(t *chiv1.PodTemplate) bool { return t.GenerateName != "" }).field("generateName")
	r.pods[t.value.Name] = p

	r.checkContainers(p)
	r.findServer(p)
	r.checkVolumes(p)
	r.checkScopeLabels(p)
	p.version = model.ImageVersion(p.spec.Containers[p.server].Image)
	if p.spec.HostNetwork {
		p.spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}
	if p.spec.TerminationGracePeriodSeconds == nil {
		p.spec.TerminationGracePeriodSeconds = new(r.config.TerminationGracePeriod)
	}
	return p
}

// findServer picks the server's container, and adds the stock one where there is none.
func (r *resolver) findServer(p *preparedPod) {
	stock := servers[r.inst.Kind]
	p.server = slices.IndexFunc(p.spec.Containers, func(c corev1.Container) bool { return c.Name == stock.container })
	if p.server < 0 && !r.keeper() && len(p.spec.Containers) > 0 {
		p.server = 0
	}
	if p.server >= 0 {
		if image := p.spec.Containers[p.server].Image; isFloating(image) {
			at := p.containerAt("containers", p.server, func(c *corev1.Container) bool { return c.Image != "" })
			r.warn(at.field("image"), fmt.Sprintf("%s has a floating tag, so any restart may upgrade the server", image), "name a version")
		}
		return
	}
	for i, c := range p.spec.Containers {
		if strings.Contains(c.Image, stock.container) {
			r.warn(p.at().field("spec.containers").index(i).field("name"),
				fmt.Sprintf("is not %s, so a second Keeper container is added", stock.container), "rename it to "+stock.container)
		}
	}
	p.server = len(p.spec.Containers)
	p.spec.Containers = append(slices.Clone(p.spec.Containers), corev1.Container{Name: stock.container, Image: stock.image})
	r.warn(p.at(), fmt.Sprintf("hosts run the default image %s, whose tag floats, so any restart may upgrade the server", stock.image),
		fmt.Sprintf("use a pod template whose container %s names a version", stock.container))
}

func isFloating(image string) bool {
	if image == "" || strings.Contains(image, "@") {
		return false
	}
	_, tag, _ := strings.Cut(leaf(image), ":")
	name, _, _ := strings.Cut(tag, "-")
	year := len(name) == 2 && strings.Trim(name, "0123456789") == ""
	return year || slices.Contains([]string{"", "latest", "head", "lts", "stable"}, name)
}

func (r *resolver) checkContainers(p *preparedPod) {
	names := map[string]bool{}
	for _, list := range containerLists {
		for i, c := range containerList(&p.spec, list) {
			at := p.containerAt(list, i, func(c *corev1.Container) bool { return c.Name != "" })
			if r.checkName(at.field("name"), "container", c.Name, validation.DNS1123LabelMaxLength) && names[c.Name] {
				r.fail(at.field("name"), fmt.Sprintf("%q is the name of another container", c.Name), "rename one")
			}
			names[c.Name] = true
			if c.Image == "" {
				r.fail(at.field("image"), "is missing", "name an image and its version")
			}
			r.checkContainerPorts(p.containerAt(list, i, func(c *corev1.Container) bool { return len(c.Ports) > 0 }), c.Ports)
		}
	}
}

func (r *resolver) checkContainerPorts(at place, list []corev1.ContainerPort) {
	names := map[string]bool{}
	for i, p := range list {
		at := at.field("ports").index(i)
		// A standard name gets its number from the host.
		standard := slices.ContainsFunc(ports, func(known port) bool { return known.name == p.Name })
		if !standard && (p.ContainerPort < 1 || p.ContainerPort > highestPort) {
			r.fail(at.field("containerPort"), fmt.Sprintf("%d is not a port", p.ContainerPort), portFix)
		}
		switch {
		case p.Name == "":
		case len(validation.IsValidPortName(p.Name)) > 0:
			r.fail(at.field("name"), fmt.Sprintf("%q is not a valid port name", p.Name), "use up to 15 lower-case letters, digits and inner dashes")
		case names[p.Name]:
			r.fail(at.field("name"), fmt.Sprintf("%q is the name of another port", p.Name), "rename one")
		}
		names[p.Name] = true
	}
}

func (r *resolver) checkVolumes(p *preparedPod) {
	names := map[string]bool{}
	for i, volume := range p.spec.Volumes {
		at := p.where(func(t *chiv1.PodTemplate) bool { return i < len(t.Spec.Volumes) }).field("spec.volumes").index(i)
		if r.checkName(at.field("name"), "volume", volume.Name, validation.DNS1123LabelMaxLength) && names[volume.Name] {
			r.fail(at.field("name"), fmt.Sprintf("%q is the name of another volume", volume.Name), "rename one")
		}
		names[volume.Name] = true
	}
	for i, mount := range p.spec.Containers[p.server].VolumeMounts {
		if r.isConfigPath(mount.MountPath) && !r.isConfigVolume(mount.Name) {
			r.warn(p.mountAt("containers", p.server, i),
				"mounts configuration that the operator cannot try out, reload or keep in step with the image",
				"put the content under spec.configuration.files")
		}
	}
}

func (p *preparedPod) mountAt(list string, container, index int) place {
	return p.containerAt(list, container, func(c *corev1.Container) bool { return index < len(c.VolumeMounts) }).
		field("volumeMounts").index(index)
}

func (r *resolver) isConfigVolume(name string) bool {
	suffix, ours := strings.CutPrefix(name, r.inst.Prefix)
	return ours && (suffix == "-common-configd" || suffix == "-common-usersd" || strings.HasPrefix(suffix, "-deploy-confd-"))
}

var configEntries = wordSet("config.d users.d conf.d keeper_config.d config.xml users.xml keeper_config.xml config.yaml users.yaml")

func (r *resolver) isConfigPath(mountPath string) bool {
	rest, inside := strings.CutPrefix(path.Clean(mountPath)+"/", servers[r.inst.Kind].configDir+"/")
	first, _, _ := strings.Cut(rest, "/")
	return inside && (first == "" || configEntries[first])
}

func (r *resolver) resolvePod(h *host) {
	p := h.pod
	h.Pod = model.Pod{Template: p.value.Name, Spec: p.spec, Server: p.server}
	h.Pod.Labels, h.Pod.Annotations = r.expandMetadata(p.at(), &p.value.Metadata, h.macros)
	h.Pod.Spec.Affinity = r.affinity(h)
}
