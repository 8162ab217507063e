package prepare

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Certificates names the two Secrets for mutual TLS.
type Certificates struct {
	Server string `json:"server"`
	Client string `json:"client"`
	Host   string `json:"host"` // This is the host name that the autoscaler dials.
}

func (ns namespace) ensureTokens(ctx context.Context, name string, labels map[string]string) error {
	data, err := ns.secretData(ctx, name)
	if err != nil {
		return err
	}
	missing := map[string][]byte{}
	for _, key := range []string{"HEADCOUNT_TOKEN", "HEADCOUNT_READ_TOKEN"} {
		if len(data[key]) == 0 {
			missing[key] = []byte(rand.Text())
		}
	}
	return ns.putSecret(ctx, name, corev1.SecretTypeOpaque, labels, missing)
}

// ensureCertificates keeps the two certificates if they have the same CA. Otherwise it replaces both, because the CA's key was
// discarded and cannot sign a replacement for only one.
func (ns namespace) ensureCertificates(ctx context.Context, names Certificates, labels map[string]string) error {
	server, err := ns.secretData(ctx, names.Server)
	if err != nil {
		return err
	}
	client, err := ns.secretData(ctx, names.Client)
	if err != nil {
		return err
	}
	if authority := string(server[authorityKey]); authority != "" && authority == string(client[authorityKey]) {
		server, client = nil, nil
	} else if server, client, err = newCertificates(names.Host); err != nil {
		return err
	}
	if err := ns.putSecret(ctx, names.Server, corev1.SecretTypeTLS, labels, server); err != nil {
		return err
	}
	return ns.putSecret(ctx, names.Client, corev1.SecretTypeTLS, labels, client)
}

// secretData is empty for a Secret that is missing.
func (ns namespace) secretData(ctx context.Context, name string) (map[string][]byte, error) {
	object, err := ns.core("secrets").Get(ctx, name, metav1.GetOptions{})
	var secret corev1.Secret
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret)
	}
	return secret.Data, ignoreNotFound(err)
}

// putSecret sets some of a Secret's data, and leaves the rest.
func (ns namespace) putSecret(ctx context.Context, name string, kind corev1.SecretType, labels map[string]string, data map[string][]byte) error {
	if len(data) > 0 {
		ns.log.Info("generating", slog.String("secret", name))
		secret, err := json.Marshal(corev1.Secret{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Type: kind, Data: data,
		})
		if err != nil {
			return err
		}
		_, err = ns.core("secrets").Patch(ctx, name, types.MergePatchType, secret, metav1.PatchOptions{})
		if apierrors.IsNotFound(err) {
			_, err = ns.core("secrets").Patch(ctx, name, types.ApplyPatchType, secret, metav1.PatchOptions{FieldManager: "headcount"})
		}
		if err != nil {
			return err
		}
	}
	return ns.keep(ctx, "secrets", name)
}
