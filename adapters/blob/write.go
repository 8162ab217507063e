package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"headcount.dev/headcount/adapters/internal/endpoint"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
)

// stampName names the blob metadata that holds a random ID for each write. With it, Put can recognise its own write.
const stampName = "write"

// Put implements ledger.Store. It creates the container if that is missing.
func (s *Store) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	var unanswered bool
	stamp, stored := rand.Text(), pack(value)
	upload := func() (blockblob.UploadResponse, error) {
		return s.container.NewBlockBlobClient(key).Upload(context.WithValue(ctx, tryWatcher{}, &unanswered),
			streaming.NopCloser(bytes.NewReader(stored)), &blockblob.UploadOptions{
				AccessConditions: condition(version),
				HTTPHeaders:      &blob.HTTPHeaders{BlobContentType: new("application/json")},
				Metadata:         map[string]*string{stampName: &stamp},
			})
	}
	reply, err := upload()
	if version == "" && bloberror.HasCode(err, bloberror.ContainerNotFound) {
		if _, err := s.container.Create(ctx, nil); err != nil && !bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
			return "", endpoint.Classify(s.url, err)
		}
		reply, err = upload()
	}
	switch {
	case err == nil:
		return s.version(reply.ETag)
	case unanswered:
		return s.recognise(ctx, key, stamp, err)
	case outraced(err):
		return "", ledger.Conflict(key)
	}
	return "", endpoint.Classify(s.url, err)
}

// recognise handles a failed write of which one try got no clear answer, and so may have been stored. It never reports a
// conflict: the SDK's retry may have conflicted with that very try, and the caller would then apply its change twice.
func (s *Store) recognise(ctx context.Context, key, stamp string, failure error) (string, error) {
	if outraced(failure) {
		stored, _ := s.container.NewBlobClient(key).GetProperties(ctx, nil) // if this fails too, the outcome stays unknown
		for name, value := range stored.Metadata {
			if strings.EqualFold(name, stampName) && *value == stamp {
				return s.version(stored.ETag)
			}
		}
	}
	return "", fault.New(fault.Unavailable, "the write may or may not have landed: %v", endpoint.Classify(s.url, failure))
}

// Delete implements ledger.Store. It may report a conflict if its first try succeeded but the response was lost.
func (s *Store) Delete(ctx context.Context, key, version string) error {
	if version == "" {
		return ledger.Conflict(key)
	}
	_, err := s.container.NewBlobClient(key).Delete(ctx, &blob.DeleteOptions{AccessConditions: condition(version)})
	if outraced(err) {
		return ledger.Conflict(key)
	}
	return endpoint.Classify(s.url, err)
}

func condition(version string) *blob.AccessConditions {
	wanted := &blob.ModifiedAccessConditions{IfMatch: etag(version)}
	if version == "" {
		wanted = &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	}
	return &blob.AccessConditions{ModifiedAccessConditions: wanted}
}

func etag(version string) *azcore.ETag { return new(azcore.ETag(`"` + version + `"`)) }

func outraced(err error) bool {
	return missing(err) || bloberror.HasCode(err, bloberror.ConditionNotMet, bloberror.BlobAlreadyExists)
}

// tryWatcher is an SDK policy that sees each try of a request. It sets the flag in the context if a try's outcome is
// unknown.
type tryWatcher struct{}

func (tryWatcher) Do(request *policy.Request) (*http.Response, error) {
	response, err := request.Next()
	if unanswered, ok := request.Raw().Context().Value(tryWatcher{}).(*bool); ok {
		*unanswered = *unanswered || err != nil || response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusRequestTimeout
	}
	return response, err
}
