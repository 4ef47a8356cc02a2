// Image packs a static Hearth binary into a container image archive, without Docker.
// The same binary and certificates give the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// bundles are where Debian, Fedora, and Alpine or macOS keep their CA certificates.
var bundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_S390: "s390x", elf.EM_PPC64: "ppc64le"}

func main() {
	binary := flag.String("binary", "bin/hearth", "the static Linux binary")
	tag := flag.String("tag", "hearth:dev", "the image's reference")
	out := flag.String("out", "dist/hearth.tar", "the archive to write, in the format of docker save")
	certificates := flag.String("ca-certificates", systemBundle(), "the PEM bundle of CA certificates")
	index := flag.Bool("index", false, "write to the folder --out one image for all the binaries that the arguments name")
	flag.Parse()
	var err error
	if *index {
		err = buildIndex(flag.Args(), *certificates, *out)
	} else {
		err = build(*binary, *certificates, *tag, *out)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func systemBundle() string {
	for _, bundle := range bundles {
		if _, err := os.Stat(bundle); err == nil {
			return bundle
		}
	}
	return bundles[0]
}

func build(binaryPath, certificatesPath, reference, out string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return fmt.Errorf("read --tag: %w", err)
	}
	layer, architecture, err := contents(binaryPath, certificatesPath)
	if err != nil {
		return err
	}
	// Uncompressed, it loads quickly, and a push compresses it anyway.
	image, err := assemble(static.NewLayer(layer, types.DockerUncompressedLayer), architecture)
	if err != nil {
		return fmt.Errorf("assemble the image: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return fmt.Errorf("create the folder of --out: %w", err)
	}
	if err := tarball.WriteToFile(out, tag, image); err != nil {
		return fmt.Errorf("write %s: %w", out, err)
	}
	return nil
}

// contents returns the image's files as a tar archive.
func contents(binaryPath, certificatesPath string) (layer []byte, architecture string, err error) {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, "", fmt.Errorf("read --binary: %w", err)
	}
	architecture, err = architectureOf(binary)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w; build it with CGO_ENABLED=0 GOOS=linux", binaryPath, err)
	}
	certificates, err := os.ReadFile(certificatesPath)
	if err != nil {
		return nil, "", fmt.Errorf("read --ca-certificates: %w", err)
	}
	layer, err = pack([]file{
		{"etc/passwd", 0o644, []byte("hearth:x:65532:65532::/:/sbin/nologin\n")},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, certificates},
		{"hearth", 0o755, binary},
	})
	if err != nil {
		return nil, "", fmt.Errorf("pack the files: %w", err)
	}
	return layer, architecture, nil
}

// architectureOf refuses a binary that could not start in an image with no C library.
func architectureOf(binary []byte) (string, error) {
	program, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return "", errors.New("not a Linux executable")
	}
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", errors.New("dynamically linked")
	}
	architecture, ok := architectures[program.Machine]
	if !ok {
		return "", fmt.Errorf("built for the unsupported machine %s", program.Machine)
	}
	return architecture, nil
}

type file struct {
	name    string
	mode    int64
	content []byte
}

func pack(files []file) ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	written := map[string]bool{".": true}
	for _, f := range files {
		if folder := path.Dir(f.name); !written[folder] {
			written[folder] = true
			if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder + "/", Mode: 0o755}); err != nil {
				return nil, err
			}
		}
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return layer.Bytes(), err
}

func assemble(layer v1.Layer, architecture string) (v1.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/hearth"},
			Cmd:        []string{"run"},
			User:       "65532:65532",
			Env:        []string{"PATH=/"},
			Labels: map[string]string{
				"org.opencontainers.image.source":   "https://github.com/hearth-operator/hearth",
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
