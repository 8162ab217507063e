package blob_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"headcount.dev/headcount/adapters/blob"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/ledger/storetest"
	"headcount.dev/headcount/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url, connectionString string) *blob.Store {
	t.Helper()
	store, err := blob.New(url, connectionString, nil)
	must(t, err)
	return store
}

func newName() string { return "/" + strings.ToLower(rand.Text()) }

func TestOnAzurite(t *testing.T) {
	azurite := testenv.StartAzurite(t)
	t.Run("conforms", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) ledger.Store { return open(t, azurite.BlobURL+newName(), azurite.ConnectionString) })
	})
	t.Run("an unchanged blob is not downloaded", func(t *testing.T) {
		store := open(t, azurite.BlobURL+newName(), azurite.ConnectionString)
		known, err := store.Put(t.Context(), "key", []byte("value"), "")
		must(t, err)
		if value, version, err := store.GetChanged(t.Context(), "key", known); value != nil || version != known || err != nil {
			t.Errorf("got %q at version %q and %v, want only version %q", value, version, err, known)
		}
	})
	t.Run("a large value is compressed", func(t *testing.T) { compression(t, azurite) })
	t.Run("an unanswered write", func(t *testing.T) { unansweredWrites(t, azurite) })
	t.Run("a signature signs in", func(t *testing.T) { signatures(t, azurite) })
	t.Run("a list follows its pages, or fails whole", func(t *testing.T) { pages(t, azurite) })
}

// twoWays returns one new container, directly and through a proxy.
func twoWays(t *testing.T, azurite *testenv.Azurite) (direct, proxied *blob.Store, proxy *testenv.Proxy) {
	at, err := url.Parse(azurite.BlobURL + newName())
	must(t, err)
	proxy = testenv.StartProxy(t, azurite.BlobURL)
	return open(t, at.String(), azurite.ConnectionString), open(t, proxy.URL+at.Path, azurite.ConnectionString), proxy
}

func add(ctx context.Context, store ledger.Store, amount int) error {
	doc, err := ledger.Open(ctx, store, "sum", func(bool) *int { return new(0) })
	if err != nil {
		return err
	}
	return doc.Update(ctx, func(sum *int) { *sum += amount })
}

func unansweredWrites(t *testing.T, azurite *testenv.Azurite) {
	drop := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	fail := func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) }
	for name, test := range map[string]struct {
		before, rival int // what is stored at first, and what another writer adds before the retry
		lands         bool
		answer        func(http.ResponseWriter)
		open          bool // the outcome cannot be known
		want          int
	}{
		"that landed is recognised":            {before: 10, lands: true, answer: drop, want: 11},
		"that landed with a 500 is recognised": {before: 10, lands: true, answer: fail, want: 11},
		"that created the blob is recognised":  {lands: true, answer: drop, want: 1},
		"that did not land is retried":         {before: 10, answer: drop, want: 11},
		"under a later one is not made again":  {before: 10, rival: 100, lands: true, answer: drop, open: true, want: 111},
		"is not mistaken for a rival's twin":   {before: 10, rival: 1, answer: drop, open: true, want: 11},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			direct, proxied, proxy := twoWays(t, azurite)
			_, err := direct.Put(ctx, "makes the container", nil, "")
			must(t, err)
			must(t, add(ctx, direct, test.before))
			var struck atomic.Bool
			proxy.SetFault(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Method != http.MethodPut || struck.Swap(true) {
					server.ServeHTTP(w, r)
					return
				}
				if test.lands {
					server.ServeHTTP(httptest.NewRecorder(), r)
				}
				if err := add(ctx, direct, test.rival); err != nil {
					t.Error(err)
				}
				test.answer(w)
			})
			if err := add(ctx, proxied, 1); fault.Is(err, fault.Unavailable) != test.open || (err != nil) != test.open {
				t.Errorf("got %v", err)
			}
			sum, err := ledger.Read[int](ctx, direct, "sum")
			must(t, err)
			if *sum != test.want {
				t.Errorf("the sum is %d, want %d", *sum, test.want)
			}
		})
	}
}

