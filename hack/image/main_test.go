package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// executable is the smallest ELF file with one segment.
func executable(t *testing.T, segment elf.ProgType) []byte {
	header := elf.Header64{Machine: uint16(elf.EM_AARCH64), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var out bytes.Buffer
	require.NoError(t, binary.Write(&out, binary.LittleEndian, header))
	require.NoError(t, binary.Write(&out, binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
	return out.Bytes()
}

func buildFrom(t *testing.T, program []byte) (archive string, err error) {
	in := func(name string, content []byte) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	archive = filepath.Join(t.TempDir(), "new", "image.tar")
	return archive, build(in("hearth", program), in("ca.pem", []byte("PEM")), "hearth:test", archive)
}

func TestImageIsNonRootAndReproducible(t *testing.T) {
	var archives [2][]byte
	var path string
	for i := range archives {
		var err error
		path, err = buildFrom(t, executable(t, elf.PT_LOAD))
		require.NoError(t, err)
		archives[i], err = os.ReadFile(path)
		require.NoError(t, err)
	}
	assert.Equal(t, archives[0], archives[1])

	image, err := tarball.ImageFromPath(path, nil)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "arm64", config.Architecture)
	assert.Equal(t, "65532:65532", config.Config.User)
	assert.Equal(t, []string{"/hearth"}, config.Config.Entrypoint)

	modes := map[string]fs.FileMode{}
	files := tar.NewReader(mutate.Extract(image))
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		modes[header.Name] = header.FileInfo().Mode()
	}
	assert.Equal(t, fs.FileMode(0o755), modes["hearth"])
	assert.Equal(t, fs.FileMode(0o644), modes["etc/ssl/certs/ca-certificates.crt"])
}

func TestIndexHasAnImageForEachArchitecture(t *testing.T) {
	folder := t.TempDir()
	arm, amd := filepath.Join(folder, "arm"), filepath.Join(folder, "amd")
	program := executable(t, elf.PT_LOAD)
	require.NoError(t, os.WriteFile(arm, program, 0o600))
	program[18] = byte(elf.EM_X86_64)
	require.NoError(t, os.WriteFile(amd, program, 0o600))
	require.NoError(t, buildIndex([]string{amd, arm}, arm, filepath.Join(folder, "image")))

	index, err := layout.ImageIndexFromPath(filepath.Join(folder, "image"))
	require.NoError(t, err)
	require.NoError(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	require.NoError(t, err)
	require.Len(t, manifest.Manifests, 2)
	assert.Equal(t, "linux/amd64", manifest.Manifests[0].Platform.String())
	assert.Equal(t, "linux/arm64", manifest.Manifests[1].Platform.String())
}

func TestBinaryThatCannotStartIsRefused(t *testing.T) {
	_, err := buildFrom(t, executable(t, elf.PT_INTERP))
	require.ErrorContains(t, err, "dynamically linked")
	_, err = buildFrom(t, []byte("#!/bin/sh"))
	require.ErrorContains(t, err, "not a Linux executable")
}
