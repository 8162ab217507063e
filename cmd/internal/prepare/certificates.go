package prepare

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// authorityKey is the key of the CA certificate in a Secret.
const authorityKey = "ca.crt"

// newCertificates returns the data of the server's and the client's Secret. It discards the CA's private key, because any client
// certificate from this CA allows deleting VMs.
func newCertificates(host string) (server, client map[string][]byte, err error) {
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	// The CA is valid for ten years. It starts an hour ago, because the Nodes' clocks may differ.
	authority, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "headcount gRPC", NotBefore: time.Now().Add(-time.Hour)}, signer)
	if err != nil {
		return nil, nil, err
	}
	issue := func(name string, use x509.ExtKeyUsage, hosts ...string) (map[string][]byte, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		signed, signErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: hosts, NotBefore: authority.NotBefore, NotAfter: authority.NotAfter,
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{use},
		}, authority, key.Public(), signer)
		certPEM, certErr := cert.EncodeCertificates(&x509.Certificate{Raw: signed})
		keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
		authorityPEM, authorityErr := cert.EncodeCertificates(authority)
		return map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM, authorityKey: authorityPEM},
			errors.Join(signErr, certErr, keyErr, authorityErr)
	}
	server, serverErr := issue("headcount", x509.ExtKeyUsageServerAuth, host)
	client, clientErr := issue("cluster-autoscaler", x509.ExtKeyUsageClientAuth)
	return server, client, errors.Join(serverErr, clientErr)
}
