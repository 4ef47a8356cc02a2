package main

import (
	"bytes"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// buildIndex writes one image for several architectures, as an OCI layout that is pushed as it is.
func buildIndex(binaryPaths []string, certificatesPath, out string) error {
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, binaryPath := range binaryPaths {
		files, architecture, err := contents(binaryPath, certificatesPath)
		if err != nil {
			return err
		}
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil },
			tarball.WithCompressedCaching)
		if err != nil {
			return fmt.Errorf("compress %s: %w", binaryPath, err)
		}
		image, err := assemble(layer, architecture)
		if err != nil {
			return fmt.Errorf("assemble the image of %s: %w", binaryPath, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	if _, err := layout.Write(out, index); err != nil {
		return fmt.Errorf("write %s: %w", out, err)
	}
	return nil
}
