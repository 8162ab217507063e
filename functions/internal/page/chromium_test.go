package page_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"headcount.dev/headcount/internal/testenv"
)

// browser drives one tab of headless Chromium over the DevTools pipe, which needs no library or port.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	serial   int
}

type object = map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	path := testenv.Require(t, "chromium")
	// Not t.TempDir, which fails the test if one of Chromium's children writes a last file.
	home, err := os.MkdirTemp("", "chromium")
	must(t, err)
	cmd := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--user-data-dir="+home)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	must(t, err)
	replies, theirReplies, err := os.Pipe()
	must(t, err)
	cmd.Env, cmd.ExtraFiles = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, []*os.File{theirCommands, theirReplies}
	must(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		commands.Close() // Chromium ends with its pipe
		replies.Close()
		defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = os.RemoveAll(home)
	})

	b := &browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	must(t, b.call("Target.createTarget", object{"url": "about:blank"}, &tab))
	must(t, b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab))
	b.session = tab.SessionID
	return b
}

func (b *browser) call(method string, params object, result any) error {
	b.serial++
	command := object{"id": b.serial, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	encoded, err := json.Marshal(command)
	must(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	must(b.t, err)
	must(b.t, b.replies.SetReadDeadline(time.Now().Add(2*time.Minute)))
	for {
		message, err := b.reader.ReadBytes(0)
		must(b.t, err)
		var reply struct {
			ID            int
			Result, Error json.RawMessage
		}
		must(b.t, json.Unmarshal(bytes.TrimSuffix(message, []byte{0}), &reply))
		switch {
		case reply.ID != b.serial:
		case reply.Error != nil:
			return fmt.Errorf("%s: %s", method, reply.Error)
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}

// open loads a page in a window of the given width, with a light or dark scheme.
func (b *browser) open(url string, width int, scheme string) {
	b.t.Helper()
	must(b.t, b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 1500, "deviceScaleFactor": 1, "mobile": false}, new(any)))
	must(b.t, b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, new(any)))
	must(b.t, b.call("Page.navigate", object{"url": url}, new(any)))
	b.expect(fmt.Sprintf(`location.href == %q && document.readyState == "complete"`, url))
}

// expect waits for a JavaScript expression to be true; the page may be refreshing at any moment.
func (b *browser) expect(expression string) {
	b.t.Helper()
	testenv.Eventually(b.t, expression, func() error {
		var got struct {
			Result struct{ Value, Description any }
		}
		if err := b.call("Runtime.evaluate", object{"expression": expression}, &got); err != nil {
			return err
		}
		if got.Result.Value != true {
			return fmt.Errorf("it is %v", got.Result)
		}
		return nil
	})
}

// screenshot is for people: `go test -artifacts` keeps the picture.
func (b *browser) screenshot(name string) {
	var shot struct{ Data []byte }
	if b.call("Page.captureScreenshot", object{}, &shot) == nil {
		must(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), shot.Data, 0o600))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
