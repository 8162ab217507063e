// Package infra holds the Bicep templates and Kubernetes manifests. Its only Go code is their tests.
package infra
