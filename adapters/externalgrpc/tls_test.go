package externalgrpc_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"headcount.dev/headcount/adapters/externalgrpc"
)

// identity is a certificate for 127.0.0.1 that is its own CA.
type identity struct{ cert, key []byte }

func newIdentity(t *testing.T) identity {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return identity{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}
}

// trusting is a client's side; the zero identity shows no certificate.
func (i identity) trusting(server identity) credentials.TransportCredentials {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(server.cert)
	if pair, err := tls.X509KeyPair(i.cert, i.key); err == nil {
		config.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(config)
}

func tlsFiles(t *testing.T, server, client identity) externalgrpc.Options {
	dir := t.TempDir()
	o := externalgrpc.Options{Cert: filepath.Join(dir, "tls.crt"), Key: filepath.Join(dir, "tls.key"), ClientCA: filepath.Join(dir, "ca.crt")}
	save(t, o.Cert, server.cert)
	save(t, o.Key, server.key)
	save(t, o.ClientCA, client.cert)
	return o
}

// save writes a file as a Windows editor would.
func save(t *testing.T, path string, data []byte) {
	must(t, os.WriteFile(path, append([]byte("\uFEFF"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...), 0o600))
}

func TestMutualTLSFollowsARotation(t *testing.T) {
	server, autoscaler, nextServer, nextAutoscaler := newIdentity(t), newIdentity(t), newIdentity(t), newIdentity(t)
	o := tlsFiles(t, server, autoscaler)
	address := serve(t, scripted(), o)
	connects := func(transport credentials.TransportCredentials) bool {
		return dial(t, address, transport).try("Refresh", nil) == nil
	}
	established := dial(t, address, autoscaler.trusting(server))
	established.refresh()
	equal(t, "plaintext", connects(insecure.NewCredentials()), false)
	equal(t, "no certificate", connects(identity{}.trusting(server)), false)
	equal(t, "another CA's", connects(nextAutoscaler.trusting(server)), false)

	save(t, o.Cert, nextServer.cert)
	equal(t, "halfway through the rotation", connects(autoscaler.trusting(server)), true)
	save(t, o.Key, nextServer.key)
	save(t, o.ClientCA, nextAutoscaler.cert)
	equal(t, "the new pair", connects(nextAutoscaler.trusting(nextServer)), true)
	equal(t, "the old client", connects(autoscaler.trusting(nextServer)), false)
	established.refresh()
}

func TestBadCertificatesStopTheStart(t *testing.T) {
	good := newIdentity(t)
	missing := tlsFiles(t, good, good)
	missing.Key += ".missing"
	for want, o := range map[string]externalgrpc.Options{
		"needs all of":             {Cert: "tls.crt", Key: "tls.key"},
		"tls.key.missing":          missing,
		"does not match":           tlsFiles(t, identity{good.cert, newIdentity(t).key}, good),
		"holds no PEM certificate": tlsFiles(t, good, identity{}),
	} {
		if _, err := externalgrpc.New(scripted(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// exposed is a loopback listener that claims to be on every interface.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv6unspecified, Port: 8086} }

func TestPlaintextOnlyOnLoopback(t *testing.T) {
	server, err := externalgrpc.New(scripted(), externalgrpc.Options{})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	if err := server.Serve(t.Context(), exposed{listener}); err == nil || !strings.Contains(err.Error(), "HEADCOUNT_GRPC_CERT") {
		t.Errorf("got %v, want a refusal", err)
	}
}
