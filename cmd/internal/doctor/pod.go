package doctor

import (
	"crypto/x509"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/settings"
)

// expiryNotice is how long before a certificate expires doctor warns of it. It warns only in the last tenth of
// the certificate's life, so it never warns of one that cert-manager renews in time.
const expiryNotice = 30 * 24 * time.Hour

// LoadCertificates returns the gRPC server's certificate, and the authorities that it trusts for clients.
type LoadCertificates func() (server *x509.Certificate, authorities []*x509.Certificate, err error)

// ExaminePod checks what the commands serve and agent need, with these settings, in order to serve the autoscaler.
func ExaminePod(s settings.Pod, now time.Time, load LoadCertificates) []api.Check {
	if s.GRPCListen == "" {
		return nil
	}
	e := &exam{area: "settings"}
	if s.AppKey != "" && s.AppScaleKey == "" {
		e.fail("HEADCOUNT_APP_SCALE_KEY", "it is not set, so the app refuses each of the autoscaler's requests to scale",
			"put the key of the function Scale in the agent's Secret, and restart the agent")
	}
	if s.GRPCCert != "" {
		e.checkCertificates(now, load)
	}
	return e.checkup.Checks
}

func (e *exam) checkCertificates(now time.Time, load LoadCertificates) {
	server, authorities, err := load()
	if err != nil {
		e.fail("gRPC certificates", err.Error(), "correct the files of HEADCOUNT_GRPC_CERT, HEADCOUNT_GRPC_KEY and HEADCOUNT_GRPC_CLIENT_CA")
		return
	}
	e.checkValidity("gRPC certificate", server, now)
	// During a rotation the file holds several authorities, and one valid authority is enough.
	slices.SortFunc(authorities, func(a, b *x509.Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
	valid := slices.IndexFunc(authorities, func(c *x509.Certificate) bool { return !now.Before(c.NotBefore) && !now.After(c.NotAfter) })
	if len(authorities) > 0 {
		e.checkValidity("gRPC client CA", authorities[max(valid, 0)], now)
	}
}

func (e *exam) checkValidity(name string, c *x509.Certificate, now time.Time) {
	const fix = "issue new certificates for headcount and the autoscaler, and restart the autoscaler"
	switch left, until := c.NotAfter.Sub(now), c.NotAfter.UTC().Format(time.RFC3339); {
	case left < 0:
		e.fail(name, "it expired at "+until+", so the autoscaler cannot connect", fix)
	case now.Before(c.NotBefore):
		e.fail(name, "it is not valid before "+c.NotBefore.UTC().Format(time.RFC3339)+", so the autoscaler cannot connect", "check the clocks, or "+fix)
	case left < min(expiryNotice, c.NotAfter.Sub(c.NotBefore)/10):
		e.warn(name, "it expires at "+until, fix)
	default:
		e.pass(name, "valid until "+until)
	}
}
