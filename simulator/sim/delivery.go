package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"
)

// Delivery loses, repeats and reorders events, as Event Grid may. Each rate is a chance from 0 to 1 per event. It is not safe for
// concurrent use.
type Delivery struct {
	Loss    float64 `json:"loss,omitempty"`
	Repeat  float64 `json:"repeat,omitempty"`
	Reorder float64 `json:"reorder,omitempty"`
	Seed    uint64  `json:"seed,omitempty"`

	random *rand.Rand
}

// Validate reports a rate that is not a chance.
func (d *Delivery) Validate() error {
	for _, rate := range []float64{d.Loss, d.Repeat, d.Reorder} {
		if isChance := rate >= 0 && rate <= 1; !isChance {
			return fmt.Errorf("loss, repeat and reorder must be from 0 to 1, not %v", rate)
		}
	}
	return nil
}

// Mangle returns the events as they would arrive. Successive calls continue one seeded sequence.
func (d *Delivery) Mangle(events []json.RawMessage) []json.RawMessage {
	if d.random == nil {
		d.random = rand.New(rand.NewPCG(d.Seed, 0))
	}
	var out []json.RawMessage
	for _, e := range events {
		if d.random.Float64() < d.Loss {
			continue
		}
		out = append(out, e)
		if d.random.Float64() < d.Repeat {
			out = append(out, e)
		}
	}
	for i := 1; i < len(out); i++ {
		if d.random.Float64() < d.Reorder {
			j := d.random.IntN(i)
			out[i], out[j] = out[j], out[i]
		}
	}
	return out
}

// Webhook is where Deliver posts events.
type Webhook struct {
	URL     string
	Header  http.Header
	Every   time.Duration // between rounds, in real time; default 250ms
	OnError func(error)   // optional; hears of each post that failed
}

// Deliver posts each event to the webhook until ctx ends, and then returns nil.
// Like Event Grid it tries a failed post again, 30 times at most, unless the
// status was 400, 401, 403 or 413.
func (a *Azure) Deliver(ctx context.Context, to Webhook, d Delivery) error {
	if u, err := url.Parse(to.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the webhook must be an http or https URL")
	}
	if err := d.Validate(); err != nil {
		return err
	}
	type pending struct {
		event    json.RawMessage
		attempts int
	}
	var queue []pending
	client := &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	rounds := time.NewTicker(cmp.Or(max(to.Every, 0), 250*time.Millisecond))
	defer rounds.Stop()
	for {
		for _, e := range d.Mangle(a.TakeEvents()) {
			queue = keep(queue, pending{event: e})
		}
		for retry := false; len(queue) > 0 && !retry; {
			p := queue[0]
			queue = queue[1:]
			var err error
			if retry, err = to.post(ctx, client, p.event); err != nil && ctx.Err() == nil && to.OnError != nil {
				to.OnError(err)
			}
			if p.attempts++; retry && p.attempts < 30 {
				queue = append(queue, p)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-rounds.C:
		}
	}
}

func (w Webhook) post(ctx context.Context, client *http.Client, event json.RawMessage) (retry bool, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(event))
	if err != nil {
		return false, err
	}
	req.Header.Set("Origin", "eventgrid.azure.net") // as on each of Event Grid's CloudEvents deliveries
	maps.Copy(req.Header, w.Header)
	req.Header.Set("Content-Type", "application/cloudevents+json; charset=utf-8")
	resp, err := client.Do(req)
	if err != nil {
		// The wrapper prints the URL, whose query may hold a function key.
		return true, fmt.Errorf("deliver an event: %w", errors.Unwrap(err))
	}
	_ = resp.Body.Close()
	if resp.StatusCode >= http.StatusOK && resp.StatusCode <= http.StatusNoContent {
		return false, nil
	}
	switch err = fmt.Errorf("deliver an event: status %d", resp.StatusCode); resp.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge:
		return false, err
	}
	return true, err
}
