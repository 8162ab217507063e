package main

import (
	"bytes"
	"io"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func build(t *testing.T, file fstest.MapFile) []byte {
	t.Helper()
	image, err := newImage("v1", "arm64", fstest.MapFS{program: &file})
	if err != nil {
		t.Fatal(err)
	}
	data, err := archive(image, "v1")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTheSameFilesGiveTheSameBytes(t *testing.T) {
	first := build(t, fstest.MapFile{Data: []byte("x")})
	synctest.Test(t, func(t *testing.T) { // The clock shows another year in here.
		if !bytes.Equal(first, build(t, fstest.MapFile{Data: []byte("x"), Mode: 0o600, ModTime: time.Now()})) {
			t.Error("the archive depends on the clock, or on a file's time or mode")
		}
	})
}

// `crane push` opens the archive with the same call.
func TestCraneCanReadTheArchive(t *testing.T) {
	data := build(t, fstest.MapFile{Data: []byte("x")})
	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }, nil)
	if err == nil {
		err = validate.Image(image)
	}
	if err != nil {
		t.Fatal(err)
	}
}
