package nodes

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"headcount.dev/headcount/internal/pool"
)

// This file decides which Nodes could be a VM. It matches loosely on purpose, because the answer is used only to refuse a delete
// and to warn. A Node is annotated or deleted only if it has the VM's exact providerID.

// couldBe returns the Nodes that have the instance's providerID, and all others whose name or providerID points at it.
func couldBe(inventory *pool.Inventory, instance pool.Instance, index Index) (exact, others []*Node) {
	exact = index(keyTerm(pool.KeyOf(instance.ProviderID)))
	add := func(name string, counts func(*Node) bool) {
		for _, node := range calledLike(name, index) {
			isNode := func(n *Node) bool { return n.Name == node.Name }
			if !slices.ContainsFunc(exact, isNode) && !slices.ContainsFunc(others, isNode) && counts(node) {
				others = append(others, node)
			}
		}
	}
	always := func(*Node) bool { return true }
	add(instance.UID, always)
	add(instance.Alias, always)
	// Two scale sets can use the same computer names, with a different domain in their Nodes' names.
	add(hostnameOf(inventory, instance), func(node *Node) bool {
		sameSet := pool.KeyOf(node.ProviderID).Parent() == pool.KeyOf(instance.ProviderID).Parent()
		return len(exact) == 0 || sameSet || !namesAnotherVM(node, instance)
	})
	// A resource's name is unique only within its resource group.
	add(resourceNameOf(inventory, instance), func(node *Node) bool {
		return !namesAnotherVM(node, instance) || (len(exact) == 0 && (node.Pool() == "" || node.Pool() == inventory.ID))
	})
	return exact, others
}

// namesAnotherVM reports whether the Node's providerID is a whole resource ID, and not the instance's.
func namesAnotherVM(node *Node, instance pool.Instance) bool {
	named := readLeniently(node.ProviderID)
	return named.group != "" && named != readLeniently(instance.ProviderID)
}

func resourceNameOf(inventory *pool.Inventory, instance pool.Instance) string {
	if inventory.Set.Flexible {
		return readLeniently(instance.ProviderID).name
	}
	return inventory.ID.Name() + "_" + instance.Name
}

// hostnameOf returns the instance's host name. If that is unknown, it returns the name that a Uniform set would give: the set's
// prefix, and the instance ID in base 36.
func hostnameOf(inventory *pool.Inventory, instance pool.Instance) string {
	if instance.Hostname != "" {
		return instance.Hostname
	}
	number, err := strconv.ParseUint(instance.Name, 10, 32)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s%06s", hostPrefix(inventory), strconv.FormatUint(number, 36))
}

// aliasTerms are the index terms under which calledLike finds the Node.
func (n *Node) aliasTerms() []string {
	var terms []string
	for _, alias := range slices.Compact([]string{asNodeName(n.Name), asNodeName(readLeniently(n.ProviderID).name)}) {
		terms = append(terms, aliasTerm(alias))
		if short, _, qualified := strings.Cut(alias, "."); qualified {
			terms = append(terms, aliasTerm(short))
		}
	}
	return terms
}

// calledLike finds the Nodes with this name. Either the name or the Node may also have a domain.
func calledLike(name string, index Index) []*Node {
	if name = asNodeName(name); name == "" {
		return nil
	}
	short, _, qualified := strings.Cut(name, ".")
	if !qualified {
		return index(aliasTerm(name))
	}
	// Names that only start alike, such as eu.web-a and eu.web-b, are no match.
	nodes := slices.Clone(index(aliasTerm(name)))
	for _, node := range index(aliasTerm(short)) {
		if node.Name == short || strings.EqualFold(path.Base(node.ProviderID), short) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func aliasTerm(name string) string { return "alias " + name }

// asNodeName spells a name as a Node would have to: in lower case, and without underscores.
func asNodeName(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

// vmName is what a providerID calls a VM. A Uniform instance is <set>_<number>.
type vmName struct {
	group string // empty if it names no resource group
	name  string
}

// readLeniently extracts a VM's name and resource group from a providerID, even if that is misspelled or has another scheme.
func readLeniently(providerID string) vmName {
	if unescaped, err := url.PathUnescape(providerID); err == nil {
		providerID = unescaped
	}
	parts := strings.FieldsFunc(strings.ToLower(providerID), func(r rune) bool { return r <= ' ' || strings.ContainsRune(`/\:"'`, r) })
	var vm vmName
	if n := slices.Index(parts, "resourcegroups"); n >= 0 && n+1 < len(parts) && parts[n+1] != "providers" {
		vm.group = parts[n+1]
	}
	if n := slices.Index(parts, "virtualmachines"); n >= 0 && n+1 < len(parts) {
		parts = append(parts[:n], parts[n+1])
	}
	if len(parts) == 0 {
		return vm
	}
	vm.name = parts[len(parts)-1]
	if number, err := strconv.ParseUint(vm.name, 10, 32); err == nil && len(parts) > 1 {
		vm.name = parts[len(parts)-2] + "_" + strconv.FormatUint(number, 10)
	}
	return vm
}

// Named returns, for each instance in order, those of the Node names that point at it.
func Named(inventory *pool.Inventory, names []string) [][]string {
	var bare []*Node
	asked := make(map[string]bool, len(names))
	for _, name := range names {
		bare, asked[name] = append(bare, &Node{Name: name}), true
	}
	index, named := NewIndex(bare), make([][]string, len(inventory.Instances))
	for n, instance := range inventory.Instances {
		for _, node := range calledLike(hostnameOf(inventory, instance), index) {
			named[n] = append(named[n], node.Name)
		}
		for _, link := range pool.LinksOf(instance) {
			if asked[link.Name] {
				named[n] = append(named[n], link.Name)
			}
		}
	}
	return named
}
