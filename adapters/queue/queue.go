// Package queue sends rechecks to a Storage Queue, from which the Functions host brings them back.
package queue

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/queueerror"

	"headcount.dev/headcount/adapters/internal/endpoint"
	"headcount.dev/headcount/handlers"
)

const (
	retries = 2 // a task that arrives twice does no harm
	perTry  = 5 * time.Second
	// maxDelay stays well inside the seven days that a message lives. A task that comes early is queued again.
	maxDelay = 24 * time.Hour
)

// Queue is a handlers.Queue.
type Queue struct {
	url    *url.URL
	client *azqueue.QueueClient
}

// New returns the queue at a URL, and makes no call. It signs in with the
// connection string, or else a signature in the URL, or else cred.
func New(queueURL, connectionString string, cred azcore.TokenCredential) (*Queue, error) {
	at, err := endpoint.ParseStorage(queueURL, connectionString, cred)
	if err != nil {
		return nil, fmt.Errorf("storage queue: %w", err)
	}
	client, err := connect(at)
	if err != nil {
		return nil, fmt.Errorf("storage queue: %w", err)
	}
	return &Queue{url: at.URL, client: client}, nil
}

func connect(at endpoint.Storage) (*azqueue.QueueClient, error) {
	options := &azqueue.ClientOptions{ClientOptions: endpoint.Options(at.URL, retries, perTry)}
	switch {
	case at.Key != "":
		key, err := azqueue.NewSharedKeyCredential(at.Account, at.Key)
		if err != nil {
			return nil, err
		}
		return azqueue.NewQueueClientWithSharedKeyCredential(at.URL.String(), key, options)
	case at.Identity != nil:
		return azqueue.NewQueueClient(at.URL.String(), at.Identity, options)
	}
	return azqueue.NewQueueClientWithNoCredential(at.URL.String(), options)
}

// Send implements handlers.Queue. It creates the queue if that is missing.
func (q *Queue) Send(ctx context.Context, task handlers.Task, delay time.Duration) error {
	data, err := json.Marshal(task)
	if err != nil {
		return err
	}
	message := base64.StdEncoding.EncodeToString(data) // the host's messageEncoding
	seconds := int32(math.Ceil(min(max(delay, 0), maxDelay).Seconds()))
	options := &azqueue.EnqueueMessageOptions{VisibilityTimeout: &seconds}
	_, err = q.client.EnqueueMessage(ctx, message, options)
	if queueerror.HasCode(err, queueerror.QueueNotFound) {
		if _, err = q.client.Create(ctx, nil); err == nil || queueerror.HasCode(err, queueerror.QueueAlreadyExists) {
			_, err = q.client.EnqueueMessage(ctx, message, options)
		}
	}
	return endpoint.Classify(q.url, err)
}

// Length returns roughly how many tasks are waiting. It returns 0 if Send has not created the queue yet.
func (q *Queue) Length(ctx context.Context) (int, error) {
	reply, err := q.client.GetProperties(ctx, nil)
	if queueerror.HasCode(err, queueerror.QueueNotFound) {
		return 0, nil
	}
	if err != nil || reply.ApproximateMessagesCount == nil {
		return 0, endpoint.Classify(q.url, err)
	}
	return int(*reply.ApproximateMessagesCount), nil
}
