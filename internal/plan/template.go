package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
)

// basis is what follows for a host from the spec alone.
type basis struct {
	runtime string
	files   model.Files
	// bootDigest digests what in files only a restart applies, and trialDigest what a preflight vouches for.
	bootDigest, trialDigest string
}

func (p *pass) basisOf(spec *model.Host) *basis {
	return p.Memo.bases.get(spec, func() *basis {
		files := render.HostFiles(p.inst, spec)
		return &basis{
			runtime: revision.Runtime(p.inst, spec), files: files, trialDigest: revision.TrialDigest(files),
			bootDigest: revision.NewPolicy(p.inst, model.ImageVersion(spec.Pod.Image())).Digest(revision.Host, files),
		}
	})
}

// choiceKey is all that a host's revisions depend on.
type choiceKey struct {
	host    *model.Host
	group   *group
	running revision.Boot
	stored  [3]*corev1.Secret
}

type templateOf struct {
	host *model.Host
	boot revision.Boot
}

func (p *pass) wantedTemplate(h *host, running revision.Boot) *template {
	boot := p.chooseRevisions(h, running)
	if request := p.restartRequest(); request != "" {
		boot.Request = mergeRequests(boot.Request, request)
	}
	return p.Memo.templates.get(templateOf{h.Host, boot}, func() *template {
		names := boot.Names(p.inst, h.Host)
		spec := render.PodTemplate(p.inst, h.Host, render.Sources{
			Common: names[revision.Common], Users: names[revision.Users], Host: names[revision.Host],
			Topology: p.config.topology,
		}).Spec
		p.projectMarkers(&spec, names)
		return &template{
			Digest: revision.DigestJSON([]any{spec, h.Pod.Annotations, boot.Request}),
			Boot:   boot, Annotations: h.Pod.Annotations, Spec: spec,
		}
	})
}

func (p *pass) chooseRevisions(h *host, running revision.Boot) revision.Boot {
	key, names := choiceKey{host: h.Host, group: h.group, running: running}, running.Names(p.inst, h.Host)
	for i, folder := range revision.Folders {
		key.stored[i] = p.snap.Secrets[names[folder]]
	}
	return p.Memo.choices.get(key, func() revision.Boot {
		stored := revision.Content{}
		for folder, name := range names {
			if object := p.stored(name); object.intact {
				stored[folder] = object.files
			}
		}
		return revision.Choose(revision.Wanted{
			Runtime: h.basis.runtime, Content: h.content, Policy: h.group.policy, Shared: h.group.boot, Own: h.basis.bootDigest,
		}, running, stored)
	})
}

func (p *pass) appliedTemplate(h *host) *template {
	if h.set == nil {
		return nil
	}
	live := &h.set.Spec.Template
	if live.Annotations[digestKey] == h.wanted.Digest {
		return h.wanted
	}
	switch applied := recall(&p.Memo.applied, h.set.Annotations[templateKey]); {
	case applied == nil || applied.Digest == "":
		return &template{Digest: live.Annotations[digestKey], Boot: p.bootOf(live.Annotations), Spec: live.Spec}
	case applied.Digest == h.wanted.Digest:
		return h.wanted
	default:
		return applied
	}
}

// bootOf returns the revisions that the annotations of a pod, or of its template, name.
func (p *pass) bootOf(annotations map[string]string) revision.Boot {
	return recall(&p.Memo.boots, annotations[bootKey])
}
