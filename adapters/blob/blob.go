// Package blob keeps the ledger in a Blob Storage container, which any number of processes can share.
package blob

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"headcount.dev/headcount/adapters/internal/endpoint"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
)

const (
	retries = 2
	perTry  = 5 * time.Second
)

// Store is a ledger.Store with one blob for each key. A version is the blob's ETag.
type Store struct {
	url       *url.URL
	container *container.Client
}

// New returns the store at a container's URL, and makes no call. It signs in with the
// connection string, or else a signature in the URL, or else cred.
func New(containerURL, connectionString string, cred azcore.TokenCredential) (*Store, error) {
	at, err := endpoint.ParseStorage(containerURL, connectionString, cred)
	if err != nil {
		return nil, fmt.Errorf("blob container: %w", err)
	}
	client, err := connect(at)
	if err != nil {
		return nil, fmt.Errorf("blob container: %w", err)
	}
	return &Store{url: at.URL, container: client}, nil
}

func connect(at endpoint.Storage) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: endpoint.Options(at.URL, retries, perTry)}
	options.PerRetryPolicies = append(options.PerRetryPolicies, tryWatcher{})
	switch {
	case at.Key != "":
		key, err := container.NewSharedKeyCredential(at.Account, at.Key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(at.URL.String(), key, options)
	case at.Identity != nil:
		return container.NewClient(at.URL.String(), at.Identity, options)
	}
	return container.NewClientWithNoCredential(at.URL.String(), options)
}

// URL returns the container's URL, without any signature.
func (s *Store) URL() string {
	return (&url.URL{Scheme: s.url.Scheme, Host: strings.ToLower(s.url.Host), Path: s.url.Path}).String()
}

// Get implements ledger.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, string, error) {
	return s.GetChanged(ctx, key, "")
}

// GetChanged implements ledger.Store.
func (s *Store) GetChanged(ctx context.Context, key, known string) ([]byte, string, error) {
	var options blob.DownloadStreamOptions
	if known != "" {
		options.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: etag(known)}}
	}
	var response *http.Response // the SDK's own reply does not show the status
	reply, err := s.container.NewBlobClient(key).DownloadStream(policy.WithCaptureResponse(ctx, &response), &options)
	if known != "" && response != nil && response.StatusCode == http.StatusNotModified {
		return nil, known, response.Body.Close()
	}
	if missing(err) {
		return nil, "", ledger.NotFound(key)
	}
	if err != nil {
		return nil, "", endpoint.Classify(s.url, err)
	}
	defer reply.Body.Close()
	value, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, "", endpoint.Classify(s.url, err)
	}
	version, err := s.version(reply.ETag)
	if err != nil {
		return nil, "", err
	}
	return unpack(value), version, nil
}

// List implements ledger.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string]string, error) {
	versions := map[string]string{}
	for pager := s.container.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix}); pager.More(); {
		page, err := pager.NextPage(ctx)
		if bloberror.HasCode(err, bloberror.ContainerNotFound) {
			return map[string]string{}, nil
		}
		if err != nil {
			return nil, endpoint.Classify(s.url, err)
		}
		if page.Segment == nil {
			return nil, s.garbled()
		}
		for _, item := range page.Segment.BlobItems {
			if item.Name == nil || item.Properties == nil {
				return nil, s.garbled()
			}
			if versions[*item.Name], err = s.version(item.Properties.ETag); err != nil {
				return nil, err
			}
		}
	}
	return versions, nil
}

// version strips an ETag's quotes, because Blob Storage sends them in a header but not in a list.
func (s *Store) version(etag *azcore.ETag) (string, error) {
	if etag == nil || *etag == "" {
		return "", s.garbled()
	}
	return strings.Trim(string(*etag), `"`), nil
}

func (s *Store) garbled() error {
	return fault.New(fault.Unavailable, "the answer from %s is not one of Blob Storage", s.url.Host)
}

func missing(err error) bool {
	return bloberror.HasCode(err, bloberror.BlobNotFound, bloberror.ContainerNotFound)
}
