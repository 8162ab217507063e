package queue_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"

	"headcount.dev/headcount/adapters/queue"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnAzurite(t *testing.T) {
	azurite := testenv.StartAzurite(t)
	proxy := testenv.StartProxy(t, azurite.QueueURL)
	url := proxy.URL + "/devstoreaccount1/rechecks"
	q, err := queue.New(url, azurite.ConnectionString, nil)
	must(t, err)
	if len(proxy.Requests()) > 0 {
		t.Fatal("New made a call")
	}

	t.Run("a task arrives as base64 JSON on a queue that was missing", func(t *testing.T) {
		must(t, q.Send(t.Context(), handlers.Task{Job: "hidden"}, time.Hour))
		must(t, q.Send(t.Context(), handlers.Task{Pool: "grün(1):gpu", Due: time.Date(2026, 1, 5, 10, 0, 0, 5e6, time.UTC)}, 0))
		reader, err := azqueue.NewQueueClientFromConnectionString(azurite.ConnectionString, "rechecks", nil)
		must(t, err)
		got, err := reader.DequeueMessages(t.Context(), &azqueue.DequeueMessagesOptions{NumberOfMessages: new(int32(32))})
		must(t, err)
		want := base64.StdEncoding.EncodeToString([]byte(`{"pool":"grün(1):gpu","due":"2026-01-05T10:00:00.005Z"}`))
		if len(got.Messages) != 1 || *got.Messages[0].MessageText != want {
			t.Errorf("got %d messages, want only %s", len(got.Messages), want)
		}
	})

	t.Run("the delay is rounded up to seconds", func(t *testing.T) {
		for delay, want := range map[time.Duration]string{
			-time.Minute: "0", time.Nanosecond: "1", 2 * time.Second: "2", 2001 * time.Millisecond: "3", 1000 * time.Hour: "86400",
		} {
			proxy.Reset()
			must(t, q.Send(t.Context(), handlers.Task{Job: "job"}, delay))
			if sent := proxy.Requests(); len(sent) != 1 || sent[0].Query.Get("visibilitytimeout") != want {
				t.Errorf("%s: sent %v, want one request with %s", delay, sent, want)
			}
		}
	})

	t.Run("a failure is an error without the signature", func(t *testing.T) {
		signed, err := queue.New(url+"?sv=2020-02-10&sig=TOPSECRET", "", nil)
		must(t, err)
		page := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Error(w, r.URL.String(), http.StatusBadGateway)
		}
		for _, broken := range []testenv.Fault{nil, testenv.Down, testenv.Garbage, page} {
			proxy.SetFault(broken)
			err := signed.Send(t.Context(), handlers.Task{Job: "job"}, 0)
			if err == nil || fault.Is(err, fault.Rejected) != (broken == nil) || strings.Contains(err.Error(), "TOPSECRET") {
				t.Errorf("got %v", err)
			}
		}
	})
}
