package replay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/bulk"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/simulator/export"
	"headcount.dev/headcount/simulator/sim"
)

const (
	maxWait   = sim.Duration(7 * 24 * time.Hour)
	maxCopies = 100_000
)

// Read joins files into one scenario. Each is a scenario or holds events, and only the first may set a world up.
func Read(paths ...string) (Scenario, error) {
	var whole Scenario
	for n, path := range paths {
		data, err := export.ReadText(path)
		if err != nil {
			return Scenario{}, err
		}
		part, err := Parse(data)
		if err == nil && n > 0 && len(part.Azure)+len(part.Objects) > 0 {
			err = errors.New("it sets up a world of its own, so it must come first; replay it alone")
		}
		if err != nil {
			return Scenario{}, fmt.Errorf("%s: %w", path, err)
		}
		if n == 0 {
			whole = part
		} else {
			whole.Steps = append(whole.Steps, part.Steps...)
		}
	}
	return whole, nil
}

// Parse reads one file's content. A file with steps is a scenario, and any other must hold events.
func Parse(data []byte) (Scenario, error) {
	var probe struct {
		Steps any `json:"steps"`
	}
	triggers, eventErr := events.Parse(data)
	wellFormed := func(t events.Trigger) bool { return t.Kind != events.Malformed }
	if eventErr == nil && (len(triggers) == 0 || slices.ContainsFunc(triggers, wellFormed)) {
		return Scenario{Steps: seq.Map(triggers, func(t events.Trigger) Step { return Step{Action: Action{recorded: &t}} })}, nil
	}
	yamlErr := bulk.CheckYAML(data)
	if yamlErr == nil {
		yamlErr = yaml.Unmarshal(data, &probe)
	}
	switch {
	case fault.Is(yamlErr, fault.TooLarge):
		return Scenario{}, yamlErr
	case probe.Steps != nil:
		return parseScenario(data)
	case eventErr == nil:
		return Scenario{}, fmt.Errorf("it holds no event: %s", triggers[0].Reason)
	case yamlErr != nil:
		return Scenario{}, fmt.Errorf("as events, %w; as a scenario, %w", eventErr, yamlErr)
	default:
		return Scenario{}, fmt.Errorf("as events, %w; as a scenario, it has no steps", eventErr)
	}
}

func parseScenario(data []byte) (Scenario, error) {
	var scenario Scenario
	if err := yaml.UnmarshalStrict(data, &scenario); err != nil {
		return Scenario{}, err
	}
	if scenario.Settings.Discovery != nil && scenario.Settings.DiscoveryTags != nil {
		return Scenario{}, errors.New("settings: give discovery or discoveryTags, not both")
	}
	for n, step := range scenario.Steps {
		if err := step.check(); err != nil {
			return Scenario{}, fmt.Errorf("step %d: %w", n+1, err)
		}
	}
	return scenario, nil
}
