package pool

// Phase is an instance's place in its life.
type Phase string

// The phases. Gone is only ever said of a Node, or in an event: no listed instance has it.
const (
	Pending  Phase = "Pending"
	Running  Phase = "Running"
	Stopped  Phase = "Stopped"
	Failed   Phase = "Failed"
	Deleting Phase = "Deleting"
	Gone     Phase = "Gone"
)

// phase is what the backend's word alone makes of the instance.
func (i Instance) phase() Phase {
	switch {
	case i.State == StateDeleting:
		return Deleting
	case i.State == StateCreating:
		return Pending
	case i.State == StateFailed && (i.Power == PowerOn || i.Power == PowerUnknown):
		// The state describes the last operation; the machine may well be serving pods.
		return Running
	case i.State == StateFailed:
		return Failed
	case i.Power == PowerStopped:
		return Stopped
	default:
		return Running
	}
}

// live reports whether every way of counting includes the instance.
func (i Instance) live() bool {
	return i.State != StateFailed && i.State != StateDeleting
}

// neverCameUp reports whether, for all we know, the instance failed before it had a Node.
func (i Instance) neverCameUp() bool {
	return i.phase() == Failed && !i.HadNode
}

// spelling is the providerID as the instance's Node has it.
func (i Instance) spelling() string {
	if i.Node.ProviderID != "" {
		return i.Node.ProviderID
	}
	return i.ProviderID
}

// phases gives each instance's phase, in the order of r.Instances.
func (r *Record) phases() []Phase {
	leaving := r.victims(Delete.accepted)
	phases := make([]Phase, len(r.Instances))
	for n, instance := range r.Instances {
		phases[n] = instance.phase()
		if leaving[instance.Name] {
			phases[n] = Deleting
		}
	}
	return phases
}

// errorOf is the error that the autoscaler may see. It deletes a creating instance with an error
// undrained, so that takes proof that there is no Node.
func (r *Record) errorOf(i Instance, phase Phase) *Failure {
	switch {
	case phase == Failed && !i.HadNode && r.Proof:
		return i.Failure
	case i.State == StateDeleting:
		return i.Failure
	default:
		return nil
	}
}
