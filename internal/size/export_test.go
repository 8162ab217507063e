package size

// The tests are outside the package, because they need the kinds of pool, which import it.
const (
	LagTime          = lagTime
	JoinTime         = joinTime
	RegistrationTime = registrationTime
	MaxRepeats       = maxRepeats
	MaxPlaceholders  = maxPlaceholders
)

func (w *Write) Operation() int64 { return w.operation }
