package cost

import (
	"net/http"
	"slices"
)

// usage is what one piece of work cost.
type usage struct {
	wholeLists int // of Nodes
	kubeBytes  int // in the API server's answers to the app

	blobReads, blobWrites, blobLists int
	needlessReads                    int // of a blob that nobody has written since it was last read
	lostWrites                       int // refused because another write came first
	blobBytes                        int // in both directions

	answerBytes int // in the app's answers to the agent
}

func (u *usage) addKube(exchanges []exchange) {
	for _, e := range exchanges {
		u.kubeBytes += e.answer
		if beginsWholeList(e) {
			u.wholeLists++
		}
	}
}

// beginsWholeList is true of a list's first page alone, so that a list counts once. Asking for one
// Node, such as to learn the cluster's resourceVersion, is no whole list.
func beginsWholeList(e exchange) bool {
	query := e.url.Query()
	narrowed := query.Get("labelSelector") != "" || query.Get("fieldSelector") != "" || query.Get("limit") == "1"
	return e.method == http.MethodGet && e.url.Path == "/api/v1/nodes" && !narrowed && query.Get("continue") == ""
}

// addBlobs counts the exchanges from first on. The earlier ones tell what has been read already.
func (u *usage) addBlobs(exchanges []exchange, first int) {
	known := map[string]bool{} // the blobs that were read after their last write
	for n, e := range exchanges {
		tally := u
		if n < first {
			tally = &usage{}
		}
		tally.blobBytes += len(e.sent) + e.answer
		switch {
		case e.url.Query().Get("comp") == "list":
			tally.blobLists++
		case e.method == http.MethodGet || e.method == http.MethodHead:
			tally.blobReads++
			if known[e.url.Path] {
				tally.needlessReads++
			}
			known[e.url.Path] = true
		default:
			tally.blobWrites++
			if e.status/100 == 2 {
				delete(known, e.url.Path)
			} else if e.status == http.StatusPreconditionFailed {
				tally.lostWrites++
			}
		}
	}
}

func (u *usage) addAnswers(exchanges []exchange) {
	for _, e := range exchanges {
		u.answerBytes += e.answer
	}
}

// typical measures three turns and takes each figure's median, since the agent's heartbeat may fall
// into one of them. A heartbeat excuses no whole list, so for those the worst turn counts.
func typical(measure func(turn int) usage) usage {
	turns := []usage{measure(0), measure(1), measure(2)}
	sorted := func(figure func(usage) int) []int {
		var values []int
		for _, turn := range turns {
			values = append(values, figure(turn))
		}
		slices.Sort(values)
		return values
	}
	median := func(figure func(usage) int) int { return sorted(figure)[1] }
	return usage{
		wholeLists:    slices.Max(sorted(func(u usage) int { return u.wholeLists })),
		kubeBytes:     median(func(u usage) int { return u.kubeBytes }),
		blobReads:     median(func(u usage) int { return u.blobReads }),
		blobWrites:    median(func(u usage) int { return u.blobWrites }),
		blobLists:     median(func(u usage) int { return u.blobLists }),
		needlessReads: median(func(u usage) int { return u.needlessReads }),
		blobBytes:     median(func(u usage) int { return u.blobBytes }),
		answerBytes:   median(func(u usage) int { return u.answerBytes }),
	}
}
