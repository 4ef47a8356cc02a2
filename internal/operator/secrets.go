package operator

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

// namedSecrets watches the Secrets that the configuration names, each by its name alone.
type namedSecrets struct {
	options mirror.Options
	watches map[client.ObjectKey]*mirror.Mirror
}

// during hands a reader to load, and afterwards watches only what it read. It fails if the API server
// has yet to answer for one of those: taking that Secret for missing would change users for a moment.
func (s *namedSecrets) during(ctx context.Context, load func(config.SecretReader)) error {
	used := map[client.ObjectKey]*mirror.Mirror{}
	var unanswered error
	load(func(namespace, name string) (*corev1.Secret, error) {
		key := client.ObjectKey{Namespace: namespace, Name: name}
		if used[key] == nil {
			used[key] = s.watch(ctx, key)
		}
		if err := used[key].Complete(); err != nil {
			if !mirror.Denied(err) {
				unanswered = fmt.Errorf("read Secret %s: %w", key, err)
			}
			return nil, err
		}
		secret, found := used[key].Get(key)
		if !found {
			return nil, errors.New("it does not exist")
		}
		return secret.(*corev1.Secret), nil
	})
	for key, watch := range s.watches {
		if used[key] == nil {
			watch.Stop()
		}
	}
	s.watches = used
	return unanswered
}

func (s *namedSecrets) watch(ctx context.Context, key client.ObjectKey) *mirror.Mirror {
	if running := s.watches[key]; running != nil {
		return running
	}
	options := s.options
	options.List, options.Namespace = &corev1.SecretList{}, key.Namespace
	options.FieldSelector = fields.OneTermEqualSelector("metadata.name", key.Name).String()
	watch := mirror.New(options)
	watch.Start(ctx, func(string) bool { return true })
	return watch
}
