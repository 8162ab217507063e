package pace

import (
	"testing"
	"time"
)

func TestABucketAllowsItsBurstAndThenItsRefill(t *testing.T) {
	var bucket Bucket
	now, rate := start(), SerialWriteRate()
	for n := 1; n <= 70; n++ {
		if want := start().Add(time.Duration(max(0, n-10)) * time.Minute); !now.Equal(want) {
			t.Fatalf("call %d may go at %s, want %s", n, now, want)
		}
		bucket.Take(now, rate, 1)
		now = now.Add(bucket.Wait(now, rate, 1))
	}
	if now = now.Add(time.Minute); bucket.Wait(now, rate, 2) > 0 || bucket.Wait(now, rate, 3) != time.Minute {
		t.Error("a minute's rest has not gained exactly one call")
	}
}
