package events

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// isName accepts the names of operations and correlation IDs. It rejects any text that could do harm where it is shown.
var isName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9./-]{0,199}$`).MatchString

// noteCall keeps the name and correlation ID of the call that an Azure event announces. The caller's identity is in the claims, which are never read.
func (t *Trigger) noteCall(kind string, encoded []byte) {
	var data struct {
		CorrelationID, OperationName string
		ResourceInfo                 struct {
			Properties struct{ AnnotationName string }
		}
	}
	_ = json.Unmarshal(encoded, &data) // The history can do without these fields.
	if operation := cmp.Or(data.OperationName, data.ResourceInfo.Properties.AnnotationName); isName(operation) {
		kind = strings.ToLower(strings.TrimSpace(kind))
		t.Operation, t.Failed = operation, strings.HasSuffix(kind, "failure") || strings.HasSuffix(kind, "cancel")
	}
	if isName(data.CorrelationID) {
		t.CorrelationID = data.CorrelationID
	}
}
