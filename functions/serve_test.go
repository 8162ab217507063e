package functions_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"headcount.dev/headcount/functions"
)

// pipes is a listener in memory, so that the server's time-outs run on synctest's clock.
type pipes struct {
	waiting chan net.Conn
	closed  chan struct{}
}

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p.closed); return nil }

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.waiting:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// serve returns a function that opens a connection and sends text, and one that stops the server.
func serve(t *testing.T, handler http.Handler) (send func(string) net.Conn, stop func()) {
	listener := pipes{make(chan net.Conn), make(chan struct{})}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- functions.Serve(ctx, listener, handler) }()
	send = func(text string) net.Conn {
		client, server := net.Pipe()
		listener.waiting <- server
		_, err := io.WriteString(client, text)
		must(t, err)
		synctest.Wait()
		return client
	}
	return send, func() { cancel(); must(t, <-done) }
}

func TestSlowClientsTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, stop := serve(t, functions.Routes(nil, functions.Options{}))
		defer stop()
		const post = "POST /api/events HTTP/1.1\r\nHost: localhost\r\n"
		for _, c := range []struct {
			name, sent, answer string
			after              time.Duration
		}{
			{"half a header", post, "", 10 * time.Second},
			{"half a body", post + "Content-Length: 10\r\n\r\n[", "HTTP/1.1 503", 30 * time.Second},
			{"half a chunked body", post + "Transfer-Encoding: chunked\r\n\r\n1\r\n[\r\n", "HTTP/1.1 503", 30 * time.Second},
			{"too long a body", post + "Content-Length: 5000000\r\n\r\n", "HTTP/1.1 413", time.Second},
			{"idle", "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", "HTTP/1.1 200", 2 * time.Minute},
		} {
			start := time.Now()
			got, _ := io.ReadAll(send(c.sent))
			if took := time.Since(start); !strings.HasPrefix(string(got), c.answer) || took > c.after {
				t.Errorf("%s: closed after %s with %q", c.name, took, got)
			}
		}

		deaf := send("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
		time.Sleep(31 * time.Second)
		if got, _ := io.ReadAll(deaf); len(got) > 0 {
			t.Errorf("the answer still waited for its reader: %q", got)
		}
	})
}

func TestShutdownDrainsAndThenCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, stop := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			work, _ := time.ParseDuration(r.URL.Path[1:])
			select {
			case <-time.After(work):
				_, _ = io.WriteString(w, "finished")
			case <-r.Context().Done():
				_, _ = io.WriteString(w, "cancelled")
			}
		}))
		request := func(work, want string) {
			conn := send("GET /" + work + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
			go func() {
				if got, _ := io.ReadAll(conn); !strings.HasSuffix(string(got), want) {
					t.Errorf("work of %s ended in %q", work, got)
				}
			}()
		}
		request("2m", "finished") // the time-outs for slow clients must not cut slow work short
		time.Sleep(3 * time.Minute)
		request("5s", "finished")
		request("1h", "cancelled")
		stop()
	})
}
