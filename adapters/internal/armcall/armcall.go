// Package armcall is what the adapters for Azure Resource Manager have in common: the connection,
// the kinds of its errors, its rate limits, its pages and its long operations.
package armcall

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"headcount.dev/headcount/internal/fault"
)

// Connection says where Resource Manager is. The fields are those of azure.Options.
type Connection struct {
	Cloud      cloud.Configuration
	Endpoint   string
	Credential azcore.TokenCredential
	HTTP       *http.Client
	OnCall     func(method string, status int)
}

// ForSDK returns what each of the SDK's clients is made with.
func (c Connection) ForSDK() (azcore.TokenCredential, *arm.ClientOptions, error) {
	manager := cmp.Or(c.Cloud.Services[cloud.ResourceManager], cloud.AzurePublic.Services[cloud.ResourceManager])
	if c.Endpoint != "" {
		manager = cloud.ServiceConfiguration{Endpoint: c.Endpoint, Audience: strings.TrimSuffix(c.Endpoint, "/")}
	}
	endpoint, err := url.Parse(manager.Endpoint)
	if err != nil {
		return nil, nil, fmt.Errorf("parsing the ARM endpoint: %w", err)
	}
	config := &arm.ClientOptions{DisableRPRegistration: true, ClientOptions: policy.ClientOptions{
		Cloud: cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: manager}},
		// The SDK must not retry. A write could take effect twice, and a read would use up the rate limit without being counted.
		Retry:           policy.RetryOptions{MaxRetries: -1},
		PerCallPolicies: []policy.Policy{gate{host: endpoint.Hostname(), onCall: c.OnCall}},
	}}
	if c.HTTP != nil {
		config.Transport = c.HTTP
	}
	credential := c.Credential
	if credential == nil {
		credential, config.InsecureAllowCredentialWithHTTP = dummyCredential{}, true
	}
	return credential, config, nil
}

// gate counts calls, and refuses any to another host. Otherwise a link in a reply or a record could send our token there.
type gate struct {
	host   string
	onCall func(method string, status int)
}

func (g gate) Do(request *policy.Request) (*http.Response, error) {
	if host := request.Raw().URL.Hostname(); !strings.EqualFold(host, g.host) {
		return nil, fault.New(fault.Rejected, "refusing to follow a link to host %q", host)
	}
	response, err := request.Next()
	if g.onCall != nil {
		status := 0
		if response != nil {
			status = response.StatusCode
		}
		g.onCall(request.Raw().Method, status)
	}
	return response, err
}

type dummyCredential struct{}

func (dummyCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "simulator", ExpiresOn: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, nil
}
