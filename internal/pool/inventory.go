package pool

import (
	"slices"
	"time"
)

// Inventory is what the last reading showed of a pool.
type Inventory struct {
	ID         ID         `json:"id"`
	Set        Set        `json:"set"`
	Instances  []Instance `json:"instances,omitempty"`
	Departed   []Key      `json:"departed,omitempty"` // the last instances to leave the list
	NoShrink   string     `json:"noShrink,omitempty"` // why the backend would refuse any delete, copied from the last Listing
	Outdated   bool       `json:"outdated,omitempty"` // the last Listing was Outdated, and the image version has changed since our last increase
	Gone       bool       `json:"gone,omitempty"`     // the set is deleted; the record stays for its Nodes
	ObservedAt time.Time  `json:"observedAt,omitzero"`
	ListedAt   time.Time  `json:"listedAt,omitzero"`
}

// Visible reports whether the pool has been read and is still one of ours.
func (v *Inventory) Visible() bool {
	return !v.ListedAt.IsZero() && !v.Gone && !v.Set.Excluded
}

// Lost reports whether an instance with this key has lately left the list.
func (v *Inventory) Lost(key Key) bool {
	return slices.Contains(v.Departed, key)
}

// Keys lists the instances that the pool has, or lately had.
func (v *Inventory) Keys() []Key {
	keys := slices.Clone(v.Departed)
	for _, instance := range v.Instances {
		keys = append(keys, KeyOf(instance.ProviderID))
	}
	return keys
}

// ByVM indexes the instances.
func (v *Inventory) ByVM() map[VM]Instance {
	instances := make(map[VM]Instance, len(v.Instances))
	for _, instance := range v.Instances {
		instances[VMOf(instance)] = instance
	}
	return instances
}

// Options parses the set's option tags. A pool that is not visible has none.
func (v *Inventory) Options() Options {
	if !v.Visible() {
		return ParseOptions(nil, "")
	}
	return ParseOptions(v.Set.Tags, v.Set.TagKeys.OptionPrefix)
}
