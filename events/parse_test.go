package events_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/fault"
)

// with adds fields to the end of a JSON object.
func with(event, fields string) string {
	return strings.TrimSuffix(event, "}") + "," + fields + "}"
}

func layouts() map[string]string {
	a, b := cloudEvent(written, set, nil), gridEvent(written, member, nil)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("[" + a + ",\r\n" + b + "]")
	return map[string]string{
		"array":             "[" + a + "," + b + "]",
		"lines":             a + "\n" + b,
		"lines of arrays":   "[" + a + "]\n[]\n[" + b + "]\n",
		"saved on Windows":  "\ufeff\r\n" + a + "\r\n\r\n  " + b + "\r\n",
		"UTF-16":            utf16,
		"capitals":          a + strings.NewReplacer(`"eventType"`, `"EventType"`, `"subject"`, `"Subject"`).Replace(b),
		"relative schema":   with(a, `"dataschema":"#"`) + b,
		"dead letters":      "[" + with(a, `"deadletterreason":"MaxDeliveryAttemptsExceeded","deliveryattempts":30`) + "," + with(b, `"deadLetterReason":"TimeToLiveExceeded"`) + "]",
		"wrapped letter":    `[{"deadLetterProperties":{"deliveryattempts":1},"event":` + a + "}," + b + "]",
		"brackets in texts": with(a, `"note":"\"`+strings.Repeat("[", 100)+`"`) + b,
	}
}

func TestEveryLayoutGivesTheSameTriggers(t *testing.T) {
	want := []events.Trigger{parseOne(t, cloudEvent(written, set, nil)), parseOne(t, gridEvent(written, member, nil))}
	for name, content := range layouts() {
		got, err := events.Parse([]byte(content))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBase64Data(t *testing.T) {
	data := base64.StdEncoding.EncodeToString([]byte(encode(object{"resourceUri": set})))
	if got := parseOne(t, encode(object{"specversion": "1.0", "id": "1", "source": "/", "type": written, "data_base64": data})); got.Pool != "shop:gpu" {
		t.Errorf("got %+v", got)
	}
}

// badElements maps each to a word of its reason.
func badElements() map[string]string {
	good := cloudEvent(written, set, nil)
	return map[string]string{
		`null`:                                  "not a JSON object",
		`"` + claim + `"`:                       "not a JSON object",
		`[` + good + `]`:                        "not a JSON object",
		`{}`:                                    "neither",
		`{"records":[{}]}`:                      "Activity Log",
		`{"eventType":""}`:                      "no eventType",
		`{"eventType":["a"]}`:                   "must be strings",
		`{"specversion":"1.0","data_base64":1}`: "wrong type",
		`{"eventType":"Microsoft.EventGrid.SubscriptionValidationEvent"}`:   "validationCode",
		strings.Replace(good, `"1.0"`, `"`+claim+`"`, 1):                    "specversion",
		strings.Replace(good, when, claim, 1):                               "RFC 3339",
		strings.Replace(good, `"id":"1"`, `"id":""`, 1):                     "no id",
		strings.Replace(good, `"id":"1"`, `"id":1`, 1):                      "wrong type",
		with(good, `"datacontenttype":"text/plain"`):                        "wrong type",
		cloudEvent("dev.headcount.node.changed.v1", "", nil):                "neither a name",
		cloudEvent("dev.headcount.node.changed.v1", "", object{"name": 1}):  "strings",
		cloudEvent("dev.headcount.pool.changed.v1", "", object{"pool": ""}): "data.pool",
	}
}

func TestABadElementSpoilsOnlyItself(t *testing.T) {
	good := cloudEvent(written, set, nil)
	for bad, reason := range badElements() {
		got, err := events.Parse([]byte("[" + good + "," + bad + "," + good + "]"))
		if err != nil || len(got) != 3 || got[0].Kind != events.Pool || got[2] != got[0] {
			t.Fatalf("%s: %+v, %v", bad, got, err)
		}
		if got[1].Kind != events.Malformed || !strings.Contains(got[1].Reason, reason) || strings.Contains(fmt.Sprint(got), claim) {
			t.Errorf("%s: %+v", bad, got[1])
		}
	}
}

func TestBodiesThatAreRefused(t *testing.T) {
	good := cloudEvent(written, set, nil)
	batch := func(n int) string { return "[" + strings.Repeat("{},", n-1) + "{}]" }
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	padded := func(n int) string { return "{}" + strings.Repeat(" ", n-2) }
	for _, c := range []struct {
		body string
		kind fault.Kind
		says string
	}{
		{" \r\n", fault.Invalid, "empty"},
		{"42", fault.Invalid, "line 1: expected a JSON object"},
		{good + "\n\n" + claim, fault.Invalid, "line 3: expected"},
		{good + "\n" + good[:60], fault.Invalid, "line 2: the JSON that begins here is cut short"},
		{"[" + good, fault.Invalid, "cut short"},
		{"[\n" + good + ",\n" + good + ",\n]", fault.Invalid, "line 4: not valid JSON"},
		{"[" + good + "}", fault.Invalid, "line 1: not valid JSON"},
		{`{"claims":` + claim + `}`, fault.Invalid, "not valid JSON"},
		{batch(10_000 + 1), fault.TooLarge, "limit of 10000"},
		{nested(65), fault.TooLarge, "limit of 64"},
		{padded(events.MaxBody + 1), fault.TooLarge, "limit of 4 MiB"},
	} {
		_, err := events.ParseRequest(t.Context(), http.Header{}, []byte(c.body))
		if !fault.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), claim) {
			t.Errorf("%.80q: got %v, want %s with %q", c.body, err, c.kind, c.says)
		}
	}
	for _, body := range []string{batch(10_000), nested(64), padded(events.MaxBody), "[]"} {
		if _, err := events.ParseRequest(t.Context(), http.Header{}, []byte(body)); err != nil {
			t.Errorf("%.80q is within the limits: %v", body, err)
		}
	}
	if got, err := events.Parse([]byte(batch(10_000 + 1))); len(got) != 10_000+1 {
		t.Errorf("a file may hold more than a request: %v", err)
	}
}

