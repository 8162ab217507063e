package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// program is the name of the binary in the image.
const program = "headcount"

// newImage returns an OCI image whose only layer has these files.
func newImage(version, arch string, files fs.FS) (v1.Image, error) {
	layer, layerErr := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		data, err := pack(files)
		return io.NopCloser(bytes.NewReader(data)), err
	}, tarball.WithMediaType(types.OCILayer), tarball.WithCompressionLevel(gzip.DefaultCompression), tarball.WithCompressedCaching)
	base, baseErr := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: arch, Created: v1.Time{Time: time.Unix(0, 0).UTC()}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Entrypoint: []string{"/" + program},
			Labels: map[string]string{"org.opencontainers.image.version": version, "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err := errors.Join(layerErr, baseErr); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// archive returns the image as a tar archive in the OCI image layout.
func archive(image v1.Image, version string) ([]byte, error) {
	dir, dirErr := os.MkdirTemp("", "headcount-image")
	defer os.RemoveAll(dir)
	manifest, manifestErr := image.Manifest()
	if err := errors.Join(dirErr, manifestErr); err != nil {
		return nil, err
	}
	names := map[string]string{"org.opencontainers.image.ref.name": version, "io.containerd.image.name": "docker.io/library/headcount:" + version}
	_, layoutErr := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Annotations: names}}))
	// `crane push` and `docker load` read manifest.json instead of the OCI index.
	const blobs = "blobs/sha256/"
	docker, dockerErr := json.Marshal(tarball.Manifest{{
		Config: blobs + manifest.Config.Digest.Hex, Layers: []string{blobs + manifest.Layers[0].Digest.Hex}, RepoTags: []string{"headcount:" + version},
	}})
	if err := errors.Join(layoutErr, dockerErr, layout.Path(dir).WriteFile("manifest.json", docker, 0o600)); err != nil {
		return nil, err
	}
	return pack(os.DirFS(dir))
}

// pack returns the files as a tar archive. It ignores their times, owners and modes, so the same files give the same bytes.
func pack(files fs.FS) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			return w.WriteHeader(&tar.Header{Name: name + "/", Mode: 0o755})
		}
		data, readErr := fs.ReadFile(files, name)
		header := &tar.Header{Name: name, Size: int64(len(data)), Mode: 0o644}
		if name == program {
			header.Mode = 0o755
		}
		headerErr := w.WriteHeader(header)
		_, err = w.Write(data)
		return errors.Join(readErr, headerErr, err)
	})
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}
