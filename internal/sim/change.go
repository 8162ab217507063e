package sim

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Action is what a Change does.
type Action string

// What an outside party does. The comments name the fields of Change that each takes.
const (
	CreateSet      Action = "createSet"      // set (group:name), capacity, tags, size, location, zones, flexible, os, diskGB, spot, prefix
	DeleteSet      Action = "deleteSet"      // set
	SetTags        Action = "setTags"        // set, tags, tagsAPI
	RemoveTags     Action = "removeTags"     // set, keys, tagsAPI
	Resize         Action = "resize"         // set, capacity, instant
	DeleteInstance Action = "deleteInstance" // set, instance, instant
	Evict          Action = "evict"          // set, instance, notify
	Stop           Action = "stop"           // set, instance
	Deallocate     Action = "deallocate"     // set, instance
	Start          Action = "start"          // set, instance; also heals a Failed one
	FailInstance   Action = "failInstance"   // set, instance, code, message, power, noView
	SpellGroup     Action = "spellGroup"     // group
	AddSKU         Action = "addSKU"         // size, capabilities, location, zones
)

// Faults, which wait for their moment. All but the last two take count, and
// set to spare the other sets.
const (
	FailCreates       Action = "failCreates"       // code, message, power, noView
	DelayListing      Action = "delayListing"      // for
	FailDeletes       Action = "failDeletes"       // code, message
	DisplaceDeletes   Action = "displaceDeletes"   // ends Canceled with OperationPreempted
	SlowDeletes       Action = "slowDeletes"       // for (default 90m)
	MisreportCapacity Action = "misreportCapacity" // capacity (omitted: none is shown), call (default getSet)
	Race              Action = "race"              // capacity, tags: written just before the next PATCH
	FailRequests      Action = "failRequests"      // status, retryAfter, code, message, call, page
	GarbleReplies     Action = "garbleReplies"     // call, page
	SlowReplies       Action = "slowReplies"       // for (real time), call, page
	LoseReplies       Action = "loseReplies"       // call (default: the writes), page
	SetQuota          Action = "setQuota"          // freeCores
	ClearFaults       Action = "clearFaults"       // set (omitted: every fault, and the quota)
)

// Always is the Count of a fault that lasts until ClearFaults.
const Always = -1

const maxCapacity = 10_000

