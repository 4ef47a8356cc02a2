package config

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/problem"
)

// SecretReader returns a Secret that the configuration names.
type SecretReader func(namespace, name string) (*corev1.Secret, error)

// applySecrets lays the credentials and the root CA that Secrets hold over all other sources.
func (l *Loader) applySecrets(m *merger, read SecretReader) problem.List {
	var problems problem.List
	usable := map[secretRef]layer{}
	apply := func(ref secretRef, extract func(data map[string][]byte) (map[string]any, error)) {
		if ref.name == "" {
			return
		}
		name := ref.namespace + "/" + ref.name
		secret, err := read(ref.namespace, ref.name)
		var access map[string]any
		if err == nil {
			access, err = extract(secret.Data)
		}
		if err == nil {
			// What extract returns is valid.
			usable[ref], _ = parse("Secret "+name, "", map[string]any{"clickhouse": map[string]any{"access": access}})
		} else {
			usable[ref] = l.secrets[ref]
			problems = append(problems, problem.Problem{
				Severity: problem.Warning, Object: "Secret/" + name, Message: fmt.Sprintf("cannot be used: %s", err),
				Fix: "what it last held, if anything, stays in force",
			})
		}
		m.replace(usable[ref])
	}

	credentials, rootCA := m.config.credentials, m.config.rootCA
	credentials.namespace, credentials.key = cmp.Or(credentials.namespace, l.namespace), "password"
	rootCA.namespace = l.namespace
	apply(credentials, func(data map[string][]byte) (map[string]any, error) {
		if len(data["username"]) == 0 || len(data["password"]) == 0 {
			return nil, errors.New("it needs both of the keys username and password")
		}
		return map[string]any{"username": string(data["username"]), "password": string(data["password"])}, nil
	})
	apply(rootCA, func(data map[string][]byte) (map[string]any, error) {
		text := string(data[rootCA.key])
		if rootCA.key == "" {
			text = cmp.Or(string(data["ca.crt"]), string(data["tls.crt"]))
		}
		if !holdsCertificate(text) {
			return nil, fmt.Errorf("it has no certificate under the key %s", cmp.Or(rootCA.key, "ca.crt or tls.crt"))
		}
		return map[string]any{"rootCA": text}, nil
	})
	l.secrets = usable
	return problems
}
