// Package protocol is the code generated from provider.proto. Generating it again takes protoc,
// protoc-gen-go and protoc-gen-go-grpc on the PATH.
package protocol

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative provider.proto
