package testenv

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"testing"
)

// Azurite is an empty storage account, held in memory.
type Azurite struct {
	// BlobURL and QueueURL end in the account name; append "/name" for a container or queue.
	BlobURL, QueueURL string
	ConnectionString  string
}

// StartAzurite runs Azurite's blob and queue services.
func StartAzurite(t testing.TB) *Azurite {
	t.Helper()
	const account = "devstoreaccount1"
	key := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	blob, queue := FreeAddr(t), FreeAddr(t)
	args := []string{Require(t, "azurite"), "--inMemoryPersistence", "--silent", "--skipApiVersionCheck", "--disableTelemetry"}
	for service, addr := range map[string]string{"blob": blob, "queue": queue, "table": FreeAddr(t)} {
		host, port, _ := net.SplitHostPort(addr)
		args = append(args, "--"+service+"Host", host, "--"+service+"Port", port)
	}
	process := Start(t, []string{"AZURITE_ACCOUNTS=" + account + ":" + key}, args...)
	process.AwaitListening(blob)
	process.AwaitListening(queue)

	a := &Azurite{BlobURL: "http://" + blob + "/" + account, QueueURL: "http://" + queue + "/" + account}
	a.ConnectionString = fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=%s;QueueEndpoint=%s;",
		account, key, a.BlobURL, a.QueueURL)
	return a
}
