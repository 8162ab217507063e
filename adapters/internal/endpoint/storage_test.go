package endpoint_test

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"

	"headcount.dev/headcount/adapters/internal/endpoint"
	"headcount.dev/headcount/internal/fault"
)

const ledger = "https://shop.blob.example/ledger"

func TestTheWayIn(t *testing.T) {
	for _, test := range []struct {
		url, connection, wantURL, wantKey string
		wantIdentity                      bool
	}{
		{url: " " + ledger + "/\r\n", connection: " \n", wantURL: ledger, wantIdentity: true},
		{url: ledger + "?sig=a", wantURL: ledger + "?sig=a"},
		{url: ledger + "?sig=a", connection: "AccountName=shop;AccountKey=a2V5cw==;BlobEndpoint=https://other.example;", wantURL: ledger, wantKey: "a2V5cw=="},
		{url: ledger, connection: " accountname=shop; ACCOUNTKEY=a2V5cw==\r\n", wantURL: ledger, wantKey: "a2V5cw=="},
		{url: ledger, connection: "SharedAccessSignature=?sv=1&sig=a%2Bb", wantURL: ledger + "?sig=a%2Bb&sv=1"},
	} {
		got, err := endpoint.ParseStorage(test.url, test.connection, &fake.TokenCredential{})
		if err != nil || got.URL.String() != test.wantURL || got.Key != test.wantKey || (got.Identity != nil) != test.wantIdentity {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}

func TestBadSettingsNameTheCauseAndNoSecret(t *testing.T) {
	for _, test := range []struct{ url, connection, cause string }{
		{"", "", "must have the form"},
		{"https://shop.blob.example/%zz?sig=SECRET", "", "must have the form"},
		{"https://me:SECRET@shop.blob.example/ledger", "", "must have the form"},
		{"AccountName=shop;AccountKey=SECRET", "", "must have the form"},
		{"http://shop.blob.example/ledger?sig=SECRET", "", "needs https"},
		{"http://127.0.0.1.example/ledger?sig=SECRET", "", "needs https"},
		{"https://shop.blob.example/?sig=SECRET", "", "names only the account"},
		{ledger, "", "needs a connection string or an identity"},
		{ledger, "SECRET", "needs AccountName and AccountKey"},
		{ledger, "UseDevelopmentStorage=true", "needs AccountName and AccountKey"},
		{ledger, "AccountName=shop;AccountKey=SECRET!", "not base64"},
		{ledger, "SharedAccessSignature=sig=SECRET%zz", "not a query"},
	} {
		_, err := endpoint.ParseStorage(test.url, test.connection, nil)
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), test.cause) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
