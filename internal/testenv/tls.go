package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// selfSigned returns a server's certificate for an IP address, and its key.
// The key is elliptic, because making an RSA key is slow under the race detector.
func selfSigned(t testing.TB, ip string) (certPEM, keyPEM []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.ParseIP(ip)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 1),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = ip
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
}

// GreetWithCertificate fails the test unless a gRPC server takes the client certificate of a Secret,
// and has one for serverName from that Secret's authority.
func GreetWithCertificate[Text string | []byte](t testing.TB, address, serverName string, secret map[string]Text) {
	t.Helper()
	certificate, err := tls.X509KeyPair([]byte(secret["tls.crt"]), []byte(secret["tls.key"]))
	must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: x509.NewCertPool(), NextProtos: []string{"h2"}, ServerName: serverName}
	config.RootCAs.AppendCertsFromPEM([]byte(secret["ca.crt"]))
	connection, err := tls.Dial("tcp", address, config)
	must(t, err)
	defer connection.Close()
	// A client learns that its certificate was taken only when the server begins to speak.
	_, err = connection.Read(make([]byte, 1))
	must(t, err)
}
