package pool

import "headcount.dev/headcount/api"

// Request says who asks to scale, pause or resume a pool, and with which options.
type Request struct {
	// Actor names the caller in the history, and grants nothing. It is api.ActorAPI if empty.
	Actor api.Actor
	// IdempotencyKey makes an increase or a decrease safe to repeat: a second request with the same key changes nothing.
	IdempotencyKey string
	// Async lets an increase or a delete be queued if it cannot be sent now. Otherwise the caller is told when to ask again.
	Async bool
	// Partial lets an increase take as many instances as fit under the maximum and the quota.
	Partial bool
	// Gather says that more increases may follow at once, so that they may be sent together. It needs Async.
	Gather bool
}

// GatherPreference is the name of Request.Gather in the Prefer header.
const GatherPreference = "gather"
