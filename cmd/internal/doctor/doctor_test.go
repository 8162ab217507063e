package doctor_test

import (
	"context"
	"maps"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/cmd/internal/doctor"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/rights"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

// These tests need hours to pass. The others are in e2e/doctor.

// openCluster allows everything, and has no Nodes.
type openCluster struct{}

func (openCluster) Whoami(context.Context) (string, error)               { return "admin", nil }
func (openCluster) Allowed(context.Context, rights.Access) (bool, error) { return true, nil }
func (openCluster) Serves(context.Context, string) (bool, error)         { return false, nil }
func (openCluster) ProviderIDs(context.Context, func(string)) error      { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newApp(t *testing.T) (*sandbox.Sandbox, doctor.Doctor) {
	rules := settings.Rules{Scaling: true, SweepInterval: time.Minute}
	box, err := sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"rg"}}, Settings: settings.Offline{Rules: rules}, Roster: true,
	})
	must(t, err)
	return box, doctor.Doctor{
		Settings: settings.Reconciler{Rules: rules}, Functions: true, Now: box.Clock.Now, App: box.Reconciler, Workload: openCluster{}, Management: openCluster{},
	}
}

func TestWhatHasGoneSilentFails(t *testing.T) {
	const passed, failed = api.CheckPassed, api.CheckFailed
	box, d := newApp(t)
	for _, hour := range []struct {
		name   string
		sweeps bool
		agent  events.Calls // empty if it is down
		want   map[string]api.Verdict
	}{
		{"all is well", true, events.Calling, map[string]api.Verdict{"sweep": passed, "agent": passed, "autoscaler": passed}},
		{"the autoscaler stops", true, events.NotCalling, map[string]api.Verdict{"sweep": passed, "agent": passed, "autoscaler": failed}},
		{"the timer stops", false, events.Calling, map[string]api.Verdict{"sweep": failed, "agent": passed, "autoscaler": passed}},
		{"the agent stops", true, "", map[string]api.Verdict{"sweep": passed, "agent": failed, "autoscaler": failed}},
	} {
		for range 60 {
			box.Clock.Sleep(time.Minute)
			if hour.agent != "" {
				must(t, box.Tell(t.Context(), events.Change{Kind: events.Heartbeat, Name: "token", Autoscaler: hour.agent}))
			}
			if hour.sweeps {
				must(t, box.Sweep(t.Context()))
			}
		}
		checkup, _ := d.Examine(t.Context())
		got := map[string]api.Verdict{}
		for _, check := range checkup.Checks {
			if _, wanted := hour.want[check.Name]; wanted {
				got[check.Name] = check.Verdict
			}
			if check.Verdict == failed && check.Fix == "" {
				t.Errorf("nothing says what to do about %+v", check)
			}
		}
		if !maps.Equal(got, hour.want) {
			t.Errorf("when %s: got %v, want %v", hour.name, got, hour.want)
		}
	}
}

func TestAnAutoscalerThatNeverCallsFails(t *testing.T) {
	box, d := newApp(t)
	for _, step := range []struct {
		minutes int
		agent   events.Calls
		want    api.Verdict
	}{
		{10, "", api.CheckWarned}, // the agent has no port for one
		{3, events.NotCalling, api.CheckWarned},
		{3, events.NotCalling, api.CheckFailed},
		{1, events.Calling, api.CheckPassed},
	} {
		for range step.minutes {
			box.Clock.Sleep(time.Minute)
			must(t, box.Tell(t.Context(), events.Change{Kind: events.Heartbeat, Name: "token", Autoscaler: step.agent}))
		}
		if got := verdictOn(t, d, "autoscaler"); got != step.want {
			t.Errorf("after %+v it is %s", step, got)
		}
	}
}

func TestServeWaitsMinutesForTheAutoscalersFirstCall(t *testing.T) {
	box, d := newApp(t)
	began := box.Clock.Now()
	d.Functions, d.App = false, handlers.New(d.Settings.Config("", "").Config, handlers.Deps{
		Store: &ledger.Memory{}, Clock: box.Clock, Calls: func() (time.Time, bool) { return began, false },
	})
	for _, want := range []api.Verdict{api.CheckWarned, api.CheckFailed} {
		box.Clock.Sleep(3 * time.Minute)
		if got := verdictOn(t, d, "autoscaler"); got != want {
			t.Errorf("after %s it is %s, want %s", box.Clock.Now().Sub(began), got, want)
		}
	}
}

func verdictOn(t *testing.T, d doctor.Doctor, name string) api.Verdict {
	checkup, _ := d.Examine(t.Context())
	for _, check := range checkup.Checks {
		if check.Name == name {
			return check.Verdict
		}
	}
	return ""
}

func TestCallersShareACheckupFor20Seconds(t *testing.T) {
	box, d := newApp(t)
	checkup := d.Paced()
	first := checkup(t.Context()).At
	for _, want := range []time.Time{first, first.Add(20 * time.Second)} {
		box.Clock.Sleep(10 * time.Second)
		if got := checkup(t.Context()).At; !got.Equal(want) {
			t.Errorf("at %s the checkup is of %s, want %s", box.Clock.Now(), got, want)
		}
	}
}
