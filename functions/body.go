package functions

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/bulk"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/text"
)

// readBody does not rely on Content-Length, because the Functions host sends bodies in chunks.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := fault.New(fault.TooLarge, "the body is larger than the limit of %d MiB", limit>>20)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if err != nil {
		// The error is not Invalid, because Event Grid would then drop an event that was only slow to arrive.
		return nil, fault.New(fault.Unavailable, "the body did not arrive in full")
	}
	return body, nil
}

// readStrict decodes a body that must have the given shape and no other field, whatever its content type.
// The body may be empty only if it is optional, which suits a route whose every field has a default.
func readStrict(w http.ResponseWriter, r *http.Request, into any, shape string, optional bool) error {
	body, err := readBody(w, r, events.MaxBody)
	if err != nil || (optional && len(body) == 0) {
		return err
	}
	if body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body); err != nil {
		return misshapen(shape, "the body is not text")
	}
	if err := bulk.CheckRequest(body); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return misshapen(shape, explain(err))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return misshapen(shape, "there is more after the first JSON value")
	}
	return nil
}

func misshapen(shape, cause string) error {
	return fault.New(fault.Invalid, "%s; the body must be like %s", cause, shape)
}

// explain rewords a decoder's error without the names of Go types.
func explain(err error) string {
	wrong, isType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return "the body is empty"
	case isType && wrong.Field == "":
		return "expected an object, not a JSON " + wrong.Value
	case isType:
		return text.Clip(wrong.Field+" cannot be a JSON "+wrong.Value, 200)
	default:
		return text.Clip(strings.TrimPrefix(err.Error(), "json: "), 200)
	}
}
