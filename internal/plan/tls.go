package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/certificate"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// tlsIn returns the certificate in a configuration object; zero if it has none.
func tlsIn(secret *corev1.Secret) model.TLS {
	if secret == nil {
		return model.TLS{}
	}
	return model.TLS{
		Certificate: string(secret.Data[render.CertificateFile]), Key: string(secret.Data[render.KeyFile]), CA: string(secret.Data[render.CAFile]),
	}
}

// tlsSource returns the configuration object from which a pod takes its certificate, or nil.
func tlsSource(objects snapshot.Objects, spec *corev1.PodSpec) *corev1.Secret {
	for _, name := range revision.Mounted(spec, snapshot.ServerContainer(spec)) {
		if secret := objects.Secrets[name]; secret != nil && len(secret.Data[render.CertificateFile]) > 0 {
			return secret
		}
	}
	return nil
}

// tlsInUse returns the different certificates that hosts run on, or will when their pod is back.
func tlsInUse(objects snapshot.Objects) []model.TLS {
	var all []model.TLS
	for _, name := range slices.Sorted(maps.Keys(objects.StatefulSets)) {
		spec := &objects.StatefulSets[name].Spec.Template.Spec
		if pod := objects.Pods[name+"-0"]; pod != nil {
			spec = &pod.Spec
		}
		if used := tlsIn(tlsSource(objects, spec)); used.Certificate != "" && !slices.Contains(all, used) {
			all = append(all, used)
		}
	}
	return all
}

// stageTLS returns inst with as much of a new certificate as lets all hosts accept each other. One
// from another CA takes three steps: hosts trust both CAs, then present it, then drop the old CA.
func stageTLS(inst *model.Installation, objects snapshot.Objects) *model.Installation {
	if inst.TLS == nil {
		return inst
	}
	wanted, next := *inst.TLS, *inst.TLS
	for _, used := range tlsInUse(objects) {
		if used == wanted {
			continue
		}
		if used.CA != "" && !trusts(wanted, used) {
			next.CA = certificate.Bundle(next.CA, used.CA)
		}
		if wanted.CA != "" && !trusts(used, wanted) {
			next.Certificate, next.Key = used.Certificate, used.Key
		}
	}
	if next == wanted {
		return inst
	}
	staged := *inst
	// Each step follows from the owner's change, so its restart is not held.
	staged.TLS, staged.Inputs = &next, revision.Digest(inst.Inputs, next.Certificate, next.CA)
	return &staged
}

func trusts(client, server model.TLS) bool {
	return certificate.Parse(client.CA).Issued(certificate.Parse(server.Certificate))
}

// switchesTLS reports whether a pod differs from the spec in having a certificate at all.
func (p *pass) switchesTLS(spec *corev1.PodSpec) bool {
	return (tlsSource(p.snap.Objects, spec) != nil) != (p.inst.TLS != nil) && !p.lacksConfig(spec)
}

// refusesTLSSwitch keeps spec.tls from being rolled out host by host. A host with it and one
// without cannot talk, so the first to restart would never catch up or rejoin its quorum.
func (p *pass) refusesTLSSwitch() bool {
	if p.inst.Stopped || len(p.hosts)+len(p.leaving) < 2 {
		return false
	}
	i := slices.IndexFunc(p.hosts, func(h *host) bool {
		return h.served() && h.pod != nil && h.pod.DeletionTimestamp == nil && p.switchesTLS(&h.pod.Spec)
	})
	if i >= 0 {
		p.out.wait(ChangeRefused, p.hosts[i].Name, "hosts with and without spec.tls cannot reach each other, so it cannot be added or "+
			"removed while they run; set spec.stop, and lift it once they have stopped, or put the spec back")
	}
	return i >= 0
}

// warnOfExpiry speaks up in the last tenth of a certificate's life, long after it is usually renewed.
func (p *pass) warnOfExpiry() {
	if p.inst.TLS == nil || p.offline {
		return
	}
	chain := certificate.Parse(p.inst.TLS.Certificate)
	if len(chain) == 0 {
		return
	}
	if end := chain[0].NotAfter; !p.before(end.Add(-end.Sub(chain[0].NotBefore) / 10)) {
		p.out.report.warn(fmt.Sprintf("the certificate of spec.tls is valid only until %s; renew it", end.UTC().Format(time.RFC3339)))
	}
}

// Trust returns, by pod name, how the operator verifies each server. A pod is held to the certificate
// that Hearth gave it, which differs from the spec's during a renewal. inst may be nil.
func Trust(inst *model.Installation, objects snapshot.Objects, rootCA string) map[string]model.Trust {
	trust := make(map[string]model.Trust, len(objects.Pods))
	given := map[*corev1.Secret]model.TLS{}
	var trials []string
	for name, pod := range objects.Pods {
		own, source := clusterTrust(inst, pod, rootCA), tlsSource(objects, &pod.Spec)
		switch {
		case pod.Labels[model.PreflightLabel] != "":
			trials = append(trials, name)
		case source != nil && !own.Explicit:
			if _, known := given[source]; !known {
				// Until it has reloaded, a server presents the last good one.
				now, before := tlsIn(source), tlsIn(objects.Secrets[revision.BackupName(source.Name)])
				given[source] = model.TLS{Certificate: now.Certificate + "\n" + before.Certificate, CA: now.CA}
			}
			own.Pinned, own.RootCA = given[source].Certificate, given[source].CA
		}
		trust[name] = own
	}
	for _, name := range trials {
		if inst != nil && inst.TLS != nil {
			trust[name] = model.Trust{Pinned: stageTLS(inst, objects).TLS.Certificate}
		}
	}
	return trust
}

// clusterTrust takes a pod of no known cluster, such as a preflight's, for one of the first.
func clusterTrust(inst *model.Installation, pod *corev1.Pod, rootCA string) model.Trust {
	if inst == nil {
		return model.Trust{RootCA: rootCA}
	}
	label := inst.Kind.Label("cluster")
	i := slices.IndexFunc(inst.Clusters, func(c *model.Cluster) bool { return c.Selector[label] == pod.Labels[label] })
	return inst.Clusters[max(i, 0)].Trust
}
