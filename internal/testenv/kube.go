package testenv

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// rareCollections trades memory for CPU in a Go program that is not under test.
const rareCollections = "GOGC=400"

// Access is one identity's way to an API server, in both forms.
type Access struct {
	Config     *rest.Config // without a client-side rate limit
	Kubeconfig string       // a file path
}

// Kube is a real API server with RBAC, and its administrator's Access. No
// controller or kubelet runs: nothing collects garbage or starts Pods.
type Kube struct {
	Access
	client *http.Client
}

// StartKube runs etcd and kube-apiserver, which takes some seconds. Flags are added to the latter's.
func StartKube(t testing.TB, flags ...string) *Kube {
	t.Helper()
	apiserver := Require(t, "kube-apiserver")
	etcd := startEtcd(t)

	dir, addr, token := t.TempDir(), FreeAddr(t), rand.Text()
	host, port, _ := net.SplitHostPort(addr)
	certPEM, keyPEM := selfSigned(t, host)
	key := writeFile(t, dir, "tls.key", keyPEM)
	process := Start(t, []string{rareCollections}, append([]string{
		apiserver,
		"--etcd-servers=" + etcd,
		"--bind-address=" + host, "--secure-port=" + port,
		"--advertise-address=" + host, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + writeFile(t, dir, "tls.crt", certPEM),
		"--tls-private-key-file=" + key,
		"--token-auth-file=" + writeFile(t, dir, "tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		"--service-cluster-ip-range=10.0.0.0/24",
		// Both count on controllers: to make default accounts, and to lift the not-ready taint.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}, flags...)...)

	k := &Kube{Access: newAccess(t, "https://"+addr, certPEM, clientcmdapi.AuthInfo{Token: token})}
	client, err := rest.HTTPClientFor(k.Config)
	must(t, err)
	k.client = client
	t.Cleanup(k.client.CloseIdleConnections)
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"} {
		process.Await(path, func() error { return k.call(http.MethodGet, path, "", nil, nil) })
	}
	process.quiet = true
	return k
}

// ControlPlane finds a program beside the API server, which is where conda-forge's package has it, or else on the path.
func ControlPlane(t testing.TB, name string) string {
	t.Helper()
	apiserver, err := filepath.EvalSymlinks(Require(t, "kube-apiserver"))
	must(t, err)
	if path, err := exec.LookPath(filepath.Join(filepath.Dir(apiserver), name)); err == nil {
		return path
	}
	return Require(t, name)
}

func startEtcd(t testing.TB) string {
	t.Helper()
	addr, peer := FreeAddr(t), "http://"+FreeAddr(t)
	url := "http://" + addr
	process := Start(t, []string{rareCollections}, Require(t, "etcd"), "--data-dir=data", "--unsafe-no-fsync",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	)
	process.AwaitListening(addr)
	process.quiet = true
	return url
}

// ServiceAccount returns access with a real token of an existing ServiceAccount.
func (k *Kube) ServiceAccount(t testing.TB, namespace, name string) Access {
	t.Helper()
	var reply struct{ Status struct{ Token string } }
	path := fmt.Sprintf("/api/v1/namespaces/%s/serviceaccounts/%s/token", namespace, name)
	must(t, k.call(http.MethodPost, path, "application/json", strings.NewReader(`{"spec":{"expirationSeconds":86400}}`), &reply))
	return newAccess(t, k.Config.Host, k.Config.CAData, clientcmdapi.AuthInfo{Token: reply.Status.Token})
}

// User returns access that impersonates a user, such as an Entra object ID.
func (k *Kube) User(t testing.TB, name string) Access {
	t.Helper()
	return newAccess(t, k.Config.Host, k.Config.CAData, clientcmdapi.AuthInfo{Token: k.Config.BearerToken, Impersonate: name})
}

func newAccess(t testing.TB, server string, ca []byte, user clientcmdapi.AuthInfo) Access {
	t.Helper()
	file := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": &user},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}
	data, err := clientcmd.Write(file)
	must(t, err)
	config, err := clientcmd.RESTConfigFromKubeConfig(data)
	must(t, err)
	config.QPS = -1
	return Access{Config: config, Kubeconfig: writeFile(t, t.TempDir(), "kubeconfig", data)}
}

// call makes one request as the administrator. Plain HTTP spares every test
// binary the minutes that the generated clientset takes to compile.
func (k *Kube) call(method, path, contentType string, body io.Reader, reply any) error {
	request, err := http.NewRequest(method, k.Config.Host+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := k.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, data)
	case reply == nil:
		return nil
	}
	return json.Unmarshal(data, reply)
}
