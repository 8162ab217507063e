package endpoint

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/loopback"
)

// Storage is a container or a queue, with its credentials. It uses Key if that is set, then Identity, then whatever the URL carries.
type Storage struct {
	URL          *url.URL
	Account, Key string
	Identity     azcore.TokenCredential
}

// ParseStorage chooses the credentials. It prefers the connection string, then a signature in the URL, then the identity.
// Only the URL says where calls go, so the connection string's endpoints are not used.
func ParseStorage(raw, connectionString string, identity azcore.TokenCredential) (Storage, error) {
	u, err := Parse(raw)
	if err != nil {
		return Storage{}, err
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	s := Storage{URL: u}
	switch {
	case u.Path == "":
		err = fault.New(fault.Invalid, "the URL names only the account %s; add /<name>", u.Host)
	case strings.TrimSpace(connectionString) != "":
		err = s.authenticate(connectionString)
	case u.Query().Has("sig"):
	case identity == nil && !loopback.Host(u.Hostname()):
		err = fault.New(fault.Invalid, "%s needs a connection string or an identity", u.Host)
	default:
		s.Identity = identity
	}
	return s, err
}

func (s *Storage) authenticate(connectionString string) error {
	fields := map[string]string{}
	for field := range strings.SplitSeq(connectionString, ";") {
		name, value, _ := strings.Cut(field, "=")
		fields[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	switch account, key, signature := fields["accountname"], fields["accountkey"], fields["sharedaccesssignature"]; {
	case account != "" && key != "":
		if _, err := base64.StdEncoding.DecodeString(key); err != nil {
			return fault.New(fault.Invalid, "the connection string's AccountKey is not base64")
		}
		s.Account, s.Key, s.URL.RawQuery = account, key, ""
	case signature != "":
		query, err := url.ParseQuery(strings.TrimPrefix(signature, "?"))
		if err != nil || !query.Has("sig") {
			return fault.New(fault.Invalid, "the connection string's SharedAccessSignature is not a query with sig in it")
		}
		s.URL.RawQuery = query.Encode()
	default:
		return fault.New(fault.Invalid, "the connection string needs AccountName and AccountKey, or SharedAccessSignature")
	}
	return nil
}