func TestBinaryMode(t *testing.T) {
	header := http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Source": {group}, "Ce-Type": {written},
		"Ce-Time": {when}, "Ce-Subject": {strings.Replace(set, "Shop", "Caf%C3%A9", 1)},
	}
	want := []events.Trigger{parseOne(t, cloudEvent(written, strings.Replace(set, "Shop", "Café", 1), nil))}
	for _, body := range []string{"", "{}"} {
		got, err := events.ParseRequest(t.Context(), header, []byte(body))
		if diff := cmp.Diff(want, got.Triggers); err != nil || diff != "" {
			t.Errorf("body %q: %v\n%s", body, err, diff)
		}
	}
	if _, err := events.ParseRequest(t.Context(), header, []byte("{")); !fault.Is(err, fault.Invalid) {
		t.Errorf("data that does not parse: %v", err)
	}
	header.Del("Ce-Id")
	if got, err := events.ParseRequest(t.Context(), header, nil); err != nil || got.Triggers[0].Kind != events.Malformed {
		t.Errorf("no id: %+v, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, content := range layouts() {
		f.Add([]byte(content))
	}
	for bad := range badElements() {
		f.Add([]byte("[" + bad + "]"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		triggers, err := events.Parse(content)
		if err != nil && (triggers != nil || len(err.Error()) > 100 || !fault.Is(err, fault.Invalid) && !fault.Is(err, fault.TooLarge)) {
			t.Fatalf("got %+v, %v", triggers, err)
		}
		for _, got := range triggers {
			idle := got.Kind == events.Foreign || got.Kind == events.Malformed
			switch {
			case got.Kind == "", idle != (got.Reason != ""), strings.Contains(got.Reason, "example"), strings.ContainsAny(got.Type, "\x1b\n"),
				idle && (got.Pool != "" || got.Instance != "" || got.Read),
				got.Kind == events.Pool && got.Pool == "" && got.Instance == "",
				got.Pool != "" && got.Pool.Group() != got.Group:
				t.Fatalf("got %+v", got)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	content := []byte(cloudEvent(written, set, nil))
	for b.Loop() {
		if _, err := events.Parse(content); err != nil {
			b.Fatal(err)
		}
	}
}
