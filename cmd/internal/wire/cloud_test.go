package wire

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/settings"
)

// lastCall stands in for the network, and keeps the host and the token of a request.
type lastCall struct{ seen string }

func (c *lastCall) RoundTrip(r *http.Request) (*http.Response, error) {
	c.seen = r.URL.Host + " " + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return &http.Response{StatusCode: http.StatusOK, Request: r, Body: io.NopCloser(strings.NewReader(`{"value":[]}`))}, nil
}

func TestACloudGivesTheAuthorityTheEndpointAndTheAudience(t *testing.T) {
	const (
		public     = "https://login.microsoftonline.com/ management.azure.com https://management.core.windows.net//.default"
		government = "https://login.microsoftonline.us/ management.usgovcloudapi.net https://management.core.usgovcloudapi.net//.default"
		china      = "https://login.chinacloudapi.cn/ management.chinacloudapi.cn https://management.core.chinacloudapi.cn//.default"
	)
	for _, c := range []struct{ cloud, endpoint, authority, want string }{
		{want: public}, {cloud: "AzurePublic", want: public}, {cloud: "AzureCloud", want: public},
		{cloud: "azureusgovernment", want: government}, {cloud: "AzureUSGovernmentCloud", want: government},
		{cloud: "AzureChina", want: china},
		{cloud: "AzureChina", endpoint: "https://arm.example/", want: "https://login.chinacloudapi.cn/ arm.example https://arm.example/.default"},
		// With no authority in its options, the SDK reads the variable.
		{cloud: "AzureChina", authority: "https://login.example/", want: strings.TrimPrefix(china, "https://login.chinacloudapi.cn/")},
	} {
		for name, value := range map[string]string{
			"HEADCOUNT_SUBSCRIPTION_ID": "s", "HEADCOUNT_RESOURCE_GROUPS": "rg",
			"HEADCOUNT_CLOUD": c.cloud, "HEADCOUNT_ARM_ENDPOINT": c.endpoint, "AZURE_AUTHORITY_HOST": c.authority,
		} {
			t.Setenv(name, value)
		}
		s, err := settings.Load[settings.Plan]()
		if err != nil {
			t.Fatal(err)
		}
		w, call := New(slog.New(slog.DiscardHandler), s.Cloud), &lastCall{}
		options := w.azureOptions(s.Azure, s.Rules)
		options.Credential, options.HTTP = scopeAsToken{}, &http.Client{Transport: call}
		sets, err := azure.New(options)
		if err == nil {
			_, err = sets.List(t.Context(), "rg", handlers.ReadOptions{})
		}
		if got := chainOptions(w.cloud).Cloud.ActiveDirectoryAuthorityHost + " " + call.seen; err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