func signatures(t *testing.T, azurite *testenv.Azurite) {
	account, err := service.NewClientFromConnectionString(azurite.ConnectionString, nil)
	must(t, err)
	signed, err := account.GetSASURL(sas.AccountResourceTypes{Container: true, Object: true},
		sas.AccountPermissions{Read: true, Write: true, Create: true}, time.Now().Add(time.Hour), nil)
	must(t, err)
	_, query, _ := strings.Cut(signed, "?")
	at := azurite.BlobURL + newName()
	for _, store := range []*blob.Store{open(t, at+"/?"+query, ""), open(t, at, "SharedAccessSignature="+query)} {
		must(t, add(t.Context(), store, 1))
		if _, err := store.List(t.Context(), ""); !fault.Is(err, fault.Rejected) || strings.Contains(err.Error(), "sig=") {
			t.Errorf("a list without the right to gave %v", err)
		}
	}
}

func pages(t *testing.T, azurite *testenv.Azurite) {
	name, proxy := newName(), testenv.StartProxy(t, azurite.BlobURL)
	direct := open(t, azurite.BlobURL+name, azurite.ConnectionString)
	for n := range 5 {
		_, err := direct.Put(t.Context(), fmt.Sprint(n), nil, "")
		must(t, err)
	}
	// A signature, unlike a key, lets the proxy ask for smaller pages.
	account, err := service.NewClientFromConnectionString(azurite.ConnectionString, nil)
	must(t, err)
	signed, err := account.NewContainerClient(name[1:]).GetSASURL(sas.ContainerPermissions{List: true}, time.Now().Add(time.Hour), nil)
	must(t, err)
	at, err := url.Parse(signed)
	must(t, err)
	store := open(t, proxy.URL+at.RequestURI(), "")
	var broken atomic.Bool
	proxy.SetFault(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if broken.Load() && r.URL.Query().Has("marker") {
			testenv.Down(w, r, server)
		}
		r.URL.RawQuery += "&maxresults=2"
		server.ServeHTTP(w, r)
	})
	if all, err := store.List(t.Context(), ""); err != nil || len(all) != 5 || len(proxy.Requests()) != 3 {
		t.Errorf("got %v, %v in %d requests", all, err, len(proxy.Requests()))
	}
	broken.Store(true)
	if some, err := store.List(t.Context(), ""); err == nil || some != nil {
		t.Errorf("got %v, %v", some, err)
	}
}

func TestNoAnswerIsNeitherAbsenceNorAConflictAndShowsNoSecret(t *testing.T) {
	const secret = "TOPSECRET"
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/elsewhere?"+r.URL.RawQuery)
			http.Error(w, r.URL.String(), code)
		}
	}
	for name, answer := range map[string]http.HandlerFunc{
		"dropped": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a page":  func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") },
		"empty":   func(http.ResponseWriter, *http.Request) {},
		"307":     status(307), "403": status(403), "404": status(404), "409": status(409), "412": status(412), "503": status(503),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(answer)
			defer server.Close()
			store := open(t, server.URL+"/account/ledger?sv=1&sig="+secret, "")
			_, _, getErr := store.Get(t.Context(), "key")
			_, putErr := store.Put(t.Context(), "key", nil, "1")
			_, listErr := store.List(t.Context(), "")
			for n, err := range []error{getErr, putErr, listErr, store.Delete(t.Context(), "key", "1")} {
				if err == nil || fault.Is(err, fault.NotFound) || fault.Is(err, fault.Conflict) || strings.Contains(err.Error(), secret) {
					t.Errorf("call %d gave %v", n, err)
				}
			}
		})
	}
}

type identity struct{}

func (identity) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: options.Scopes[0], ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestTheIdentitySignsIn(t *testing.T) {
	var authorization atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		w.Header().Set("ETag", `"0x1"`)
	}))
	defer server.Close()
	store, err := blob.New(server.URL+"/account/ledger", "", identity{})
	must(t, err)
	_, _, err = store.Get(t.Context(), "key")
	must(t, err)
	if got := authorization.Load(); got != "Bearer https://storage.azure.com/.default" {
		t.Errorf("got %q", got)
	}
}

func TestATryThatHangsIsGivenUpForAnother(t *testing.T) {
	t.Parallel()
	var tries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			<-r.Context().Done()
		}
		w.Header().Set("ETag", `"0x1"`)
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if _, version, err := open(t, server.URL+"/account/ledger", "").Get(ctx, "key"); err != nil || version != "0x1" {
		t.Errorf("got %q, %v", version, err)
	}
}