// Change is something that an outside party or a fault does to Azure.
type Change struct {
	Do           Action `json:"do"`
	Set          string `json:"set,omitempty"`          // pool id group:name, or a unique name
	Subscription string `json:"subscription,omitempty"` // of Set, where the pool id is not enough
	Instance     string `json:"instance,omitempty"`     // instance ID, VM name, computer name or providerID
	Group        string `json:"group,omitempty"`

	Capacity *int              `json:"capacity,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
	Keys     []string          `json:"keys,omitempty"`
	TagsAPI  bool              `json:"tagsAPI,omitempty"`
	Instant  bool              `json:"instant,omitempty"` // skip CreateTime or DeleteTime
	Notify   bool              `json:"notify,omitempty"`  // raise a health event

	Size         string            `json:"size,omitempty"`
	Location     string            `json:"location,omitempty"`
	Zones        []string          `json:"zones,omitempty"`
	Flexible     bool              `json:"flexible,omitempty"`
	OS           string            `json:"os,omitempty"`
	DiskGB       int               `json:"diskGB,omitempty"`
	Spot         string            `json:"spot,omitempty"` // the eviction policy: Delete or Deallocate
	Prefix       string            `json:"prefix,omitempty"`
	Capabilities map[string]string `json:"capabilities,omitempty"`

	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	Power   string `json:"power,omitempty"` // of a Failed instance; omitted, it has no power state
	NoView  bool   `json:"noView,omitempty"`

	// Count is how many requests a fault meets: one if omitted, or Always.
	// For FailCreates it counts instances; omitted, all of the next growth fail.
	Count      int      `json:"count,omitempty"`
	Call       Call     `json:"call,omitempty"` // omitted: any ARM call
	Page       int      `json:"page,omitempty"` // only this page of a list, from 1
	Status     int      `json:"status,omitempty"`
	RetryAfter Duration `json:"retryAfter,omitempty"`
	For        Duration `json:"for,omitempty"`
	FreeCores  *int     `json:"freeCores,omitempty"`
}

// Duration is a time.Duration that is written as text, such as "90m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// form names the fields that an action needs, and those that it may have.
type form struct {
	action       Action
	needs, takes string
}

func forms() []form {
	const fault, request = "set count ", "set count call page "
	return []form{
		{CreateSet, "set", "capacity tags size location zones flexible os diskGB spot prefix"},
		{DeleteSet, "set", ""},
		{SetTags, "set tags", "tagsAPI"},
		{RemoveTags, "set keys", "tagsAPI"},
		{Resize, "set capacity", "instant"},
		{DeleteInstance, "set instance", "instant"},
		{Evict, "set instance", "notify"},
		{Stop, "set instance", ""},
		{Deallocate, "set instance", ""},
		{Start, "set instance", ""},
		{FailInstance, "set instance", "code message power noView"},
		{SpellGroup, "group", ""},
		{AddSKU, "size capabilities", "location zones"},
		{FailCreates, "", fault + "code message power noView"},
		{DelayListing, "for", fault},
		{FailDeletes, "", fault + "code message"},
		{DisplaceDeletes, "", fault},
		{SlowDeletes, "", fault + "for"},
		{MisreportCapacity, "", fault + "capacity call"},
		{Race, "", fault + "capacity tags"},
		{FailRequests, "status", request + "retryAfter code message"},
		{GarbleReplies, "", request},
		{SlowReplies, "for", request},
		{LoseReplies, "", request},
		{SetQuota, "freeCores", ""},
		{ClearFaults, "", "set"},
	}
}

// Validate reports what is wrong with the change, whatever Azure holds.
func (c Change) Validate() error {
	var actions []Action
	for _, f := range forms() {
		if f.action == c.Do {
			if err := errors.Join(c.checkFields(f), c.checkValues()); err != nil {
				return fmt.Errorf("%s: %w", c.Do, err)
			}
			return nil
		}
		actions = append(actions, f.action)
	}
	return fmt.Errorf("unknown change %q: \"do\" must be one of %v", c.Do, actions)
}

func (c Change) checkFields(f form) error {
	needs, allowed := strings.Fields(f.needs), strings.Fields(f.needs+" "+f.takes)
	value := reflect.ValueOf(c)
	for i := range value.NumField() {
		if value.Field(i).IsZero() {
			continue
		}
		name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
		if name != "do" && name != "subscription" && !slices.Contains(allowed, name) {
			return fmt.Errorf("%q does not apply; it takes %s", name, strings.Join(allowed, ", "))
		}
		needs = slices.DeleteFunc(needs, func(need string) bool { return need == name })
	}
	if len(needs) > 0 {
		return fmt.Errorf("%q is missing", needs[0])
	}
	return nil
}

func (c Change) checkValues() error {
	switch {
	case c.Capacity != nil && (*c.Capacity < 0 || *c.Capacity > maxCapacity):
		return fmt.Errorf("capacity must be from 0 to %d", maxCapacity)
	case c.Count < Always:
		return fmt.Errorf("count must be positive, or %d for always", Always)
	case c.Page < 0 || c.DiskGB < 0 || c.For < 0 || c.RetryAfter < 0 || c.FreeCores != nil && *c.FreeCores < 0:
		return errors.New("page, diskGB, for, retryAfter and freeCores cannot be negative")
	case c.Status != 0 && (c.Status < 400 || c.Status > 599):
		return errors.New("status must be from 400 to 599")
	case c.Do == CreateSet && !strings.Contains(c.Set, ":"):
		return fmt.Errorf("set %q must be written group:name", c.Set)
	case c.Do == Race && c.Capacity == nil && c.Tags == nil:
		return errors.New(`"capacity" or "tags" is missing`)
	case c.Do == MisreportCapacity:
		return oneOf("call", c.Call, CallGetSet, CallListSets)
	}
	return errors.Join(
		oneOf("call", c.Call, allCalls()...),
		oneOf("os", c.OS, "Linux", "Windows"),
		oneOf("spot", c.Spot, "Delete", "Deallocate"),
		oneOf("power", c.Power, Running, Stopped, Deallocated, "starting", "stopping", "deallocating"),
	)
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q must be one of %v", field, value, allowed)
}
