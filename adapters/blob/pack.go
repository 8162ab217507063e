package blob

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
)

// A large value is stored compressed, inside a JSON document that names its format. Bare gzip would be a quarter
// smaller, but a build from before format 6 would take it for a corrupt record and overwrite it. That build
// recognises this document as newer, and leaves it alone.
const (
	packedStart, packedEnd = `{"format":6,"gzip":"`, `"}`
	// maxUnpacked is far above the largest document. It keeps a damaged blob from using up the memory.
	maxUnpacked = 32 << 20
	// packFrom is the size from which compression is worth its time. Smaller blobs stay readable in any tool.
	packFrom = 4 << 10
)

// pack returns the bytes to store for a value. It also packs a small value that unpack would mistake for a packed one.
func pack(value []byte) []byte {
	if len(value) < packFrom && !bytes.HasPrefix(value, []byte(packedStart)) {
		return value
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(value) // writing to a buffer cannot fail
	_ = zipper.Close()
	return append(base64.StdEncoding.AppendEncode([]byte(packedStart), zipped.Bytes()), packedEnd...)
}

// unpack reverses pack. It returns a damaged blob as it is, so that the ledger sets it aside like any corrupt record.
func unpack(stored []byte) []byte {
	encoded, packed := bytes.CutPrefix(stored, []byte(packedStart))
	if !packed {
		return stored
	}
	zipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(bytes.TrimSuffix(encoded, []byte(packedEnd)))))
	if err != nil {
		return stored
	}
	value, err := io.ReadAll(io.LimitReader(zipped, maxUnpacked+1))
	if err != nil || len(value) > maxUnpacked {
		return stored
	}
	return value
}
