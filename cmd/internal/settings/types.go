package settings

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/pool"
)

// List is comma-separated values, without blanks.
type List []string

// Decode implements envconfig.Decoder.
func (l *List) Decode(value string) error {
	*l = nil
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.ContainsFunc(*l, func(s string) bool { return strings.EqualFold(s, item) }) {
			*l = append(*l, item)
		}
	}
	return nil
}

// Tags is k=v,k=v.
type Tags map[string]string

// Decode implements envconfig.Decoder.
func (t *Tags) Decode(value string) error {
	var items List
	_ = items.Decode(value)
	*t = Tags{}
	for _, item := range items {
		name, tag, ok := strings.Cut(item, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if _, repeated := (*t)[name]; !ok || name == "" || repeated {
			return fmt.Errorf("%q is not of the form name=value, with each name once", item)
		}
		(*t)[name] = strings.TrimSpace(tag)
	}
	return nil
}

// Bounds is min:max:name,..., where a name is a set's name or a pool ID.
type Bounds map[string]pool.Bounds

// Decode implements envconfig.Decoder.
func (b *Bounds) Decode(value string) error {
	var items List
	_ = items.Decode(value)
	*b = Bounds{}
	for _, item := range items {
		parts := strings.SplitN(item, ":", 3)
		if len(parts) < 3 || strings.TrimSpace(parts[2]) == "" {
			return fmt.Errorf("%q is not of the form min:max:name", item)
		}
		name := strings.ToLower(strings.TrimSpace(parts[2]))
		if _, repeated := (*b)[name]; repeated {
			return fmt.Errorf("%q has two different bounds", name)
		}
		bounds, err := pool.ParseBounds(parts[0], parts[1])
		if err != nil {
			return fmt.Errorf("in %q: %w", item, err)
		}
		(*b)[name] = bounds
	}
	return nil
}

// Base64 is a file's content in a variable.
type Base64 []byte

// Decode implements envconfig.Decoder.
func (b *Base64) Decode(value string) (err error) {
	if *b, err = base64.StdEncoding.DecodeString(value); err != nil {
		return errors.New("it is not base64")
	}
	return nil
}
