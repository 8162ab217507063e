package externalgrpc

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"sync/atomic"
)

// rotatingTLS reads the files again for each connection; the autoscaler makes one and keeps it.
func rotatingTLS(o Options) (*tls.Config, error) {
	first, err := loadTLS(o)
	if err != nil {
		return nil, err
	}
	var good atomic.Pointer[tls.Config]
	good.Store(first)
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if config, err := loadTLS(o); err == nil {
			good.Store(config)
		} else {
			// Halfway through a rotation, the certificate and the key do not match.
			o.Log.Warn("keeping the previous gRPC certificates", "error", err)
		}
		return good.Load(), nil
	}}, nil
}

func loadTLS(o Options) (*tls.Config, error) {
	var pems [3][]byte
	for n, path := range []string{o.Cert, o.Key, o.ClientCA} {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading the gRPC certificates: %w", err)
		}
		pems[n] = bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	pair, err := tls.X509KeyPair(pems[0], pems[1])
	if err != nil {
		return nil, fmt.Errorf("gRPC certificate %s with key %s: %w", o.Cert, o.Key, err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pems[2]) {
		return nil, fmt.Errorf("gRPC client CA %s holds no PEM certificate", o.ClientCA)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{pair},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    authorities,
		// Every connection is checked against the current CA.
		SessionTicketsDisabled: true,
	}, nil
}

// Certificates loads the files as the server does. It returns the server's certificate, and the authorities that it trusts for clients.
func Certificates(o Options) (server *x509.Certificate, authorities []*x509.Certificate, err error) {
	config, err := loadTLS(o)
	if err != nil {
		return nil, nil, err
	}
	// A CertPool does not give its certificates back.
	data, err := os.ReadFile(o.ClientCA)
	for block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\uFEFF"))); block != nil; block, rest = pem.Decode(rest) {
		if authority, err := x509.ParseCertificate(block.Bytes); err == nil {
			authorities = append(authorities, authority)
		}
	}
	return config.Certificates[0].Leaf, authorities, err
}
