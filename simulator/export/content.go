package export

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// fields is a JSON object whose keys compare without regard to case, since
// ARM, az and PowerShell each spell them their own way.
type fields map[string]any

func (f fields) get(key string) any {
	if value, ok := f[key]; ok {
		return value
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if strings.EqualFold(name, key) {
			return f[name]
		}
	}
	return nil
}

func (f fields) text(key string) string {
	text, _ := f.get(key).(string)
	return text
}

func (f fields) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return f.get(key) != nil })
}

// file is the file that is being read.
type file struct {
	*reader
	path    string
	used    bool
	skipped map[uselessError]int
}

// batch is one list, or one object by itself.
type batch struct {
	extent   extent
	listings map[*pool]*listing
}

func (r *reader) readDocuments(path string, documents []any) error {
	f := file{reader: r, path: path, skipped: map[uselessError]int{}}
	for _, document := range documents {
		if err := f.read(document, &batch{extent: single}); err != nil {
			return err
		}
	}
	reasons := slices.Sorted(maps.Keys(f.skipped))
	if !f.used {
		return append(reasons, notAnExport)[0]
	}
	for _, why := range reasons {
		r.note("%s: skipped %d of its items: %s", path, f.skipped[why], why)
	}
	return nil
}

func (f *file) read(value any, in *batch) error {
	switch value := value.(type) {
	case []any:
		return f.readList(value, whole)
	case map[string]any:
		if items, ok := fields(value).get("value").([]any); ok {
			if fields(value).text("nextLink") == "" {
				return f.readList(items, whole)
			}
			f.note("%s: the list is partial: it has a nextLink, so give its other pages too", f.path)
			return f.readList(items, onePage)
		}
		if _, ok := value["items"]; ok && value["apiVersion"] != nil {
			return f.readObjectList(value)
		}
		return f.tally(f.readItem(value, in))
	}
	return f.tally(uselessError(notAnExport))
}

// tally records whether an item was used or skipped. It returns only the errors that must stop the reading.
func (f *file) tally(err error) error {
	if why, ok := errors.AsType[uselessError](err); ok {
		f.skipped[why]++
		return nil
	}
	f.used = true
	return err
}

func (f *file) readList(items []any, extent extent) error {
	if len(items) == 0 {
		f.used = true
		f.note("%s: the list is empty, so it names no set", f.path)
	}
	in := &batch{extent: extent}
	for i, item := range items {
		if err := f.read(item, in); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (f *file) readItem(item fields, in *batch) error {
	id, isCompute := parseID(item.text("id"))
	switch {
	case isCompute && id.vm == "":
		return f.readSet(id, item)
	case isCompute:
		return f.readVM(id, item, in)
	case isAKS(item):
		return f.readAKS(item)
	case item.text("kind") != "" && item.has("apiVersion", "metadata"), item.has("apiVersion") && item.has("metadata"):
		return f.readObject(item)
	case item.has("resourceType") && item.has("capabilities", "locations"):
		return f.readSKU(item)
	case isUsage(item):
		return f.readUsage(item)
	case item.has("specversion", "eventType", "operationName"):
		return uselessError("it is an event, which is for replay to run, not state")
	case item.has("instanceId", "virtualMachineProfile", "orchestrationMode") || isComputeType(item.text("type")):
		return errors.New(`a scale set or VM has no valid "id": export it whole, without --query`)
	}
	return whyUseless(item)
}

func whyUseless(item fields) uselessError {
	if wrapped, ok := item.get("error").(map[string]any); ok && !item.has("status") {
		item = wrapped
	}
	switch {
	case item.has("status") && item.has("startTime"):
		return "it is the status of an operation, not a set or VM"
	case item.has("code") && item.has("message"):
		return uselessError(fmt.Sprintf("it is an error reply from Azure (%.80q)", item.text("code")))
	case item.has("autoscalerStatus"):
		return "it is the autoscaler's status without its ConfigMap: export that with kubectl -o yaml"
	case item.has("statuses"):
		return "it is an instance view, which does not say whose it is: export the VMs with --expand instanceView"
	}
	return "it is not a scale set, VM, SKU, quota, AKS cluster, agent pool or Kubernetes object"
}
