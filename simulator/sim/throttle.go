package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const remainingHeader = "X-Ms-Ratelimit-Remaining-Resource"

// limit is a token bucket's size and its refill per minute. Size 0 is no limit.
type limit struct{ size, refill int }

func (l limit) perToken() time.Duration { return time.Minute / time.Duration(l.refill) }

type policy struct {
	name                   string
	resource, subscription limit
}

func policyOf(r *request) policy {
	switch {
	case r.call == CallGetSet:
		return policy{"GetVMScaleSet", limit{36, 12}, limit{2400, 800}}
	case r.call == CallListSets:
		return policy{"HighCostGetVMScaleSet", limit{}, limit{1080, 360}}
	case r.call == CallListVMs && r.standalone:
		return policy{"HighCostGet", limit{}, limit{900, 300}}
	case r.call == CallListVMs:
		return policy{"ListVMScaleSetVMs", limit{30, 10}, limit{1080, 360}}
	case r.call == CallGetVM:
		return policy{"GetVMScaleSetVM", limit{36, 12}, limit{6000, 2000}}
	case r.call == CallPatch:
		return policy{"UpdateVMScaleSet", limit{12, 4}, limit{1500, 500}}
	case r.call == CallDelete:
		return policy{"DeleteVMScaleSetVMs", limit{}, limit{1500, 500}}
	case r.call == CallPutPool:
		return policy{"PutAgentPool", limit{20, 1}, limit{}}
	case r.call == CallGetCluster:
		return policy{"GetManagedCluster", limit{60, 60}, limit{}}
	case r.call == CallPollAKS:
		return policy{"GetOperationStatus", limit{}, limit{200, 120}}
	case r.forAKS():
		return policy{"ContainerService", limit{}, limit{60, 60}}
	}
	return policy{}
}

type bucketKey struct{ policy, subscription, pool, member string }

// throttle spends a token from each bucket of the call, or none and refuses.
// It returns the value of the remaining-calls header.
func (a *Azure) throttle(r *request) (remaining string, refusal *reply) {
	p := policyOf(r)
	if a.cfg.NoThrottling || p.name == "" {
		return "", nil
	}
	type draw struct {
		limit
		name string
		key  bucketKey
	}
	subscription := strings.ToLower(r.subscription)
	var draws []draw
	if p.subscription.size > 0 {
		draws = append(draws, draw{p.subscription, p.name + "SubscriptionMaximum", bucketKey{policy: p.name, subscription: subscription}})
	}
	if p.resource.size > 0 && (r.set != nil || r.cluster != nil) {
		draws = append(draws, draw{p.resource, p.name + "Resource", bucketKey{p.name, subscription, r.pool, strings.ToLower(r.vmName + r.clusterName)}})
	}
	for _, d := range draws {
		if a.fullAt[d.key].Before(a.now) {
			a.fullAt[d.key] = a.now
		}
		if wait := a.fullAt[d.key].Sub(a.now) - time.Duration(d.size-1)*d.perToken(); wait > 0 {
			return "Microsoft.Compute/" + d.name + ";0", new(tooManyRequests(d.name, d.size, a.now, wait))
		}
	}
	parts := make([]string, len(draws))
	for i, d := range draws {
		a.fullAt[d.key] = a.fullAt[d.key].Add(d.perToken())
		left := (time.Duration(d.size)*d.perToken() - a.fullAt[d.key].Sub(a.now)) / d.perToken()
		parts[i] = "Microsoft.Compute/" + d.name + ";" + strconv.Itoa(int(left))
	}
	return strings.Join(parts, ","), nil
}

func tooManyRequests(policy string, allowed int, now time.Time, wait time.Duration) reply {
	detail := fmt.Sprintf(`{"operationGroup":%q,"startTime":%q,"endTime":%q,"allowedRequestCount":%d,"measuredRequestCount":%d}`,
		policy, now.UTC().Format(time.RFC3339), now.Add(wait).UTC().Format(time.RFC3339), allowed, allowed+1)
	rep := errorReply(http.StatusTooManyRequests, armError{
		Code:    "OperationNotAllowed",
		Message: "The server rejected the request because too many requests have been received for this subscription.",
		Details: []armError{{Code: "TooManyRequests", Target: policy, Message: detail}},
	})
	rep.header = retryAfter(wait)
	return rep
}

func retryAfter(wait time.Duration) http.Header {
	return http.Header{"Retry-After": {strconv.Itoa(int((wait + time.Second - 1) / time.Second))}}
}
