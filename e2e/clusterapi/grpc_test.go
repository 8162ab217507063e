package clusterapi

import (
	"fmt"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"headcount.dev/headcount/internal/pool"
)

// message is a protobuf message, read by the autoscaler's field numbers and not by our own schema.
type message []byte

func (m message) with(number protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

// all returns a field's values; a number is left in its wire form.
func (m message) all(number protowire.Number) []message {
	var values []message
	for len(m) > 0 {
		found, wireType, tagSize := protowire.ConsumeTag(m)
		size := tagSize + protowire.ConsumeFieldValue(found, wireType, m[tagSize:])
		value := m[tagSize:size]
		if wireType == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if m = m[size:]; found == number {
			values = append(values, value)
		}
	}
	return values
}

func (m message) field(number protowire.Number) message {
	return append(m.all(number), nil)[0]
}

func (m message) number() int {
	value, _ := protowire.ConsumeVarint(m)
	return int(value)
}

// autoscaler makes the calls that cluster-autoscaler does.
type autoscaler struct {
	t    *testing.T
	conn *grpc.ClientConn
}

func dial(t *testing.T, address string) autoscaler {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return autoscaler{t, conn}
}

func (a autoscaler) call(method string, fields message) (message, error) {
	request, reply := &emptypb.Empty{}, &emptypb.Empty{}
	request.ProtoReflect().SetUnknown([]byte(fields))
	err := a.conn.Invoke(a.t.Context(), "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"+method, request, reply)
	return message(reply.ProtoReflect().GetUnknown()), err
}

// nodes refreshes, and gives each instance's state, and its error's code and class, by ID.
func (a autoscaler) nodes(id pool.ID) (map[string]string, error) {
	if _, err := a.call("Refresh", nil); err != nil {
		return nil, err
	}
	reply, err := a.call("NodeGroupNodes", message{}.with(1, []byte(id)))
	states := map[string]string{}
	for _, instance := range reply.all(1) {
		status := instance.field(2)
		state := []string{"unspecified", "running", "creating", "deleting"}[status.field(1).number()]
		if failure := status.field(2); failure != nil {
			state += fmt.Sprintf(" %s %d", failure.field(1), failure.field(3).number())
		}
		states[string(instance.field(1))] = state
	}
	return states, err
}

func (a autoscaler) deleteFake(id pool.ID, providerID string) error {
	annotation := message{}.with(1, []byte("k8s.io/cluster-autoscaler/fake-node-reason")).with(2, []byte("create-error"))
	node := message{}.with(1, []byte(providerID)).with(2, []byte(providerID)).with(4, annotation)
	_, err := a.call("NodeGroupDeleteNodes", message{}.with(1, node).with(2, []byte(id)))
	return err
}
