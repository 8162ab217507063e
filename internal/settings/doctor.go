package settings

import (
	"errors"
	"os"
)

// Doctor is the settings that the doctor command checks: those of serve or, with a queue, of functions.
type Doctor struct {
	Serve
	Queue string `envconfig:"HEADCOUNT_QUEUE" desc:"URL of the queue; if it is set, doctor checks the settings as those of a Functions app"`
}

// check does not require a store, because doctor can check the rights before a store exists.
func (s Doctor) check() error {
	if s.Store == "" {
		s.Store = os.DevNull
	}
	return errors.Join(s.Serve.check(), checkURL("HEADCOUNT_QUEUE", s.Queue))
}

// Pod is the settings that doctor checks where it runs, even if a running headcount checks the others.
type Pod struct {
	App
	Server
}

func (Pod) check() error { return nil }
