package externalgrpc

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"headcount.dev/headcount/adapters/externalgrpc/internal/protocol"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

func (p *provider) NodeGroups(ctx context.Context, _ *emptypb.Empty) (*protocol.GroupsReply, error) {
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	reply := &protocol.GroupsReply{}
	for _, g := range p.cache.all() {
		reply.Groups = append(reply.Groups, g.listed())
	}
	return reply, nil
}

func (p *provider) NodeGroupForNode(ctx context.Context, request *protocol.NodeRequest) (*protocol.GroupReply, error) {
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	node := refOf(request.GetNode())
	p.loop.named(node)
	if g := p.cache.groupOf(node); g != nil {
		return &protocol.GroupReply{Group: g.forNode(p.stale(g))}, nil
	}
	return &protocol.GroupReply{Group: &protocol.Group{}}, nil
}

func (p *provider) NodeGroupTargetSize(ctx context.Context, request *protocol.GroupRequest) (*protocol.SizeReply, error) {
	g, err := p.group(ctx, request.GetId())
	if err != nil {
		return nil, err
	}
	p.loop.askedSize(g.ID)
	return &protocol.SizeReply{Size: int32(g.target())}, nil
}

func (p *provider) NodeGroupNodes(ctx context.Context, request *protocol.GroupRequest) (*protocol.InstancesReply, error) {
	g, err := p.group(ctx, request.GetId())
	if err != nil {
		return nil, err
	}
	reply := &protocol.InstancesReply{Instances: make([]*protocol.Instance, len(g.Instances))}
	for n, instance := range g.Instances {
		// The autoscaler may know of a Node before the ledger does. Another spelling of its
		// providerID, or a creation error, would get that Node deleted undrained.
		if spelled, hasNode := p.cache.spelling(instance.ProviderID); hasNode {
			instance.ProviderID = spelled
			if size.CreationFailed(instance) {
				instance.Error = nil
			}
		}
		reply.Instances[n] = &protocol.Instance{Id: instance.ProviderID, Status: statusOf(instance)}
	}
	return reply, nil
}

func statusOf(instance api.Instance) *protocol.Status {
	switch {
	case instance.Phase == api.Deleting:
		return &protocol.Status{State: protocol.State_DELETING, Failure: failureOf(instance.Error)}
	case size.CreationFailed(instance):
		return &protocol.Status{State: protocol.State_CREATING, Failure: failureOf(instance.Error)}
	case instance.Phase == api.Pending:
		return &protocol.Status{State: protocol.State_CREATING}
	default:
		return &protocol.Status{State: protocol.State_RUNNING}
	}
}

func failureOf(failure *api.Failure) *protocol.Failure {
	if failure == nil {
		return nil
	}
	class := protocol.Class_OTHER
	if failure.Class == api.OutOfResources {
		class = protocol.Class_OUT_OF_RESOURCES
	}
	return &protocol.Failure{Code: cmp.Or(failure.Code, pool.UnknownCode), Message: failure.Message, Class: class}
}

// refOf drops a real Node's annotations. The ledger uses annotations only to tell whether a node is fake.
func refOf(node *protocol.Node) api.NodeRef {
	ref := api.NodeRef{Name: node.GetName(), ProviderID: node.GetProviderId(), Annotations: node.GetAnnotations()}
	if !ref.Fake() {
		ref.Annotations = nil
	}
	return ref
}
