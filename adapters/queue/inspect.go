package queue

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/queueerror"

	"headcount.dev/headcount/adapters/internal/endpoint"
)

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
