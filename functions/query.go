package functions

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/text"
)

// A request with an ignored parameter would not do what its caller meant. So each route names the parameters that it reads.

// get is a route that reads these query parameters, and refuses any other.
func get(handler http.HandlerFunc, parameters ...string) methods {
	hint := "it takes none"
	if len(parameters) > 0 {
		hint = "it takes " + strings.Join(parameters, ", ")
	}
	return methods{http.MethodGet: withQuery(handler, parameters, hint)}
}

// post is a route that reads only its body.
func post(handler http.HandlerFunc) methods {
	return methods{http.MethodPost: withQuery(handler, nil, "it takes its arguments as JSON in the body")}
}

// withQuery refuses unknown parameters. It does not log the refusal, since a mistyped key can end up in a parameter's name.
func withQuery(handler http.HandlerFunc, parameters []string, hint string) http.HandlerFunc {
	// The first is the Functions host's key, and the Azure portal adds the second to the URLs that it shows.
	known := append([]string{"code", "clientId"}, parameters...)
	return func(w http.ResponseWriter, r *http.Request) {
		if flaw := flawOf(r.URL.RawQuery, known, hint); flaw != "" {
			writeProblem(w, problemOf(fault.New(fault.Invalid, "%s", flaw)))
			return
		}
		handler(w, r)
	}
}

// flawOf says what would be ignored in a query, if anything.
func flawOf(query string, known []string, hint string) string {
	values, err := url.ParseQuery(query)
	if err != nil {
		return "the query cannot be read: " + err.Error()
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case !slices.Contains(known, name):
			return fmt.Sprintf("this route has no query parameter %q; %s", text.Clip(name, 40), hint)
		case len(values[name]) > 1:
			return fmt.Sprintf("query parameter %q is given %d times; give it once", name, len(values[name]))
		}
	}
	return ""
}
