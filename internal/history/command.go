package history

import (
	"fmt"
	"regexp"
	"time"

	"headcount.dev/headcount/api"
)

// People paste these commands into a shell, so nothing goes into one unless it is known to be harmless there.
var (
	isID    = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`).MatchString
	isGroup = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.()-]*$`).MatchString
)

// command returns an az command that shows who made the call with this correlation ID. For a change from outside that has no
// such ID, the command lists all calls in the resource group around that time.
func (e *entry) command(correlationID, subscription string) string {
	list := "az monitor activity-log list"
	if isID(subscription) {
		list += " --subscription " + subscription
	}
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	switch group := e.Pool.Group(); {
	case isID(correlationID):
		// Without an end time, az searches the six hours after the start time.
		return fmt.Sprintf(`%s --correlation-id %s --start-time %s --query "[].caller" -o tsv`, list, correlationID, stamp(e.events[0].At.Add(-margin)))
	case e.Actor == api.ActorOutside && !e.Since.IsZero() && isGroup(group):
		return fmt.Sprintf(`%s --resource-group "%s" --start-time %s --end-time %s --max-events 500 --query "[].[eventTimestamp,caller,operationName.value,resourceId]" -o tsv`,
			list, group, stamp(e.Since.Add(-logTime)), stamp(e.At.Add(logTime)))
	}
	return ""
}
