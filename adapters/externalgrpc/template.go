package externalgrpc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headcount.dev/headcount/adapters/externalgrpc/internal/protocol"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

// noTemplate is the key of a taint and an annotation on the Node that is given for a pool without a template. The annotation says why.
const noTemplate = "headcount.dev/no-template"

// GPULabel fails until the pools are known, because the autoscaler keeps the first answer for good.
func (p *provider) GPULabel(ctx context.Context, _ *emptypb.Empty) (*protocol.LabelReply, error) {
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	return &protocol.LabelReply{Label: gpuLabel(p.cache.all())}, nil
}

// gpuLabel picks the one GPU label that the protocol allows. It prefers a label that a template has, and then the usual one for the pools' kind.
func gpuLabel(groups []*group) string {
	for _, label := range []string{pool.AzureGPULabel, pool.ClusterAPIGPULabel} {
		if slices.ContainsFunc(groups, func(g *group) bool { return g.Template != nil && g.Template.Labels[label] != "" }) {
			return label
		}
	}
	isScaleSet := func(g *group) bool { return pool.IsScaleSet(g.Resource) }
	if len(groups) == 0 || slices.ContainsFunc(groups, isScaleSet) {
		return pool.AzureGPULabel
	}
	return pool.ClusterAPIGPULabel
}

// GetAvailableGPUTypes names the types that Azure's own provider does. They only label the autoscaler's metrics.
func (p *provider) GetAvailableGPUTypes(context.Context, *emptypb.Empty) (*protocol.GPUTypesReply, error) {
	return &protocol.GPUTypesReply{Types: map[string]*anypb.Any{
		"nvidia-tesla-a100": {}, "nvidia-tesla-k80": {}, "nvidia-tesla-p100": {}, "nvidia-tesla-v100": {},
	}}, nil
}

// NodeGroupTemplateNodeInfo returns a Node that no pod fits if the pool has no template. After any error, even
// Unimplemented, the autoscaler cannot total the cluster's cores and scales up no pool at all.
func (p *provider) NodeGroupTemplateNodeInfo(ctx context.Context, request *protocol.GroupRequest) (*protocol.TemplateReply, error) {
	g, err := p.group(ctx, request.GetId())
	if err != nil {
		return nil, err
	}
	node, err := templateNode(g.ID, g.Template)
	if err != nil {
		p.Log.DebugContext(ctx, "the pool cannot scale from zero", "pool", g.ID, "error", err)
		node = standIn(g.ID, err)
	}
	encoded, err := node.Marshal()
	return &protocol.TemplateReply{OldNode: encoded, Node: encoded}, err
}

func templateNode(id pool.ID, template *api.Template) (*corev1.Node, error) {
	switch {
	case template == nil:
		return nil, errors.New("the pool's template has not been read yet")
	case template.Error != "":
		return nil, errors.New(template.Error)
	}
	capacity, err := resources(template.Capacity)
	if err != nil {
		return nil, err
	}
	node := readyNode(id, template.Labels, capacity)
	if node.Status.Allocatable, err = resources(template.Capacity, template.Allocatable); err != nil {
		return nil, err
	}
	for _, taint := range template.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return node, nil
}

// resources parses amounts, of which a later one replaces an earlier.
func resources(layers ...map[string]string) (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for _, amounts := range layers {
		for name, amount := range amounts {
			quantity, err := resource.ParseQuantity(amount)
			if err != nil {
				return nil, fmt.Errorf("resource %q: %w", name, err)
			}
			list[corev1.ResourceName(name)] = quantity
		}
	}
	return list, nil
}

func standIn(id pool.ID, why error) *corev1.Node {
	node := readyNode(id, nil, corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}, corev1.ResourcePods: {}})
	node.Annotations = map[string]string{noTemplate: why.Error()}
	node.Spec.Taints = []corev1.Taint{{Key: noTemplate, Effect: corev1.TaintEffectNoSchedule}}
	return node
}

func readyNode(id pool.ID, labels map[string]string, capacity corev1.ResourceList) *corev1.Node {
	node := &corev1.Node{Status: corev1.NodeStatus{
		Capacity: capacity, Allocatable: capacity,
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	node.Name = "template-" + text.Digest(string(id)) // a pool's ID is no valid host name
	node.Labels = map[string]string{}
	maps.Copy(node.Labels, labels)
	node.Labels[corev1.LabelHostname] = node.Name
	return node
}
