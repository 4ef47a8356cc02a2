package plan

import (
	"crypto/x509"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/certificate"
	"github.com/hearth-operator/hearth/internal/certificate/certificatetest"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// presenting returns a host for each certificate, named by its position.
func presenting(issued ...model.TLS) snapshot.Objects {
	objects := snapshot.Objects{
		StatefulSets: map[string]*appsv1.StatefulSet{}, Pods: map[string]*corev1.Pod{}, Secrets: map[string]*corev1.Secret{},
	}
	for i, own := range issued {
		name := fmt.Sprint(i)
		objects.StatefulSets[name] = &appsv1.StatefulSet{}
		objects.Secrets[name] = render.Secret(&model.Installation{Kind: model.ClickHouse}, name, model.Scope{},
			model.Files{render.CertificateFile: own.Certificate, render.KeyFile: own.Key, render.CAFile: own.CA})
		objects.Pods[name+"-0"] = &corev1.Pod{Spec: corev1.PodSpec{
			Containers: []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "config"}}}},
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
				Sources: []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}},
			}}}},
		}}
	}
	return objects
}

func TestHostsAcceptEachOtherThroughoutARenewal(t *testing.T) {
	authority := certificatetest.NewAuthority(t)
	old := authority.Issue("db")
	for mostRestarts, wanted := range map[int]model.TLS{3: authority.Issue("db"), 9: certificatetest.NewAuthority(t).Issue("db")} {
		hosts := []model.TLS{old, old, old}
		for restarts := range mostRestarts {
			hosts[restarts%len(hosts)] = *stageTLS(&model.Installation{TLS: &wanted}, presenting(hosts...)).TLS
			for _, client := range hosts {
				for _, server := range hosts {
					assert.True(t, trusts(client, server), "after %d restarts", restarts+1)
				}
			}
		}
		assert.Equal(t, []model.TLS{wanted, wanted, wanted}, hosts)
	}
}

func TestAPodIsHeldToItsOwnCertificate(t *testing.T) {
	old, renewed := certificatetest.NewAuthority(t).Issue("db"), certificatetest.NewAuthority(t).Issue("db")
	trust := Trust(nil, presenting(old, renewed, model.TLS{}), "configured")
	assert.Equal(t, certificate.Parse(old.Certificate), certificate.Parse(trust["0-0"].Pinned))
	assert.Equal(t, renewed.CA, trust["1-0"].RootCA)
	assert.Equal(t, model.Trust{RootCA: "configured"}, trust["2-0"])
}

func TestStatusWarnsBeforeACertificateExpires(t *testing.T) {
	now := time.Now()
	issued := certificatetest.NewAuthority(t).Issue("db", func(c *x509.Certificate) { c.NotBefore, c.NotAfter = now, now.Add(100*time.Hour) })
	for age, warnings := range map[time.Duration]int{89 * time.Hour: 0, 91 * time.Hour: 1} {
		p := Planner{}.begin(&model.Installation{TLS: &issued}, snapshot.Snapshot{Now: now.Add(age)})
		p.warnOfExpiry()
		assert.Len(t, p.out.report.status.Warnings, warnings)
	}
}
