package sim

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"headcount.dev/headcount/internal/seq"
)

// flatError is how AKS refuses a request: with no "error" around it.
func flatError(status int, code, subcode, message string) reply {
	return jsonReply(status, object{"code": code, "details": nil, "message": message, "subcode": subcode})
}

// flatten converts an error reply to AKS's format. It leaves a 403 unchanged, because that comes from ARM and not from AKS.
func flatten(rep reply) reply {
	var body struct{ Error armError }
	if rep.status == http.StatusForbidden || json.Unmarshal(rep.body, &body) != nil {
		return rep
	}
	if rep.status == http.StatusTooManyRequests && len(body.Error.Details) > 0 {
		body.Error.Code = "Throttled"
	}
	rep.body = flatError(rep.status, body.Error.Code, "", body.Error.Message).body
	return rep
}

func (a *Azure) resolveAKS(r *request) {
	r.cluster, _ = a.findCluster(r.subscription, r.groupName+":"+r.clusterName)
	if r.cluster == nil {
		return
	}
	if r.agentPool = r.cluster.pool(r.agentPoolName); r.agentPool != nil {
		r.pool = r.agentPool.poolID()
	}
}

func (a *Azure) answerAKS(r *request) reply {
	switch {
	case r.call == CallPollAKS:
		return a.pollAKS(r)
	case r.cluster == nil:
		return r.notFound(clusterType, r.clusterName)
	case r.call == CallGetCluster:
		return jsonReply(http.StatusOK, a.renderCluster(r.cluster))
	case r.call == CallListPools:
		return jsonReply(http.StatusOK, list[object]{Value: seq.Map(r.cluster.pools, a.renderPool)})
	case r.agentPool == nil:
		return flatError(http.StatusNotFound, "NotFound", "GetAgentPool_NotFound", "Could not find the agent pool "+r.agentPoolName+".")
	case r.call == CallGetPool:
		return jsonReply(http.StatusOK, a.renderPool(r.agentPool))
	case r.agentPool.set == nil:
		return flatError(http.StatusBadRequest, "BadRequest", "", "The simulator serves this call only for a pool with a scale set.")
	case r.call == CallListMachines:
		return listMachines(r, a.cfg.PageSize)
	case r.call == CallPutPool:
		return a.putPool(r)
	default:
		return a.deleteMachines(r)
	}
}

// pollAKS answers at an operation's status URL, and at the Location of its result.
func (a *Azure) pollAKS(r *request) reply {
	op := a.operations[strings.ToLower(r.operationName)]
	switch {
	case op == nil:
		return flatError(http.StatusNotFound, "NotFound", "", "The operation was not found.")
	case !strings.Contains(strings.ToLower(r.path), "/operationresults/"):
		return a.poll(r)
	case op.Status == inProgress:
		return reply{status: http.StatusAccepted}
	case op.Error != nil:
		return flatError(http.StatusBadRequest, op.Error.Code, "", op.Error.Message)
	}
	return reply{status: http.StatusNoContent}
}

func (m *managed) shownProperties(stopped bool) object {
	properties, power := maps.Clone(m.properties), "Running"
	if stopped {
		power = "Stopped"
	}
	properties["provisioningState"], properties["powerState"] = m.provisioningState(), object{"code": power}
	return properties
}

func (a *Azure) renderCluster(c *cluster) object {
	properties, profiles := c.shownProperties(c.stopped), []object{}
	for _, p := range c.pools {
		profile := a.poolProperties(p)
		profile["name"] = p.name
		profiles = append(profiles, profile)
	}
	properties["agentPoolProfiles"] = profiles
	return object{"id": c.resourceID(), "name": c.name, "type": clusterType, "location": c.location, "properties": properties}
}

func (p *agentPool) entityTag() string {
	n := p.etag
	if p.set != nil && p.cluster.has(SetMovesETag) {
		n += p.set.etag
	}
	return uuid(6, n)
}

func (a *Azure) poolProperties(p *agentPool) object {
	properties := p.shownProperties(p.off())
	if _, counted := properties["count"]; counted {
		properties["count"] = a.shownCount(p)
	}
	if !p.cluster.has(NoETag) {
		properties["eTag"] = p.entityTag()
	}
	if p.failure != nil && p.provisioningState() == Failed {
		properties["status"] = object{"provisioningError": p.failure}
	}
	return properties
}

func (a *Azure) renderPool(p *agentPool) object { return p.render(a.poolProperties(p)) }

func (p *agentPool) render(properties object) object {
	return object{"id": p.resourceID(), "name": p.name, "type": agentPoolType, "properties": properties}
}

func listMachines(r *request, pageSize int) reply {
	p := r.agentPool
	return page(r, p.set.listedVMs(), pageSize, func(v *vm) object {
		name := strings.ToLower(v.ComputerName)
		return object{"id": p.resourceID() + "/machines/" + name, "name": name, "type": agentPoolType + "/machines", "properties": object{
			"resourceId": v.resourceID(), "network": object{"ipAddresses": []object{{"ip": v.IP, "family": "IPv4"}}},
		}}
	})
}
