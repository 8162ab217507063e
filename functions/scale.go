package functions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/pool"
)

const (
	resizeShape = `{"delta":2}`
	deleteShape = `{"nodes":[{"name":"…","providerID":"…","annotations":{}}]}`
	maxNodes    = 5000 // a whole cluster
)

func (s *server) resize(kind string, change func(App, context.Context, pool.ID, int, pool.Request) (api.Pool, error)) action {
	return func(w http.ResponseWriter, r *http.Request) error {
		var body struct {
			Delta   *int32 `json:"delta"` // small enough that no sum overflows
			Partial bool   `json:"partial"`
		}
		if err := readStrict(w, r, &body, resizeShape, false); err != nil {
			return err
		}
		if body.Delta == nil {
			return misshapen(resizeShape, "delta is missing")
		}
		request := requestOf(r)
		if request.Partial = body.Partial; body.Partial && kind != "increase" {
			return misshapen(resizeShape, "only an increase can be partial")
		}
		view, err := change(s.app, r.Context(), poolID(r), int(*body.Delta), request)
		return answerScaled(w, r, kind, view, err)
	}
}

func (s *server) deleteNodes(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Nodes []json.RawMessage `json:"nodes"` // decoded apart, since a node may have more fields, such as labels
	}
	if err := readStrict(w, r, &body, deleteShape, false); err != nil {
		return err
	}
	if len(body.Nodes) > maxNodes {
		return fault.New(fault.TooLarge, "there are more nodes than the limit of %d", maxNodes)
	}
	nodes := make([]api.NodeRef, len(body.Nodes))
	for n, node := range body.Nodes {
		if err := json.Unmarshal(node, &nodes[n]); err != nil {
			return misshapen(deleteShape, fmt.Sprintf("node %d: %s", n+1, explain(err)))
		}
	}
	view, err := s.app.DeleteNodes(r.Context(), poolID(r), nodes, requestOf(r))
	return answerScaled(w, r, "delete", view, err)
}

// requestOf reads the actor and the options from the headers. The Prefer header is that of RFC 7240.
func requestOf(r *http.Request) pool.Request {
	request := pool.Request{IdempotencyKey: r.Header.Get("Idempotency-Key")}
	// The agent may say that it calls for the autoscaler. No caller can claim to be any other actor.
	if r.Header.Get(history.ActorHeader) == string(api.ActorAutoscaler) {
		request.Actor = api.ActorAutoscaler
	}
	for preference := range strings.SplitSeq(strings.Join(r.Header.Values("Prefer"), ","), ",") {
		switch name, _, _ := strings.Cut(preference, ";"); strings.ToLower(strings.TrimSpace(name)) {
		case "respond-async":
			request.Async = true
		case pool.GatherPreference:
			request.Gather = true
		}
	}
	return request
}

// answerScaled is like answer, but says 202 to a caller that was willing to wait, while an operation of its kind is queued.
func answerScaled(w http.ResponseWriter, r *http.Request, kind string, view api.Pool, err error) error {
	queued := slices.ContainsFunc(view.Operations, func(o api.Operation) bool { return o.Kind == kind && o.Stage == api.Queued })
	if err != nil || !queued || !requestOf(r).Async {
		return answer(w, view, err)
	}
	w.Header().Set("Preference-Applied", "respond-async")
	encode(w, http.StatusAccepted, "application/json", view)
	return nil
}
