package externalgrpc

import (
	"fmt"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"headcount.dev/headcount/internal/bulk"
)

// countingCodec refuses a request with too many parts before decoding it. gRPC's limit of 4 MiB can hold two million empty nodes.
type countingCodec struct{ encoding.CodecV2 }

func (countingCodec) Unmarshal(data mem.BufferSlice, into any) error {
	encoded, request := data.MaterializeToBuffer(mem.DefaultBufferPool()), into.(proto.Message)
	defer encoded.Free()
	if countMessages(encoded.ReadOnlyData(), request.ProtoReflect().Descriptor()) > bulk.MaxValues {
		return fmt.Errorf("the request has more nodes and annotations than the limit of %d", bulk.MaxValues)
	}
	return proto.Unmarshal(encoded.ReadOnlyData(), request)
}

// countMessages counts the messages nested in an encoded message, including map entries. The decoder reports any malformed input.
func countMessages(encoded []byte, shape protoreflect.MessageDescriptor) (count int) {
	for len(encoded) > 0 {
		number, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			break
		}
		if field := shape.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(encoded)
			inner, _ := protowire.ConsumeBytes(encoded[tagSize:])
			count += 1 + countMessages(inner, field.Message())
		}
		encoded = encoded[size:]
	}
	return count
}
