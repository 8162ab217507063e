//go:build bench

package cost

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/internal/testenv/funchost"
)

// These rows count the bytes that pass between the app and Blob Storage for one large or busy pool.

func TestCostAtFullSizeOfANodeJoiningALargePool(t *testing.T) {
	const limit = 400e3
	t.Parallel() // most of its time goes on waiting
	r := startRig(t, size{pools: 1, nodesPerPool: 900})
	added, events := r.grow(poolID(0), 1)
	must(t, r.app.Deliver(events...))
	r.awaitLongList()
	u := r.measure(func() {
		r.nodes.Create(nodeOf(added[0], false))
		r.awaitPhase(api.Running, added...)
		time.Sleep(quietTime) // so that the agent delivers the two changes apart
		delivered := len(r.agentToApp.exchanges())
		r.nodes.SetCondition(added[0].NodeName, corev1.NodeReady, true)
		r.awaitDelivery(delivered, added[0].NodeName)
		r.awaitLongList()
	})
	printBytes(t, "A Node joins a pool of 900", u, limit, u.blobs())
}

// awaitLongList is settle with more patience, since the read budget allows a list of ten pages only every two minutes.
func (r *rig) awaitLongList() {
	for began := time.Now(); r.settled(began) != nil && time.Since(began) < 2*time.Minute; {
		time.Sleep(quietTime)
	}
	r.settle()
}

func TestCostAtFullSizeOfQueuedRequests(t *testing.T) {
	const requests, clients, limit = 500, 4, 684e6 / 5
	t.Parallel()
	r, pool := startRig(t, size{pools: 1, nodesPerPool: 10}), poolID(0)
	first := len(r.appToBlobs.exchanges())
	var queued atomic.Int32
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for range requests / clients {
				status, body := funchost.Send(t, http.MethodPost, r.app.URL("/api/pools/"+pool+"/increase"), r.app.Keys["Scale"],
					[]byte(`{"delta":1}`), "Prefer", "respond-async")
				if status == http.StatusAccepted {
					queued.Add(1)
				} else if status != http.StatusOK {
					t.Errorf("an increase got %d %s", status, body)
					return
				}
			}
		})
	}
	running.Wait()
	testenv.Eventually(t, "the queued requests to reach Azure", func() error {
		if got, want := len(r.vms(pool)), r.size.nodesPerPool+requests; got != want {
			return fmt.Errorf("the set has %d VMs, want %d", got, want)
		}
		return nil
	})
	if queued.Load() < requests*9/10 {
		t.Errorf("only %d of %d requests were queued", queued.Load(), requests)
	}
	var u usage
	u.addBlobs(r.appToBlobs.exchanges(), first)
	printBytes(t, "500 queued requests on one pool, from four clients", u, limit,
		fmt.Sprintf("%s; %d%% of the writes lost their race", u.blobs(), 100*u.lostWrites/u.blobWrites))
}

func printBytes(t *testing.T, work string, u usage, limit int, measured string) {
	verdict := "met"
	if u.blobBytes > limit {
		verdict = "MISSED"
		t.Fail()
	}
	fmt.Printf("| %s | %s | %s | %s |\n", work, amount(limit), measured, verdict)
}
