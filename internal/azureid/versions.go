package azureid

// These are the API versions that headcount and doctor use. They are fixed because an SDK's default changes with each upgrade, and
// may be newer than a region or a cloud supports.
const (
	ComputeVersion = "2025-04-01"
	// AKSVersion is late enough for an agent pool to have an eTag, and to say why its last operation failed.
	AKSVersion = "2025-10-01"
)
