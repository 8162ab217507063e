package blob_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"headcount.dev/headcount/internal/testenv"
)

func compression(t *testing.T, azurite *testenv.Azurite) {
	ctx, name := t.Context(), newName()
	store := open(t, azurite.BlobURL+name, azurite.ConnectionString)
	raw, err := azblob.NewClientFromConnectionString(azurite.ConnectionString, nil)
	must(t, err)
	holds := func(what, key string, want []byte) {
		t.Helper()
		if got, _, err := store.Get(ctx, key); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %.60q and %v, want %.60q", what, got, err, want)
		}
	}
	large := []byte(`{"format":5,"key":"large","value":"` + strings.Repeat("instance ", 10_000) + `"}`)
	_, err = store.Put(ctx, "large", large, "")
	must(t, err)
	holds("a large value", "large", large)

	reply, err := raw.DownloadStream(ctx, name[1:], "large", nil)
	must(t, err)
	defer reply.Body.Close()
	stored, err := io.ReadAll(reply.Body)
	must(t, err)
	// This is all that a build of format 5 needs to refuse the blob, and not to overwrite it.
	var header struct{ Format int }
	if err := json.Unmarshal(stored, &header); err != nil || header.Format != 6 || len(stored) > len(large)/10 {
		t.Errorf("the blob has %d bytes and format %d (%v), want a tenth of %d and format 6", len(stored), header.Format, err, len(large))
	}

	_, err = store.Put(ctx, "twice", stored, "")
	must(t, err)
	holds("a value that looks compressed", "twice", stored)

	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	_, err = zipper.Write(make([]byte, 33<<20))
	must(t, errors.Join(err, zipper.Close()))

	for what, blob := range map[string][]byte{
		"a large blob of an older build": large,
		"a blob that is cut short":       stored[:len(stored)-20],
		"a blob that unpacks to 33 MiB":  []byte(`{"format":6,"gzip":"` + base64.StdEncoding.EncodeToString(bomb.Bytes()) + `"}`),
		"a blob that holds no gzip":      []byte(`{"format":6,"gzip":"AAAA"}`),
	} {
		_, err = raw.UploadBuffer(ctx, name[1:], "other", blob, nil)
		must(t, err)
		holds(what, "other", blob)
	}
}
