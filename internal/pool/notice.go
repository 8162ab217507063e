package pool

// Words in notices and warnings that reports look for.
const (
	SettingKind      = "Setting"          // the kind of a notice about a setting
	StoreNotWritable = "StoreNotWritable" // the reason of the notice that the store's writes fail
	AutoscalerSilent = "AutoscalerSilent" // the reason of the notice that the autoscaler has stopped calling
)
