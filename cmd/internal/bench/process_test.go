//go:build bench

package bench

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/internal/testenv/nodetest"
	"headcount.dev/headcount/simulator/sim"
)

// peakResident is the most memory that a process has held, in MB.
func peakResident(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Skip("resident memory is read from /proc")
	}
	kB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	must(t, err)
	return kB * 1024 / 1e6
}

func get(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), err
}

func scope(endpoint string) []string {
	return []string{"HEADCOUNT_SUBSCRIPTION_ID=" + sim.DefaultSubscription, "HEADCOUNT_RESOURCE_GROUPS=rg", "HEADCOUNT_ARM_ENDPOINT=" + endpoint}
}

func TestServeMemory(t *testing.T) {
	server, azure := testenv.StartKube(t), sim.New(sim.Config{})
	createSets(t, azure, 100, 50)
	for _, set := range azure.Snapshot().Sets {
		register(t, nodeClient(server), set.Instances, nodetest.Realistic)
	}
	arm := httptest.NewServer(azure)
	defer arm.Close()
	address := testenv.FreeAddr(t)
	serve := testenv.Start(t, append(scope(arm.URL), "HEADCOUNT_STORE=ledger.db", "HEADCOUNT_LISTEN="+address, "KUBECONFIG="+server.Kubeconfig,
		"HEADCOUNT_SCALING=true", "HEADCOUNT_SWEEP_INTERVAL=3s", "HEADCOUNT_LOG_LEVEL=warn"), testenv.Binary(t), "serve")
	writes := 0
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(time.Second) {
		metrics, _ := get("http://" + address + "/metrics")
		_, count, _ := strings.Cut(metrics, `headcount_cluster_writes_total{action="annotate"} `)
		if _, _ = fmt.Sscan(count, &writes); writes >= 5000 {
			break
		}
		if serve.Exited() || time.Now().After(deadline) {
			t.Fatal("the Nodes were not annotated")
		}
	}
	for range 20 {
		_, err := get("http://" + address + "/api/pools")
		must(t, err)
		time.Sleep(time.Second)
	}
	peak := peakResident(t, serve.Pid())
	row("`serve` with 100 pools and 5,000 Nodes", counted(t, writes == 5000) && peak <= 100, "%d MB resident at the peak, with %d writes of Nodes", peak, writes)
}

const bareServer = `package main

import ("net/http"; "os")

func main() {
	http.ListenAndServe("127.0.0.1:"+os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT"), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}`

func TestColdStart(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "bare.go"), []byte(bareServer), 0o600))
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w", "-o", "bare", "bare.go")
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	must(t, build.Run())

	// Every client is built, as in Azure; none is called before the first invocation.
	unused := "http://" + testenv.FreeAddr(t)
	env := append(scope(unused), "HEADCOUNT_STORE="+unused+"/account/ledger", "HEADCOUNT_QUEUE="+unused+"/account/headcount-rechecks",
		"HEADCOUNT_TOPIC_ENDPOINT="+unused+"/topic", "HEADCOUNT_KUBE_SERVER="+unused)
	peak := 0
	start := func(args ...string) func() time.Duration {
		return func() time.Duration {
			address := testenv.FreeAddr(t)
			_, port, _ := net.SplitHostPort(address)
			process := exec.Command(args[0], args[1:]...)
			process.Env = append([]string{"FUNCTIONS_CUSTOMHANDLER_PORT=" + port}, env...)
			defer func() {
				peak = max(peak, peakResident(t, process.Process.Pid))
				_ = process.Process.Kill()
				_ = process.Wait()
			}()
			return timed(func() {
				must(t, process.Start())
				for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
					if _, err := get("http://" + address); err == nil {
						return
					}
				}
				t.Fatalf("%s never answered", args[0])
			})
		}
	}
	medians := interleave(51, start(testenv.Binary(t), "functions"), start(filepath.Join(dir, "bare")))
	r := ratio(medians[0], medians[1])
	row("Cold start of the custom handler", r <= 5 && peak <= 50, "%s against %s: %.1f×; %d MB resident", short(medians[0]), short(medians[1]), r, peak)
}
