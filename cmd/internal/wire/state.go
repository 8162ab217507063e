package wire

import (
	"io"

	"headcount.dev/headcount/adapters/blob"
	"headcount.dev/headcount/adapters/bolt"
	"headcount.dev/headcount/adapters/queue"
	"headcount.dev/headcount/adapters/topic"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/ledger/owner"
	"headcount.dev/headcount/internal/settings"
)

// topic is nil if there is none.
func (w *Wiring) topic(s settings.State) (handlers.Topic, error) {
	if s.TopicEndpoint == "" {
		return nil, nil
	}
	credential, err := w.credential(s.TopicEndpoint, s.TopicKey)
	if err != nil {
		return nil, err
	}
	outgoing, err := topic.New(s.TopicEndpoint, s.TopicKey, credential)
	if err != nil {
		return nil, settings.Wrong("HEADCOUNT_TOPIC_ENDPOINT", "%v", err)
	}
	return outgoing, nil
}

// Store opens a store, whoever its ledger belongs to. Its errors name the given variable. The caller closes the result.
func (w *Wiring) Store(variable string, s settings.State) (owner.Place, io.Closer, error) {
	if !s.InBlobs() {
		file, err := bolt.Open(s.Store)
		if err != nil {
			return owner.Place{}, nil, settings.Wrong(variable, "%v", err)
		}
		return owner.Place{Store: file, Name: file.Path()}, file, nil
	}
	credential, err := w.credential(s.Store, s.StorageConnectionString)
	if err != nil {
		return owner.Place{}, nil, err
	}
	blobs, err := blob.New(s.Store, s.StorageConnectionString, credential)
	if err != nil {
		return owner.Place{}, nil, settings.Wrong(variable, "%v", err)
	}
	return owner.Place{Store: blobs, Name: blobs.URL()}, io.NopCloser(nil), nil
}

// Queue connects the Storage Queue.
func (w *Wiring) Queue(url string, s settings.State) (*queue.Queue, error) {
	credential, err := w.credential(url, s.StorageConnectionString)
	if err != nil {
		return nil, err
	}
	rechecks, err := queue.New(url, s.StorageConnectionString, credential)
	if err != nil {
		return nil, settings.Wrong("HEADCOUNT_QUEUE", "%v", err)
	}
	return rechecks, nil
}
