package armcall

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// Remaining returns how many calls are left in the emptiest bucket that a reply names. It is nil if the reply names none, or is nil itself.
func Remaining(response *http.Response) *int {
	if response == nil {
		return nil
	}
	remaining, _ := limitsOf(response)
	return remaining
}

// limitsOf also reports whether a 429 is for a limit that all sets share. Compute names each bucket that the call drew on, such as
// Microsoft.Compute/UpdateVMScaleSetResource;11, and only those that end in Resource are one set's own.
func limitsOf(response *http.Response) (least *int, shared bool) {
	throttled := response.StatusCode == http.StatusTooManyRequests
	for bucket := range strings.SplitSeq(strings.Join(response.Header.Values("X-Ms-Ratelimit-Remaining-Resource"), ","), ",") {
		name, number, _ := strings.Cut(strings.TrimSpace(bucket), ";")
		remaining, err := strconv.Atoi(number)
		if err != nil || remaining < 0 {
			continue
		}
		if least == nil || remaining < *least {
			least = &remaining
		}
		shared = shared || (throttled && remaining == 0 && !strings.HasSuffix(strings.ToLower(name), "resource"))
	}
	if throttled {
		// Resource Manager has limits of its own, which stop a call before Compute sees it.
		var body Error
		payload, _ := runtime.Payload(response)
		_ = json.Unmarshal(payload, &body)
		shared = shared || body.has("SubscriptionRequestsThrottled", "TenantRequestsThrottled")
	}
	return least, shared
}
