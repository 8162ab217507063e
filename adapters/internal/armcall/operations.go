package armcall

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// TokenOf returns the kind followed by the SDK's resume token. It is empty if the operation has already ended.
func TokenOf[T any](kind string, poller *runtime.Poller[T], err error) (string, error) {
	if err != nil {
		return "", Classify(err)
	}
	if poller.Done() {
		return "", nil
	}
	token, err := poller.ResumeToken()
	return kind + token, err
}

// ProgressOf polls a resumed operation once.
func ProgressOf[T any](ctx context.Context, poller *runtime.Poller[T], resumeErr error) (pool.Progress, error) {
	if resumeErr != nil {
		return pool.Progress{Status: pool.Forgotten}, nil //nolint:nilerr // another SDK version wrote the token; readings settle it
	}
	response, err := poller.Poll(ctx) //nolint:bodyclose // the SDK has read and closed it
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = runtime.NewResponseError(response)
	}
	switch err = Classify(err); {
	case fault.Is(err, fault.NotFound) || fault.Is(err, fault.Rejected):
		return pool.Progress{Status: pool.Forgotten}, nil
	case err != nil:
		return pool.Progress{}, err
	case !poller.Done():
		return pool.Progress{RetryAfter: retryAfter(response)}, nil
	}
	// The poller's Result would read the set again, and those reads have a tight rate limit.
	var operation struct {
		Status string `json:"status"`
		Error  Error  `json:"error"`
	}
	payload, _ := runtime.Payload(response)
	_ = json.Unmarshal(payload, &operation) // an operation that is polled by Location ends without a body
	switch status := strings.ToLower(operation.Status); {
	case status == "canceled" || operation.Error.has("OperationPreempted", "AKSOperationPreempted", "AKSOperationPreemptedByDelete"):
		return pool.Progress{Status: pool.Superseded, Failure: operation.Error.Failure()}, nil
	case status == "failed":
		return pool.Progress{Status: pool.Aborted, Failure: operation.Error.Failure()}, nil
	default:
		return pool.Progress{Status: pool.Succeeded}, nil
	}
}
