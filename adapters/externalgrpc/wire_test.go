package externalgrpc_test

import (
	"context"
	"math"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// The tests speak the protocol by field number, so that a mistake in provider.proto cannot cancel itself out.

// message is an encoded protobuf message.
type message []byte

func (m message) withBytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withText(field protowire.Number, value string) message {
	return m.withBytes(field, []byte(value))
}

func (m message) withInt(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) withDouble(field protowire.Number, value float64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), math.Float64bits(value))
}

// values returns each occurrence of a field with this wire type, still encoded.
func (m message) values(field protowire.Number, kind protowire.Type) (values [][]byte) {
	for len(m) > 0 {
		number, got, tag := protowire.ConsumeTag(m)
		size := protowire.ConsumeFieldValue(number, got, m[tag:])
		if number == field && got == kind {
			values = append(values, m[tag:tag+size])
		}
		m = m[tag+size:]
	}
	return values
}

func (m message) all(field protowire.Number) (messages []message) {
	for _, value := range m.values(field, protowire.BytesType) {
		inner, _ := protowire.ConsumeBytes(value)
		messages = append(messages, inner)
	}
	return messages
}

func (m message) at(field protowire.Number) message {
	return append(m.all(field), nil)[0]
}

func (m message) text(field protowire.Number) string {
	return string(m.at(field))
}

func (m message) int(field protowire.Number) int64 {
	var n uint64
	for _, value := range m.values(field, protowire.VarintType) {
		n, _ = protowire.ConsumeVarint(value)
	}
	return int64(n)
}

func (m message) double(field protowire.Number) float64 {
	var bits uint64
	for _, value := range m.values(field, protowire.Fixed64Type) {
		bits, _ = protowire.ConsumeFixed64(value)
	}
	return math.Float64frombits(bits)
}

func invoke(ctx context.Context, conn *grpc.ClientConn, method string, request message) (message, error) {
	var in, out emptypb.Empty
	in.ProtoReflect().SetUnknown([]byte(request))
	err := conn.Invoke(ctx, "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"+method, &in, &out)
	return message(out.ProtoReflect().GetUnknown()), err
}

// The autoscaler's numbers for states and error classes.
const (
	running, creating, deleting = 1, 2, 3
	outOfResources, otherClass  = 1, 99
)

type instance struct {
	id, code     string
	state, class int64
}

func realNode(name, providerID string) message {
	return message{}.withText(1, providerID).withText(2, name).withBytes(3, message{}.withText(1, "kubernetes.io/os").withText(2, "linux"))
}

func fakeNode(id, reason string) message {
	return message{}.withText(1, id).withText(2, id).withBytes(4, message{}.withText(1, "k8s.io/cluster-autoscaler/fake-node-reason").withText(2, reason))
}

// client makes the autoscaler's calls. A read that fails ends the test; a write returns its error.
type client struct {
	testing.TB
	conn *grpc.ClientConn
}

func (c client) try(method string, request message) error {
	_, err := invoke(c.Context(), c.conn, method, request)
	return err
}

func (c client) call(method string, request message) message {
	c.Helper()
	reply, err := invoke(c.Context(), c.conn, method, request)
	if err != nil {
		c.Fatalf("%s: %v", method, err)
	}
	return reply
}

func (c client) refresh() {
	c.Helper()
	c.call("Refresh", nil)
}

func (c client) groups() (ids []string) {
	c.Helper()
	for _, group := range c.call("NodeGroups", nil).all(1) {
		ids = append(ids, group.text(1))
	}
	return ids
}

func (c client) groupOf(node message) string {
	c.Helper()
	return c.call("NodeGroupForNode", message{}.withBytes(1, node)).at(1).text(1)
}

func (c client) target(id string) int {
	c.Helper()
	return int(c.call("NodeGroupTargetSize", message{}.withText(1, id)).int(1))
}

func (c client) instances(id string) (instances []instance) {
	c.Helper()
	for _, m := range c.call("NodeGroupNodes", message{}.withText(1, id)).all(1) {
		status := m.at(2)
		instances = append(instances, instance{id: m.text(1), state: status.int(1), code: status.at(2).text(1), class: status.at(2).int(3)})
	}
	return instances
}

func (c client) increase(id string, delta int64) error {
	return c.try("NodeGroupIncreaseSize", message{}.withInt(1, delta).withText(2, id))
}

func (c client) decrease(id string, delta int64) error {
	return c.try("NodeGroupDecreaseTargetSize", message{}.withInt(1, delta).withText(2, id))
}

func (c client) deleteNodes(id string, nodes ...message) error {
	request := message{}.withText(2, id)
	for _, node := range nodes {
		request = request.withBytes(1, node)
	}
	return c.try("NodeGroupDeleteNodes", request)
}
