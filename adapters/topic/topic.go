// Package topic publishes outgoing CloudEvents to an Event Grid topic.
package topic

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/messaging"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/eventgrid/azeventgrid"
	"github.com/cloudevents/sdk-go/v2/event"

	"headcount.dev/headcount/adapters/internal/endpoint"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/loopback"
	"headcount.dev/headcount/internal/pool"
)

const (
	retries = 1 // The events stay in the record's outbox, so a later pass tries again.
	perTry  = 4 * time.Second
	// maxRequest is Event Grid's limit of 1 MB, taken as the smaller of its two possible meanings.
	maxRequest = 1_000_000
)

// Topic is a handlers.Topic.
type Topic struct {
	url    *url.URL
	client *azeventgrid.Client
}

// New returns the topic at an endpoint, and makes no call. It signs in with the key, or else cred.
func New(topicURL, key string, cred azcore.TokenCredential) (*Topic, error) {
	u, err := endpoint.Parse(topicURL)
	if err != nil {
		return nil, fmt.Errorf("topic: %w", err)
	}
	client, err := connect(u, strings.TrimSpace(key), cred)
	if err != nil {
		return nil, fmt.Errorf("topic: %w", err)
	}
	return &Topic{url: u, client: client}, nil
}

func connect(u *url.URL, key string, cred azcore.TokenCredential) (*azeventgrid.Client, error) {
	options := &azeventgrid.ClientOptions{ClientOptions: endpoint.Options(u, retries, perTry)}
	switch {
	case key != "":
		// The SDK's own key policy cannot be told to allow http on loopback.
		options.PerRetryPolicies = append(options.PerRetryPolicies, runtime.NewKeyCredentialPolicy(azcore.NewKeyCredential(key), "aeg-sas-key",
			&runtime.KeyCredentialPolicyOptions{InsecureAllowCredentialWithHTTP: options.InsecureAllowCredentialWithHTTP}))
	case cred != nil:
		return azeventgrid.NewClient(u.String(), cred, options)
	case !loopback.Host(u.Hostname()):
		return nil, fault.New(fault.Invalid, "%s needs a key or an identity", u.Host)
	}
	return azeventgrid.NewClientWithSharedKeyCredential(u.String(), nil, options)
}

// Publish implements handlers.Topic. The events go in order, in as many requests as their size needs;
// after an error the first of them may have arrived, and will come again under the same IDs.
func (t *Topic) Publish(ctx context.Context, cluster string, id pool.ID, outbox []api.Event) error {
	batches, err := split(cluster, id, outbox)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		if _, err := t.client.PublishCloudEvents(ctx, batch, nil); err != nil {
			return endpoint.Classify(t.url, err)
		}
	}
	return nil
}

func split(cluster string, id pool.ID, outbox []api.Event) ([][]messaging.CloudEvent, error) {
	var batches [][]messaging.CloudEvent
	var room int
	for _, stored := range outbox {
		outgoing := convert(events.Outgoing(cluster, id, stored))
		encoded, err := json.Marshal(outgoing)
		if err != nil {
			return nil, fmt.Errorf("encoding event %s: %w", stored.ID, err)
		}
		size := len(encoded) + len(",")
		if size > room {
			batches, room = append(batches, nil), maxRequest-len("[]")
		}
		room -= size
		batches[len(batches)-1] = append(batches[len(batches)-1], outgoing)
	}
	return batches, nil
}

func convert(e event.Event) messaging.CloudEvent {
	return messaging.CloudEvent{
		SpecVersion:     e.SpecVersion(),
		ID:              e.ID(),
		Source:          e.Source(),
		Type:            e.Type(),
		Subject:         new(e.Subject()),
		Time:            new(e.Time()),
		DataContentType: new(e.DataContentType()),
		Data:            json.RawMessage(e.Data()), // plain bytes would go as base64
		Extensions:      e.Extensions(),
	}
}
