// Command image packs the binary into an OCI image archive, for `make image`. It needs no Docker engine and
// pulls nothing, and the same files always give the same bytes.
package main

import (
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing/fstest"
)

func main() {
	version := flag.String("version", "dev", "the image's tag")
	arch := flag.String("arch", "amd64", "the binary's architecture")
	binary := flag.String("binary", "", "a static binary for Linux")
	certificates := flag.String("certificates", "", "a PEM bundle of certificate authorities; by default this machine's")
	out := flag.String("o", "", "the archive to write")
	flag.Parse()
	if err := run(*version, *arch, *binary, *certificates, *out); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(version, arch, binaryPath, certificatesPath, out string) error {
	binary, binaryErr := os.ReadFile(binaryPath)
	license, licenseErr := os.ReadFile("LICENSE")
	authorities, authoritiesErr := readAuthorities(certificatesPath)
	if err := errors.Join(binaryErr, licenseErr, authoritiesErr); err != nil {
		return err
	}
	image, err := newImage(version, arch, fstest.MapFS{
		"LICENSE":                           {Data: license},
		"etc/group":                         {Data: []byte("nonroot:x:65532:\n")},
		"etc/passwd":                        {Data: []byte("nonroot:x:65532:65532::/:/sbin/nologin\n")},
		"etc/ssl/certs/ca-certificates.crt": {Data: authorities},
		program:                             {Data: binary},
	})
	if err != nil {
		return err
	}
	data, err := archive(image, version)
	if err != nil {
		return err
	}
	if err := os.WriteFile(out, data, 0o644); err != nil { //nolint:gosec // an image holds no secret
		return err
	}
	fmt.Printf("%s: headcount:%s for linux/%s\n", out, version, arch)
	return nil
}

func readAuthorities(path string) (pem []byte, err error) {
	paths := []string{path}
	if path == "" {
		// Debian, Red Hat and macOS keep their bundles in these places.
		paths = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}
	}
	for _, path := range paths {
		if pem, err = os.ReadFile(path); err == nil && x509.NewCertPool().AppendCertsFromPEM(pem) {
			return pem, nil
		}
	}
	return nil, fmt.Errorf("found no certificates in %q; set CA_BUNDLE to a PEM file of certificate authorities", paths)
}
