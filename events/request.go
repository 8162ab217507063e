package events

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/cloudevents/sdk-go/v2/binding"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"headcount.dev/headcount/internal/fault"
)

const validationType = "Microsoft.EventGrid.SubscriptionValidationEvent"

// Delivery is what one request carries.
type Delivery struct {
	Triggers       []Trigger
	ValidationCode string // if set, Event Grid's handshake waits for it to be echoed
}

// ParseRequest reads a webhook's request, which is a CloudEvent in binary mode or anything that Parse takes.
// Senders use many content types for structured events and batches, so the body itself decides which of the two it is.
func ParseRequest(ctx context.Context, header http.Header, body []byte) (Delivery, error) {
	if len(body) > MaxBody {
		return Delivery{}, fault.New(fault.TooLarge, "the body is larger than the limit of %d MiB", MaxBody>>20)
	}
	message := cehttp.NewMessage(header, io.NopCloser(bytes.NewReader(body)))
	if message.ReadEncoding() != binding.EncodingBinary {
		return parse(body, maxBatch)
	}
	if err := checkDepth(body); err != nil {
		return Delivery{}, err
	}
	if len(body) > 0 && strings.Contains(strings.ToLower(header.Get("Content-Type")), "json") && !json.Valid(body) {
		return Delivery{}, fault.New(fault.Invalid, "the event's data is not valid JSON")
	}
	e := fromSDK(binding.ToEvent(ctx, message))
	// Headers are percent-encoded, and a resource group's name need not be ASCII.
	if subject, err := url.PathUnescape(e.subject); err == nil {
		e.subject = subject
	}
	var delivery Delivery
	delivery.add(e)
	return delivery, nil
}

func (d *Delivery) add(e envelope) {
	t := e.trigger()
	if t.Kind == Foreign && strings.EqualFold(e.kind, validationType) {
		var data struct{ ValidationCode string }
		if json.Unmarshal(e.data, &data) == nil && data.ValidationCode != "" {
			d.ValidationCode, t.Reason = data.ValidationCode, "it is Event Grid's handshake"
		} else {
			t.Kind, t.Reason = Malformed, "the handshake has no data.validationCode"
		}
	}
	d.Triggers = append(d.Triggers, t)
}
