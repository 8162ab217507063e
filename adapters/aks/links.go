package aks

// linksOf lists the IDs of the resources that an agent pool refers to. Each write of the pool repeats them, and so needs rights on them.
func linksOf(p properties) (ids []string) {
	named := []*string{
		p.VnetSubnetID, p.PodSubnetID, p.NodePublicIPPrefixID, p.ProximityPlacementGroupID,
		p.HostGroupID, p.CapacityReservationGroupID, value(p.CreationData).SourceResourceID,
	}
	for _, id := range append(named, value(p.NetworkProfile).ApplicationSecurityGroups...) {
		if value(id) != "" {
			ids = append(ids, *id)
		}
	}
	return ids
}
