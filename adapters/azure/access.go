package azure

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"headcount.dev/headcount/adapters/internal/armcall"
	"headcount.dev/headcount/internal/rights"
)

// maxPermissionPages stops a list that links to itself.
const maxPermissionPages = 20

// SignIn gets a token for Resource Manager, and returns the identity's object ID if the token has one.
func (b *Backend) SignIn(ctx context.Context) (objectID string, err error) {
	token, err := b.options.Credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{b.config.Cloud.Services[cloud.ResourceManager].Audience + "/.default"}})
	var claims struct{ OID string }
	if parts := strings.Split(token.Token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1]) // a token may be opaque
		_ = json.Unmarshal(payload, &claims)
	}
	return claims.OID, err
}

// Try checks that a GET of a path and query on Resource Manager succeeds. It does not read the body.
func (b *Backend) Try(ctx context.Context, path string) error {
	_, err := b.Send(ctx, http.MethodGet, path, "", nil, nil)
	return err
}

// Permissions lists what the caller's roles allow on a resource group or a resource. Deny assignments are not in it.
func (b *Backend) Permissions(ctx context.Context, scope string) ([]rights.Permission, error) {
	all := []rights.Permission{}
	link := scope + "/providers/Microsoft.Authorization/permissions?api-version=2022-04-01"
	for range maxPermissionPages {
		var page struct {
			Value    []rights.Permission
			NextLink string
		}
		if _, err := b.Send(ctx, http.MethodGet, link, "", nil, &page); err != nil {
			return nil, err
		}
		if page.Value == nil {
			break
		}
		if all, link = append(all, page.Value...), page.NextLink; link == "" {
			return all, nil
		}
	}
	return nil, armcall.Malformed("no whole list of permissions")
}

// Send makes one call to a path, or to a link from a reply. The body and into may be nil.
func (b *Backend) Send(ctx context.Context, method, link, ifMatch string, body, into any) (http.Header, error) {
	if strings.HasPrefix(link, "/") {
		link = strings.TrimSuffix(b.plain.Endpoint(), "/") + link
	}
	request, err := runtime.NewRequest(ctx, method, link)
	if err == nil && body != nil {
		err = runtime.MarshalAsJSON(request, body)
	}
	if err != nil {
		return nil, err
	}
	if ifMatch != "" {
		request.Raw().Header.Set("If-Match", ifMatch)
	}
	runtime.SkipBodyDownload(request) // a region's sizes take megabytes
	response, err := b.plain.Pipeline().Do(request)
	if err != nil {
		return nil, armcall.Classify(err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, armcall.Classify(runtime.NewResponseError(response))
	case into != nil && json.NewDecoder(response.Body).Decode(into) != nil:
		return nil, armcall.Malformed("no JSON")
	}
	return response.Header, nil
}
