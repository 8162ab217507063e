package loopback

import "testing"

func TestOnlyThisMachineIsLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:1": true, "127.9.9.9:1": true, "[::1]:1": true, "LOCALHOST:1": true,
		":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "localhost.example:1": false, "127.0.0.1.example:1": false,
	} {
		if Address(address) != want || URL("http://"+address+"/x") != want {
			t.Errorf("%s: loopback is not %t", address, want)
		}
	}
	if URL("http://127.0.0.1@example.com") || URL("") {
		t.Error("a URL passed for loopback by its user name, or by being empty")
	}
}
