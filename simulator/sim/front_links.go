package sim

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// link is a permission that a write needs on another resource.
type link struct{ action, scope string }

// refuseLinks answers a write whose caller lacks a right on a resource that it links to.
func (f *Front) refuseLinks(r *http.Request) (_ reply, refused bool) {
	for _, l := range f.linksOf(r) {
		if l.scope != "" && !allows(f.rolesOn(l.scope), l.action) {
			return failure(http.StatusForbidden, "LinkedAuthorizationFailed",
				"The client may write '"+r.URL.Path+"', but may not perform action '"+l.action+"' on the linked scope '"+l.scope+"'."), true
		}
	}
	return reply{}, false
}

// linksOf knows only the subnets: those in the body of an agent pool, and that of a Flexible set.
func (f *Front) linksOf(r *http.Request) []link {
	const join = "Microsoft.Network/virtualNetworks/subnets/join/action"
	if r.Method == http.MethodPut && strings.Contains(strings.ToLower(r.URL.Path), "/agentpools/") {
		body, _ := io.ReadAll(io.LimitReader(r.Body, maxBody)) // the simulator refuses a body that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		var sent struct {
			Properties struct{ VnetSubnetID, PodSubnetID string }
		}
		_ = json.Unmarshal(body, &sent)
		return []link{{join, sent.Properties.VnetSubnetID}, {join, sent.Properties.PodSubnetID}}
	}
	var subscription, group, name string
	rest, ok := cut(strings.Split(strings.Trim(r.URL.Path, "/"), "/"), "subscriptions/*/resourceGroups/*/providers/"+setType+"/*", &subscription, &group, &name)
	if ok && len(rest) == 0 && r.Method == http.MethodPatch {
		if set, _ := f.azure.Set(group + ":" + name); set.Flexible {
			return []link{{join, set.Subnet}}
		}
	}
	return nil
}
