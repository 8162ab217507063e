package armcall

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRateLimitsAreRead(t *testing.T) {
	const own, shared = "Microsoft.Compute/UpdateVMScaleSetResource;", "Microsoft.Compute/UpdateVMScaleSetSubscriptionMaximum;"
	for _, c := range []struct {
		status  int
		headers []string
		body    string
		want    string
	}{
		{200, nil, "", "none false"},
		{200, []string{shared + "1499, " + own + "11"}, "", "11 false"},
		{200, []string{own + "11", shared + "0"}, "", "0 false"},
		{200, []string{"nonsense", own + "-1", own + "many"}, "", "none false"},
		{429, []string{shared + "900," + own + "0"}, "", "0 false"},
		{429, []string{shared + "0," + own + "5"}, "", "0 true"},
		{429, []string{"Microsoft.Compute/HighCostGetVMScaleSet3Min;0"}, "", "0 true"},
		{429, nil, `{"error":{"code":"SubscriptionRequestsThrottled"}}`, "none true"},
	} {
		least, all := limitsOf(&http.Response{StatusCode: c.status, Header: http.Header{"X-Ms-Ratelimit-Remaining-Resource": c.headers}, Body: io.NopCloser(strings.NewReader(c.body))})
		remaining := "none"
		if least != nil {
			remaining = fmt.Sprint(*least)
		}
		if got := fmt.Sprint(remaining, " ", all); got != c.want {
			t.Errorf("%d %q %s: got %s, want %s", c.status, c.headers, c.body, got, c.want)
		}
	}
}
