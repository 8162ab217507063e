package functions

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

const (
	headerTime   = 10 * time.Second
	transferTime = 30 * time.Second // to send a whole request, or to take an answer
	idleTime     = 2 * time.Minute
	maxHeaders   = 64 << 10

	routeTime      = 200 * time.Second // Azure cuts an HTTP answer off at 230 s
	invocationTime = 270 * time.Second // host.json's functionTimeout is 5 min

	// Both fit in the 30 s that Kubernetes gives a pod to stop.
	drainTime  = 15 * time.Second
	cancelTime = 10 * time.Second
)

// Serve answers on the listener until ctx ends. Requests in flight then get time to finish, and any
// that are left are cancelled.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       transferTime,
		WriteTimeout:      invocationTime + transferTime, // begin shortens it once there is an answer
		IdleTimeout:       idleTime,
		MaxHeaderBytes:    maxHeaders,

		DisableGeneralOptionsHandler: true, // it would answer without the token
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return errors.Join(fmt.Errorf("serving HTTP: %w", err), server.Close())
	case <-ctx.Done():
	}

	defer time.AfterFunc(drainTime, cancelRequests).Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime+cancelTime)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		return server.Close()
	}
	return nil
}
