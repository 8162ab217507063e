package pace

import (
	"time"

	"headcount.dev/headcount/internal/pool"
)

// AKS's bucket for writing one agent pool holds 20 calls and gains one a minute. Its replies do not say
// what is left, and upgrades and people draw on it too, so we keep to half of it.
const (
	putRefill = time.Minute
	putBurst  = 10
)

// Puts runs until the calls that we have taken from that bucket are back in it.
type Puts struct{ pool.Timer }

// Draw notes a call, and returns the hold before the next.
func (p *Puts) Draw(now time.Time) Hold {
	p.Timer = pool.StartTimer(now, p.Left(now)+putRefill)
	if wait := p.For - (putBurst-1)*putRefill; wait > 0 {
		return Hold{pool.StartTimer(now, wait)}
	}
	return Hold{}
}

// A look at AKS draws on a bucket that all pools share, which holds 60 calls and gains one a second.
// Of our half, a group's lists take 15 at once and 6 a minute. This is the rest.
const (
	lookRefill = 2500 * time.Millisecond
	lookBurst  = 15
)

// Looks runs until the calls that the pools' background reads have taken from that bucket are back in it.
type Looks struct{ pool.Timer }

// Draw books a call, and returns the wait for it. So the pools take turns, and none is passed over.
func (l *Looks) Draw(now time.Time) time.Duration {
	l.Timer = pool.StartTimer(now, l.Left(now)+lookRefill)
	return max(0, l.For-lookBurst*lookRefill)
}
